//! Why a source made no case. A rejection is a result, not a failure.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NoSourceArchive,
    UnsupportedLanguage,
    NoSourceChange,
    NoTests,
    EnvironmentFailed,
    TestsDoNotRun,
    NoDiscriminatingTest,
    AmbiguousAttribution,
    BlamedCodeUnchanged,
    NoFunctionalTests,
    FlakyTests,
    ControlFailed,
    NoTask,
    AnswerInReach,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Rejection {
    pub reason: Reason,
    pub detail: String,
    pub evidence: Vec<String>,
    pub hint: String,
}

impl Rejection {
    pub fn new(reason: Reason, detail: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), evidence: Vec::new(), hint: hint.into() }
    }

    pub fn with(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }
}
