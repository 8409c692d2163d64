//! Locks requirements as of a day.
//!
//! uv runs outside the sandbox, so it only ever sees wheels. Where a package has none, we build one in a sandbox and
//! ask uv again. That is recursive, since a build has requirements of its own to lock.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::{Date, date};

use super::backend::{self, BuildFailure, BuildGoal, BuildOutcome, BuildRequest};
use super::requirement::Requirement;
use super::{install, system_needs};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, LockedPackage};
use crate::source::pypi::{PinnedPackage, ResolveQuery, Runtime, Uv, download_source};
use crate::source::unpack;
use crate::tree::Tree;

/// A build's requirements may themselves need building, but not without end.
const MAX_BUILD_DEPTH: usize = 3;
const MAX_BUILDS_PER_LOCK: usize = 25;
/// A backend may ask for more packages once it is installed, and then gets a second try.
const MAX_BUILD_TRIES: usize = 2;
/// Build tools are locked as of this day at the earliest. Older releases of setuptools lack the interface that we call.
const EARLIEST_BUILD_DAY: Date = date(2020, 1, 1);

/// A release failed to build, and has a wheel for this older minor version of Python 3.
#[derive(Debug, thiserror::Error)]
#[error("{release} has a wheel for Python 3.{minor}, and none for later")]
pub struct NeedsOlderRuntime {
    release: String,
    pub minor: u32,
}

/// The result of locking or building. A failure on our side, such as an index out of reach, is an error instead.
pub enum Resolution<T> {
    Resolved(T),
    /// The requirements cannot be met, with uv's explanation or the end of a build's log.
    Unresolved(String),
}

/// What to lock for a project, by how much it matters.
pub struct LockRequest {
    /// Without these there is no environment.
    pub required: Vec<Requirement>,
    /// These are installed where they fit with the rest.
    pub optional: Vec<Requirement>,
    /// These install nothing. They only bound the versions of what is installed.
    pub constraints: Vec<Requirement>,
}

/// A lock of all that is required, and of as much that is optional as fits.
pub struct ProjectLock {
    pub packages: Vec<LockedPackage>,
    /// The names of the optional packages that did not fit.
    pub left_out: Vec<String>,
}

/// The requirements that are known to fit together, and their lock.
struct Accepted {
    requirements: Vec<Requirement>,
    lock: ProjectLock,
}

/// A build that succeeded.
pub struct FinishedBuild {
    /// The packages that were installed for the build.
    pub build_lock: Vec<LockedPackage>,
    /// The cache folder that holds the wheel or the metadata.
    pub folder: PathBuf,
}

/// Locks requirements for one interpreter, from what had been published by one day.
pub struct Resolver<'a> {
    machine: &'a Machine,
    runtime: &'a Runtime,
    day: Date,
    excluded: Vec<String>,
    /// How many builds are waiting for this resolver's lock, each for the next.
    build_depth: usize,
    /// Why each release failed to build. Optional packages start further locks, which would only fail on it again.
    failed_builds: RefCell<BTreeMap<Release, String>>,
    /// The system packages that the runtime has, if a failed build for want of another is to end the search.
    system_packages: Option<&'a [String]>,
    /// The older series of Python that the project allows, the newest first.
    older_minors: Vec<u32>,
}

/// A package's version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Release {
    name: String,
    version: String,
}

impl Release {
    fn of(pin: &PinnedPackage) -> Self {
        Self { name: pin.name.clone(), version: pin.version.clone() }
    }
}

/// The builds from source that one lock has taken so far.
#[derive(Default)]
struct SourceBuilds {
    tried: BTreeSet<Release>,
    built: BTreeMap<Release, LockedPackage>,
    wheel_folders: Vec<PathBuf>,
}

