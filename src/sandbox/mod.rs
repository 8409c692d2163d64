//! Runs one command in isolation, under limits. It knows nothing of tasks.

mod bubblewrap;
mod stage;
mod supervise;
mod terminal;
mod unprivileged;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::store::Cache;
use crate::toolchain::Toolchain;
use crate::tree::Tree;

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
}

impl Image {
    pub fn bare(base: PathBuf) -> Self {
        Self { base, mounts: Vec::new(), path: Vec::new(), variables: Vec::new() }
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
    /// Only for building packages. Nothing that a solver wrote ever gets it.
    pub network: bool,
    pub streams: Streams,
    pub time_limit: Option<Duration>,
    /// How long it may run before its first event.
    pub patience: Option<Duration>,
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
            network: false,
            streams: Streams::Captured,
            time_limit: Some(Duration::from_secs(600)),
            patience: None,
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
}

pub struct Finished {
    pub end: End,
    /// Both output streams, when captured. A long log keeps its start and its end.
    pub log: Vec<u8>,
}

/// Hears each event, and may say how long to wait for the next.
pub type Watcher<'a> = &'a mut dyn FnMut(&[u8]) -> Option<Duration>;

pub struct Sandbox {
    cache: Arc<Cache>,
    bubblewrap: bubblewrap::Bubblewrap,
}

impl Sandbox {
    /// Finds a way to isolate commands on this machine, and tries it.
    pub fn start(toolchain: &Toolchain) -> Result<Self> {
        let image = Image::bare(toolchain.base(&toolchain.base_packages()?)?);
        let working = |bubblewrap| {
            let sandbox = Self { cache: toolchain.cache.clone(), bubblewrap };
            sandbox.run(&Job::new(&image, Workspace::Fresh(&Tree::default()), ["true"])).map(|_| sandbox)
        };
        match bubblewrap::Bubblewrap::of_the_machine().map(working) {
            Some(Ok(sandbox)) => Ok(sandbox),
            _ => working(bubblewrap::Bubblewrap::our_own(toolchain)?).map_err(bubblewrap::explain),
        }
    }

    pub fn describe(&self) -> String {
        self.bubblewrap.describe()
    }

    /// An error means that the command never started, so it is always our side's fault.
    pub fn run(&self, job: &Job) -> Result<Finished> {
        self.watch(job, &mut |_| None)
    }

    pub fn watch(&self, job: &Job, watcher: Watcher) -> Result<Finished> {
        let stage = stage::Stage::set(&self.cache, job)?;
        let _lent =
            unprivileged::lend(stage.mounts.iter().filter(|mount| mount.writable).map(|mount| mount.source.as_path()))?;
        supervise::run(self.bubblewrap.command(job, &stage)?, job, &stage.events, watcher)
    }
}
