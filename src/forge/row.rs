//! What `forge` reports of each source.

use std::path::PathBuf;

use serde::Serialize;

use super::benchmark_tests::BenchmarkTests;
use super::stage::StageError;
use crate::error::cause_and_hint;
use crate::record::{Case, FindingKind, RejectionReason, SuiteQuality};
use crate::store::Gym;

/// What became of a source.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Forged,
    /// The fix cannot make a case.
    Rejected,
    /// Forging could not be carried out, which says nothing of the fix.
    #[default]
    Failed,
}

/// One line of `forge --json`.
#[derive(Default, Serialize)]
pub struct Row {
    pub source: String,
    pub status: Status,
    /// A rejection's code, or a failure's cause.
    pub reason: Option<String>,
    pub case: Option<String>,
    /// The name of the gym's recipe, if the source was rejected only for want of a suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<String>,
    /// How an imported instance's security tests compare with those that its benchmark names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub benchmark_tests: Option<BenchmarkTests>,
    pub tasks: Vec<String>,
    pub detail: Option<String>,
    pub evidence: Vec<String>,
    pub hint: Option<String>,
    pub warnings: Vec<String>,
    /// The file with each stage's time, commands and output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<PathBuf>,
    #[serde(skip)]
    pub is_bad_input: bool,
    #[serde(skip)]
    pub rejected_for: Option<RejectionReason>,
}

impl Row {
    pub(super) fn of(source: String, result: Result<Case, StageError>, gym: &Gym) -> Self {
        let row = Self { source, ..Self::default() };
        // Logs are not shared with a gym, so one that was forged elsewhere has none.
        let if_present = |path: PathBuf| path.exists().then_some(path);
        match result {
            Ok(case) => Self {
                status: Status::Forged,
                warnings: [case.evidence.warnings.clone(), probe_warnings(&case)].concat(),
                tasks: case.tasks.into_iter().map(|task| task.id).collect(),
                log: if_present(gym.root.join(Gym::log_path(&case.name))),
                case: Some(case.name),
                ..row
            },
            Err(StageError::Rejected(rejection)) => Self {
                status: Status::Rejected,
                reason: Some(rejection.reason.to_string()),
                rejected_for: Some(rejection.reason),
                candidate: rejection.candidate,
                detail: Some(rejection.detail),
                evidence: rejection.evidence,
                hint: Some(rejection.hint),
                log: rejection.log.and_then(|path| if_present(gym.root.join(path))),
                ..row
            },
            Err(other) => {
                let is_bad_input = matches!(other, StageError::BadInput(_));
                let (cause, hint) = cause_and_hint(&other.into_error());
                Self { status: Status::Failed, reason: Some(cause), hint, is_bad_input, ..row }
            }
        }
    }
}

/// What a user should hear of the probes without asking. A gap may be no fault, and is left for `aura probe` to show.
fn probe_warnings(case: &Case) -> Vec<String> {
    let mut warnings = Vec::new();
    for (suite, probe) in &case.probes {
        if probe.quality() == SuiteQuality::Unprobed {
            warnings.push(format!("the {suite} suite stays unprobed, since no variation of the fix could be made"));
        }
        for finding in probe.findings.iter().filter(|finding| finding.kind != FindingKind::Gap) {
            warnings.push(format!("in the {suite} suite, {finding}"));
        }
    }
    warnings
}
