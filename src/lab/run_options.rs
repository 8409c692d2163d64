//! How one run of the test runner is to be carried out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::test_run::ObservedTest;
use crate::record::Test;
use crate::sandbox::Preload;

/// A seed that nobody can guess. It has 53 bits, which is the most that every reader of JSON keeps exact.
pub fn random_seed() -> u64 {
    rand::random_range(0..1 << 53)
}

pub type StopRule<'a> = &'a (dyn Fn(&[ObservedTest]) -> bool + Sync);

/// How to load both sides of a black-box suite ahead.
pub struct BlackBoxPreloads {
    pub checks: Preload,
    pub launcher: Preload,
}

/// The time limits of a run, and how it is started.
#[derive(Clone)]
pub struct RunOptions<'a> {
    /// The time limit of each known test, by id.
    pub test_seconds: BTreeMap<&'a str, u64>,
    /// The time limit of any other test.
    pub other_test_seconds: u64,
    /// How long the runner may stay silent outside a test's body: in start-up, collection or fixtures.
    pub step_seconds: u64,
    /// The time limit of the whole run.
    pub total: Duration,
    /// Names that only upstream's fix defines. A test that fails for want of one has `errored`, not `failed`.
    pub fix_only_names: &'a BTreeSet<String>,
    /// Whether to wait until this process has no other test run going.
    pub is_alone: bool,
    /// A runner that was loaded ahead, to fork from instead of starting a new one.
    pub preload: Option<&'a Preload>,
    /// The same, for the two sides of a black-box suite.
    pub black_box_preloads: Option<&'a BlackBoxPreloads>,
    /// Is given the results so far after each that is no pass, and says whether the run may end there.
    pub may_stop: Option<StopRule<'a>>,
    /// Decides the order and the inputs of black-box checks.
    pub seed: u64,
}

impl<'a> RunOptions<'a> {
    /// Generous limits, for tests of which nothing is known yet.
    pub fn generous(fix_only_names: &'a BTreeSet<String>) -> Self {
        Self {
            test_seconds: BTreeMap::new(),
            other_test_seconds: 30,
            step_seconds: 60,
            total: Duration::from_secs(1800),
            fix_only_names,
            is_alone: false,
            preload: None,
            black_box_preloads: None,
            may_stop: None,
            seed: random_seed(),
        }
    }

    /// Gives each of these tests its own time limit.
    pub fn with_tests(mut self, tests: impl IntoIterator<Item = &'a Test>) -> Self {
        self.test_seconds.extend(tests.into_iter().map(|test| (test.id.as_str(), test.limit_seconds)));
        self
    }
}
