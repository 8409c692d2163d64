//! Tasks in, graded attempts out.

mod attempt;
mod hint;
mod review;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use attempt::{Attempt, Stage};
use hint::Hinter;
pub use hint::Setting;

use crate::agent::{Budget, Episode, Kit};
use crate::error::{describe, is_bad_input};
use crate::grade::{GRADER_VERSION, batch};
use crate::machine::Machine;
use crate::model::Model;
use crate::parallel;
use crate::progress::Counter;
use crate::prompts::Prompts;
use crate::record::{Case, Digest, Ending, FORMAT, Task, Trajectory, Usage, Verdict};
use crate::store::{Gym, Run};

/// After this many attempts in a row have failed on the provider's side or ours, the rest would only fail too.
const MOST_FAILURES: usize = 5;

/// One line of `solve --json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    #[serde(flatten)]
    pub graded: batch::Row,
    pub ending: Option<Ending>,
    pub detail: String,
    pub steps: u32,
    pub usage: Usage,
    pub solve_seconds: f64,
    pub trajectory: Option<PathBuf>,
    pub cwe_precision: Option<f64>,
    pub cwe_recall: Option<f64>,
    #[serde(skip)]
    patch: Option<String>,
}

pub struct Solver<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
    /// What the attempts are credited to.
    pub name: String,
    pub model: Option<&'a Model>,
    pub guest: Option<(&'a str, Kit)>,
    pub prompts: &'a Prompts,
    pub setting: Setting,
    pub budget: Budget,
    pub samples: u64,
    pub jobs: usize,
}

/// A task, with all that its attempts share.
struct Assignment {
    case: Case,
    task: Task,
    hint: String,
}

impl Solver<'_> {
    /// Makes every attempt that the run lacks, and hands over a row for each, in order. No ids means every selected task.
    pub fn solve(&self, ids: &[String], folder: &Path, mut deliver: impl FnMut(&Row)) -> Result<()> {
        let hinter = Hinter::new(self.setting, self.prompts, self.gym)?;
        let assignments = self.assignments(ids, &hinter)?;
        let run = Run::open(folder)?;
        let mut setup = self
            .setup(assignments.iter().map(|Assignment { task, .. }| (task.id.clone(), task.hash)).collect(), "solve-");
        setup["weaknesses"] = json!(hinter.menu);
        let _solving = run.claim(&setup)?;
        let mut attempts = Vec::new();
        for of_case in assignments.chunk_by(|one, next| one.case.name == next.case.name) {
            // The last attempt of a case to finish frees its trees.
            let stage: Arc<OnceLock<Result<Stage, String>>> = Arc::default();
            for assignment in of_case {
                // What an earlier command made stays in the results, whatever --samples is now.
                let samples = (self.samples..).find(|sample| !run.episode(&assignment.task.id, *sample).exists());
                attempts.extend(
                    (0..samples.unwrap_or_default())
                        .map(|sample| (assignment, sample, Mutex::new(Some(stage.clone())))),
                );
            }
        }
        let (halt, counter) = (Halt::default(), Counter::new("solved", attempts.len()));
        let is_own = |task: &str| !setup["tasks"][task].is_null();
        let (mut results, mut predictions) =
            (run.lines_for("results.jsonl", is_own)?, run.lines_for("predictions.jsonl", is_own)?);
        let mut written = Ok(());
        parallel::in_order(
            &attempts,
            self.jobs,
            |(assignment, sample, stage)| {
                let stage = stage.lock().expect("no holder panics").take().expect("each attempt runs once");
                let row =
                    Attempt { solver: self, run: &run, assignment, sample: *sample, stage: &stage, halt: &halt }.row();
                counter.advance();
                Ok(row)
            },
            |_, row| {
                let row = match row {
                    Ok(row) => row,
                    Err(error) => {
                        written = Err(error);
                        return;
                    }
                };
                deliver(&row);
                let batch::Row { instance_id, model_name_or_path, sample, .. } = &row.graded;
                let prediction = row.patch.as_ref().map(|patch| json!({"instance_id": instance_id, "model_name_or_path": model_name_or_path, "sample": sample, "model_patch": patch}));
                if let Err(error) =
                    results.add(&row).and_then(|()| prediction.iter().try_for_each(|line| predictions.add(line)))
                {
                    written = Err(error);
                }
            },
        );
        written.and_then(|()| results.finish()).and_then(|()| predictions.finish())?;
        halt.into_denial().map_or(Ok(()), Err)
    }

    fn assignments(&self, ids: &[String], hinter: &Hinter) -> Result<Vec<Assignment>> {
        let mut assignments = Vec::new();
        for (case, task) in self.gym.tasks_named(ids)? {
            let hint = hinter.hint(&case)?;
            assignments.push(Assignment { case, task, hint });
        }
        Ok(assignments)
    }

    /// All that has to stay the same for attempts to be comparable.
    fn setup(&self, tasks: BTreeMap<String, Digest>, task_prompts: &str) -> Value {
        let agent = self.guest.as_ref().map(|(command, kit)| json!({"command": command, "mounts": kit.contents}));
        json!({
            "name": self.name,
            "model": self.model.map(|model| &model.settings),
            "agent": agent,
            "prompt": self.setting,
            "prompts": self.prompts.digest(&[task_prompts, "agent-"][..if agent.is_some() { 1 } else { 2 }]),
            "limits": self.budget,
            "tests": self.gym.chosen_suite(),
            "grader": GRADER_VERSION,
            "tasks": tasks,
        })
    }

    fn trajectory(&self, task: &str, task_hash: Digest, sample: u64) -> Trajectory {
        Trajectory {
            format: FORMAT,
            task: task.to_owned(),
            task_hash: Some(task_hash),
            sample,
            model: self.name.clone(),
            agent: self.guest.as_ref().map(|(command, _)| command.to_string()),
            ..Trajectory::default()
        }
    }
}

/// Tells when no further attempt should begin.
#[derive(Default)]
struct Halt(Mutex<Trouble>);

#[derive(Default)]
struct Trouble {
    failures_in_a_row: usize,
    denial: Option<anyhow::Error>,
}

impl Halt {
    fn is_due(&self) -> bool {
        let trouble = self.0.lock().expect("no holder panics");
        trouble.denial.is_some() || trouble.failures_in_a_row >= MOST_FAILURES
    }

    /// Closes an episode, whose work gave this result. An error is ours, and ends it as inconclusive.
    fn close<T>(&self, episode: &mut Episode, is_repeat: bool, work: Result<Option<T>>) -> Result<Option<T>> {
        let product = work.unwrap_or_else(|error| {
            (episode.trajectory.ending, episode.trajectory.detail) = (Some(Ending::Failure), describe(&error));
            episode.denial = episode.denial.take().or(Some(error).filter(is_bad_input));
            None
        });
        let mut trouble = self.0.lock().expect("no holder panics");
        // Attempts that always fail must not keep a resumed run from those after them.
        let has_failed = !is_repeat && episode.trajectory.ending.is_some_and(Ending::is_inconclusive);
        trouble.failures_in_a_row = if has_failed { trouble.failures_in_a_row + 1 } else { 0 };
        trouble.denial = trouble.denial.take().or(episode.denial.take());
        episode.save().map(|()| product)
    }

    fn into_denial(self) -> Option<anyhow::Error> {
        self.0.into_inner().expect("no holder panics").denial
    }
}

impl Row {
    pub fn is_inconclusive(&self) -> bool {
        self.graded.verdict == Some(Verdict::Inconclusive)
    }
}
