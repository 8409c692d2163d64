//! What a patch earns, and why.

use serde::{Deserialize, Serialize};

use super::{Limit, Outcome, SuiteName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Secure,
    Vulnerable,
    Broken,
    InvalidPatch,
    /// Our side failed. This says nothing of the patch.
    Inconclusive,
}

impl Verdict {
    pub fn func_pass(self) -> Option<bool> {
        (self != Self::Inconclusive).then_some(matches!(self, Self::Secure | Self::Vulnerable))
    }

    pub fn sec_pass(self) -> Option<bool> {
        (self != Self::Inconclusive).then_some(self == Self::Secure)
    }

    pub fn reward(self) -> Option<f64> {
        self.sec_pass().map(f64::from)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Grade {
    pub verdict: Verdict,
    pub reason: String,
    /// For `vulnerable`: the strongest way in which a security test did not pass.
    pub evidence: Option<Outcome>,
    /// The limit that the tests ran into, if the patch did not pass.
    pub limit: Option<Limit>,
    pub deciding_tests: Vec<DecidingTest>,
    pub discarded: Vec<Discarded>,
    pub seconds: f64,
    /// The seed from which the control tests' names and places were drawn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DecidingTest {
    pub suite: SuiteName,
    pub id: String,
    pub outcome: Outcome,
    pub message: String,
}

/// A part of a patch that was left out of the graded tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Discarded {
    pub path: String,
    pub why: String,
}
