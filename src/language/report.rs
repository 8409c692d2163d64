//! What a test run tells us while it goes: one JSON object a line. Console text decides nothing.

use serde::Deserialize;

use crate::record::Outcome;

#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The runner is alive, and outside any test's body.
    Progress,
    /// A test's fixtures are being set up.
    Start { id: String, file: String },
    /// Its body begins.
    Call,
    /// It makes way for a test within it or beside it, and will start again.
    Pause,
    Result {
        id: String,
        outcome: Outcome,
        seconds: f64,
        #[serde(default)]
        message: String,
        /// The name that it could not find, if that is why it failed.
        #[serde(default)]
        unknown_name: Option<String>,
    },
    /// A file whose tests could not be loaded.
    Uncollected { file: String, message: String },
    /// The runner is about to exit, with this status if it knows.
    Finish { status: Option<i32> },
}
