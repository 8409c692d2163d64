//! The facts of one run of a test runner.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::time_limits::{SLOW_TEST_SECONDS, tight_time_limit_for, time_limit_for};
use crate::record::{Limit, Outcome, Test, TestResult};
use crate::text::tail;

/// One test, as a run reported it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObservedTest {
    pub id: String,
    pub file: String,
    pub result: TestResult,
}

impl ObservedTest {
    /// Whether the test took too long to be among those that every grade runs.
    pub fn is_slow(&self) -> bool {
        self.result.seconds > SLOW_TEST_SECONDS as f64
    }

    /// The test as a case stores it, with a time limit that follows from this run.
    pub fn as_test(&self) -> Test {
        Test { id: self.id.clone(), file: self.file.clone(), limit_seconds: time_limit_for(self.result.seconds) }
    }

    /// The test with the limit under which the vulnerable code is tried, where mere slowness has to show.
    pub fn with_tight_limit(&self) -> Test {
        Test { limit_seconds: tight_time_limit_for(self.result.seconds), ..self.as_test() }
    }
}

/// What a run reported of each test, and how the run ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestRun {
    /// The tests, in the order in which they ran.
    pub tests: Vec<ObservedTest>,
    /// The test files that could not be loaded, each with the runner's message.
    pub uncollected: BTreeMap<String, String>,
    /// Why the run ended before the runner said that it had finished, if it did.
    pub cut_short: Option<String>,
    /// Whether the project's build failed, so that the runner never started.
    pub build_failed: bool,
    pub ran_out_of_time: bool,
    /// Whether the test that hung had all its time on a processor, so that load cannot explain it.
    #[serde(default)]
    pub hung_computing: bool,
    /// The tests during which the event `Reached` came. `None` stands for the time outside all tests.
    #[serde(skip)]
    pub reaching: BTreeSet<Option<String>>,
    /// A limit of the sandbox that the run reached.
    pub limit: Option<Limit>,
    /// How the runner's events contradict each other or its exit status, if they do.
    pub contradiction: Option<String>,
    /// The runner's longest silence outside a test's body, in seconds.
    pub slowest_step: f64,
    /// The runner's console output. It is for people to read, and decides nothing.
    #[serde(with = "hex")]
    pub log: Vec<u8>,
}

impl TestRun {
    /// The test that ended the run by hanging or crashing, if one did.
    pub fn fatal_test(&self) -> Option<&ObservedTest> {
        self.tests.last().filter(|test| test.result.outcome.ends_the_run())
    }

    /// The ids of the tests that passed.
    pub fn passed(&self) -> BTreeSet<&str> {
        self.tests.iter().filter(|test| test.result.passed()).map(|test| test.id.as_str()).collect()
    }

    /// The result of a test that was asked for. If the run never reported it, the result says why.
    pub fn result_of(&self, test: &Test) -> TestResult {
        if let Some(observed) = self.tests.iter().rfind(|observed| observed.id == test.id) {
            return observed.result.clone();
        }
        // A runner may name the file itself, a folder above it, or the whole tree.
        let holds_the_test = |path: &str| path == "." || format!("{}/", test.file).starts_with(&format!("{path}/"));
        if let Some((_, message)) = self.uncollected.iter().find(|(path, _)| holds_the_test(path)) {
            let last_line = tail(message.as_bytes(), 1);
            return TestResult::new(Outcome::Errored, last_line.trim_start_matches("E ").trim());
        }
        TestResult::new(Outcome::Missing, self.cut_short.as_deref().unwrap_or("the runner did not report it"))
    }

    /// The messages of all that kept tests from running. Adapters look in them for missing packages.
    pub fn error_messages(&self) -> String {
        let errored = self.tests.iter().filter(|test| test.result.outcome == Outcome::Errored);
        let mut messages: Vec<String> = errored.map(|test| test.result.message.clone()).collect();
        messages.extend(self.uncollected.values().cloned());
        if self.tests.is_empty() {
            messages.push(self.log_tail(200));
        }
        messages.join("\n")
    }

    /// The last lines of the console output.
    pub fn log_tail(&self, lines: usize) -> String {
        tail(&self.log, lines)
    }
}
