//! Runs one command in isolation, under limits. It knows nothing of tasks.

mod bubblewrap;
mod cgroup;
mod container;
mod preload;
mod stage;
mod supervise;
mod terminal;
mod unprivileged;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use bubblewrap::Bubblewrap;
use container::Engine;
pub use preload::Preload;
pub use stage::{HOME, USER, links, settings, variables_of};
pub use unprivileged::give_all;

use crate::error::failure;
use crate::record::{Limit, Limits};
use crate::store::Cache;
use crate::text::pattern;
use crate::toolchain::Toolchain;
use crate::tree::Tree;

/// The package that supplies bubblewrap where the machine has none.
pub const BUBBLEWRAP: &str = "bubblewrap";
/// Where the tree appears. It is the same for every tree, since test ids can hold it.
pub const WORKSPACE: &str = "/workspace";
/// Where a job's `files` appear.
pub const INPUT: &str = "/run/job";
/// Lines written here reach the job's watcher.
pub const EVENTS: &str = "/run/job/events";
/// Where a job's `output` folder appears.
pub const OUTPUT: &str = "/out";

/// The read-only software that a command sees.
#[derive(Clone, Debug)]
pub struct Image {
    pub base: PathBuf,
    /// Folders of the cache, and where each appears.
    pub mounts: Vec<(PathBuf, String)>,
    /// Searched for programs before the base.
    pub path: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Files within the mounts that appear empty.
    pub hidden: Vec<String>,
}

impl Image {
    pub fn bare(base: PathBuf) -> Self {
        Self { base, mounts: Vec::new(), path: Vec::new(), variables: Vec::new(), hidden: Vec::new() }
    }
}

#[derive(Clone, Copy)]
pub enum Workspace<'a> {
    /// A private copy, gone when the command ends.
    Fresh(&'a Tree),
    /// The user's own folder, changed in place.
    Folder(&'a Path),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Captured,
    Inherited,
    /// A terminal of its own, relayed to ours.
    Terminal,
}

pub struct Job<'a> {
    pub image: &'a Image,
    pub workspace: Workspace<'a>,
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    pub output: Option<&'a Path>,
    /// Holds the folders `tmp` and `home`, which then outlive the job.
    pub kept: Option<&'a Path>,
    /// Asked often. When it says yes, the job ends as if its time were up.
    pub should_stop: Option<&'a dyn Fn() -> bool>,
    /// Only for building packages. Nothing that a solver wrote ever gets it.
    pub network: bool,
    /// Only for a preloaded runner, which runs nothing of a solver's outside the sandboxes that it makes.
    pub(crate) makes_sandboxes: bool,
    /// Whether its writable folders belong to the sandbox's user already.
    pub owns_its_folders: bool,
    pub streams: Streams,
    pub limits: Limits,
    pub time_limit: Option<Duration>,
    /// How long it may run before its first event.
    pub first_event_limit: Option<Duration>,
}

