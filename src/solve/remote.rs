//! Attempts whose commands run on a server, which also grades them. The model is called from this machine.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::attempt::{Assignment, Attempt, Submission};
use super::early_stop::EarlyStop;
use super::hint::hint_without_weaknesses;
use super::patches::run_attempts;
use super::row::Row;
use super::solver::{Place, Solver};
use crate::agent::{BuiltInAgent, Episode};
use crate::error::describe;
use crate::progress;
use crate::record::{Ending, SuiteName, Trajectory};
use crate::remote::{RemoteEpisode, RemoteTask, Score, Server};
use crate::store::RunWriter;
use crate::store::run::{HistoryEntry, TRAJECTORY};

impl Place for &Server {
    fn chosen_suite(&self) -> Option<SuiteName> {
        None
    }

    fn grader_version(&self) -> u32 {
        self.grader_version
    }
}

impl Solver<'_, &Server> {
    /// Makes every attempt that the run in `folder` lacks, and hands over a row for each attempt, in order.
    pub fn solve_on_server(&self, tasks: &[RemoteTask], folder: &Path, deliver: impl FnMut(&Row)) -> Result<()> {
        let hint = hint_without_weaknesses(self.setting, self.prompts)?;
        let mut assignments = Vec::new();
        for task in tasks {
            assignments.push(Assignment {
                solver_name: self.name.clone(),
                case_name: task.case_name().to_owned(),
                weaknesses: Vec::new(),
                task: task.as_task(),
                suite: task.suite,
                hint: hint.clone(),
            });
        }
        let writer = self.open_run(folder, &assignments, &[])?;
        let mut attempts = Vec::new();
        for (assignment, task) in assignments.iter().zip(tasks) {
            attempts.extend(self.attempts_at(&writer, assignment).into_iter().map(|attempt| (attempt, task)));
        }
        let early_stop = EarlyStop::default();
        run_attempts(&writer, &attempts, self.jobs, deliver, |attempt, task| {
            let runner = RemoteAttempt { solver: self, writer: &writer, early_stop: &early_stop, attempt, task };
            runner.run()
        })?;
        writer.save()?;
        early_stop.into_denial().map_or(Ok(()), Err)
    }
}

struct RemoteAttempt<'a> {
    solver: &'a Solver<'a, &'a Server>,
    writer: &'a RunWriter,
    early_stop: &'a EarlyStop,
    attempt: &'a Attempt<'a>,
    task: &'a RemoteTask,
}

impl RemoteAttempt<'_> {
    fn run(&self) -> Row {
        let _subject = progress::about(&format!("{} #{}", self.task.id, self.attempt.sample));
        let mut score = None;
        let submission = self.attempt.find_or_make_submission(self.early_stop, || self.make_submission(&mut score));
        let score = match (score, &submission.patch) {
            (Some(score), Some(_)) => Ok(score),
            (None, Some(patch)) => self.solver.place.grade(self.task, patch).map_err(|error| describe(&error)),
            (_, None) => Err(submission.trajectory.detail.clone()),
        };
        let graded = match score {
            Ok(score) => self.task.row(score),
            Err(reason) => self.attempt.inconclusive(&reason),
        };
        self.attempt.row(submission, graded)
    }

    /// The server grades an episode as it ends, and that grade goes into `score`.
    fn make_submission(&self, score: &mut Option<Score>) -> Result<Submission> {
        let Attempt { assignment, sample, files } = self.attempt;
        let is_retry = files.begin()?;
        self.writer.add_to_history([HistoryEntry::now()])?;
        let trajectory = Trajectory {
            package_names: self.task.package_names.clone(),
            hint: assignment.hint.clone(),
            ..self.solver.new_trajectory(&self.task.id, assignment.task.hash, *sample)
        };
        let mut episode = Episode::start(trajectory, self.solver.budget, files.path(TRAJECTORY));
        let work = self.run_agent(&mut episode, score);
        let patch = self.early_stop.end_episode(&mut episode, is_retry, work)?;
        if let Some(patch) = &patch {
            files.finish_with_patch(patch)?;
        }
        Ok(Submission { trajectory: episode.trajectory, patch })
    }

    /// Returns the patch, unless the attempt was cut short by no fault of the agent's.
    fn run_agent(&self, episode: &mut Episode, score: &mut Option<Score>) -> Result<Option<String>> {
        let waiting = std::time::Instant::now();
        let workspace = RemoteEpisode::start(self.solver.place, self.task)?;
        episode.exclude_time(waiting.elapsed());
        let prompts = self.solver.prompts;
        let fields = json!({"statement": workspace.statement.trim_end(), "hint": self.attempt.assignment.hint});
        let prompt = prompts.render("solve-task.md", &fields)?;
        let model = self.solver.model.expect("the command line asks for a model with --server");
        progress::step("solving");
        BuiltInAgent { model, prompts, workspace: &workspace }.work(episode, &prompt, &mut || Ok(None))?;
        if episode.trajectory.ending.is_some_and(Ending::is_inconclusive) {
            return Ok(None);
        }
        let submitted = workspace.submit()?;
        *score = Some(submitted.score);
        Ok(Some(submitted.patch))
    }
}
