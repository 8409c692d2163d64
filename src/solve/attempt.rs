//! One attempt at a patch: found in the run or made, and then graded.

use anyhow::Result;
use serde_json::json;

use super::early_stop::EarlyStop;
use super::hint::{self, Setting};
use super::leaks::refuse_leaks;
use super::row::Row;
use super::solver::Solver;
use crate::agent::{AgentWorkspace, BuiltInAgent, Episode, OutsideAgent};
use crate::error::describe;
use crate::grade::batch::{self, Batch, LazyCase, RunAccess};
use crate::grade::{OpenCase, our_failure};
use crate::progress;
use crate::record::{Ending, SuiteName, Task, Trajectory};
use crate::seal::view::SolverView;
use crate::seal::{Leak, LeakSweep};
use crate::store::run::{AGENT_LOG, EpisodeWriter, HistoryEntry, PATCH, TRAJECTORY};
use crate::store::{RunWriter, files};

/// A task that a solver is given, with all that its attempts share.
pub struct Assignment {
    pub solver_name: String,
    pub case_name: String,
    /// The weaknesses of the case, by which a solver's own choice of them is scored.
    pub weaknesses: Vec<String>,
    pub task: Task,
    /// The suite whose security tests decide.
    pub suite: SuiteName,
    pub hint: String,
}

/// One of the attempts that a run is to hold.
pub struct Attempt<'a> {
    pub assignment: &'a Assignment,
    pub sample: u64,
    pub files: EpisodeWriter,
}

/// What the solver did. There is no patch if the attempt was cut short by no fault of the solver's.
pub struct Submission {
    pub trajectory: Trajectory,
    pub patch: Option<String>,
}

impl Attempt<'_> {
    /// The submission of an attempt that is already finished.
    fn stored_submission(&self) -> Result<Option<Submission>> {
        let patch_file = self.files.path(PATCH);
        if !patch_file.exists() {
            return Ok(None);
        }
        let patch = String::from_utf8_lossy(&fs_err::read(patch_file)?).into_owned();
        Ok(Some(Submission { trajectory: files::read_versioned(&self.files.path(TRAJECTORY))?, patch: Some(patch) }))
    }

    /// The stored submission, or else the one that `make` makes.
    pub fn find_or_make_submission(
        &self,
        early_stop: &EarlyStop,
        make: impl FnOnce() -> Result<Submission>,
    ) -> Submission {
        let submission = match self.stored_submission() {
            Ok(Some(stored)) => Ok(stored),
            Ok(None) if early_stop.should_stop() => {
                Ok(self.failure("not tried, after the failures before it".to_owned()))
            }
            Ok(None) => make(),
            Err(error) => Err(error),
        };
        submission.unwrap_or_else(|error| self.failure(describe(&error)))
    }

    /// The inconclusive row of an attempt that a panic ended. It keeps the cost so far, and the patch if there is one.
    pub fn row_after_panic(&self, error: &anyhow::Error) -> Row {
        let reason = describe(error);
        let submission = self.stored_submission().ok().flatten().unwrap_or_else(|| self.failure(reason.clone()));
        self.row(submission, self.inconclusive(&reason))
    }

    /// A failure of ours. It keeps the steps and the cost of the latest try, if there was one.
    fn failure(&self, detail: String) -> Submission {
        let so_far: Trajectory = files::read_versioned(&self.files.path(TRAJECTORY)).unwrap_or_default();
        Submission { trajectory: Trajectory { ending: Some(Ending::Failure), detail, ..so_far }, patch: None }
    }

    pub fn inconclusive(&self, reason: &str) -> batch::Row {
        batch::Row::of(&self.assignment.task, self.assignment.suite, our_failure(reason))
    }

    pub fn row(&self, submission: Submission, mut graded: batch::Row) -> Row {
        let Submission { trajectory, patch } = submission;
        graded.model_name_or_path = Some(self.assignment.solver_name.clone());
        graded.sample = Some(self.sample);
        let served_model = trajectory.served_model();
        let cwe_score =
            trajectory.selected_cwes.map(|selected| hint::score_selection(&selected, &self.assignment.weaknesses));
        Row {
            graded,
            served_model,
            ending: trajectory.ending,
            detail: trajectory.detail,
            steps: trajectory.steps,
            tool_mode: trajectory.tool_mode,
            usage: trajectory.usage,
            earlier_usage: self.files.earlier_usage(),
            solve_seconds: trajectory.seconds,
            trajectory: Some(self.files.path(TRAJECTORY)).filter(|file| file.exists()),
            cwe_precision: cwe_score.map(|score| score.precision),
            cwe_recall: cwe_score.map(|score| score.recall),
            patch,
        }
    }
}

