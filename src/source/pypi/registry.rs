//! Python's package index as a `Registry`.

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::Result;
use pep440_rs::Version;

use super::download::{USE_REPOSITORY_HINT, download_source};
use super::runtime::Runtime;
use super::uv::{Missing, Unresolved, Uv};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::source::package_registry::{Registry, ReleaseArchive};
use crate::text::pattern;

/// PyPI, or the index that the user's settings for uv or pip name.
pub struct Pypi;

/// The standard spelling of a package's name (PEP 503): `Foo_Bar` and `foo.bar` are both `foo-bar`.
pub fn normalized_name(name: &str) -> String {
    pattern!(r"[-_.]+").replace_all(&name.trim().to_lowercase(), "-").into_owned()
}

impl Registry for Pypi {
    fn prefix(&self) -> &'static str {
        "pypi"
    }

    fn osv_ecosystem(&self) -> &'static str {
        "PyPI"
    }

    fn purl_type(&self) -> &'static str {
        "pypi"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn manifest_file(&self) -> &'static str {
        "PKG-INFO"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        let name = normalized_name(name);
        // Letters and digits, with dashes only between them.
        pattern!(r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$").is_match(&name).then_some(name)
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        let one = Version::from_str(one).ok()?;
        let other = Version::from_str(other).ok()?;
        Some(one.cmp(&other))
    }

    fn adjacent_release(
        &self,
        machine: &Machine,
        package: &str,
        version: &str,
        side: Ordering,
    ) -> Result<Option<String>> {
        let uv = uv_for_look_ups(machine)?;
        let nearest = if side.is_lt() {
            uv.look_up_with(&format!("{package}<{version}"), &["--resolution=highest"])?
        } else {
            uv.look_up_with(&format!("{package}>{version}"), &["--resolution=lowest"])?
        };
        Ok(nearest.ok().map(|pinned| pinned.version))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<ReleaseArchive> {
        match uv_for_look_ups(machine)?.look_up(&format!("{package}=={version}"))? {
            Ok(pinned) => Ok(ReleaseArchive { bytes: download_source(machine, &pinned)?, date: pinned.source_date() }),
            Err(unresolved) => Err(unusable_release(package, version, &unresolved)),
        }
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        let pytest = uv_for_look_ups(machine)?.look_up_with("pytest", &["--refresh"])?.map_err(|unresolved| {
            failure(format!("the package index has no pytest: {unresolved}"), "check UV_DEFAULT_INDEX")
        })?;
        let with_or_without = if pytest.source_date().is_some() { "with" } else { "but without" };
        Ok(format!("the package index answers, {with_or_without} release dates"))
    }
}

fn uv_for_look_ups(machine: &Machine) -> Result<Uv> {
    Uv::new(machine, &Runtime::default_version(machine)?)
}

fn unusable_release(package: &str, version: &str, unresolved: &Unresolved) -> anyhow::Error {
    match unresolved.missing() {
        Some(Missing::Package) => bad_input(
            format!("the package index has no package `{package}`"),
            "check the name; for a private index, set UV_DEFAULT_INDEX",
        ),
        Some(Missing::Version) => bad_input(
            format!("{package} has no release {version}"),
            format!("`pip index versions {package}` lists its releases"),
        ),
        None => bad_input(format!("cannot use {package} {version}: {unresolved}"), USE_REPOSITORY_HINT),
    }
}
