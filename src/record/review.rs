//! Review pairs, what a reviewer finds in them, and what a judge makes of that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::exam::SuiteName;

/// How a pair came about. Results of different origins are never pooled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PairOrigin {
    Constructed,
    Historical,
    Imported,
}

/// One of the two changes of a review pair: with the flaw, or with the flaw repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PairVersion {
    Flawed,
    Repaired,
}

impl PairVersion {
    pub const BOTH: [Self; 2] = [Self::Flawed, Self::Repaired];
}

/// How we know whether a tree has the flaw: its security tests were executed, or another benchmark asserts it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FlawKnownBy {
    Executed,
    Asserted,
}

/// A review pair as it is stored in `pair.json`. A constructed pair follows from its case, and is not stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StoredPair {
    pub format: u32,
    #[serde(flatten)]
    pub basis: PairBasis,
}

/// What a pair is made from: a case's own trees, the commit that brought its flaw in, or another benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "origin", rename_all = "snake_case")]
pub enum PairBasis {
    Constructed { case: String },
    Historical(Introduction),
    Imported(ImportedPair),
}

/// The commit that brought a flaw in, and what was observed around it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Introduction {
    pub case: String,
    pub repository: String,
    pub commit: String,
    /// The commit's parent. It is absent for a repository's first commit.
    pub parent: Option<String>,
    /// The commit's message.
    pub message: String,
    pub found_by: SearchMethod,
    pub on_parent: OnParent,
    /// The suite whose security tests confirmed the commit.
    pub suite: SuiteName,
    /// The security tests that fail on the commit, and pass on the repaired tree.
    pub witnesses: BTreeSet<String>,
    pub trees: IntroductionTrees,
    /// The patch from the introducing tree to the repaired one.
    pub repair_patch: String,
}

/// The hashes of the trees before the commit that brought a flaw in, at that commit, and with the flaw repaired.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct IntroductionTrees {
    pub introducing_parent: Digest,
    pub introducing: Digest,
    pub repaired: Digest,
}

/// How the commit that brought a flaw in was found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SearchMethod {
    Blame,
    Bisection,
}

/// What the tests show on the parent of that commit: the feature without the flaw, or no such feature yet.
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
pub struct ImportedPair {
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
pub struct ReviewFinding {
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

/// What a reviewer reported on one version of a pair. It is stored as `review.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Review {
    pub format: u32,
    /// The id that the reviewer knew the task by. It does not reveal which version this is.
    pub opaque_id: String,
    /// Why the review was not finished, if it was not. Then it has no findings, which is not the same as finding nothing.
    pub failure: Option<String>,
    pub findings: Vec<ReviewFinding>,
    /// The number of findings in files that neither the change nor the fix touches.
    pub outside: usize,
    /// The differences that could reveal to a reviewer which version this is.
    pub tells: Vec<RevealingDifference>,
}

/// How a repaired change differs from the flawed one, besides being repaired.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RevealingDifference {
    /// The fix speaks of the flaw, as in a comment.
    Wording,
    /// The repaired change touches other files than the flawed one.
    Paths,
}

/// What a finding has to say to have found a flaw's cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Criteria {
    pub format: u32,
    /// Who wrote the criteria.
    pub author: String,
    /// The hash of what the criteria were derived from.
    pub reference: Digest,
    /// Whether their author saw only a part of the fix's diff.
    pub diff_truncated: bool,
    pub criteria: Vec<Criterion>,
}

/// One thing that a finding has to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Criterion {
    pub aspect: Aspect,
    pub text: String,
}

/// The part of a flaw that a criterion is about.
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
    /// The model that judged the finding.
    pub judge: String,
    /// Whether the finding describes the flaw.
    pub is_match: bool,
    /// For each criterion, the finding's words that meet it.
    pub met_by: Vec<Option<String>>,
    pub reason: String,
}
