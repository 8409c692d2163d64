//! Runs one command in isolation, under limits. It knows nothing of tasks.
//!
//! A `Job` says what to run. A `Layout` turns it into files, mounts and variables, a `Backend` (bubblewrap, a
//! container engine, Apptainer or Landlock) turns those into a process, and `supervise` follows that process until it ends.

mod apptainer;
mod backend;
mod bubblewrap;
mod cgroup;
mod choice;
mod container;
mod finished;
mod host;
mod job;
mod landlock;
mod layout;
mod load;
mod on_disk;
mod output_log;
mod preload;
mod process;
mod process_tree;
mod settings;
mod supervise;
mod system;
mod terminal;
mod unprivileged;

use std::sync::Arc;

use anyhow::Result;

pub use bubblewrap::BUBBLEWRAP;
pub use finished::{End, Finished};
pub use job::{EVENTS, INPUT, Image, Job, OUTPUT, SharedFolder, Streams, WORKSPACE, Watcher, Workspace};
pub use landlock::run_if_tracer;
pub use preload::Preload;
pub use settings::Settings;
pub use system::{HOME, USER, etc_files, image_variables, system_links};
pub use unprivileged::give_folder;

use crate::store::Cache;
use crate::toolchain::Toolchain;
use backend::Backend;
use preload::RunnerPool;

/// A way to isolate commands that is known to work on this machine. Each job gets a new sandbox from it.
pub struct Sandbox {
    cache: Arc<Cache>,
    backend: Backend,
    passed_over: Vec<String>,
    runners: RunnerPool,
}

impl Sandbox {
    /// Finds a way to isolate commands on this machine, and tries it.
    pub fn start(toolchain: &Toolchain, settings: Settings) -> Result<Self> {
        let choice::Choice { backend, passed_over } = choice::choose(toolchain, settings)?;
        Ok(Self { cache: toolchain.cache.clone(), backend, passed_over, runners: RunnerPool::new() })
    }

    /// Says what isolates commands and what limits them, for the user.
    pub fn describe(&self) -> String {
        self.backend.describe()
    }

    /// Runs a job to its end. An error means that the command never started, so it is always our side's fault.
    pub fn run(&self, job: &Job) -> Result<Finished> {
        self.watch(job, &mut |_| None)
    }

    /// Like `run`, and passes each of the job's events to `watcher` as it comes.
    pub fn watch(&self, job: &Job, watcher: Watcher) -> Result<Finished> {
        self.backend.run(&self.cache, job, watcher)
    }

    /// Whether a job gets a network of its own, and can connect and listen in it. If not, it gets no socket that
    /// leads anywhere, but its `input`.
    pub fn has_loopback(&self) -> bool {
        !matches!(self.backend, Backend::Landlock { .. })
    }

    /// Why each backend that `auto` prefers to this one does not work here.
    pub fn passed_over(&self) -> &[String] {
        &self.passed_over
    }

    /// Whether `watch_preloaded` works with this backend.
    pub fn can_preload(&self) -> bool {
        matches!(self.backend, Backend::Bubblewrap { .. })
    }

    /// Sets how much memory the preloaded runners that have no job may hold in all.
    pub fn limit_idle_runners(&self, max_bytes: u64) {
        self.runners.set_max_idle_bytes(max_bytes);
    }

    /// Ends the idle runners of a preload that will get no more jobs.
    pub fn end_preloaded_runners(&self, preload: &Preload) {
        self.runners.end_all(preload.key);
    }

    /// Like `watch`, for a job on a fresh tree whose command the preloaded runner can stand in for.
    pub fn watch_preloaded(&self, preload: &Preload, job: &Job, watcher: Watcher) -> Result<Finished> {
        let Workspace::Fresh(tree) = job.workspace else {
            return self.watch(job, watcher);
        };
        self.runners.run(&self.backend, &self.cache, preload, job, tree, watcher)
    }
}
