//! One line of the file that `mine` writes and `forge` reads: a flaw, and where its fix may be.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::source::Advisory;

/// A flaw that `mine` found in a feed, and the sources in which its fix may be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Lead {
    pub format: u32,
    /// The ids of the records that went into the lead. Each record of a feed is in exactly one lead.
    pub records: Vec<String>,
    /// Why there is nothing to forge, if that is so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<DropReason>,
    /// Why a record could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Where the fix may be, in the order in which `forge` tries them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<LeadSource>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advisory: Option<Advisory>,
    /// Where the advisory's weakness comes from, if no record states one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weakness_basis: Option<WeaknessBasis>,
    /// Where the project lives, if a record says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Other flaws that the same release or commit fixes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares_fix_with: Vec<String>,
    /// Flaws that the fixed release still has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_advisories: Vec<String>,
    #[serde(default, skip_serializing_if = "Filters::is_empty")]
    pub filters: Filters,
}

/// Why there is nothing to forge, in the order in which that is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    Unreadable,
    NotARecord,
    Withdrawn,
    Malware,
    Notice,
    UnsupportedLanguage,
    Unreviewed,
    NotSelected,
    AdvisoryTooOld,
    NoFix,
    LowRelevance,
}

/// What a weakness was guessed from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WeaknessBasis {
    /// The advisory's text names it.
    Wording,
    /// It is the nearest to one of the database's own categories.
    Category,
}

/// One source that may hold a lead's fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LeadSource {
    /// The source as `forge` takes it, such as `git:URL@COMMIT`.
    pub source: String,
    pub basis: SourceBasis,
}

/// Why a source is thought to hold the fix, likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SourceBasis {
    /// The first fixed release of the latest line.
    FixedRelease,
    /// A commit that the record calls a fix.
    FixLink,
    /// A commit that the record links without saying what it is.
    Link,
    /// The first fixed release of an older line.
    Backport,
    /// The end of a range of commits, which may be only a release's tag.
    RangeEnd,
    /// A commit that a tool matched to the advisory.
    Guess,
    /// The release after the last that is known to be affected.
    NextRelease,
    /// The release before one that is said to have the fix, and turned out not to bring it.
    EarlierRelease,
}

impl SourceBasis {
    /// Whether the record itself vouches for the source. If not, evidence must link the tests that flip to the advisory.
    pub fn is_stated(self) -> bool {
        self <= Self::Backport
    }
}

/// The filters that need the fix itself, and so are applied when it is forged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Filters {
    /// The languages to keep. If this is empty, all are kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub languages: Vec<String>,
    /// The earliest day of a fix, by language, or for `all`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fixed_since: BTreeMap<String, Date>,
    /// The oldest version of the runtime, by language.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub min_runtime: BTreeMap<String, String>,
    /// The most lines that a fix may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_lines: Option<usize>,
    /// The most files that a fix may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_files: Option<usize>,
    /// Whether to reject a fix that adds or removes files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_edits: bool,
}

impl Filters {
    /// The key that stands for every language.
    pub const ALL_LANGUAGES: &str = "all";

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
