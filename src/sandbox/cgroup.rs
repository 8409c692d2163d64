//! Caps on a whole sandbox's memory and processes, where this machine lets us make control groups.

use std::fs;
use std::io::Result;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::unprivileged::checked;
use crate::record::{Limit, Limits};
use crate::store::files::names_in;

const ROOT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "auraforge-";

/// The groups under which ours are made: one in version 2, and one a controller in version 1.
pub struct Parents(Vec<PathBuf>);

impl Parents {
    pub fn find() -> Option<Self> {
        let own = fs::read_to_string("/proc/self/cgroup").ok()?;
        let path_of = |controller: &str| {
            let mut lines = own.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            lines
                .find(|(names, _)| *names == controller)
                .map(|(_, path)| Path::new(ROOT).join(controller).join(path.trim_start_matches('/')))
        };
        let parents = match path_of("memory").zip(path_of("pids")) {
            Some((memory, pids)) => vec![memory, pids],
            None => {
                // A group that holds processes cannot hand controllers down, so ours usually stand beside our own.
                let delegates = |folder: &&Path| {
                    let controllers = fs::read_to_string(folder.join("cgroup.subtree_control")).unwrap_or_default();
                    controllers.contains("memory") && controllers.contains("pids")
                };
                vec![path_of("")?.ancestors().take(2).find(delegates)?.to_owned()]
            }
        };
        let parents = Self(parents);
        parents.clear_abandoned();
        parents.create(&Limits::default()).ok().map(|_| parents)
    }

    /// A killed command leaves its empty groups. A live one holds a lock on each of its own.
    fn clear_abandoned(&self) {
        for parent in &self.0 {
            let Ok(_sweeping) = locked(parent) else { continue };
            for name in names_in(parent).unwrap_or_default().iter().filter(|name| name.starts_with(PREFIX)) {
                if fs::File::open(parent.join(name)).is_ok_and(|folder| folder.try_lock().is_ok()) {
                    let _ = fs::remove_dir(parent.join(name));
                }
            }
        }
    }

    pub fn create(&self, limits: &Limits) -> Result<Cgroup> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let name = format!("{PREFIX}{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let mut group = Cgroup(Vec::new());
        for parent in &self.0 {
            let (_creating, folder) = (locked(parent)?, parent.join(&name));
            fs::create_dir(&folder)?;
            group.0.push((folder.clone(), locked(&folder)?));
        }
        let memory = (u64::from(limits.memory_mib) << 20).to_string();
        group.set("memory.max", &memory).or_else(|_| group.set("memory.limit_in_bytes", &memory))?;
        // Swap would stretch the limit. Not every kernel accounts for it.
        let _ = group.set("memory.swap.max", "0").or_else(|_| group.set("memory.memsw.limit_in_bytes", &memory));
        group.set("pids.max", &limits.processes.to_string())?;
        Ok(group)
    }
}

fn locked(folder: &Path) -> Result<fs::File> {
    let file = fs::File::open(folder)?;
    file.lock().map(|()| file)
}

pub struct Cgroup(Vec<(PathBuf, fs::File)>);

impl Cgroup {
    fn file(&self, name: &str) -> Result<PathBuf> {
        self.0
            .iter()
            .map(|(folder, _)| folder.join(name))
            .find(|file| file.exists())
            .ok_or(std::io::ErrorKind::NotFound.into())
    }

    fn set(&self, name: &str, value: &str) -> Result<()> {
        fs::write(self.file(name)?, value)
    }

    /// A process with one thread joins by writing 0 to each of these.
    pub fn doors(&self) -> Result<Vec<fs::File>> {
        // Version 1 can move a thread by itself, which spares a pause of the whole machine.
        let door = |folder: &Path| {
            if folder.join("tasks").exists() { folder.join("tasks") } else { folder.join("cgroup.procs") }
        };
        self.0.iter().map(|(folder, _)| fs::File::options().write(true).open(door(folder))).collect()
    }

    /// The command joins before it runs anything, so no child of it can start outside.
    pub fn admit(&self, command: &mut Command) -> Result<()> {
        let doors = self.doors()?;
        // SAFETY: between fork and exec this only writes to files that are already open.
        unsafe {
            command.pre_exec(move || {
                doors
                    .iter()
                    .try_for_each(|door| checked(libc::write(door.as_raw_fd(), c"0".as_ptr().cast(), 1) as libc::c_int))
            });
        }
        Ok(())
    }

    /// Only these counters tell a kill for memory from any other.
    pub fn limit_reached(&self) -> Option<Limit> {
        let is_counted = |name: &str, counter: &str| {
            let text = self.file(name).and_then(fs::read_to_string).unwrap_or_default();
            text.lines().any(|line| line.split_once(' ').is_some_and(|(key, value)| key == counter && value != "0"))
        };
        let is_out_of_memory = is_counted("memory.events", "oom_kill") || is_counted("memory.oom_control", "oom_kill");
        is_out_of_memory.then_some(Limit::Memory).or(is_counted("pids.events", "max").then_some(Limit::Processes))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        for (folder, _) in &self.0 {
            // Killed processes take a moment to leave.
            for _ in 0..2000 {
                match fs::remove_dir(folder) {
                    Err(error) if error.kind() == std::io::ErrorKind::ResourceBusy => {
                        std::thread::sleep(Duration::from_millis(2))
                    }
                    _ => break,
                }
            }
        }
    }
}
