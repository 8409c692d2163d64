//! Isolation by Apptainer, which clusters install where they allow their users no namespaces of their own.
//! The container is a folder of links, and all the software is mounted from the cache.

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::cgroup::Cgroup;
use super::finished::{End, Finished};
use super::host::find_program;
use super::job::{Job, WORKSPACE, Watcher};
use super::layout::{EMPTY_FILE, ETC_FOLDER, Layout, Mount, create_named_pipe};
use super::on_disk::{FoldersOnDisk, bytes_beneath, measuring_pause};
use super::supervise;
use super::system::HOST_NAME;
use super::unprivileged::{self, PrivilegeDrop};
use crate::record::Limit;
use crate::toolchain::BASE;

pub const START_FAILURE_HINT: &str = "see that `apptainer exec --net --network none` works for this user";

/// A named pipe in the layout's folder, which we hold open and never write to.
const LIFELINE: &str = "lifeline";
/// Apptainer outlives its parent. So this script, whose `$0` is the `LIFELINE`, kills its whole process group when that
/// pipe closes, as it does even if we are killed.
const END_WITH_US: &str = r#"exec 9<"$0"; { read -r _ <&9; kill -KILL 0; } & exec "$@" 9<&-"#;

/// The machine's `apptainer` program.
#[derive(Clone)]
pub struct Apptainer {
    program: PathBuf,
}

impl Apptainer {
    pub fn find_on_path() -> Result<Self> {
        Ok(Self { program: find_program("apptainer").context("apptainer is not installed")? })
    }

    /// Runs `job` in a new container, inside `cgroup` if there is one.
    pub fn run(&self, job: &Job, layout: &Layout, cgroup: Option<&Cgroup>, watcher: Watcher) -> Result<Finished> {
        let folders = prepare_folders(layout)?;
        let _lifeline = create_named_pipe(&layout.folder().join(LIFELINE))?;
        let command = self.command(job, layout, &folders, cgroup)?;
        let disk = DiskWatch::new(&folders.mounts);
        let should_stop = || disk.check() || job.should_stop.is_some_and(|should_stop| should_stop());
        let watched_job = Job { should_stop: Some(&should_stop), ..job.clone() };
        let finished = supervise::run(command, &watched_job, &layout.events, watcher)?;
        if disk.is_exceeded.get() {
            return Ok(Finished { end: End::killed_by(Signal::KILL.as_raw()), limit: Some(Limit::Disk), ..finished });
        }
        Ok(finished.with_limit(cgroup.and_then(Cgroup::limit_reached)))
    }

    fn command(&self, job: &Job, layout: &Layout, folders: &FoldersOnDisk, cgroup: Option<&Cgroup>) -> Result<Command> {
        let mut privilege_drop = PrivilegeDrop::default();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", END_WITH_US]).arg(privilege_drop.expose(layout.folder())?.join(LIFELINE));
        command.arg(&self.program);
        // A user's `APPTAINER_BIND` and the like would add to the container, and so might the user's own settings.
        let settings_folder = layout.folder().join("apptainer");
        std::fs::create_dir(&settings_folder)?;
        unprivileged::give_folder(&settings_folder)?;
        command.env_clear().env("APPTAINER_CONFIGDIR", privilege_drop.expose(&settings_folder)?).current_dir("/");
        command.args(["--silent", "exec"]);
        add_isolation_options(&mut command, job);

        for mount in &folders.mounts {
            command.arg(mount_option(&privilege_drop.expose(&mount.source)?, &mount.target, mount.writable));
        }
        let empty_file = privilege_drop.expose(layout.folder())?.join(EMPTY_FILE);
        for path in &job.image.hidden {
            command.arg(mount_option(&empty_file, path, false));
        }
        command.arg(privilege_drop.expose(&folders.root)?);
        // `env -i` drops the variables that Apptainer adds, which name the host's paths.
        command.args([&format!("{BASE}/bin/env"), "-i"]);
        for (name, value) in &layout.variables {
            command.arg(format!("{name}={value}"));
        }
        command.args(&layout.command);
        // The order matters: the child joins the control group while it still has our privileges.
        if let Some(cgroup) = cgroup {
            cgroup.join_before_exec(&mut command)?;
        }
        privilege_drop.apply_before_exec(&mut command);
        Ok(command)
    }
}

/// Apptainer makes no mount point within a folder that is itself mounted, so this makes them all.
fn prepare_folders(layout: &Layout) -> Result<FoldersOnDisk> {
    let mut folders = FoldersOnDisk::create(layout)?;
    for own_folder in &folders.mounts[layout.mounts.len()..] {
        for mount in &folders.mounts {
            if let Ok(within) = Path::new(&mount.target).strip_prefix(&own_folder.target) {
                std::fs::create_dir_all(own_folder.source.join(within))?;
            }
        }
        unprivileged::give_folder(&own_folder.source)?;
    }
    // It mounts its own copies of these.
    for name in ["hostname", "resolv.conf"] {
        File::options().append(true).create(true).open(layout.folder().join(ETC_FOLDER).join(name))?;
    }
    // A folder is mounted before any that lies within it.
    folders.mounts.sort_by(|one, other| one.target.cmp(&other.target));
    Ok(folders)
}

fn add_isolation_options(command: &mut Command, job: &Job) {
    command.args(["--containall", "--no-privs", "--no-eval", "--hostname", HOST_NAME, "--pwd", WORKSPACE]);
    // By default, and by a cluster's own settings, a container gets much of the host.
    command.args(["--no-mount", "home,tmp,cwd,sys,bind-paths,hostfs"]);
    // Apptainer's own first process would show its whole configuration to the job.
    command.arg("--no-init");
    if !job.network {
        command.args(["--net", "--network", "none", "--dns", "127.0.0.1"]);
    }
}

/// The option's value is a row of CSV.
fn mount_option(source: &Path, target: &str, writable: bool) -> String {
    let quoted = |field: String| format!("\"{}\"", field.replace('"', "\"\""));
    let source = quoted(format!("source={}", source.display()));
    let target = quoted(format!("destination={target}"));
    let access = if writable { "" } else { ",ro" };
    format!("--mount=type=bind,{source},{target}{access}")
}

/// Measures a job's writable folders from time to time.
struct DiskWatch<'a> {
    mounts: &'a [Mount],
    next_measurement: Cell<Instant>,
    is_exceeded: Cell<bool>,
}

impl<'a> DiskWatch<'a> {
    fn new(mounts: &'a [Mount]) -> Self {
        Self { mounts, next_measurement: Cell::new(Instant::now()), is_exceeded: Cell::new(false) }
    }

    /// Whether a folder has been seen to hold more than it may.
    fn check(&self) -> bool {
        let started = Instant::now();
        if started >= self.next_measurement.get() {
            let is_too_full = |mount: &Mount| mount.max_bytes.is_some_and(|max| bytes_beneath(&mount.source) > max);
            self.is_exceeded.set(self.mounts.iter().any(is_too_full));
            self.next_measurement.set(Instant::now() + measuring_pause(started.elapsed()));
        }
        self.is_exceeded.get()
    }
}
