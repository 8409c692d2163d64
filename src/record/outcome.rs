//! What became of one test.

use serde::{Deserialize, Serialize};

/// How one run of one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// An assertion failed, or the code under test raised.
    Failed,
    /// The test ran past its time limit.
    Hung,
    /// The runner's process died during the test.
    Crashed,
    /// The test could not check anything: collection, an import, a fixture or a connection failed, or it needs a
    /// name that only the fix defines.
    Errored,
    /// The test was skipped, or is an expected failure.
    Skipped,
    /// The runner did not report the test.
    Missing,
}

impl Outcome {
    /// Whether the test failed, hung or crashed. Only those outcomes are evidence against the code under test.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Hung | Self::Crashed)
    }

    /// Whether the test took its runner down with it.
    pub fn ends_the_run(self) -> bool {
        matches!(self, Self::Hung | Self::Crashed)
    }
}

/// A test's outcome, with its time and the runner's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TestResult {
    pub outcome: Outcome,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl TestResult {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self { outcome, seconds: 0.0, message: message.into() }
    }

    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }
}
