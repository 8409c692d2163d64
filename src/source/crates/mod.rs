//! Rust's registry, through Cargo, which knows the user's mirror, proxy and credentials.

mod cargo;

use std::cmp::Ordering;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

pub use cargo::Cargo;

use super::{Published, Registry};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage, SystemPackage};
use crate::store::files;
use crate::text::pattern;
use crate::toolchain::RUNTIME;

/// Rust keeps old code compiling, so one large toolchain serves every date.
pub const USUAL_VERSION: &str = "1.95";

pub struct Crates;

pub fn solve_toolchain(machine: &Machine, version: &str, system_packages: &[String]) -> Result<Vec<SystemPackage>> {
    let rust = format!("rust={version}");
    machine.toolchain.solve(
        &[rust.as_str(), "gcc"].into_iter().chain(system_packages.iter().map(String::as_str)).collect::<Vec<_>>(),
    )
}

pub fn install_toolchain(machine: &Machine, packages: &[SystemPackage]) -> Result<PathBuf> {
    machine.toolchain.install("Rust", packages, RUNTIME, |prefix| {
        let unread = [
            "share/doc",
            "share/man",
            "share/info",
            "x86_64-conda-linux-gnu/sysroot/usr/share",
            "x86_64-conda-linux-gnu/sysroot/usr/lib64/locale",
        ];
        unread.iter().try_for_each(|part| files::remove(&prefix.join(part)))
    })
}

/// The registry's crates in a `Cargo.lock`.
pub fn locked(lock: &str) -> Result<Vec<LockedPackage>> {
    #[derive(Deserialize)]
    struct Lock {
        package: Vec<Package>,
        #[serde(default)]
        metadata: toml::Table,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
        source: Option<String>,
        checksum: Option<String>,
    }
    let Lock { package, metadata } = toml::from_str(lock).context("cannot read Cargo's lock")?;
    let lock = |Package { name, version, source, checksum }| {
        // The first version of the format keeps hashes apart.
        let apart = metadata.get(&format!("checksum {name} {version} ({})", source?)).and_then(toml::Value::as_str);
        let sha256 = Digest::try_from(checksum.or(apart.map(str::to_owned))?).ok()?;
        Some(LockedPackage { name, version, sha256: vec![sha256], ..LockedPackage::default() })
    };
    Ok(package.into_iter().filter_map(lock).collect())
}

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

    fn manifest(&self) -> &'static str {
        "Cargo.toml"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        Some(name.trim().to_owned()).filter(|name| pattern!(r"^[A-Za-z][A-Za-z0-9_-]*$").is_match(name))
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        super::compare_semantic(one, other)
    }

    fn neighbour(&self, machine: &Machine, package: &str, version: &str, side: Ordering) -> Result<Option<String>> {
        Ok(super::nearest_semantic(Cargo::new(machine)?.versions(package)?, version, side))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<Published> {
        let cargo = Cargo::new(machine)?;
        let archive = cargo.archive(package, version)?.map_err(|complaint| {
            bad_input(
                format!("cannot get the crate {package} {version}: {complaint}"),
                "check the name and the version",
            )
        })?;
        Ok(Published { archive, date: cargo.release_date(package, version) })
    }

    /// The toolchain is large, so it is not brought in only to be asked.
    fn check(&self, machine: &Machine) -> Result<String> {
        solve_toolchain(machine, USUAL_VERSION, &[])
            .map(|_| {
                format!(
                    "conda-forge has Rust {USUAL_VERSION}; the registry itself is first asked when a crate is forged"
                )
            })
            .map_err(|error| failure(crate::error::cause_and_hint(&error).0, "check the conda-forge mirror"))
    }
}
