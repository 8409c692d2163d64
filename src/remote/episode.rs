//! An episode on a server, as a shell for the built-in agent.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::Repeat;
use super::server::{RemoteTask, Score, Server};
use crate::agent::Episode;
use crate::agent::command::{CommandResult, Shell};
use crate::record::Ending;

#[derive(Deserialize)]
struct Reply {
    observation: Observation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Observation {
    episode_id: String,
    statement: String,
    output: String,
    returncode: i32,
    note: Option<String>,
    /// This and the rest come once the episode is over.
    ending: Option<Ending>,
    patch: Option<String>,
    grade: Option<Score>,
}

/// A checkout on the server. Dropping it frees that.
pub struct RemoteEpisode<'a> {
    server: &'a Server,
    id: String,
    pub statement: String,
    last_observation: OnceCell<Observation>,
}

/// What the server took from a checkout, and how it graded that.
pub struct GradedSubmission {
    pub patch: String,
    pub score: Score,
}

impl<'a> RemoteEpisode<'a> {
    pub fn start(server: &'a Server, task: &RemoteTask) -> Result<Self> {
        let reply: Reply = server.connection.post("reset", &json!({"task": task.id}), Repeat::Safe)?;
        let Observation { episode_id, statement, .. } = reply.observation;
        Ok(Self { server, id: episode_id, statement, last_observation: OnceCell::new() })
    }

    fn step(&self, action: Value, repeat: Repeat) -> Result<CommandResult> {
        let body = json!({"episode_id": self.id, "action": action});
        let Reply { observation } = self.server.connection.post("step", &body, repeat)?;
        let result = CommandResult {
            status: observation.returncode,
            output: observation.output.clone(),
            note: observation.note.clone(),
        };
        if observation.grade.is_some() {
            let _ = self.last_observation.set(observation);
        }
        Ok(result)
    }

    /// Has the checkout graded as it stands, unless a command has ended the episode already.
    pub fn submit(&self) -> Result<GradedSubmission> {
        if self.last_observation.get().is_none() {
            self.step(json!({"submit": true}), Repeat::Safe)?;
        }
        let last = self.last_observation.get().context("the server gave no grade")?;
        Ok(GradedSubmission {
            patch: last.patch.clone().context("the server failed; its log has the cause")?,
            score: last.grade.clone().expect("only an observation with a grade is kept"),
        })
    }
}

impl Shell for RemoteEpisode<'_> {
    fn run_for(&self, episode: &mut Episode, command: &str) -> Result<CommandResult> {
        // The server refuses a limit of zero.
        let seconds = episode.command_time_limit().as_secs_f64().max(0.001);
        self.step(json!({"command": command, "timeout_s": seconds}), Repeat::Unsafe)
    }

    fn forced_ending(&self) -> Option<(Ending, &'static str)> {
        match self.last_observation.get()?.ending {
            Some(Ending::Submitted) => None,
            Some(ending) => Some((ending, "it reached a limit of the server's")),
            None => Some((Ending::Failure, "the server failed; its log has the cause")),
        }
    }
}

impl Drop for RemoteEpisode<'_> {
    fn drop(&mut self) {
        if self.last_observation.get().is_none() {
            // If this fails, the episode expires.
            let _ = self.server.connection.post::<Value>("close", &json!({"episode_id": self.id}), Repeat::Unsafe);
        }
    }
}