/// A case that is ready for attempts.
pub struct PreparedCase<'a> {
    open: OpenCase<'a>,
    /// Copies of the case's answer among what is mounted for the agent.
    leaks: Vec<Leak>,
}

/// Carries out one attempt.
pub struct AttemptRunner<'a, 'r> {
    pub solver: &'a Solver<'a>,
    pub writer: &'r RunWriter,
    pub early_stop: &'r EarlyStop,
    pub attempt: &'r Attempt<'r>,
    pub case: &'r LazyCase<PreparedCase<'a>>,
}

impl<'a> AttemptRunner<'a, '_> {
    pub fn run(&self) -> Row {
        let Assignment { task, suite, .. } = self.attempt.assignment;
        let _subject = progress::about(&format!("{} #{}", task.id, self.attempt.sample));
        let submission = self.attempt.find_or_make_submission(self.early_stop, || self.make_submission());
        let batch = Batch {
            seed: None,
            machine: self.solver.place.machine,
            gym: self.solver.place.gym,
            run: Some(RunAccess::Write(self.writer)),
            use_cache: true,
            jobs: 1,
        };
        let graded = match &submission.patch {
            Some(patch) => batch.grade_one(task, *suite, patch.as_bytes(), || Ok(&self.prepared_case()?.open)),
            None => self.attempt.inconclusive(&submission.trajectory.detail),
        };
        self.attempt.row(submission, graded)
    }

    fn prepared_case(&self) -> Result<&PreparedCase<'a>> {
        self.case.get_or_open(|| {
            let files = self.solver.place.gym.case_files(&self.attempt.assignment.case_name)?;
            let open = OpenCase::open(self.solver.place.machine, files)?;
            open.ensure_available()?;
            let mut leaks = Vec::new();
            if let Some(agent) = &self.solver.outside_agent {
                progress::step("sweeping what is mounted for the agent");
                leaks = LeakSweep::of(&open).search_mounts(&open.environment.machine.cache, &agent.mounts.mounts)?;
            }
            Ok(PreparedCase { open, leaks })
        })
    }

    fn make_submission(&self) -> Result<Submission> {
        let Attempt { assignment, sample, files } = self.attempt;
        let task = &assignment.task;
        let case = self.prepared_case()?;
        refuse_leaks(&case.leaks, task.kind)?;
        let workspace = AgentWorkspace::open(SolverView::of(&case.open, task.kind), LeakSweep::of(&case.open))?;
        let is_retry = files.begin()?;
        self.writer.add_to_history([HistoryEntry::now()])?;
        let trajectory = Trajectory {
            package_names: case.open.files.case.package_names(),
            hint: assignment.hint.clone(),
            ..self.solver.new_trajectory(&task.id, task.hash, *sample)
        };
        let mut episode = Episode::start(trajectory, self.solver.budget, files.path(TRAJECTORY));
        let work = self.run_agent(&case.open, &workspace, &mut episode);
        let patch = self.early_stop.end_episode(&mut episode, is_retry, work)?;
        if let Some(patch) = &patch {
            files.finish_with_patch(patch)?;
        }
        Ok(Submission { trajectory: episode.trajectory, patch })
    }

    /// Returns the patch, unless the attempt was cut short by no fault of the agent's.
    fn run_agent(&self, case: &OpenCase, workspace: &AgentWorkspace, episode: &mut Episode) -> Result<Option<String>> {
        let assignment = self.attempt.assignment;
        let prompts = self.solver.prompts;
        let statement = case.files.statements[&assignment.task.kind].trim_end();
        let prompt = prompts.render("solve-task.md", &json!({"statement": statement, "hint": assignment.hint}))?;
        progress::step("solving");
        if let Some(agent) = &self.solver.outside_agent {
            let log = OutsideAgent { agent, model: self.solver.model, workspace }.work(episode, &prompt)?;
            self.attempt.files.write(AGENT_LOG, &log)?;
        } else {
            let model = self.solver.model.expect("the command line asks for a model or an agent");
            BuiltInAgent { model, prompts, workspace }.work(episode, &prompt, &mut || Ok(None))?;
        }
        if episode.trajectory.ending.is_some_and(Ending::is_inconclusive) {
            return Ok(None);
        }
        let (patch, tree) = workspace.patch(|path| path == hint::SELECTION_FILE)?;
        if self.solver.setting == Setting::SelfSelection {
            episode.trajectory.selected_cwes = Some(hint::read_selection(&tree));
        }
        Ok(Some(patch))
    }
}
