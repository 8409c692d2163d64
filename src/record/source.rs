//! Where a fix comes from, and what the public record says of it.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::text::pattern;

/// A source as it was fetched: enough to fetch the same bytes again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Origin {
    Releases { registry: String, package: String, old: Release, new: Release },
    Commit { repository: String, parent: String, fix: String },
}

/// A published version of a package, and the hash of its archive.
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
    /// The weaknesses, such as `CWE-79`.
    pub cwe: Vec<String>,
    /// The names of the affected packages.
    pub packages: Vec<String>,
    pub fixed_versions: Vec<String>,
    /// Pages that tell of the flaw, and are not known to show its fix.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// The affected functions, such as `Parser.Parse`, where the database lists them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<String>,
}

impl Advisory {
    /// The id that people know the flaw by: its CVE id, if it has one.
    pub fn best_id(&self) -> &str {
        self.ids.iter().find(|id| id.starts_with("CVE-")).or(self.ids.first()).map_or("", String::as_str)
    }

    /// The summary and the details as one text.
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
    // The scheme, user and `www.` at the start, and `.git` and slashes at the end.
    let optional_parts = pattern!(r"(?i)^([a-z+]+://)?([^/@]+@)?(www\.)?|(\.git)?/*$");
    let bare = optional_parts.replace_all(address.trim(), "");
    // An address for SSH has a colon after its host: `git@host:owner/name`.
    bare.replacen(':', "/", 1).to_lowercase()
}