impl<'a> Resolver<'a> {
    pub fn new(machine: &'a Machine, runtime: &'a Runtime, day: Date) -> Self {
        Self {
            machine,
            runtime,
            day,
            excluded: Vec::new(),
            build_depth: 0,
            failed_builds: RefCell::default(),
            system_packages: None,
            older_minors: Vec::new(),
        }
    }

    /// Makes `lock_project` give up as soon as a build lacks a compiler or a library other than those `installed`, so
    /// that the caller can add it. Otherwise an optional package is left out, or taken in some far older version.
    pub fn insist_on_builds(&mut self, installed: &'a [String]) {
        self.system_packages = Some(installed);
    }

    /// Makes a lock fail with `NeedsOlderRuntime` where one of these minor versions would spare it a build that fails.
    pub fn offer_older_runtimes(&mut self, minors: Vec<u32>) {
        self.older_minors = minors;
    }

    fn ask_for_older_runtime(&self, pin: &PinnedPackage) -> Result<()> {
        let uv = Uv::new(self.machine, self.runtime)?;
        for &minor in &self.older_minors {
            if uv.has_wheel(pin, &format!("3.{minor}"))? {
                return Err(NeedsOlderRuntime { release: format!("{} {}", pin.name, pin.version), minor }.into());
            }
        }
        Ok(())
    }

    /// The log of a failed build that another system package would mend, if the caller wants to hear of those.
    fn mendable_failure(&self) -> Option<String> {
        let installed = self.system_packages?;
        let failures = self.failed_builds.borrow();
        failures.values().find(|log| !system_needs::lacking_packages(log, installed).is_empty()).cloned()
    }

    /// Keeps a package out of later locks, even where another package depends on it. Builds may still use it.
    pub fn exclude(&mut self, package: &str) {
        self.excluded.push(package.to_owned());
    }

    /// Tries the whole request, then gives up the constraints, and then the optional packages that do not fit.
    pub fn lock_project(&self, request: &LockRequest) -> Result<Resolution<ProjectLock>> {
        let everything = [request.required.as_slice(), request.optional.as_slice()].concat();
        let mut constraint_sets = vec![request.constraints.as_slice()];
        if !request.constraints.is_empty() {
            constraint_sets.push(&[]);
        }
        for constraints in constraint_sets {
            if let Resolution::Resolved(packages) = self.lock(&everything, constraints)? {
                return Ok(Resolution::Resolved(ProjectLock { packages, left_out: Vec::new() }));
            }
            if let Some(log) = self.mendable_failure() {
                return Ok(Resolution::Unresolved(log));
            }
        }

        let packages = match self.lock(&request.required, &[])? {
            Resolution::Resolved(packages) => packages,
            Resolution::Unresolved(explanation) => return Ok(Resolution::Unresolved(explanation)),
        };
        let lock = ProjectLock { packages, left_out: Vec::new() };
        let mut accepted = Accepted { requirements: request.required.clone(), lock };
        self.add_those_that_fit(&request.optional, &mut accepted)?;
        Ok(Resolution::Resolved(accepted.lock))
    }

    /// Goes through requirements that do not all fit, in their order. Each lock takes seconds and most requirements do
    /// fit, so they are tried by halves. One that does not fit as written is tried in any version.
    fn add_those_that_fit(&self, optional: &[Requirement], accepted: &mut Accepted) -> Result<()> {
        if let [only] = optional {
            if !self.try_adding(&[Requirement::any_version(&only.name)], accepted)? {
                accepted.lock.left_out.push(only.name.clone());
            }
            return Ok(());
        }
        let (first_half, second_half) = optional.split_at(optional.len() / 2);
        for half in [first_half, second_half] {
            if !half.is_empty() && !self.try_adding(half, accepted)? {
                self.add_those_that_fit(half, accepted)?;
            }
        }
        Ok(())
    }

