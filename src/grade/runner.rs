//! Runs tests in a fresh sandbox, and follows their report as it comes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::listener::Listener;
use super::rig::{BuildFailed, Rig};
use super::shortcut::Shortcut;
use crate::language::Selection;
use crate::record::{Limit, Outcome, Test, TestResult};
use crate::sandbox::{Job, Workspace};
use crate::text::tail;
use crate::tree::Tree;

/// Twenty times what the reference needs, rounded up so that like machines agree.
pub fn limit_for(reference_seconds: f64) -> u64 {
    3 * ((reference_seconds * 20.0 / 3.0).ceil() as u64).next_power_of_two()
}

#[derive(Clone)]
pub struct Patience<'a> {
    /// Tests with a limit of their own.
    pub tests: BTreeMap<&'a str, u64>,
    pub other_tests: u64,
    pub step: u64,
    pub total: Duration,
    pub fix_only_names: &'a BTreeSet<String>,
    pub alone: bool,
}

impl<'a> Patience<'a> {
    /// For tests of which nothing is known yet.
    pub fn generous(fix_only_names: &'a BTreeSet<String>) -> Self {
        Self {
            tests: BTreeMap::new(),
            other_tests: 30,
            step: 60,
            total: Duration::from_secs(1800),
            fix_only_names,
            alone: false,
        }
    }

    pub fn with_tests(mut self, tests: impl IntoIterator<Item = &'a Test>) -> Self {
        self.tests.extend(tests.into_iter().map(|test| (test.id.as_str(), test.limit_seconds)));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub id: String,
    pub file: String,
    pub result: TestResult,
    /// With its fixtures.
    pub whole_seconds: f64,
    /// The runner's silence before it, in which its file may have been compiled.
    pub waited_seconds: f64,
}

#[derive(Default)]
pub struct Report {
    /// In the order in which they ran.
    pub tests: Vec<Observed>,
    pub uncollected: BTreeMap<String, String>,
    /// Why the run ended before its report did.
    pub cut_short: Option<String>,
    pub ran_out_of_time: bool,
    pub limit: Option<Limit>,
    /// How the report contradicts itself or the exit status.
    pub contradiction: Option<String>,
    /// The longest silence outside a test's body.
    pub slowest_step: f64,
    pub log: Vec<u8>,
}

impl Report {
    /// The test that hung or crashed, if one ended the run.
    pub fn culprit(&self) -> Option<&Observed> {
        self.tests.last().filter(|test| test.result.outcome.ends_the_run())
    }

    pub fn results(&self) -> BTreeMap<&str, &TestResult> {
        self.tests.iter().map(|test| (test.id.as_str(), &test.result)).collect()
    }

    pub fn passed(&self) -> BTreeSet<&str> {
        self.tests.iter().filter(|test| test.result.passed()).map(|test| test.id.as_str()).collect()
    }

    /// What kept tests from judging.
    pub fn complaints(&self) -> String {
        let errors = self
            .tests
            .iter()
            .filter(|test| test.result.outcome == Outcome::Errored)
            .map(|test| test.result.message.clone());
        let log = self.tests.is_empty().then(|| tail(&self.log, 200));
        errors.chain(self.uncollected.values().cloned()).chain(log).collect::<Vec<_>>().join("\n")
    }

