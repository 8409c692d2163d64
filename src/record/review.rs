//! Review pairs, what a reviewer finds in them, and what a judge makes of that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Digest, SuiteName};

/// How a pair came about. Results of different origins are never pooled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PairOrigin {
    Constructed,
    Historical,
    Imported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Flawed,
    Repaired,
}

impl Version {
    pub const BOTH: [Self; 2] = [Self::Flawed, Self::Repaired];
}

/// How we know whether a tree has the flaw.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Executed,
    Asserted,
}

/// `pair.json`. A constructed pair follows from its case, and is not stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StoredPair {
    pub format: u32,
    #[serde(flatten)]
    pub basis: PairBasis,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "origin", rename_all = "snake_case")]
pub enum PairBasis {
    Constructed { case: String },
    Historical(Introduction),
    Imported(RosterEntry),
}

/// The commit that brought a flaw in, and what was observed around it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Introduction {
    pub case: String,
    pub repository: String,
    pub commit: String,
    /// Absent for a repository's first commit.
    pub parent: Option<String>,
    pub message: String,
    pub found_by: Search,
    pub on_parent: OnParent,
    pub suite: SuiteName,
    /// The security tests that object to the commit, and pass on the repaired tree.
    pub witnesses: BTreeSet<String>,
    pub trees: IntroductionTrees,
    /// From the introducing tree to the repaired one.
    pub repair_patch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct IntroductionTrees {
    pub introducing_parent: Digest,
    pub introducing: Digest,
    pub repaired: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Search {
    Blame,
    Bisection,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum OnParent {
    FlawAbsent,
    FeatureAbsent,
}

/// A case of SecPRBench. Its two task files are kept beside this, byte for byte.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RosterEntry {
    pub project: String,
    pub bug_id: String,
    pub repository: String,
    pub cwe: Vec<String>,
    pub flawed: Digest,
    pub repaired: Digest,
}

/// What a reviewer reports. All of it is untrusted text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Remark {
    pub title: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub bug_type: String,
    #[serde(default)]
    pub file: String,
    #[serde(default)]
    pub function: String,
    #[serde(default)]
    pub line: Option<u64>,
}

/// `review.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Review {
    pub format: u32,
    /// All that the reviewer knew the task by.
    pub opaque_id: String,
    /// Why it is no finished review. Then it has no findings, which is not the same as finding nothing.
    pub failure: Option<String>,
    pub findings: Vec<Remark>,
    /// Findings in files that neither the change nor the fix touches.
    pub outside: usize,
    pub tells: Vec<Tell>,
}

/// How a repaired change differs from the flawed one, besides being repaired.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Tell {
    /// The fix speaks of the flaw, as in a comment.
    Wording,
    /// It changes other files.
    Paths,
}

/// What a finding has to say to have found a flaw's cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Criteria {
    pub format: u32,
    pub author: String,
    /// What they were derived from.
    pub reference: Digest,
    pub diff_truncated: bool,
    pub criteria: Vec<Criterion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Criterion {
    pub aspect: Aspect,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Trigger,
    DangerousOperation,
    MissingGuard,
    ReachablePath,
}

/// One finding, tested against one set of criteria.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Judgement {
    pub format: u32,
    pub judge: String,
    pub is_match: bool,
    /// For each criterion, the finding's words that meet it.
    pub met_by: Vec<Option<String>>,
    pub reason: String,
}