    /// Adds requirements to `accepted` if they all fit, and says whether they did.
    fn try_adding(&self, more: &[Requirement], accepted: &mut Accepted) -> Result<bool> {
        let requirements = [accepted.requirements.as_slice(), more].concat();
        let Resolution::Resolved(packages) = self.lock(&requirements, &[])? else { return Ok(false) };
        accepted.requirements = requirements;
        accepted.lock.packages = packages;
        Ok(true)
    }

    /// Locks what a tree's build needs, and builds it. `label` is what progress messages call the tree.
    pub fn build(&self, tree: &Tree, label: &str, goal: BuildGoal) -> Result<Resolution<FinishedBuild>> {
        let build_day = self.day.max(EARLIEST_BUILD_DAY);
        let build_resolver =
            Resolver { build_depth: self.build_depth + 1, ..Resolver::new(self.machine, self.runtime, build_day) };
        let mut requirements = backend::declared_requirements(tree);
        let mut still_missing = Vec::new();
        for _ in 0..MAX_BUILD_TRIES {
            let build_lock = match build_resolver.lock(&requirements, &[])? {
                Resolution::Resolved(lock) => lock,
                Resolution::Unresolved(explanation) => return Ok(Resolution::Unresolved(explanation)),
            };
            let request = BuildRequest { runtime: self.runtime, tree, build_lock: &build_lock, label, goal };
            match install::build_from_source(self.machine, &request)? {
                BuildOutcome::Built(folder) => return Ok(Resolution::Resolved(FinishedBuild { build_lock, folder })),
                BuildOutcome::Failed(BuildFailure::BackendFailed { log_tail }) => {
                    return Ok(Resolution::Unresolved(log_tail));
                }
                BuildOutcome::Failed(BuildFailure::MissingRequirements(lines)) => {
                    requirements.extend(lines.iter().filter_map(|line| Requirement::parse(line)));
                    still_missing = lines;
                }
            }
        }
        Ok(Resolution::Unresolved(format!("its build needs {}", still_missing.join(", "))))
    }

    fn lock(
        &self,
        requirements: &[Requirement],
        constraints: &[Requirement],
    ) -> Result<Resolution<Vec<LockedPackage>>> {
        self.lock_as_of(requirements, constraints, Some(self.day))
    }

    /// Alternates between asking uv and building wheels, until a round builds nothing new.
    fn lock_as_of(
        &self,
        requirements: &[Requirement],
        constraints: &[Requirement],
        as_of: Option<Date>,
    ) -> Result<Resolution<Vec<LockedPackage>>> {
        let uv = Uv::new(self.machine, self.runtime)?;
        let lines: Vec<String> = requirements.iter().map(|requirement| requirement.line.clone()).collect();
        let bounds: Vec<String> = requirements.iter().chain(constraints).map(Requirement::as_constraint).collect();
        let mut builds = SourceBuilds::default();
        loop {
            let query = ResolveQuery {
                requirements: &lines,
                constraints: &bounds,
                excluded: &self.excluded,
                as_of,
                wheel_folders: &builds.wheel_folders,
            };
            let answer = uv.resolve_wheels(&query)?;
            let may_need_building = match &answer {
                // Left alone, uv would settle for an older release that happens to have a wheel.
                Ok(pins) => pins.iter().map(|pin| pin.name.clone()).collect(),
                Err(unresolved) => unresolved.requirements_lacking_wheels(),
            };
            let source_only = newest_without_wheels(&uv, &may_need_building, &bounds, as_of)?;

            let built_before = builds.wheel_folders.len();
            let mut last_build_failure = String::new();
            for pin in &source_only {
                if let Resolution::Unresolved(cause) = self.build_release_once(pin, &mut builds)? {
                    last_build_failure = format!(" Building {} {} failed: {cause}", pin.name, pin.version);
                }
            }
            if builds.wheel_folders.len() == built_before {
                return Ok(match answer {
                    Ok(pins) => lock_pins(pins, builds.built),
                    Err(unresolved) if as_of.is_some() && unresolved.lacks_upload_dates() => {
                        progress::step("the index gives no dates, so today's dependencies are used");
                        self.lock_as_of(requirements, constraints, None)?
                    }
                    Err(unresolved) => Resolution::Unresolved(format!("{unresolved}{last_build_failure}")),
                });
            }
        }
    }

