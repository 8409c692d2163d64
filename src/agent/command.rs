//! One of an agent's commands, in a new sandbox on its desk.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Desk;
use crate::record::Limit;
use crate::sandbox::{End, INPUT};

/// mini-swe-agent's, so that a model trained on either agent can work in the other.
pub const SUBMIT: &str = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
pub const SHOWN_OUTPUT_BYTES: usize = 10_000;

pub struct Ran {
    /// -1 if it was stopped.
    pub status: i32,
    pub output: String,
    /// The limit that it ran into.
    pub note: Option<String>,
}

impl Ran {
    pub fn is_submission(&self) -> bool {
        self.status == 0 && self.output.split_whitespace().next() == Some(SUBMIT)
    }
}

impl Desk<'_> {
    /// `time_limit` is told how long the command waited for its turn.
    pub fn command(&self, command: &str, time_limit: impl FnOnce(Duration) -> Duration) -> Result<Ran> {
        // As a file, since an argument can hold neither a null byte nor much text.
        let mut job = self.job(&self.image, &["bash", &format!("{INPUT}/command")]);
        job.files.push(("command".to_owned(), format!("{command}\n").into_bytes()));
        let waiting = Instant::now();
        let _turn = self.machine.take_turn(false)?;
        job.time_limit = Some(time_limit(waiting.elapsed()));
        let finished = self.run(job, &mut |_| None)?;
        let status = if let End::Exited(status) = finished.end { status } else { -1 };
        let limit = finished.limit.filter(|limit| status != 0 || *limit == Limit::Output);
        Ok(Ran {
            status,
            output: String::from_utf8_lossy(&finished.log).replace('\0', "\u{FFFD}"),
            note: limit.map(|limit| format!("The command reached {}.", self.limits.describe(limit))),
        })
    }
}
