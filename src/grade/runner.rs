//! Runs tests in a fresh sandbox, and follows their report as it comes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::rig::{BuildFailed, Rig};
use crate::language::Selection;
use crate::language::report::Event;
use crate::record::{Limit, Limits, Outcome, Test, TestResult};
use crate::sandbox::{End, Finished, Job, Workspace};
use crate::text::tail;
use crate::tree::Tree;

/// How long a runner that has reported its end may take to exit. Tests leave threads behind.
const EXIT_SECONDS: u64 = 3;
const MOST_RESULTS: usize = 200_000;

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
}

impl Rig<'_> {
    /// One run of the runner. It ends at the first test that hangs or crashes.
    pub fn run(&self, tree: &Tree, selection: &Selection, patience: &Patience) -> Result<Report> {
        if selection.only.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Report::default());
        }
        let tree = match self.products(tree).map_err(anyhow::Error::downcast::<BuildFailed>) {
            Ok(products) => products.under(tree),
            Err(Ok(failed)) => {
                return Ok(Report {
                    cut_short: Some(failed.to_string()),
                    log: failed.0.into_bytes(),
                    ..Report::default()
                });
            }
            Err(Err(ours)) => return Err(ours),
        };
        let invocation = self.language.invocation(&self.environment, &tree, selection);
        let mut job = Job::new(&self.image, Workspace::Fresh(&tree), invocation.command);
        (job.variables, job.files, job.limits) = (invocation.variables, invocation.files, self.environment.limits);
        (job.time_limit, job.patience) = (Some(patience.total), Some(Duration::from_secs(patience.step)));
        let sandbox = self.machine.sandbox()?;
        let _turn = self.machine.take_turn(patience.alone)?;
        let mut listener = Listener {
            patience,
            report: Report::default(),
            current: None,
            reported: BTreeSet::new(),
            last: Instant::now(),
            in_body: false,
            finish: None,
        };
        let finished = sandbox.watch(&job, &mut |line| listener.hear(line))?;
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

struct Listener<'a> {
    patience: &'a Patience<'a>,
    report: Report,
    /// The running test, its file and its start.
    current: Option<(String, String, Instant)>,
    reported: BTreeSet<String>,
    last: Instant,
    in_body: bool,
    finish: Option<Option<i32>>,
}

impl Listener<'_> {
    /// Returns how long to wait for the next event.
    fn hear(&mut self, line: &[u8]) -> Option<Duration> {
        let Ok(event) = serde_json::from_slice(line) else {
            return self.contradict("the report holds a line that is no event".to_owned());
        };
        if !self.in_body {
            self.report.slowest_step = self.report.slowest_step.max(self.last.elapsed().as_secs_f64());
        }
        (self.last, self.in_body) = (Instant::now(), matches!(event, Event::Call));
        let mut wait = self.patience.step;
        match event {
            Event::Progress => {}
            Event::Start { id, file } => {
                // A recipe's command may start several runners in turn.
                self.finish = None;
                if self.reported.len() >= MOST_RESULTS || !self.reported.insert(id.clone()) {
                    return self.contradict(format!("the report starts {id} twice"));
                }
                if let Some((unfinished, ..)) = self.current.replace((id, file, Instant::now())) {
                    return self.contradict(format!("the report leaves {unfinished} unfinished"));
                }
            }
            Event::Call => {
                let own = self.current.as_ref().and_then(|(id, ..)| self.patience.tests.get(id.as_str()));
                wait = own.copied().unwrap_or(self.patience.other_tests);
            }
            Event::Result { id, outcome, seconds, message, unknown_name } => {
                let Some((id, file, started)) =
                    self.current.take_if(|(current, ..)| *current == id && !outcome.ends_the_run())
                else {
                    return self.contradict(format!("the report gives a result for {id}, which was not running"));
                };
                let asks_for_upstreams_name =
                    unknown_name.is_some_and(|name| self.patience.fix_only_names.contains(&name));
                let outcome =
                    if outcome == Outcome::Failed && asks_for_upstreams_name { Outcome::Errored } else { outcome };
                let result = TestResult { outcome, seconds, message: message.chars().take(1000).collect() };
                self.report.tests.push(Observed { id, file, result, whole_seconds: started.elapsed().as_secs_f64() });
            }
            Event::Uncollected { file, message } if self.report.uncollected.len() < 1000 => {
                self.report.uncollected.insert(file.chars().take(1000).collect(), message.chars().take(1000).collect());
            }
            Event::Uncollected { .. } => {}
            Event::Finish { status } => (self.finish, wait) = (Some(status), EXIT_SECONDS),
        }
        Some(Duration::from_secs(wait))
    }

    fn contradict(&mut self, how: String) -> Option<Duration> {
        self.report.contradiction.get_or_insert(how.chars().take(500).collect());
        None
    }

    fn close(mut self, Finished { end, log, limit }: Finished, limits: &Limits) -> Report {
        let cause = match end {
            End::Flooded => format!("the run reached {}", limits.describe(Limit::Output)),
            End::Exited(status) => format!(
                "the runner exited with status {status}: {}",
                tail(&log, 1).chars().take(300).collect::<String>()
            ),
            End::Stalled => format!("no answer after {:.0} s", self.last.elapsed().as_secs_f64()),
            End::TimedOut => format!("the run reached its time limit of {} s", self.patience.total.as_secs()),
        };
        let has_failures =
            self.report.tests.iter().any(|test| matches!(test.result.outcome, Outcome::Failed | Outcome::Errored));
        match (self.current.take(), self.finish, end) {
            (Some((id, file, started)), _, End::Exited(_) | End::Stalled | End::Flooded) => {
                let outcome = if end == End::Stalled { Outcome::Hung } else { Outcome::Crashed };
                let whole_seconds = started.elapsed().as_secs_f64();
                self.report.tests.push(Observed {
                    id,
                    file,
                    result: TestResult { outcome, seconds: whole_seconds, message: cause.clone() },
                    whole_seconds,
                });
                self.report.cut_short = Some(cause);
            }
            (None, Some(stated), End::Exited(status))
                if stated.is_some_and(|stated| stated != status) || (has_failures && status == 0) =>
            {
                self.contradict(format!("the runner's exit status, {status}, does not fit its report"));
            }
            (None, Some(_), End::Exited(_) | End::Stalled | End::TimedOut) => {}
            _ => self.report.cut_short = Some(cause),
        }
        // Waiting for a finished runner to leave is no fault of the tests'.
        let limit = limit.filter(|limit| *limit != Limit::Time || self.finish.is_none());
        Report { log, limit, ran_out_of_time: matches!(end, End::Stalled | End::TimedOut) && self.finish.is_none(), ..self.report }
    }
}