    /// Builds a release's wheel and adds it to `builds`. Does nothing if it was tried before, or a bound is reached.
    fn build_release_once(&self, pin: &PinnedPackage, builds: &mut SourceBuilds) -> Result<Resolution<()>> {
        let release = Release::of(pin);
        let is_bound_reached = self.build_depth >= MAX_BUILD_DEPTH || builds.tried.len() >= MAX_BUILDS_PER_LOCK;
        if is_bound_reached || builds.tried.contains(&release) {
            return Ok(Resolution::Resolved(()));
        }
        builds.tried.insert(release.clone());
        if let Some(explanation) = self.failed_builds.borrow().get(&release) {
            return Ok(Resolution::Unresolved(explanation.clone()));
        }

        let archive = download_source(self.machine, pin)?;
        let tree = unpack(&archive, &pin.name, &pin.version)?;
        let label = format!("{} {}", pin.name, pin.version);
        let finished = match self.build(&tree, &label, BuildGoal::Wheel)? {
            Resolution::Resolved(finished) => finished,
            Resolution::Unresolved(explanation) => {
                self.ask_for_older_runtime(pin)?;
                self.failed_builds.borrow_mut().insert(release, explanation.clone());
                return Ok(Resolution::Unresolved(explanation));
            }
        };
        let package = LockedPackage {
            name: pin.name.clone(),
            version: pin.version.clone(),
            sha256: vec![Digest::of(&archive)],
            built_with: Some(finished.build_lock),
            ..LockedPackage::default()
        };
        builds.built.insert(release, package);
        builds.wheel_folders.push(finished.folder);
        Ok(Resolution::Resolved(()))
    }
}

/// Of the newest release that meets each requirement, those that were published as source alone.
fn newest_without_wheels(
    uv: &Uv,
    requirements: &[String],
    constraints: &[String],
    as_of: Option<Date>,
) -> Result<Vec<PinnedPackage>> {
    if requirements.is_empty() {
        return Ok(Vec::new());
    }
    let query = ResolveQuery { requirements, constraints, as_of, ..ResolveQuery::default() };
    let mut newest = Vec::new();
    match uv.newest(&query)? {
        Ok(pins) => newest = pins,
        // One requirement that nothing meets, as when its releases were yanked, must not hide the others.
        Err(_) if requirements.len() > 1 => {
            for alone in requirements.chunks(1) {
                newest.extend(uv.newest(&ResolveQuery { requirements: alone, ..query })?.unwrap_or_default());
            }
        }
        Err(_) => {}
    }
    newest.retain(|pin| pin.wheels.is_empty() && pin.sdist.is_some());
    Ok(newest)
}

/// Locks each pin by the hash of the source that we built, or else by the hashes of the index's wheels.
fn lock_pins(pins: Vec<PinnedPackage>, mut built: BTreeMap<Release, LockedPackage>) -> Resolution<Vec<LockedPackage>> {
    let mut lock = Vec::new();
    for pin in pins {
        if let Some(package) = built.remove(&Release::of(&pin)) {
            lock.push(package);
            continue;
        }
        let PinnedPackage { name, version, wheels, .. } = pin;
        let hashes: BTreeSet<Digest> = wheels.iter().filter_map(|wheel| wheel.sha256()).collect();
        if hashes.is_empty() {
            let explanation = format!("the index gives no SHA-256 hash for {name} {version}, so it cannot be locked");
            return Resolution::Unresolved(explanation);
        }
        lock.push(LockedPackage { name, version, sha256: hashes.into_iter().collect(), ..LockedPackage::default() });
    }
    Resolution::Resolved(lock)
}
