//! Security suites that test an attack's effect, and the measure of any suite.

mod check;
mod identify;
pub mod measure;
mod pages;
mod probe;
mod sift;
mod synth;
mod trial;
mod variations;

use serde::Serialize;

pub use check::Accepted;
pub use identify::Identifier;
pub use probe::probe;
pub use sift::sift;
pub use synth::{Commission, Synthesizer};

use crate::gate::{Changes, Chosen};
use crate::grade::OpenCase;
use crate::lab::TestEnvironment;
use crate::project::Project;
use crate::record::display_as_stored;

/// A fix in a working environment: all it takes to judge a suite.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub project: &'a Project,
    pub environment: &'a TestEnvironment<'a>,
    pub changes: &'a Changes,
    /// What is known to belong to the fix. It may be nothing, and a suite may add to it.
    pub fix: &'a Chosen,
    pub jobs: usize,
}

/// All that a case's release changed, and which of that its reference has.
pub fn changes_of(case: &OpenCase) -> (Changes, Chosen) {
    let between =
        |newer| Changes::between(case.project.language, &case.project.layout, &case.project.vulnerable, newer);
    let (all, taken) = (between(&case.project.upstream_fixed), between(&case.reference));
    let fix = all.matching(|change| taken.list.iter().any(|other| other.label() == change.label()));
    (all, fix)
}

/// Why a suite is refused.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Fault {
    pub reason: Refusal,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    EditsSource,
    NotText,
    TooLarge,
    BadManifest,
    NoTests,
    Errors,
    NeedsNetwork,
    Skipped,
    Flaky,
    DependsOnOrder,
    FailsOnReference,
    PassesOnBoth,
    NoTwin,
    RefusingPasses,
}
display_as_stored!(Refusal);

impl Refusal {
    fn because(self, detail: impl Into<String>) -> Fault {
        Fault { reason: self, detail: detail.into() }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.reason, self.detail)
    }
}

/// What passed, or all that is wrong with it.
pub type Judged<T> = Result<T, Vec<Fault>>;

fn unless<T>(faults: Vec<Fault>, passed: T) -> Judged<T> {
    if faults.is_empty() { Ok(passed) } else { Err(faults) }
}
