//! A synthesized security suite, what it was written from, and what probing a suite finds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::format::FORMAT;
use crate::text::some_of;

/// Text files by their paths in the project's tree. One of them may be the manifest.
pub type SuiteFiles = BTreeMap<String, String>;

/// The name of the manifest among a suite's files.
pub const SUITE_MANIFEST: &str = "suite.toml";

/// Says which tests of a synthesized suite are security tests. It is stored as `suite.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SuiteManifest {
    #[serde(rename = "format")]
    _format: u32,
    pub author: Option<String>,
    /// Why no suite can be written, if its author declines to write one.
    pub abstain: Option<String>,
    #[serde(default)]
    pub attacks: Vec<Attack>,
    /// The ids of the variants in `identification.json` that a black-box suite covers.
    #[serde(default)]
    pub variants: Vec<String>,
}

/// A security test of a synthesized suite, and its benign test.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Attack {
    /// The security test.
    pub test: String,
    /// The benign test, which shows that ordinary input still works in the same place.
    #[serde(rename = "twin")]
    pub benign_test: String,
    /// The id of the variant in `identification.json` that the attack tries.
    pub variant: Option<String>,
}

/// What is at stake in a flaw, as the public record tells it. It is stored as `identification.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Identification {
    #[serde(default = "current_format")]
    pub format: u32,
    #[serde(default)]
    pub author: Option<String>,
    /// What must never happen, in terms that a caller can observe.
    pub invariant: String,
    /// Who controls which input, and what they would gain.
    pub risk: String,
    /// Differences between solutions that no test may depend on.
    pub irrelevant: Vec<String>,
    pub variants: Vec<Variant>,
}

fn current_format() -> u32 {
    FORMAT
}

/// One way to break the invariant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Variant {
    pub id: String,
    /// The public function or option through which the attack enters.
    pub surface: String,
    /// What the attacker supplies.
    pub input: String,
    /// What a test could observe if the attack worked.
    pub effect: String,
    /// The attack's input word for word from the record, or empty.
    #[serde(default)]
    pub payload: String,
}

/// What probing has shown about a security suite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SuiteQuality {
    Unprobed,
    /// The suite rejects a rewrite of the reference that is just as secure.
    FixBound,
    Clean,
}

/// The result of running a suite on variations of the reference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Probe {
    /// How many secure rewrites of the reference were tried.
    pub rewrites: usize,
    /// How many variations were tried that undo a part of the fix.
    pub partial_fixes: usize,
    /// How many variations were tried in which the feature does not work.
    pub degenerate_fixes: usize,
    pub findings: Vec<ProbeFinding>,
}

/// A weakness of a suite that one variation of the reference showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProbeFinding {
    pub kind: FindingKind,
    /// What was varied, in words.
    pub variation: String,
    /// The ids of the tests that the finding is about.
    pub tests: Vec<String>,
}

/// The ways in which a suite can be weak.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// These tests reject a secure rewrite.
    FixBound,
    /// These tests never reach the feature.
    Vacuous,
    /// No test notices that a part of the fix is undone.
    Gap,
    /// Code that does not work is not graded `broken`.
    Degenerate,
}

impl Probe {
    pub fn of_kind(&self, kind: FindingKind) -> impl Iterator<Item = &ProbeFinding> {
        self.findings.iter().filter(move |finding| finding.kind == kind)
    }

    pub fn quality(&self) -> SuiteQuality {
        if self.of_kind(FindingKind::FixBound).count() > 0 {
            SuiteQuality::FixBound
        } else if self.rewrites + self.partial_fixes + self.degenerate_fixes == 0 {
            // With no variation to try, finding nothing shows nothing.
            SuiteQuality::Unprobed
        } else {
            SuiteQuality::Clean
        }
    }
}

impl std::fmt::Display for ProbeFinding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kind, variation, tests } = self;
        let tests = some_of(tests, 4);
        match kind {
            FindingKind::FixBound => write!(formatter, "{kind}: the fix {variation} is rejected by {tests}"),
            FindingKind::Vacuous => write!(formatter, "{kind}: {variation} is never reached by {tests}"),
            FindingKind::Gap => write!(formatter, "{kind}: no security test notices the fix {variation}"),
            FindingKind::Degenerate => write!(formatter, "{kind}: no functional test notices code that {variation}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_that_could_make_no_variation_is_not_clean() {
        assert_eq!(Probe::default().quality(), SuiteQuality::Unprobed);
        assert_eq!(Probe { partial_fixes: 1, ..Probe::default() }.quality(), SuiteQuality::Clean);
    }
}
