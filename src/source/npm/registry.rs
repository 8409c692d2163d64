//! npm's registry as a `Registry`.

use std::cmp::Ordering;

use anyhow::Result;

use super::client::NpmClient;
use super::names::valid_name;
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::source::package_registry::{Registry, ReleaseArchive};
use crate::source::semantic_versions;

/// The public npm registry, or the one in the user's `.npmrc`.
pub struct Npm;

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

    fn manifest_file(&self) -> &'static str {
        "package.json"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        valid_name(name.trim())
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        semantic_versions::compare(one, other)
    }

    fn adjacent_release(
        &self,
        machine: &Machine,
        package: &str,
        version: &str,
        side: Ordering,
    ) -> Result<Option<String>> {
        let versions = NpmClient::new(machine)?.versions(package)?;
        Ok(semantic_versions::nearest(&versions, version, side))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<ReleaseArchive> {
        let client = NpmClient::new(machine)?;
        let Some(dates) = client.release_dates(package)? else {
            return Err(bad_input(
                format!("the npm registry has no package `{package}`"),
                "check the name; for a private registry, see to your .npmrc",
            ));
        };
        let Some(bytes) = client.archive(package, version)? else {
            return Err(bad_input(
                format!("{package} has no release {version}"),
                format!("`npm view {package} versions` lists its releases"),
            ));
        };
        Ok(ReleaseArchive { bytes, date: dates.get(version).copied() })
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        let Some(dates) = NpmClient::new(machine)?.release_dates("tape")? else {
            return Err(failure("the npm registry has no tape", "check the registry in your .npmrc"));
        };
        let with_or_without = if dates.is_empty() { "but without" } else { "with" };
        Ok(format!("the npm registry answers, {with_or_without} release dates"))
    }
}
