//! One line of the file that `mine` writes and `forge` reads: a flaw, and where its fix may be.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Advisory;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Lead {
    pub format: u32,
    /// Every record that went into it. Each record of a feed is in one lead, and only one.
    pub records: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Dropped>,
    /// Why a record could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// In the order in which they are tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Route>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advisory: Option<Advisory>,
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
pub enum Dropped {
    Unreadable,
    NotARecord,
    Withdrawn,
    Malware,
    UnsupportedLanguage,
    NotSelected,
    AdvisoryTooOld,
    NoFix,
    LowRelevance,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Route {
    pub source: String,
    pub basis: Basis,
}

/// Why a source is thought to hold the fix, likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The first fixed release of the latest line.
    FixedRelease,
    /// A commit that the record calls a fix.
    FixLink,
    /// A commit that it links without saying what it is.
    Link,
    /// The first fixed release of an older line.
    Backport,
    /// The end of a range of commits, which may be only a release's tag.
    RangeEnd,
    /// A commit that a tool matched to the advisory.
    Guess,
    /// The release after the last that is known to be affected.
    NextRelease,
}

impl Basis {
    /// Whether the record itself vouches for it. If not, the tests that flip must be tied to the advisory by evidence.
    pub fn is_stated(self) -> bool {
        self <= Self::Backport
    }
}

/// The filters that need the fix itself, and so are applied when it is forged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Filters {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub languages: Vec<String>,
    /// By language, or for `all`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fixed_since: BTreeMap<String, Date>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub min_runtime: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_lines: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_files: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_edits: bool,
}

impl Filters {
    pub const ALL_LANGUAGES: &str = "all";

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