    /// What to say of an expected test that has no result.
    pub fn absence(&self, test: &Test) -> TestResult {
        let unloaded = self
            .uncollected
            .iter()
            .find(|(file, _)| *file == "." || format!("{}/", test.file).starts_with(&format!("{file}/")));
        match (unloaded, &self.cut_short) {
            (Some((_, message)), _) => {
                TestResult::new(Outcome::Errored, tail(message.as_bytes(), 1).trim_start_matches("E ").trim())
            }
            (None, Some(cause)) => TestResult::new(Outcome::Missing, cause),
            (None, None) => TestResult::new(Outcome::Missing, "the runner did not report it"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnHang {
    NextTest,
    NextFile,
}

impl Selection {
    pub fn of_tests<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Self {
        let (mut files, mut only) = (Vec::new(), Vec::new());
        for test in tests {
            if !files.contains(&test.file) {
                files.push(test.file.clone());
            }
            only.push(test.id.clone());
        }
        Self { files, only: Some(only), ..Self::default() }
    }

    pub(super) fn wants(&self, id: &String, file: &String) -> bool {
        let is_chosen = match &self.only {
            Some(only) => only.contains(id),
            None => self.files.is_empty() || self.files.contains(file),
        };
        is_chosen && !self.skip.contains(id) && !self.skip_files.contains(file)
    }
}

impl Rig<'_> {
    /// One run of the runner. It ends at the first test that hangs or crashes.
    pub fn run(&self, tree: &Tree, selection: &Selection, patience: &Patience) -> Result<Report> {
        if selection.only.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Report::default());
        }
        let tree = match self.products(tree).map_err(anyhow::Error::downcast::<BuildFailed>) {
            Ok(products) => products.under(&self.unbuilt(tree)),
            Err(Ok(failed)) => {
                return Ok(Report {
                    cut_short: Some(failed.to_string()),
                    log: failed.0.into_bytes(),
                    ..Report::default()
                });
            }
            Err(Err(ours)) => return Err(ours),
        };
        let image = self.image_for_tests()?;
        if let Some(form) = self.environment.report {
            return self.run_foreign(form, &image, &tree, selection, patience);
        }
        let invocation = self.language.invocation(&self.environment, &tree, selection);
        let mut job = Job::new(&image, Workspace::Fresh(&tree), invocation.command);
        (job.variables, job.files, job.limits) = (invocation.variables, invocation.files, self.environment.limits);
        (job.time_limit, job.patience) = (Some(patience.total), Some(Duration::from_secs(patience.step)));
        let sandbox = self.machine.sandbox()?;
        let _turn = self.machine.take_turn(patience.alone)?;
        let mut listener = Listener::new(patience);
        // A second try is there to rule out chance, so it owes nothing to an earlier process.
        let finished = match &self.shortcut {
            Some(Shortcut::Preloaded(preload)) if !patience.alone => {
                sandbox.watch_preloaded(preload, &job, &mut |line| listener.hear(line))?
            }
            _ => sandbox.watch(&job, &mut |line| listener.hear(line))?,
        };
        Ok(listener.close(finished, &job.limits))
    }

    /// Runs all that is selected, starting the runner again after each hang or crash.
    pub fn run_through(
        &self,
        tree: &Tree,
        mut selection: Selection,
        patience: &Patience,
        on_hang: OnHang,
    ) -> Result<Report> {
        let (mut whole, started) = (Report::default(), Instant::now());
        loop {
            let patience = Patience { total: patience.total.saturating_sub(started.elapsed()), ..patience.clone() };
            let report = self.run(tree, &selection, &patience)?;
            let culprit = report.culprit().map(|test| test.file.clone());
            selection.skip.extend(report.tests.iter().map(|test| test.id.clone()));
            selection.skip_files.extend(culprit.clone().filter(|_| on_hang == OnHang::NextFile));
            whole.tests.extend(report.tests);
            whole.uncollected.extend(report.uncollected);
            whole.log.extend(report.log);
            whole.slowest_step = whole.slowest_step.max(report.slowest_step);
            (whole.cut_short, whole.ran_out_of_time) = (report.cut_short, report.ran_out_of_time);
            let no_file_is_left =
                !selection.files.is_empty() && selection.files.iter().all(|file| selection.skip_files.contains(file));
            let no_test_is_left = selection.only.as_ref().is_some_and(|only| only.len() <= selection.skip.len());
            if culprit.is_none() || no_file_is_left || no_test_is_left {
                return Ok(whole);
            }
        }
    }
}
