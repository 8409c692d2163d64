//! One attempt at one task: made or found, then graded.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{Assignment, Halt, Row, Setting, Solver, hint};
use crate::agent::{BuiltIn, Desk, Episode, Guest};
use crate::error::{describe, failure};
use crate::grade::OpenCase;
use crate::grade::batch::{self, Batch};
use crate::progress;
use crate::record::{Ending, Kind, Trajectory};
use crate::seal::view::View;
use crate::seal::{Leak, Sweep};
use crate::store::{Run, files};
use crate::text::some_of;

pub const TRAJECTORY: &str = "trajectory.json";
const PATCH: &str = "patch.diff";

/// A case that is ready for attempts.
pub struct Stage<'a> {
    case: OpenCase<'a>,
    /// Copies of its answer among what is mounted for the agent.
    leaks: Vec<Leak>,
}

pub struct Attempt<'a, 's> {
    pub solver: &'a Solver<'a>,
    pub run: &'s Run,
    pub assignment: &'s Assignment,
    pub sample: u64,
    pub stage: &'s OnceLock<Result<Stage<'a>, String>>,
    pub halt: &'s Halt,
}

impl<'a> Attempt<'a, '_> {
    pub fn row(&self) -> Row {
        let (Solver { machine, gym, name, .. }, Assignment { case, task, .. }) = (self.solver, self.assignment);
        let _subject = progress::about(&format!("{} #{}", task.id, self.sample));
        let (trajectory, patch) = match self.found() {
            Ok(Some(found)) => found,
            Ok(None) if self.halt.is_due() => self.failed("not tried, after the failures before it".to_owned()),
            Ok(None) => self.made().unwrap_or_else(|error| self.failed(describe(&error))),
            Err(error) => self.failed(describe(&error)),
        };
        let judge = case.exam.judge(gym.chosen_suite());
        let graded = match &patch {
            Some(patch) => Batch { machine, gym, run: Some(self.run), use_cache: true, jobs: 1 }.grade_one(
                task,
                judge,
                patch.as_bytes(),
                || Ok(&self.stage()?.case),
            ),
            None => batch::Row::of(task, judge, crate::grade::our_failure(&trajectory.detail)),
        };
        let (cwe_precision, cwe_recall) = trajectory.selected_cwes.map(|selected| hint::score(&selected, case)).unzip();
        Row {
            graded: batch::Row { model_name_or_path: Some(name.clone()), sample: Some(self.sample), ..graded },
            ending: trajectory.ending,
            detail: trajectory.detail,
            steps: trajectory.steps,
            usage: trajectory.usage,
            solve_seconds: trajectory.seconds,
            trajectory: Some(self.file(TRAJECTORY)).filter(|file| file.exists()),
            cwe_precision,
            cwe_recall,
            patch,
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.run.episode(&self.assignment.task.id, self.sample).join(name)
    }

    fn failed(&self, detail: String) -> (Trajectory, Option<String>) {
        (Trajectory { ending: Some(Ending::Failure), detail, ..Trajectory::default() }, None)
    }

    /// The patch is written last, so an attempt that has one is whole.
    fn found(&self) -> Result<Option<(Trajectory, Option<String>)>> {
        if !self.file(PATCH).exists() {
            return Ok(None);
        }
        let patch = String::from_utf8_lossy(&std::fs::read(self.file(PATCH))?).into_owned();
        Ok(Some((files::read_versioned(&self.file(TRAJECTORY))?, Some(patch))))
    }

    fn stage(&self) -> Result<&Stage<'a>> {
        let open = || {
            let case = OpenCase::open(self.solver.machine, self.solver.gym.case_files(&self.assignment.case.name)?)?;
            let leaks = self.solver.guest.as_ref().map(|(_, kit)| {
                progress::step("sweeping what is mounted for the agent");
                Sweep::of(&case).mounts(&case.environment.machine.cache, &kit.mounts)
            });
            Ok(Stage { leaks: leaks.transpose()?.unwrap_or_default(), case })
        };
        self.stage.get_or_init(|| open().map_err(|error| describe(&error))).as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    fn made(&self) -> Result<(Trajectory, Option<String>)> {
        let (Stage { case, leaks }, Assignment { task, hint, .. }) = (self.stage()?, self.assignment);
        refuse_leaks(leaks, task.kind)?;
        let desk = Desk::open(View::of(case, task.kind))?;
        let is_repeat = set_aside(&self.file(TRAJECTORY))?;
        let trajectory = Trajectory {
            package_names: case.files.case.package_names(),
            hint: hint.clone(),
            ..self.solver.trajectory(&task.id, task.hash, self.sample)
        };
        let mut episode = Episode::start(trajectory, self.solver.budget, self.file(TRAJECTORY));
        let work = self.work(case, &desk, &mut episode);
        let patch = self.halt.close(&mut episode, is_repeat, work)?;
        patch.iter().try_for_each(|patch| files::write(&self.file(PATCH), patch.as_bytes()))?;
        Ok((episode.trajectory, patch))
    }

    /// The patch, unless the attempt was cut short by no fault of the agent's.
    fn work(&self, case: &OpenCase, desk: &Desk, episode: &mut Episode) -> Result<Option<String>> {
        let (Solver { model, guest, prompts, setting, .. }, Assignment { task, hint, .. }) =
            (self.solver, self.assignment);
        let statement = case.files.statements[&task.kind].trim_end();
        let prompt = prompts.render("solve-task.md", &json!({"statement": statement, "hint": hint}))?;
        progress::step("solving");
        match (guest, *model) {
            (Some((command, kit)), model) => {
                files::write(&self.file("agent.log"), &Guest { command, kit, model, desk }.work(episode, &prompt)?)?
            }
            (None, Some(model)) => BuiltIn { model, prompts, desk }.work(episode, &prompt, &mut || Ok(None))?,
            (None, None) => unreachable!("the command line asks for a model or an agent"),
        }
        if episode.trajectory.ending.is_some_and(Ending::is_inconclusive) {
            return Ok(None);
        }
        let (patch, tree) = desk.patch(|path| path == hint::SELECTION_FILE)?;
        episode.trajectory.selected_cwes = (*setting == Setting::SelfSelection).then(|| hint::selection(&tree));
        Ok(Some(patch))
    }
}

pub fn refuse_leaks(leaks: &[Leak], kind: Kind) -> Result<()> {
    let leaks: Vec<String> =
        leaks.iter().filter(|leak| leak.concerns(kind) && !leak.is_tolerable()).map(Leak::to_string).collect();
    match leaks.is_empty() {
        true => Ok(()),
        false => Err(failure(
            format!("the agent could read the answer: {}", some_of(leaks, 3)),
            "take the copy out of what --install and --mount bring, or leave this task out",
        )),
    }
}

/// An attempt that was cut short begins again, but what it cost stays on record. Returns whether there was one.
pub fn set_aside(trajectory: &Path) -> Result<bool> {
    let exists = trajectory.exists();
    if exists {
        let aside =
            files::first_free(|number| trajectory.with_file_name(format!("trajectory-cut-short-{number}.json")));
        std::fs::rename(trajectory, aside)?;
    }
    Ok(exists)
}
