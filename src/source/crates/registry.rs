//! crates.io as a `Registry`.

use std::cmp::Ordering;

use anyhow::Result;

use super::cargo::{Cargo, is_crate_name};
use super::toolchain::{DEFAULT_RUST_VERSION, solve_toolchain};
use crate::error::bad_input;
use crate::machine::Machine;
use crate::source::package_client::Answer;
use crate::source::package_registry::{Registry, ReleaseArchive, check_client_exists};
use crate::source::semantic_versions;

/// crates.io, or the mirror in the user's Cargo settings.
pub struct Crates;

impl Registry for Crates {
    fn prefix(&self) -> &'static str {
        "crate"
    }

    fn osv_ecosystem(&self) -> &'static str {
        "crates"
    }

    fn purl_type(&self) -> &'static str {
        "cargo"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["rust"]
    }

    fn manifest_file(&self) -> &'static str {
        "Cargo.toml"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        let name = name.trim();
        is_crate_name(name).then(|| name.to_owned())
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
        let versions = Cargo::new(machine)?.versions(package)?;
        Ok(semantic_versions::nearest(&versions, version, side))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<ReleaseArchive> {
        let cargo = Cargo::new(machine)?;
        match cargo.archive(package, version)? {
            Answer::Found(bytes) => Ok(ReleaseArchive { bytes, date: cargo.release_date(package, version) }),
            Answer::NoMatch(reason) => Err(bad_input(
                format!("cannot get the crate {package} {version}: {reason}"),
                "check the name and the version",
            )),
        }
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        check_client_exists(
            solve_toolchain(machine, DEFAULT_RUST_VERSION, &[]),
            &format!("Rust {DEFAULT_RUST_VERSION}"),
        )
    }
}
