//! Chooses what isolates commands on this machine, and runs a job with it.

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::bubblewrap::{self, Bubblewrap};
use super::cgroup::{Cgroup, CgroupParents};
use super::container::Engine;
use super::finished::{End, Finished};
use super::job::{Image, Job, Watcher, Workspace};
use super::layout::Layout;
use super::settings::{BackendChoice, Settings};
use super::supervise;
use super::unprivileged::TemporaryOwnership;
use crate::error::{ErrorClass, classified, is_full_disk};
use crate::record::{Limit, Limits};
use crate::store::Cache;
use crate::toolchain::Toolchain;
use crate::tree::Tree;

/// The program that makes sandboxes.
pub enum Backend {
    /// Without `cgroup_parents`, only rlimits limit a job.
    Bubblewrap {
        bubblewrap: Bubblewrap,
        cgroup_parents: Option<CgroupParents>,
    },
    Container(Engine),
}

impl Backend {
    pub fn describe(&self) -> String {
        let name = match self {
            Self::Bubblewrap { bubblewrap, .. } => bubblewrap.describe(),
            Self::Container(engine) => engine.name.to_owned(),
        };
        let limiter =
            if self.has_cgroups() { "control groups limit each sandbox" } else { "rlimits limit each process" };
        format!("{name}; {limiter}")
    }

    fn has_cgroups(&self) -> bool {
        match self {
            Self::Bubblewrap { cgroup_parents, .. } => cgroup_parents.is_some(),
            Self::Container(engine) => engine.has_cgroups,
        }
    }

    /// A new control group, if it is ours to make one. A container engine makes its own.
    pub fn create_cgroup(&self, limits: &Limits) -> Result<Option<Cgroup>> {
        let Self::Bubblewrap { cgroup_parents: Some(parents), .. } = self else {
            return Ok(None);
        };
        let cgroup = parents.create(limits).context("cannot make a control group")?;
        Ok(Some(cgroup))
    }

    pub fn lay_out(&self, cache: &Cache, job: &Job) -> Result<Layout> {
        let container_user = match self {
            Self::Bubblewrap { .. } => None,
            Self::Container(engine) => Some(engine.user()),
        };
        Layout::create(cache, job, container_user, self.has_cgroups())
    }

    pub fn run(&self, cache: &Cache, job: &Job, watcher: Watcher) -> Result<Finished> {
        let layout = self.lay_out(cache, job)?;
        let mut ownership = TemporaryOwnership::default();
        for mount in &layout.mounts {
            if mount.writable && !job.owns_its_folders {
                ownership.add(&mount.source)?;
            }
        }
        match self {
            Self::Bubblewrap { bubblewrap, .. } => {
                let cgroup = self.create_cgroup(&job.limits)?;
                let command = bubblewrap.command(job, &layout, cgroup.as_ref())?;
                let finished = supervise::run(command, job, &layout.events, watcher)?;
                Ok(finished.with_limit(cgroup.and_then(|cgroup| cgroup.limit_reached())))
            }
            Self::Container(engine) => run_in_container(engine, job, &layout, watcher),
        }
    }
}

fn run_in_container(engine: &Engine, job: &Job, layout: &Layout, watcher: Watcher) -> Result<Finished> {
    let command = engine.command(job, layout)?;
    let remover = engine.start_remover(layout)?;
    let finished = supervise::run(command, job, &layout.events, watcher);
    remover.finish(finished.as_ref().is_ok_and(Finished::has_exited));
    let finished = finished?;
    // The engine's counters vanish with the container, but little besides its memory limit sends this signal.
    let ran_out_of_memory = engine.has_cgroups && finished.end == End::killed_by(Signal::KILL.as_raw());
    Ok(finished.with_limit(ran_out_of_memory.then_some(Limit::Memory)))
}

/// The backend that the settings ask for, once it has run a trial command.
pub fn choose(toolchain: &Toolchain, settings: Settings) -> Result<Backend> {
    let base = toolchain.base(&toolchain.base_packages()?)?;
    let chooser = Chooser { toolchain, image: Image::bare(base), may_use_cgroups: !settings.no_cgroups };
    match settings.sandbox {
        BackendChoice::Auto => chooser.first_that_works(),
        BackendChoice::Bubblewrap => chooser.any_bubblewrap(),
        BackendChoice::Podman => chooser.requested_engine("podman"),
        BackendChoice::Docker => chooser.requested_engine("docker"),
    }
}

/// Tries backends. Each method returns a backend only if it has passed the trial.
struct Chooser<'a> {
    toolchain: &'a Toolchain,
    image: Image,
    may_use_cgroups: bool,
}

impl Chooser<'_> {
    /// If nothing works, the error is bubblewrap's, whose hint also mentions the engines.
    fn first_that_works(&self) -> Result<Backend> {
        let bubblewrap_error = match self.any_bubblewrap() {
            Ok(backend) => return Ok(backend),
            Err(error) => error,
        };
        for name in ["podman", "docker"] {
            if let Ok(backend) = self.engine(name) {
                return Ok(backend);
            }
        }
        Err(bubblewrap_error)
    }

    /// The system's copy comes first, since an AppArmor profile may allow no other.
    fn any_bubblewrap(&self) -> Result<Backend> {
        if let Some(of_the_system) = Bubblewrap::find_on_path()
            && let Ok(backend) = self.bubblewrap(of_the_system)
        {
            return Ok(backend);
        }
        let from_cache = Bubblewrap::install(self.toolchain)?;
        self.bubblewrap(from_cache).map_err(|error| with_hint(&error, bubblewrap::start_failure_hint()))
    }

    fn bubblewrap(&self, bubblewrap: Bubblewrap) -> Result<Backend> {
        if self.may_use_cgroups
            && let Some(parents) = CgroupParents::find()
        {
            let with_cgroups = Backend::Bubblewrap { bubblewrap: bubblewrap.clone(), cgroup_parents: Some(parents) };
            if let Ok(backend) = self.trial(with_cgroups) {
                return Ok(backend);
            }
        }
        self.trial(Backend::Bubblewrap { bubblewrap, cgroup_parents: None })
    }

    fn requested_engine(&self, name: &'static str) -> Result<Backend> {
        let hint = format!("see that `{name} run` works for this user, or leave out --sandbox");
        self.engine(name).map_err(|error| with_hint(&error, hint))
    }

    fn engine(&self, name: &'static str) -> Result<Backend> {
        let mut engine = Engine::prepare(name, &self.toolchain.cache)?;
        if !self.may_use_cgroups {
            engine.has_cgroups = false;
        }
        self.trial(Backend::Container(engine))
    }

    fn trial(&self, backend: Backend) -> Result<Backend> {
        let empty_tree = Tree::default();
        let job =
            Job::new(&self.image, Workspace::Fresh(&empty_tree), ["sh", "-c", "exit 3 # a test of the sandbox itself"]);
        let finished = backend.run(&self.toolchain.cache, &job, &mut |_| None)?;
        ensure!(finished.end == End::Exited(3), "the sandbox does not pass on a command's exit status");
        Ok(backend)
    }
}

/// A full disk keeps its class but also gets `hint`, since the kernel reports a limit on namespaces in the same words.
fn with_hint(error: &anyhow::Error, hint: String) -> anyhow::Error {
    let class = if is_full_disk(error) { ErrorClass::DiskFull } else { ErrorClass::Other };
    classified(class, format!("{error:#}"), hint)
}
