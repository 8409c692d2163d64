//! The reasons for which a suite is refused.

use serde::{Deserialize, Serialize};

use crate::record::display_as_stored;

/// One thing that is wrong with a suite.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuiteProblem {
    pub reason: ProblemKind,
    pub detail: String,
}

impl SuiteProblem {
    pub fn new(reason: ProblemKind, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }
}

impl std::fmt::Display for SuiteProblem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.reason, self.detail)
    }
}

/// The rule that a suite breaks. Users see these names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    EditsSource,
    NotText,
    TooLarge,
    BadManifest,
    NoTests,
    /// A black-box suite has no driver, or more than one.
    NoDriver,
    /// A test could not be loaded, or ended without judging the code.
    Errors,
    NeedsNetwork,
    Skipped,
    Flaky,
    DependsOnOrder,
    FailsOnReference,
    /// No test tells the vulnerable code from the fixed code.
    PassesOnBoth,
    /// A benign test is missing, or is not benign.
    NoTwin,
    /// Code that refuses every input passes the benign tests.
    RefusingPasses,
}
display_as_stored!(ProblemKind);

/// The result of a check: what passed it, or all that is wrong with the suite.
pub type CheckResult<T> = Result<T, Vec<SuiteProblem>>;

pub fn ok_if_no_problems<T>(value: T, problems: Vec<SuiteProblem>) -> CheckResult<T> {
    if problems.is_empty() { Ok(value) } else { Err(problems) }
}

/// Why a check that runs tests ended early. Both causes convert into it, so that `?` passes on either.
pub enum CheckError {
    /// The suite is at fault.
    Refused(Vec<SuiteProblem>),
    /// Something failed on our side, which says nothing of the suite.
    Failed(anyhow::Error),
}

impl CheckError {
    pub fn refused(reason: ProblemKind, detail: impl Into<String>) -> Self {
        Self::Refused(vec![SuiteProblem::new(reason, detail)])
    }
}

impl From<Vec<SuiteProblem>> for CheckError {
    fn from(problems: Vec<SuiteProblem>) -> Self {
        Self::Refused(problems)
    }
}

impl From<anyhow::Error> for CheckError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}
