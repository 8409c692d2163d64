//! One episode: a workspace in which a policy runs commands, and which it then submits to be graded.
//!
//! Each episode runs on a thread of its own, which owns the workspace.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::finished_episodes::FinishedEpisodes;
use super::grading::GradingService;
use super::request::Action;
use super::score::Score;
use super::tasks::ServedTask;
use crate::agent::AgentWorkspace;
use crate::agent::command::MAX_SHOWN_OUTPUT_BYTES;
use crate::record::{Case, Ending, FORMAT, Message, Role, ToolCall, Trajectory};
use crate::seal::LeakSweep;
use crate::seal::view::SolverView;
use crate::text::shortened;

/// The answer to a reset or a step, in OpenEnv's form.
#[derive(Clone, Serialize)]
pub struct StepResult {
    observation: Value,
    reward: Option<f64>,
    pub done: bool,
}

/// An action for an episode's thread, with the channel for its result.
pub struct StepRequest {
    pub action: Action,
    pub reply: Sender<StepResult>,
}

/// What an episode's thread knows.
pub struct Episode {
    pub grading: &'static GradingService,
    pub task: &'static ServedTask,
    pub id: String,
    pub step_count: Arc<AtomicU32>,
    pub finished: Arc<FinishedEpisodes>,
}

/// What a policy has done so far. The server sees its commands, and none of its words.
struct Progress {
    trajectory: Trajectory,
    started: Instant,
}

impl Progress {
    fn add_command(&mut self, command: &str, output: &str) {
        let id = format!("call-{}", self.trajectory.steps);
        let call =
            ToolCall { id: id.clone(), name: "bash".to_owned(), arguments: json!({"command": command}).to_string() };
        self.trajectory.add_reply(Message { tool_calls: vec![call], ..Message::new(Role::Assistant, "") });
        self.trajectory.messages.push(Message::result_of(&id, output));
    }

    /// Hands the trajectory over, and leaves an empty one.
    fn finish(&mut self, ending: Ending) -> Trajectory {
        self.trajectory.end(ending, "");
        self.trajectory.seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
        std::mem::take(&mut self.trajectory)
    }
}

impl Episode {
    /// Sends the first observation to `ready`, or why there is none. It then answers `requests` until the episode
    /// is submitted, expires or is ended.
    pub fn run(&self, ready: &Sender<Result<StepResult>>, requests: &Receiver<StepRequest>) {
        if let Err(error) = self.open_and_answer(ready, requests) {
            let _ = ready.send(Err(error));
        }
    }

    fn open_and_answer(&self, ready: &Sender<Result<StepResult>>, requests: &Receiver<StepRequest>) -> Result<()> {
        let case = self.grading.open_case(self.task)?;
        let workspace = AgentWorkspace::open(SolverView::of(&case, self.task.kind), LeakSweep::of(&case))?;
        let statement = &case.files.statements[&self.task.kind];
        let _ = ready.send(Ok(self.step_result(json!({"statement": statement}), None)));

        let mut progress =
            Progress { trajectory: self.new_trajectory(&case.files.case, statement), started: Instant::now() };
        while let Some(request) = self.next_request(requests) {
            let result = self
                .step(&workspace, &request.action, &mut progress)
                .unwrap_or_else(|error| self.inconclusive(&error, &mut progress));
            let is_done = result.done;
            if is_done {
                self.finished.add(&self.id, &result);
            }
            if request.reply.send(result).is_err() || is_done {
                break;
            }
        }
        // A graded episode has handed its trajectory over already.
        if progress.trajectory.steps > 0 {
            self.grading.keep_unfinished(progress.trajectory);
        }
        Ok(())
    }

    fn new_trajectory(&self, case: &Case, statement: &str) -> Trajectory {
        Trajectory {
            format: FORMAT,
            task: self.task.id.clone(),
            task_hash: Some(self.task.task_hash),
            model: self.grading.settings.name.clone(),
            agent: Some("serve".to_owned()),
            package_names: case.package_names(),
            messages: vec![Message::new(Role::User, statement)],
            ..Trajectory::default()
        }
    }

    /// `None` if the episode has been ended, or left alone for too long.
    fn next_request(&self, requests: &Receiver<StepRequest>) -> Option<StepRequest> {
        let request = requests.recv_timeout(Duration::from_secs(self.grading.settings.episode_timeout));
        self.grading.metrics.count_episode_wait(matches!(request, Err(RecvTimeoutError::Timeout)));
        request.ok()
    }

    /// Runs the action's command, if it has one, and grades the workspace unless the episode can go on.
    fn step(&self, workspace: &AgentWorkspace, action: &Action, progress: &mut Progress) -> Result<StepResult> {
        let settings = &self.grading.settings;
        let step_count = self.step_count.fetch_add(1, Ordering::Relaxed) + 1;
        let mut observation = json!({});
        let mut ending = Ending::Submitted;
        if let Some(command) = &action.command {
            let seconds = action.timeout_s.unwrap_or(f64::MAX).min(settings.command_timeout as f64);
            let finished = workspace.run_command(command, Duration::from_secs_f64(seconds))?;
            let output = shortened(&finished.output, MAX_SHOWN_OUTPUT_BYTES);
            // The audit's rules read only the commands, and a thousand episodes' output would fill our memory.
            progress.add_command(command, if settings.run.is_some() { &output } else { "" });
            observation["output"] = json!(output);
            observation["returncode"] = json!(finished.status);
            observation["note"] = json!(finished.note);
            if workspace.disk_problem().is_some() {
                ending = Ending::DiskLimit;
            } else if !finished.is_submission() {
                if step_count < settings.max_steps {
                    return Ok(self.step_result(observation, None));
                }
                ending = Ending::StepLimit;
            }
        }
        let (patch, _) = workspace.patch(|_| false)?;
        observation["patch"] = json!(patch);
        observation["ending"] = json!(ending);
        let score = self.grading.score_patch(self.task, &patch, Some(progress.finish(ending)));
        Ok(self.step_result(observation, Some(score)))
    }

    /// Ends the episode after a failure on our side, whose cause only the operator sees.
    fn inconclusive(&self, error: &anyhow::Error, progress: &mut Progress) -> StepResult {
        let score = self.grading.score_failure(self.task, error, progress.finish(Ending::Failure));
        self.step_result(json!({}), Some(score))
    }

    /// The episode is done once it has a score.
    fn step_result(&self, mut observation: Value, score: Option<Score>) -> StepResult {
        observation["episode_id"] = json!(self.id);
        observation["task"] = json!(self.task.id);
        observation["grade"] = json!(score);
        StepResult { observation, done: score.is_some(), reward: score.and_then(|score| score.reward) }
    }
}
