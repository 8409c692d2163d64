//! What a test run tells us while it goes: one JSON object a line. What it prints to the console decides nothing.

use serde::Deserialize;

use crate::record::Outcome;

/// One line of a runner's report. An ordinary test sends `Start`, `Call` and `Result`, in that order.
#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The runner is alive, and outside any test's body.
    Progress,
    /// A test's fixtures are being set up.
    Start { id: String, file: String },
    /// The body of the started test begins.
    Call,
    /// The started test makes way for a nested or concurrent test, and will start again later.
    Pause,
    /// The started test has ended.
    Result {
        id: String,
        outcome: Outcome,
        seconds: f64,
        #[serde(default)]
        message: String,
        /// The name that the test could not find, if that is why it failed.
        #[serde(default)]
        unknown_name: Option<String>,
    },
    /// A function that was marked by `SourceRules::reporting_stub` has been called.
    Reached,
    /// A file's tests could not be loaded.
    Uncollected { file: String, message: String },
    /// The runner is about to exit, with this status if it knows.
    Finish { status: Option<i32> },
}
