//! Locks requirements as of a day. uv only ever sees wheels; where a package has none, we build one in a sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::backend;
use super::needs::Requirement;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, LockedPackage};
use crate::source::pypi::{Pinned, Query, Runtime, Unresolved, Uv, download_source};
use crate::text::pattern;

/// A build's needs may themselves need building, but not without end.
const DEEPEST: usize = 3;
const MOST_BUILDS: usize = 25;

pub type Resolved<T> = Result<Result<T, Unresolved>>;

pub struct Resolver<'a> {
    pub machine: &'a Machine,
    pub runtime: &'a Runtime,
    pub day: Date,
    pub excluded: Vec<String>,
    pub depth: usize,
}

/// What has been built so far, by name and version.
#[derive(Default)]
struct Builds {
    tried: BTreeSet<(String, String)>,
    locked: BTreeMap<(String, String), LockedPackage>,
    folders: Vec<PathBuf>,
}

impl Resolver<'_> {
    /// Locks all that is required, and as much of what is wanted as fits. Returns what did not, too.
    pub fn lock_most(
        &self,
        required: &[Requirement],
        wanted: &[Requirement],
        bounds: &[Requirement],
    ) -> Resolved<(Vec<LockedPackage>, Vec<String>)> {
        let everything = [required, wanted].concat();
        for bounds in [bounds, &[]] {
            if let Ok(lock) = self.lock(&everything, bounds)? {
                return Ok(Ok((lock, Vec::new())));
            }
        }
        let (mut accepted, mut left_out) = (required.to_vec(), Vec::new());
        let mut lock = match self.lock(&accepted, &[])? {
            Ok(lock) => lock,
            Err(unresolved) => return Ok(Err(unresolved)),
        };
        'wanted: for need in wanted {
            for candidate in [need.clone(), Requirement::bare(&need.name)] {
                accepted.push(candidate);
                if let Ok(larger) = self.lock(&accepted, &[])? {
                    lock = larger;
                    continue 'wanted;
                }
                accepted.pop();
            }
            left_out.push(need.name.clone());
        }
        Ok(Ok((lock, left_out)))
    }

    pub fn lock(&self, requirements: &[Requirement], bounds: &[Requirement]) -> Resolved<Vec<LockedPackage>> {
        match self.lock_as_of(requirements, bounds, Some(self.day))? {
            Err(unresolved) if unresolved.0.contains("missing an upload date") => {
                progress::step("the index gives no dates, so today's dependencies are used");
                self.lock_as_of(requirements, bounds, None)
            }
            result => Ok(result),
        }
    }

    fn lock_as_of(
        &self,
        requirements: &[Requirement],
        bounds: &[Requirement],
        as_of: Option<Date>,
    ) -> Resolved<Vec<LockedPackage>> {
        let uv = Uv::new(self.machine, self.runtime)?;
        let lines: Vec<String> = requirements.iter().map(|need| need.line.clone()).collect();
        let constraints: Vec<String> = requirements.iter().chain(bounds).map(Requirement::constraint).collect();
        let newest = |wanted: &[String]| {
            uv.newest(&Query { requirements: wanted, constraints: &constraints, as_of, ..Query::default() })
        };
        let mut builds = Builds::default();
        loop {
            let query = Query {
                requirements: &lines,
                constraints: &constraints,
                excluded: &self.excluded,
                as_of,
                wheel_folders: &builds.folders,
            };
            let resolution = uv.resolve_wheels(&query)?;
            let candidates = match &resolution {
                // Left alone, uv would settle for an older release that happens to have a wheel.
                Ok(pins) => pins.iter().map(|pin| pin.name.clone()).collect(),
                Err(unresolved) => lacking_wheels(&unresolved.0),
            };
            let unbuilt = if candidates.is_empty() { Vec::new() } else { newest(&candidates)?.unwrap_or_default() };
            let (built_before, mut complaint) = (builds.folders.len(), String::new());
            for pin in unbuilt.iter().filter(|pin| pin.wheels.is_empty() && pin.sdist.is_some()) {
                if let Err(unresolved) = self.build(pin, &mut builds)? {
                    complaint = format!(" Building {} {} failed: {unresolved}", pin.name, pin.version);
                }
            }
            if builds.folders.len() == built_before {
                return Ok(resolution
                    .map_err(|unresolved| Unresolved(unresolved.0 + &complaint))
                    .and_then(|pins| locked(pins, builds)));
            }
        }
    }

    fn build(&self, pin: &Pinned, builds: &mut Builds) -> Resolved<()> {
        let key = (pin.name.clone(), pin.version.clone());
        if self.depth >= DEEPEST || builds.tried.len() >= MOST_BUILDS || !builds.tried.insert(key.clone()) {
            return Ok(Ok(()));
        }
        let archive = download_source(self.machine, pin)?;
        let tree = crate::source::unpack(&archive, &pin.name, &pin.version)?;
        let label = format!("{} {}", pin.name, pin.version);
        Ok(backend::build_with_needs(self, &tree, &label, backend::Goal::Wheel)?.map(|(built_with, folder)| {
            let (name, version) = key.clone();
            builds.locked.insert(
                key,
                LockedPackage {
                    name,
                    version,
                    sha256: vec![Digest::of(&archive)],
                    built_with: Some(built_with),
                    ..Default::default()
                },
            );
            builds.folders.push(folder);
        }))
    }
}

/// The requirements that uv says it could meet only by building.
fn lacking_wheels(explanation: &str) -> Vec<String> {
    let names =
        pattern!(r"Wheels are required for `([^`]+)`").captures_iter(explanation).map(|found| found[1].to_owned());
    let ranges = pattern!(r"([\w.-]+)([<>=][\w<>=!.,]+) ha(?:s|ve) no usable wheels");
    names
        .map(|name| {
            ranges
                .captures_iter(explanation)
                .filter(|found| found[1] == name)
                .last()
                .map_or(name.clone(), |found| format!("{name}{}", &found[2]))
        })
        .collect()
}

fn locked(pins: Vec<Pinned>, mut builds: Builds) -> Result<Vec<LockedPackage>, Unresolved> {
    let lock = |Pinned { name, version, wheels, .. }| {
        if let Some(built) = builds.locked.remove(&(name.clone(), version.clone())) {
            return Ok(built);
        }
        let sha256: BTreeSet<Digest> = wheels.iter().filter_map(|wheel| wheel.sha256()).collect();
        if sha256.is_empty() {
            return Err(Unresolved(format!(
                "the index gives no SHA-256 hash for {name} {version}, so it cannot be locked"
            )));
        }
        Ok(LockedPackage { name, version, sha256: sha256.into_iter().collect(), ..Default::default() })
    };
    pins.into_iter().map(lock).collect()
}
