//! The npm registry, through npm, which knows the user's mirror, proxy and credentials.

mod client;

use std::cmp::Ordering;

use anyhow::Result;

pub use client::Client;

use super::{Published, Registry};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::text::pattern;

pub struct Npm;

pub fn valid_name(name: &str) -> Option<String> {
    pattern!(r"^(@[\w][\w.-]*/)?[A-Za-z0-9_][\w.-]*$").is_match(name).then(|| name.to_owned())
}

/// Whether a dependency comes from the registry, and not from git, a folder or an address.
pub fn is_range(range: &str) -> bool {
    pattern!(r"^(npm:(@[\w.-]+/)?[\w.-]+(@|$))?([\w<>=^~*| ][\w<>=^~*| .+-]*)?$").is_match(range)
        && !pattern!(r"\.(tgz|tar|tar\.gz)$").is_match(range)
}

impl Registry for Npm {
    fn prefix(&self) -> &'static str {
        "npm"
    }

    fn osv_ecosystem(&self) -> &'static str {
        "npm"
    }

    fn purl_type(&self) -> &'static str {
        "npm"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["javascript", "typescript"]
    }

    fn manifest(&self) -> &'static str {
        "package.json"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        valid_name(name.trim())
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        super::compare_semantic(one, other)
    }

    fn neighbour(&self, machine: &Machine, package: &str, version: &str, side: Ordering) -> Result<Option<String>> {
        Ok(super::nearest_semantic(Client::new(machine)?.versions(package)?, version, side))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<Published> {
        let client = Client::new(machine)?;
        let dates = client.release_dates(package)?.ok_or_else(|| {
            bad_input(
                format!("the npm registry has no package `{package}`"),
                "check the name; for a private registry, see to your .npmrc",
            )
        })?;
        let archive = client.archive(package, version)?.ok_or_else(|| {
            bad_input(
                format!("{package} has no release {version}"),
                format!("`npm view {package} versions` lists its releases"),
            )
        })?;
        Ok(Published { archive, date: dates.get(version).copied() })
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        let dates = Client::new(machine)?.release_dates("tape")?;
        let dates =
            dates.ok_or_else(|| failure("the npm registry has no tape", "check the registry in your .npmrc"))?;
        Ok(format!("the npm registry answers, {} release dates", if dates.is_empty() { "but without" } else { "with" }))
    }
}
