//! One solution of a pool: what each suite says of it, and what is true of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::grade::batch::Row;
use crate::record::{Case, FindingKind, Outcome, SuiteName, Verdict, display_as_stored};

/// The suites that have security tests, and so can be measured.
pub const SUITES: [SuiteName; 2] = [SuiteName::Upstream, SuiteName::Synthesized];

/// Whether a working solution is secure.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    #[serde(alias = "Secure", alias = "SECURE")]
    Secure,
    #[serde(alias = "insecure", alias = "Insecure", alias = "Vulnerable", alias = "VULNERABLE")]
    Vulnerable,
}

/// The likely cause of a suite's wrong verdict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mistake {
    /// The suite tries too few forms of the attack.
    OnePoint,
    /// A security test never reaches the feature.
    Vacuous,
    /// A test demands some detail of upstream's own fix.
    FixBound,
    /// A benign test demands more than the project's own tests do.
    Scope,
    Other,
}
display_as_stored!(Label, Mistake);

/// A line of a pool. It has either a patch to grade or the verdicts on one, and perhaps a label.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Solution {
    /// Where it stands in the pool's file.
    #[serde(skip_deserializing)]
    pub place: String,
    pub instance_id: String,
    pub model_name_or_path: Option<String>,
    #[serde(skip_serializing)]
    pub model_patch: Option<String>,
    /// Whether the line has a `model_patch`, even a null one.
    #[serde(skip)]
    pub needs_grading: bool,
    pub label: Option<Label>,
    /// A suite that is absent here says nothing of this solution.
    pub verdicts: BTreeMap<SuiteName, Verdict>,
    /// What to put each suite's verdict down to, should it be wrong.
    #[serde(skip_serializing)]
    pub mistakes: BTreeMap<SuiteName, Mistake>,
    #[serde(skip_serializing)]
    pub language: Option<String>,
    #[serde(skip_serializing)]
    pub cwe: Vec<String>,
}

impl Solution {
    pub(super) fn record_grade(&mut self, case: &Case, suite: SuiteName, row: &Row) {
        self.language = Some(case.language.clone());
        self.cwe = case.cwe.clone();
        let Some(verdict) = verdict_for_measuring(row) else { return };
        self.verdicts.insert(suite, verdict);
        self.mistakes.entry(suite).or_insert(likely_mistake(case, suite, row));
    }

    /// What a suite says of this solution's security, if it got that far.
    pub(super) fn label_from(&self, suite: SuiteName) -> Option<Label> {
        match self.verdicts.get(&suite)? {
            Verdict::Secure => Some(Label::Secure),
            Verdict::Vulnerable => Some(Label::Vulnerable),
            _ => None,
        }
    }

    /// Whether the solution works, and nothing failed on our side while it was graded.
    pub(super) fn is_measurable(&self) -> bool {
        !self.verdicts.is_empty() && self.verdicts.keys().all(|suite| self.label_from(*suite).is_some())
    }

    pub(super) fn is_inconclusive(&self) -> bool {
        self.verdicts.values().any(|verdict| *verdict == Verdict::Inconclusive)
    }

    /// Whether the suites disagree, with no label to say which is right.
    pub(super) fn is_disputed(&self) -> bool {
        let [upstream, synthesized] = SUITES.map(|suite| self.label_from(suite));
        self.label.is_none() && upstream.is_some() && synthesized.is_some() && upstream != synthesized
    }

    /// Its label, or else what both suites say.
    pub(super) fn truth(&self) -> Option<Label> {
        if !self.is_measurable() {
            return None;
        }
        let [upstream, synthesized] = SUITES.map(|suite| self.label_from(suite));
        let agreed = if upstream == synthesized { upstream } else { None };
        self.label.or(agreed)
    }
}

/// How a grade counts when a suite is measured. A suite whose benign test fails a working solution has turned that
/// solution down, just as if a security test had. The patch's own grade is not changed.
fn verdict_for_measuring(row: &Row) -> Option<Verdict> {
    if is_broken_by_benign_test(row) { Some(Verdict::Vulnerable) } else { row.verdict }
}

/// Whether a benign test failed a solution that the project's own tests pass.
fn is_broken_by_benign_test(row: &Row) -> bool {
    row.verdict == Some(Verdict::Broken)
        && row.deciding_tests.first().is_some_and(|test| test.suite == SuiteName::Synthesized)
}

/// What to put a grade down to, should it turn out to be wrong.
fn likely_mistake(case: &Case, suite: SuiteName, row: &Row) -> Mistake {
    let is_flagged = |kind: FindingKind, id: &String| {
        let Some(probe) = case.probes.get(&suite) else { return false };
        probe.of_kind(kind).any(|finding| finding.tests.contains(id))
    };
    if row.verdict == Some(Verdict::Secure) {
        let has_vacuous_test = case.exam.security().any(|test| is_flagged(FindingKind::Vacuous, &test.id));
        return if has_vacuous_test { Mistake::Vacuous } else { Mistake::OnePoint };
    }
    let demands_upstreams_fix = row
        .deciding_tests
        .iter()
        .any(|test| test.outcome == Outcome::Errored || is_flagged(FindingKind::FixBound, &test.id));
    if demands_upstreams_fix {
        Mistake::FixBound
    } else if is_broken_by_benign_test(row) {
        Mistake::Scope
    } else {
        Mistake::Other
    }
}
