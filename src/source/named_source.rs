//! How the user names a fix: `pypi:NAME@OLD..NEW`, `git:URL@COMMIT` and the like.

use std::cmp::Ordering;
use std::fmt;

use anyhow::Result;

use super::git;
use super::package_registry::Registry;
use super::registries::{REGISTRIES, registry_by_prefix};
use crate::error::bad_input;
use crate::text::{pattern, without_credentials};

/// Where a fix can be fetched from.
#[derive(Clone)]
pub enum Source {
    /// The last vulnerable release of a package and the first fixed one. Until the source is pinned, one of the two
    /// versions may be empty, which stands for the release next to the other.
    Releases { registry: &'static dyn Registry, package: String, old: String, new: String },
    /// The commit that fixed the flaw. Its first parent is the vulnerable tree.
    Commit { repository: String, revision: String },
}

/// The hint that lists the ways to write a source.
pub fn source_syntax_hint() -> String {
    let releases: Vec<String> =
        REGISTRIES.iter().map(|registry| format!("{}:NAME@OLD..NEW", registry.prefix())).collect();
    format!(
        "write {} or git:URL_OR_PATH@COMMIT, or name a recipe folder, an OSV record, `starter` or `standard`",
        releases.join(", ")
    )
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Releases { registry, package, old, new } => {
                write!(formatter, "{}:{package}@{old}..{new}", registry.prefix())
            }
            Self::Commit { repository, revision } => write!(formatter, "git:{repository}@{revision}"),
        }
    }
}

impl Source {
    /// `None` when the text does not start like a source, and so may be a path or an id.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some((prefix, rest)) = text.trim().split_once(':') else { return Ok(None) };
        let malformed =
            |problem: &str| bad_input(format!("`{}` {problem}", without_credentials(text)), source_syntax_hint());
        if prefix.eq_ignore_ascii_case("git") {
            let commit = Self::parse_commit(rest).ok_or_else(|| malformed("names no commit"))?;
            return Ok(Some(commit));
        }
        let Some(registry) = registry_by_prefix(prefix) else { return Ok(None) };
        if let Some((name, versions)) = rest.rsplit_once('@')
            && let Some((old, new)) = versions.split_once("..")
        {
            return Self::releases(registry, name, old.trim(), new.trim()).map(Some);
        }
        Err(malformed("does not name two releases"))
    }

    /// Reads `REPOSITORY@REVISION`. Neither part may start with a dash, which git would take for an option.
    fn parse_commit(text: &str) -> Option<Self> {
        let (repository, revision) = text.rsplit_once('@')?;
        let hash_branch_or_tag = pattern!(r"^\w[\w./+-]*$");
        if repository.is_empty() || repository.starts_with('-') || !hash_branch_or_tag.is_match(revision) {
            return None;
        }
        Some(Self::Commit { repository: repository.to_owned(), revision: revision.to_owned() })
    }

    fn releases(registry: &'static dyn Registry, name: &str, old: &str, new: &str) -> Result<Self> {
        let Some(package) = registry.canonical_name(name) else {
            return Err(bad_input(format!("`{name}` is not a package's name"), source_syntax_hint()));
        };
        let has_one_open_end = old.is_empty() != new.is_empty();
        for version in [old, new] {
            let is_the_open_end = has_one_open_end && version.is_empty();
            if !is_the_open_end && !registry.is_version(version) {
                return Err(bad_input(format!("`{version}` is not a version"), source_syntax_hint()));
            }
        }
        match registry.compare(old, new) {
            // An open end has no order.
            Some(Ordering::Less) | None => {
                let old = registry.canonical_version(old);
                let new = registry.canonical_version(new);
                Ok(Self::Releases { registry, package, old, new })
            }
            Some(Ordering::Equal) => Err(bad_input(
                format!("{old} and {new} are the same release of {package}"),
                "name the last vulnerable release, then the first fixed one",
            )),
            Some(Ordering::Greater) => Err(bad_input(
                format!("the releases of {package} are in the wrong order: {old} is later than {new}"),
                format!("the vulnerable one comes first: {}:{package}@{new}..{old}", registry.prefix()),
            )),
        }
    }

    /// The name of the case that is forged from this source. For a pinned source it is the same on every machine.
    pub fn case_name(&self) -> String {
        let name = match self {
            Self::Releases { registry, package, old, new } => format!("{}-{package}-{old}-{new}", registry.prefix()),
            Self::Commit { repository, revision } => format!("git-{}-{revision:.12}", git::project_name(repository)),
        };
        let unsafe_characters = pattern!(r"[^a-z0-9._]+");
        unsafe_characters.replace_all(&name.to_lowercase(), "-").into_owned()
    }

    /// Whether an advisory that lists these packages can be about this source. A commit names no package, so it can.
    pub fn matches_packages(&self, packages: &[String]) -> bool {
        let Self::Releases { registry, package, .. } = self else { return true };
        packages.is_empty() || packages.iter().any(|name| registry.canonical_name(name).as_ref() == Some(package))
    }
}
