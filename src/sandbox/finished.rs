//! Describes how a sandboxed command ended.

use rustix::process::Signal;

use crate::record::Limit;
use crate::text::pattern;

/// Why a command is no longer running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The command exited. The status is as a shell gives it: 128 plus the signal's number for a killed command.
    Exited(i32),
    /// The command ran past the job's time limit.
    TimedOut,
    /// The command sent no event for longer than its watcher allowed.
    Stalled,
    /// The command wrote more than the job's limit allows.
    TooMuchOutput,
}

impl End {
    pub(super) fn killed_by(signal_number: i32) -> Self {
        Self::Exited(128 + signal_number)
    }
}

/// The result of a job whose command did start.
pub struct Finished {
    pub end: End,
    /// Both output streams, when captured. A long log keeps its start and its end.
    pub log: Vec<u8>,
    /// A limit that the command ran into on the way, whether or not that ended it.
    pub limit: Option<Limit>,
    /// Whether a command that stalled was computing all the while, so that load cannot be the cause.
    pub stalled_computing: bool,
}

impl Finished {
    /// Whether the command ended by itself, rather than being stopped by us.
    pub(super) fn has_exited(&self) -> bool {
        matches!(self.end, End::Exited(_))
    }

    /// Records the limit that the kernel says was reached, or else the one that the command's end suggests.
    pub(super) fn with_limit(self, reported_by_kernel: Option<Limit>) -> Self {
        let limit = reported_by_kernel.or_else(|| self.guess_limit());
        Self { limit, ..self }
    }

    /// An rlimit or a full folder leaves no counter, only an error message. The guess names a limit in a report, and
    /// never decides a verdict.
    fn guess_limit(&self) -> Option<Limit> {
        match self.end {
            End::TooMuchOutput => Some(Limit::Output),
            End::TimedOut | End::Stalled => Some(Limit::Time),
            end if end == End::killed_by(Signal::XFSZ.as_raw()) => Some(Limit::Disk),
            End::Exited(_) => limit_mentioned_in(&String::from_utf8_lossy(&self.log)),
        }
    }
}

fn limit_mentioned_in(log: &str) -> Option<Limit> {
    if pattern!("No space left on device|File too large").is_match(log) {
        return Some(Limit::Disk);
    }
    if pattern!("MemoryError|Cannot allocate memory|out of memory").is_match(log) {
        return Some(Limit::Memory);
    }
    if pattern!("Resource temporarily unavailable|can't start new thread").is_match(log) {
        return Some(Limit::Processes);
    }
    None
}
