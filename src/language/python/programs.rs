//! Installs programs with an interpreter of their own, apart from any project's environment.

use anyhow::Result;

use super::install;
use crate::error::bad_input;
use crate::language::Programs;
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage};
use crate::source::pypi::{Query, Runtime, Uv};

pub fn install(machine: &Machine, requirements: &[String], place: &str) -> Result<Programs> {
    let (runtime, runtime_place) = (Runtime::any(machine)?, format!("{place}-runtime"));
    // Remembered, so that a run resumes with the versions that it began with.
    let lock: Vec<LockedPackage> =
        machine.cache.remembered("solves", Digest::of_value(&(requirements, &runtime.packages)), || {
            let resolved = Uv::new(machine, &runtime)?.resolve_wheels(&Query { requirements, ..Query::default() })?;
            let pinned = resolved.map_err(|cause| {
                bad_input(
                    format!("cannot install {}: {cause}", requirements.join(", ")),
                    "check the names and versions; each needs a wheel",
                )
            })?;
            let locked = pinned.into_iter().map(|package| LockedPackage {
                sha256: package.wheels.iter().filter_map(|wheel| wheel.sha256()).collect(),
                name: package.name,
                version: package.version,
                ..LockedPackage::default()
            });
            Ok(locked.collect())
        })?;
    let key = Digest::of_value(&(&runtime.packages, &lock, place));
    let places = install::Places { runtime: &runtime_place, packages: place };
    let packages =
        machine.cache.entry("environments", key, |entry| install::packages(machine, &runtime, &lock, entry, places))?;
    let versions: Vec<_> = lock.iter().map(|package| (&package.name, &package.version)).collect();
    Ok(Programs {
        mounts: vec![(runtime.prefix, runtime_place), (packages, place.to_owned())],
        path: format!("{place}/bin"),
        lock: Digest::of_value(&versions),
    })
}
