//! Runs one of an agent's commands, in a new sandbox on its workspace.

use std::time::Duration;

use anyhow::Result;

use super::episode::Episode;
use super::workspace::AgentWorkspace;
use crate::record::{Ending, Limit};
use crate::sandbox::{End, INPUT};

/// An agent submits by printing this word. It is mini-swe-agent's, so that a model trained on either agent can work in
/// the other.
pub const SUBMIT: &str = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
/// How much of a command's output a model sees.
pub const MAX_SHOWN_OUTPUT_BYTES: usize = 10_000;

/// How one of an agent's commands ended.
pub struct CommandResult {
    /// The exit status, or -1 if we stopped the command.
    pub status: i32,
    pub output: String,
    /// A remark for the model, such as the limit that the command reached.
    pub note: Option<String>,
}

impl CommandResult {
    pub fn is_submission(&self) -> bool {
        self.status == 0 && self.output.split_whitespace().next() == Some(SUBMIT)
    }
}

/// Where the built-in agent's commands run: in a workspace here, or on a server.
pub trait Shell {
    /// Runs a command within the time that the episode allows.
    fn run_for(&self, episode: &mut Episode, command: &str) -> Result<CommandResult>;

    /// How the attempt ends and why, if no further command can run.
    fn forced_ending(&self) -> Option<(Ending, &'static str)>;
}

impl Shell for AgentWorkspace<'_> {
    fn run_for(&self, episode: &mut Episode, command: &str) -> Result<CommandResult> {
        self.run_command(command, episode.command_time_limit())
    }

    fn forced_ending(&self) -> Option<(Ending, &'static str)> {
        Some((Ending::DiskLimit, self.disk_problem()?))
    }
}

impl AgentWorkspace<'_> {
    /// Runs a command with bash.
    pub fn run_command(&self, command: &str, time_limit: Duration) -> Result<CommandResult> {
        // The command goes in as a file, since an argument can hold neither a null byte nor much text.
        let mut job = self.job(&self.image, &["bash", &format!("{INPUT}/command")]);
        job.files.push(("command".to_owned(), format!("{command}\n").into_bytes()));
        job.time_limit = Some(time_limit);
        let finished = self.run(job, &mut |_| None)?;
        let status = match finished.end {
            End::Exited(status) => status,
            _ => -1,
        };
        let limit_worth_telling = finished.limit.filter(|limit| status != 0 || *limit == Limit::Output);
        Ok(CommandResult {
            status,
            output: String::from_utf8_lossy(&finished.log).replace('\0', "\u{FFFD}"),
            note: limit_worth_telling.map(|limit| format!("The command reached {}.", self.limits.describe(limit))),
        })
    }
}
