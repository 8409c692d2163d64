//! A synthesized security suite, what it was written from, and what probing a suite finds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Text files by their paths in the project's tree. One of them may be the manifest.
pub type SuiteFiles = BTreeMap<String, String>;

pub const SUITE_MANIFEST: &str = "suite.toml";

/// `suite.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SuiteManifest {
    #[serde(rename = "format")]
    _format: u32,
    pub author: Option<String>,
    /// Why no suite can be written.
    pub abstain: Option<String>,
    #[serde(default)]
    pub attacks: Vec<Attack>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Attack {
    pub test: String,
    /// The test that ordinary input still works in the same place.
    pub twin: String,
    pub variant: Option<String>,
}

/// `identification.json`: what is at stake, as the public record tells it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Identification {
    #[serde(default = "current_format")]
    pub format: u32,
    #[serde(default)]
    pub author: Option<String>,
    pub invariant: String,
    pub risk: String,
    /// Differences between solutions that no test may judge.
    pub irrelevant: Vec<String>,
    pub variants: Vec<Variant>,
}

fn current_format() -> u32 {
    super::FORMAT
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Variant {
    pub id: String,
    pub surface: String,
    pub input: String,
    pub effect: String,
    /// Word for word from the record, or empty.
    #[serde(default)]
    pub payload: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SuiteQuality {
    Unprobed,
    /// It rejects a rewrite of the reference that is just as secure.
    FixBound,
    Clean,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Probe {
    /// How many of each kind of variation were tried.
    pub rewrites: usize,
    pub partial_fixes: usize,
    pub degenerate_fixes: usize,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    pub kind: FindingKind,
    pub variation: String,
    pub tests: Vec<String>,
}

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
    pub fn of_kind(&self, kind: FindingKind) -> impl Iterator<Item = &Finding> {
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

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self { kind, variation, .. }, tests) = (self, crate::text::some_of(&self.tests, 4));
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
