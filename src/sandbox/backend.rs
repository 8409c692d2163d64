//! The ways to isolate commands, and how each runs a job.

use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Signal, getegid, geteuid};

use super::apptainer::Apptainer;
use super::bubblewrap::Bubblewrap;
use super::cgroup::{Cgroup, CgroupParents};
use super::container::Engine;
use super::finished::{End, Finished};
use super::job::{Job, Watcher};
use super::layout::{Layout, Limiter};
use super::unprivileged::{TemporaryOwnership, sandbox_user};
use super::{landlock, supervise};
use crate::record::{Limit, Limits};
use crate::store::{Cache, files};

/// The program that makes sandboxes.
pub enum Backend {
    /// Without `cgroup_parents`, only rlimits limit a job.
    Bubblewrap {
        bubblewrap: Bubblewrap,
        cgroup_parents: Option<CgroupParents>,
    },
    Container(Engine),
    Apptainer {
        apptainer: Apptainer,
        cgroup_parents: Option<CgroupParents>,
    },
    Landlock {
        cgroup_parents: Option<CgroupParents>,
    },
}

impl Backend {
    pub fn describe(&self) -> String {
        let name = match self {
            Self::Bubblewrap { bubblewrap, .. } => bubblewrap.describe(),
            Self::Container(engine) => engine.name.to_owned(),
            Self::Apptainer { .. } => "Apptainer".to_owned(),
            Self::Landlock { .. } => {
                "Landlock and seccomp, with no loopback network and no terminal devices".to_owned()
            }
        };
        let limiter =
            if self.has_cgroups() { "control groups limit each sandbox" } else { "rlimits limit each process" };
        format!("{name}; {limiter}")
    }

    fn has_cgroups(&self) -> bool {
        match self {
            Self::Container(engine) => engine.has_cgroups,
            _ => self.cgroup_parents().is_some(),
        }
    }

    /// Where we make control groups, if we do. A container engine makes its own.
    fn cgroup_parents(&self) -> Option<&CgroupParents> {
        match self {
            Self::Bubblewrap { cgroup_parents, .. }
            | Self::Apptainer { cgroup_parents, .. }
            | Self::Landlock { cgroup_parents } => cgroup_parents.as_ref(),
            Self::Container(_) => None,
        }
    }

    /// A new control group, if it is ours to make one.
    pub fn create_cgroup(&self, limits: &Limits) -> Result<Option<Cgroup>> {
        let Some(parents) = self.cgroup_parents() else { return Ok(None) };
        let cgroup = parents.create(limits).context("cannot make a control group")?;
        Ok(Some(cgroup))
    }

    pub fn lay_out(&self, cache: &Cache, job: &Job) -> Result<Layout> {
        let container_user = match self {
            Self::Bubblewrap { .. } => None,
            Self::Container(engine) => Some(engine.user()),
            Self::Apptainer { .. } => Some(sandbox_user()),
            Self::Landlock { .. } => Some((geteuid().as_raw(), getegid().as_raw())),
        };
        let limiter = match self {
            _ if self.has_cgroups() => Limiter::ControlGroups,
            Self::Bubblewrap { .. } => Limiter::RlimitsInUserNamespace,
            Self::Container(engine) if engine.is_rootless_podman() => Limiter::RlimitsInUserNamespace,
            _ => Limiter::Rlimits,
        };
        Layout::create(cache, job, container_user, limiter)
    }

    pub fn run(&self, cache: &Cache, job: &Job, watcher: Watcher) -> Result<Finished> {
        let layout = self.lay_out(cache, job)?;
        let mut ownership = TemporaryOwnership::default();
        for mount in &layout.mounts {
            if mount.writable && !job.owns_its_folders {
                ownership.add(&mount.source)?;
            }
        }
        let cgroup = self.create_cgroup(&job.limits)?;
        let mut run = |command: Command| {
            let finished = supervise::run(command, job, &layout.events, watcher)?;
            Ok(finished.with_limit(cgroup.as_ref().and_then(Cgroup::limit_reached)))
        };
        let finished = match self {
            Self::Bubblewrap { bubblewrap, .. } => return run(bubblewrap.command(job, &layout, cgroup.as_ref())?),
            Self::Container(engine) => return run_in_container(engine, job, &layout, watcher),
            Self::Apptainer { apptainer, .. } => apptainer.run(job, &layout, cgroup.as_ref(), watcher),
            Self::Landlock { .. } => run(landlock::command(job, &layout, cgroup.as_ref())?),
        };
        // With these two, the job's folders are on disk, and it may have taken their permissions away.
        let _ = files::remove(layout.folder());
        finished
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
