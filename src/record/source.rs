//! Where a fix comes from, and what the public record says of it.

use serde::{Deserialize, Serialize};

use super::Digest;

/// A source as it was fetched: enough to fetch the same bytes again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Origin {
    Releases { registry: String, package: String, old: Release, new: Release },
    Commit { repository: String, parent: String, fix: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Release {
    pub version: String,
    pub sha256: Digest,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Releases { registry, package, old, new } => {
                write!(formatter, "{registry}:{package}@{}..{}", old.version, new.version)
            }
            Self::Commit { repository, fix, .. } => write!(formatter, "git:{repository}@{fix}"),
        }
    }
}

/// An advisory, or a user's description of a private fix, which has no ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Advisory {
    /// The record's id, then its aliases.
    pub ids: Vec<String>,
    pub summary: String,
    pub details: String,
    pub cwe: Vec<String>,
    pub packages: Vec<String>,
    pub fixed_versions: Vec<String>,
    /// Pages that tell of the flaw, and are not known to show its fix.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
}

impl Advisory {
    /// The id that people know it by.
    pub fn best_id(&self) -> &str {
        self.ids.iter().find(|id| id.starts_with("CVE-")).or(self.ids.first()).map_or("", String::as_str)
    }

    pub fn prose(&self) -> String {
        format!("{}\n\n{}", self.summary, self.details)
    }
}

/// The one spelling of an advisory's id. GitHub's are lower case after their prefix.
pub fn advisory_id(text: &str) -> String {
    match text.trim().split_once('-') {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("GHSA") => format!("GHSA-{}", rest.to_lowercase()),
        _ => text.trim().to_uppercase(),
    }
}

/// A repository's address without what can differ between two ways of writing it.
pub fn repository_name(address: &str) -> String {
    let bare =
        crate::text::pattern!(r"(?i)^([a-z+]+://)?([^/@]+@)?(www\.)?|(\.git)?/*$").replace_all(address.trim(), "");
    bare.replacen(':', "/", 1).to_lowercase()
}
