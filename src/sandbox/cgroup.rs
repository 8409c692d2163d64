//! Limits a whole sandbox's memory and processes, where this machine lets us make control groups.
//!
//! Version 2 of control groups has one hierarchy. Version 1 has one for each controller, so there a group of ours is
//! two folders: one under `memory` and one under `pids`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use backon::{BlockingRetryable, ConstantBuilder};

use super::job::bytes_in_mib;
use crate::record::{Limit, Limits};
use crate::store::files::names_in;

const ROOT: &str = "/sys/fs/cgroup";
const NAME_PREFIX: &str = "auraforge-";
const REMOVAL_PAUSE: Duration = Duration::from_millis(2);
const MAX_REMOVAL_RETRIES: usize = 2000;

/// The existing groups under which we make ours: one for each hierarchy.
pub struct CgroupParents {
    folders: Vec<PathBuf>,
}

impl CgroupParents {
    /// `None` if this machine does not let us make groups.
    pub fn find() -> Option<Self> {
        let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
        let folders = version_1_parents(&memberships).or_else(|| version_2_parents(&memberships))?;
        let parents = Self { folders };
        parents.remove_abandoned_groups();
        // Only making a group shows that we may.
        parents.create(&Limits::default()).ok()?;
        Some(parents)
    }

    /// A killed auraforge leaves its empty groups behind. A live one holds a lock on each of its own.
    fn remove_abandoned_groups(&self) {
        for parent in &self.folders {
            let Ok(_parent_lock) = lock_folder(parent) else { continue };
            for name in names_in(parent).unwrap_or_default() {
                let group = parent.join(&name);
                if name.starts_with(NAME_PREFIX) && File::open(&group).is_ok_and(|folder| folder.try_lock().is_ok()) {
                    let _ = fs::remove_dir(&group);
                }
            }
        }
    }

    pub fn create(&self, limits: &Limits) -> io::Result<Cgroup> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let name = format!("{NAME_PREFIX}{}-{}", std::process::id(), NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        let mut group = Cgroup { folders: Vec::new() };
        for parent in &self.folders {
            // Until the new group is locked, another process would take it for an abandoned one.
            let _parent_lock = lock_folder(parent)?;
            let path = parent.join(&name);
            fs::create_dir(&path)?;
            let lock = lock_folder(&path)?;
            group.folders.push(LockedFolder { path, _lock: lock });
        }
        group.set_limits(limits)?;
        Ok(group)
    }
}

fn version_1_parents(memberships: &str) -> Option<Vec<PathBuf>> {
    Some(vec![own_group(memberships, "memory")?, own_group(memberships, "pids")?])
}

/// A group that holds processes cannot hand controllers down, so our groups usually stand beside the one we are in.
fn version_2_parents(memberships: &str) -> Option<Vec<PathBuf>> {
    let own = own_group(memberships, "")?;
    let parent = own.ancestors().take(2).find(|folder| delegates_controllers(folder))?;
    Some(vec![parent.to_owned()])
}

fn delegates_controllers(folder: &Path) -> bool {
    let controllers = fs::read_to_string(folder.join("cgroup.subtree_control")).unwrap_or_default();
    controllers.contains("memory") && controllers.contains("pids")
}

/// The folder of the group that this process is in. Each line of `memberships` is `NUMBER:CONTROLLER:PATH`, and in
/// version 2 the controller is empty.
fn own_group(memberships: &str, controller: &str) -> Option<PathBuf> {
    for line in memberships.lines() {
        let fields: Vec<&str> = line.splitn(3, ':').collect();
        if let [_, name, path] = fields[..]
            && name == controller
        {
            return Some(Path::new(ROOT).join(controller).join(path.trim_start_matches('/')));
        }
    }
    None
}

fn lock_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

struct LockedFolder {
    path: PathBuf,
    _lock: File,
}

/// The control group of one sandbox. Dropping it removes the group.
pub struct Cgroup {
    folders: Vec<LockedFolder>,
}

impl Cgroup {
    /// Each memory setting is tried under its name in version 2, and then under that in version 1.
    fn set_limits(&self, limits: &Limits) -> io::Result<()> {
        let memory = bytes_in_mib(limits.memory_mib).to_string();
        if self.set("memory.max", &memory).is_err() {
            self.set("memory.limit_in_bytes", &memory)?;
        }
        // Swap would stretch the limit. Not every kernel accounts for swap, so failure is tolerated.
        if self.set("memory.swap.max", "0").is_err() {
            let _ = self.set("memory.memsw.limit_in_bytes", &memory);
        }
        self.set("pids.max", &limits.processes.to_string())
    }

    fn set(&self, name: &str, value: &str) -> io::Result<()> {
        fs::write(self.find_file(name)?, value)
    }

    fn find_file(&self, name: &str) -> io::Result<PathBuf> {
        let mut candidates = self.folders.iter().map(|folder| folder.path.join(name));
        candidates.find(|file| file.exists()).ok_or(ErrorKind::NotFound.into())
    }

    /// A process with one thread joins the group by writing `0` to each of these files.
    pub fn open_membership_files(&self) -> io::Result<Vec<File>> {
        let mut files = Vec::new();
        for folder in &self.folders {
            // Version 1's `tasks` moves a single thread, which spares a pause of the whole machine.
            let name = if folder.path.join("tasks").exists() { "tasks" } else { "cgroup.procs" };
            files.push(File::options().write(true).open(folder.path.join(name))?);
        }
        Ok(files)
    }

    /// Makes the command join the group before it runs anything, so that no child of it can start outside.
    pub fn join_before_exec(&self, command: &mut Command) -> io::Result<()> {
        let membership_files = self.open_membership_files()?;
        let join = move || {
            for file in &membership_files {
                rustix::io::write(file, b"0")?;
            }
            Ok(())
        };
        // SAFETY: between fork and exec, `join` only writes to files that are already open. It allocates nothing.
        unsafe { command.pre_exec(join) };
        Ok(())
    }

    /// The limit that the group's counters show was reached. Nothing else tells a kill for memory from any other.
    pub fn limit_reached(&self) -> Option<Limit> {
        if self.has_counted("memory.events", "oom_kill") || self.has_counted("memory.oom_control", "oom_kill") {
            return Some(Limit::Memory);
        }
        if self.has_counted("pids.events", "max") {
            return Some(Limit::Processes);
        }
        None
    }

    /// Whether a file of `COUNTER VALUE` lines has `counter` above zero.
    fn has_counted(&self, file_name: &str, counter: &str) -> bool {
        let text = self.find_file(file_name).and_then(fs::read_to_string).unwrap_or_default();
        text.lines().filter_map(|line| line.split_once(' ')).any(|(name, value)| name == counter && value != "0")
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // Killed processes take a moment to leave, and until then the group is busy.
        let pauses = ConstantBuilder::default().with_delay(REMOVAL_PAUSE).with_max_times(MAX_REMOVAL_RETRIES);
        for folder in &self.folders {
            let remove = || fs::remove_dir(&folder.path);
            let _ = remove.retry(pauses).when(|error| error.kind() == ErrorKind::ResourceBusy).call();
        }
    }
}
