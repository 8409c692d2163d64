//! Carries out the test runs that the verdict asks for: it adds the suite's files, plants controls, and calls the lab.

use std::time::Duration;

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::control_tests;
use super::facts::{Decision, Fact, RunMode, RunRequest, ShortcutKind, Step};
use super::verdict::{self, Depth, Examination};
use crate::lab::{Lab, RunOptions};
use crate::language::Selection;
use crate::project::Project;
use crate::record::Exam;
use crate::sandbox::Preload;
use crate::text::count;
use crate::tree::Tree;

/// Runs an exam on a tree that forging made itself, such as the reference or a variation of it.
pub fn examine(lab: &dyn Lab, project: &Project, exam: &Exam, tree: &Tree, depth: Depth) -> Result<Examination> {
    ExamRunner::new(lab, project, exam).examine(tree, depth, RunMode::Plain)
}

/// Takes the test runs of one grade.
pub(super) struct ExamRunner<'a> {
    lab: &'a dyn Lab,
    project: &'a Project,
    exam: &'a Exam,
    /// The runner to fork from, for a request with `ShortcutKind::PreloadedRunner`.
    pub preload: Option<&'a Preload>,
    /// Decides the names and places of the control tests. It is stored with the grade.
    pub seed: u32,
    random: Xoshiro256PlusPlus,
}

/// What one run gave: a fact for the verdict, and a log for people.
pub(super) struct FinishedRun {
    pub fact: Fact,
    pub log: Vec<u8>,
}

impl<'a> ExamRunner<'a> {
    pub fn new(lab: &'a dyn Lab, project: &'a Project, exam: &'a Exam) -> Self {
        let seed: u32 = rand::rng().random();
        Self { lab, project, exam, preload: None, seed, random: Xoshiro256PlusPlus::seed_from_u64(seed.into()) }
    }

    pub fn examine(&mut self, tree: &Tree, depth: Depth, mode: RunMode) -> Result<Examination> {
        let mut facts = Vec::new();
        loop {
            match verdict::examine(self.exam, depth, mode, &facts) {
                Decision::Done(examination) => return Ok(examination),
                Decision::Next(Step::RunTests(request)) => facts.push(self.run(tree, &request)?.fact),
                Decision::Next(Step::Apply(_)) => unreachable!("examining a tree applies no patch"),
            }
        }
    }

    /// Starts the runner once on `tree`, with control tests planted among the requested ones.
    pub fn run(&mut self, tree: &Tree, request: &RunRequest) -> Result<FinishedRun> {
        let mut tree = self.project.with_suite(tree, request.suite);
        let controls = control_tests::plant(self.project.language, &mut tree, &request.tests, &mut self.random);
        let all_tests = || request.tests.iter().copied().chain(&controls);

        let mut selection = Selection::of_tests(all_tests());
        if let Some(ids) = &mut selection.only {
            // Sorted, so that their place in the list does not give the controls away.
            ids.sort();
        }
        if let RunMode::Shortcut(_) = request.mode {
            let has_no_security_test = |file: &&String| self.exam.security().all(|test| test.file != **file);
            selection.harmless = selection.files.iter().filter(has_no_security_test).cloned().collect();
        }
        let step_seconds = self.exam.step_seconds;
        let test_seconds: u64 = request.tests.iter().map(|test| test.limit_seconds).sum();
        let options = RunOptions {
            step_seconds,
            total: Duration::from_secs(3 * step_seconds + test_seconds),
            is_alone: request.mode == RunMode::Alone,
            preload: self.preload.filter(|_| request.mode == RunMode::Shortcut(ShortcutKind::PreloadedRunner)),
            ..RunOptions::generous(&self.exam.fix_only_names)
        };
        let mut run = self.lab.run(&tree, &selection, &options.with_tests(all_tests()))?;

        let control_ids: Vec<String> = controls.iter().map(|control| control.id.clone()).collect();
        let mut log = log_heading(request, &control_ids).into_bytes();
        log.append(&mut run.log);
        if let Some(cause) = &run.cut_short {
            log.extend(format!("\n=== {cause}\n").bytes());
        }
        Ok(FinishedRun { fact: Fact::Ran { run, control_ids }, log })
    }
}

fn log_heading(request: &RunRequest, control_ids: &[String]) -> String {
    let how = match request.mode {
        RunMode::Plain => "",
        RunMode::Alone => ", again and alone",
        RunMode::Shortcut(ShortcutKind::PreloadedRunner) => ", in a preloaded runner",
        RunMode::Shortcut(ShortcutKind::JoinedFiles) => ", with files joined",
    };
    let tests = count(request.tests.len(), "test");
    format!("=== {} suite, {tests}{how}. Planted to fail: {}\n", request.suite, control_ids.join(" "))
}
