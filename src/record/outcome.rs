//! What became of one test.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// It ran and objected, or the code under test raised.
    Failed,
    Hung,
    Crashed,
    /// It could not judge: collection, import, fixture, connection, or a name that only the fix defines.
    Errored,
    /// Expected failures too.
    Skipped,
    Missing,
}

impl Outcome {
    /// Whether this shows anything about the code under test.
    pub fn is_objection(self) -> bool {
        matches!(self, Self::Failed | Self::Hung | Self::Crashed)
    }

    /// Whether the test took its runner down with it.
    pub fn ends_the_run(self) -> bool {
        matches!(self, Self::Hung | Self::Crashed)
    }
}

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