impl<'a> Job<'a> {
    pub fn new(
        image: &'a Image,
        workspace: Workspace<'a>,
        command: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            image,
            workspace,
            command: command.into_iter().map(Into::into).collect(),
            variables: Vec::new(),
            files: Vec::new(),
            output: None,
            kept: None,
            should_stop: None,
            network: false,
            makes_sandboxes: false,
            owns_its_folders: false,
            streams: Streams::Captured,
            limits: Limits::default(),
            time_limit: Some(Duration::from_secs(600)),
            first_event_limit: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// As a shell gives it: 128 and the signal's number for a killed command.
    Exited(i32),
    /// It ran past the job's time limit.
    TimedOut,
    /// It was silent for longer than its watcher allowed.
    Stalled,
    /// It wrote more than the job's limit allows.
    Flooded,
}

pub struct Finished {
    pub end: End,
    /// Both output streams, when captured. A long log keeps its start and its end.
    pub log: Vec<u8>,
    /// A limit that it ran into on the way, whether or not that ended it.
    pub limit: Option<Limit>,
}

/// Hears each event, and may say how long to wait for the next.
pub type Watcher<'a> = &'a mut dyn FnMut(&[u8]) -> Option<Duration>;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Choice {
    /// Bubblewrap, or the first container engine that works
    #[default]
    Auto,
    Bubblewrap,
    Podman,
    Docker,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Settings {
    /// What isolates commands
    #[arg(long, env = "AURAFORGE_SANDBOX", default_value = "auto", help_heading = "Common options")]
    pub sandbox: Choice,
    /// Limit each process with rlimits, even where control groups could limit a whole sandbox
    #[arg(long, env = "AURAFORGE_NO_CGROUPS", value_parser = clap::builder::FalseyValueParser::new(), help_heading = "Common options")]
    pub no_cgroups: bool,
    /// Run every grade as the gate did, with no runner loaded ahead or shared between files
    #[arg(long, env = "AURAFORGE_NO_SHORTCUTS", value_parser = clap::builder::FalseyValueParser::new(), help_heading = "Common options")]
    pub no_shortcuts: bool,
}

enum Backend {
    Bubblewrap(Bubblewrap, Option<cgroup::Parents>),
    Container(Engine),
}

pub struct Sandbox {
    cache: Arc<Cache>,
    backend: Backend,
    preloaded: preload::Pool,
}

impl Sandbox {
    /// Finds a way to isolate commands on this machine, and tries it.
    pub fn start(toolchain: &Toolchain, settings: Settings) -> Result<Self> {
        let image = Image::bare(toolchain.base(&toolchain.base_packages()?)?);
        let working = |backend| {
            let sandbox = Self { cache: toolchain.cache.clone(), backend, preloaded: Default::default() };
            let end = sandbox.run(&Job::new(&image, Workspace::Fresh(&Tree::default()), ["sh", "-c", "exit 3"]))?.end;
            anyhow::ensure!(end == End::Exited(3), "the sandbox does not pass on a command's exit status");
            Ok(sandbox)
        };
        let wrapped = |bubblewrap: Bubblewrap| {
            let parents = (!settings.no_cgroups).then(cgroup::Parents::find).flatten();
            let capped =
                parents.and_then(|parents| working(Backend::Bubblewrap(bubblewrap.clone(), Some(parents))).ok());
            capped.map_or_else(|| working(Backend::Bubblewrap(bubblewrap, None)), Ok)
        };
        let bubblewrap = || match Bubblewrap::of_the_machine().map(wrapped) {
            Some(Ok(sandbox)) => Ok(sandbox),
            _ => wrapped(Bubblewrap::our_own(toolchain)?).map_err(bubblewrap::explain),
        };
        let contained = |name: &'static str| {
            let mut engine = Engine::prepare(name, &toolchain.cache)?;
            engine.can_limit &= !settings.no_cgroups;
            working(Backend::Container(engine))
        };
        let chosen = |name| {
            contained(name).map_err(|error| {
                failure(
                    format!("{error:#}"),
                    format!("see that `{name} run` works for this user, or leave out --sandbox"),
                )
            })
        };
        match settings.sandbox {
            Choice::Bubblewrap => bubblewrap(),
            Choice::Podman => chosen("podman"),
            Choice::Docker => chosen("docker"),
            Choice::Auto => {
                bubblewrap().or_else(|error| contained("podman").or_else(|_| contained("docker")).map_err(|_| error))
            }
        }
    }

    fn has_cgroups(&self) -> bool {
        match &self.backend {
            Backend::Bubblewrap(_, parents) => parents.is_some(),
            Backend::Container(engine) => engine.can_limit,
        }
    }

    fn cgroup(&self, limits: &Limits) -> Result<Option<cgroup::Cgroup>> {
        let Backend::Bubblewrap(_, Some(parents)) = &self.backend else { return Ok(None) };
        parents.create(limits).map(Some).context("cannot make a control group")
    }

    pub fn describe(&self) -> String {
        let name = match &self.backend {
            Backend::Bubblewrap(bubblewrap, _) => bubblewrap.describe(),
            Backend::Container(engine) => engine.name.to_owned(),
        };
        format!(
            "{name}; {}",
            if self.has_cgroups() { "control groups limit each sandbox" } else { "rlimits limit each process" }
        )
    }

    /// An error means that the command never started, so it is always our side's fault.
    pub fn run(&self, job: &Job) -> Result<Finished> {
        self.watch(job, &mut |_| None)
    }

    pub fn watch(&self, job: &Job, watcher: Watcher) -> Result<Finished> {
        let container_user = if let Backend::Container(engine) = &self.backend { Some(engine.user()) } else { None };
        let stage = stage::Stage::set(&self.cache, job, container_user, self.has_cgroups())?;
        let _lent = unprivileged::lend(
            stage
                .mounts
                .iter()
                .filter(|mount| mount.writable && !job.owns_its_folders)
                .map(|mount| mount.source.as_path()),
        )?;
        let (finished, counted) = match &self.backend {
            Backend::Bubblewrap(bubblewrap, _) => {
                let cgroup = self.cgroup(&job.limits)?;
                let finished =
                    supervise::run(bubblewrap.command(job, &stage, cgroup.as_ref())?, job, &stage.events, watcher)?;
                (finished, cgroup.and_then(|cgroup| cgroup.limit_reached()))
            }
            Backend::Container(engine) => {
                let (command, undertaker) = engine.command(job, &stage)?;
                let finished = supervise::run(command, job, &stage.events, watcher);
                let has_exited = finished.as_ref().is_ok_and(|finished| matches!(finished.end, End::Exited(_)));
                undertaker.finish(has_exited);
                let finished = finished?;
                // The engine's counters go with the container, but little else sends this signal.
                let was_killed = engine.can_limit && finished.end == End::Exited(128 + libc::SIGKILL);
                (finished, was_killed.then_some(Limit::Memory))
            }
        };
        Ok(Finished { limit: counted.or_else(|| limit_shown(&finished)), ..finished })
    }
}

/// An rlimit or a full folder leaves no count, only an error. This names a limit in a report, and never decides a verdict.
fn limit_shown(finished: &Finished) -> Option<Limit> {
    let log = String::from_utf8_lossy(&finished.log);
    match finished.end {
        End::Flooded => Some(Limit::Output),
        End::TimedOut | End::Stalled => Some(Limit::Time),
        End::Exited(status) if status == 128 + libc::SIGXFSZ => Some(Limit::Disk),
        End::Exited(_) if pattern!("No space left on device|File too large").is_match(&log) => Some(Limit::Disk),
        End::Exited(_) if pattern!("MemoryError|Cannot allocate memory|out of memory").is_match(&log) => {
            Some(Limit::Memory)
        }
        End::Exited(_) if pattern!("Resource temporarily unavailable|can't start new thread").is_match(&log) => {
            Some(Limit::Processes)
        }
        End::Exited(_) => None,
    }
}

fn find_program(name: &str) -> Option<PathBuf> {
    let folders =
        std::env::split_paths(&std::env::var_os("PATH")?).filter(|folder| folder.is_absolute()).collect::<Vec<_>>();
    folders.into_iter().map(|folder| folder.join(name)).find(|program| program.is_file())
}
