//! A lock that also holds between machines which share a folder.
//!
//! On a network file system, `flock` may hold only within one machine. So whoever holds that also makes a claim: a
//! symbolic link beside the lock file, whose creation is atomic there too. A machine cannot ask whether another's
//! process is alive, so a holder renews its claims' times, and a claim that is not renewed expires.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};

use super::files;
use crate::record::Digest;

const RENEWAL_INTERVAL: Duration = Duration::from_secs(20);
/// This leaves room for cached attributes, and for clocks that differ by a minute or two.
const EXPIRY: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Names this machine since its last start. Containers on one kernel may each mount the folder anew, so the host's name
/// counts too.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    format!("{:.16}", Digest::of_value(&(boot, host)).short())
});
/// What this process's claims point at.
static PROCESS: LazyLock<String> = LazyLock::new(|| format!("{}-{:x}", *MACHINE, rand::random::<u64>()));

/// The claims that this process holds. The first use starts the thread that renews them.
static OWN_CLAIMS: LazyLock<Mutex<BTreeSet<PathBuf>>> = LazyLock::new(|| {
    std::thread::spawn(renew_claims);
    Mutex::default()
});

/// An exclusive lock, which lasts until it is dropped or the process ends.
pub struct SharedLock {
    claim: PathBuf,
    _local_lock: File,
}

impl SharedLock {
    /// Waits for the lock on the file at `path`, which is made if need be.
    pub fn take(path: &Path) -> Result<Self> {
        let local_lock = files::lock(path)?;
        let claim = claim_path(path);
        wait_and_claim(&claim).with_context(|| format!("cannot lock {}", path.display()))?;
        own_claims().insert(claim.clone());
        Ok(Self { claim, _local_lock: local_lock })
    }

    /// Whether some process holds the lock at `path`, on this machine or another.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock().is_err()) || is_live(&claim_path(path))
    }
}

impl Drop for SharedLock {
    fn drop(&mut self) {
        own_claims().remove(&self.claim);
        // If this process was paused until its claim expired, the claim there now is another's.
        if fs::read_link(&self.claim).is_ok_and(|owner| owner == Path::new(&*PROCESS)) {
            let _ = fs::remove_file(&self.claim);
        }
    }
}

pub(super) fn claim_path(lock: &Path) -> PathBuf {
    lock.with_added_extension("claim")
}

fn own_claims() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    OWN_CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_and_claim(claim: &Path) -> io::Result<()> {
    loop {
        let Err(error) = std::os::unix::fs::symlink(&*PROCESS, claim) else { return Ok(()) };
        match error.kind() {
            ErrorKind::AlreadyExists if is_live(claim) => std::thread::sleep(POLL_INTERVAL),
            ErrorKind::AlreadyExists => remove_if_dead(claim)?,
            // A file system without links, such as FAT, has only the local lock. So has a full one, or it could not
            // be cleaned.
            ErrorKind::Unsupported | ErrorKind::PermissionDenied | ErrorKind::StorageFull => return Ok(()),
            _ => return Err(error),
        }
    }
}

/// The claim may have been given up since it was found, and another machine may be making its own.
fn remove_if_dead(claim: &Path) -> io::Result<()> {
    if claim.symlink_metadata().is_err() || is_live(claim) {
        return Ok(());
    }
    match fs::remove_file(claim) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// For a claim whose local lock no other process holds. One by another process of this machine is therefore dead.
fn is_live(claim: &Path) -> bool {
    let Ok(owner) = fs::read_link(claim) else { return false };
    let owner = owner.to_string_lossy();
    if owner.starts_with(&*MACHINE) && owner != *PROCESS {
        return false;
    }
    let Ok(renewed) = claim.symlink_metadata().and_then(|metadata| metadata.modified()) else { return false };
    renewed.elapsed().unwrap_or_default() < EXPIRY
}

fn renew_claims() {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    loop {
        std::thread::sleep(RENEWAL_INTERVAL);
        for claim in own_claims().iter() {
            let _ = rustix::fs::utimensat(CWD, claim, &times, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn another_machines_claim_holds_until_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("lock");
        symlink("elsewhere-1", claim_path(&lock)).unwrap();
        assert!(SharedLock::is_held(&lock));

        let long_ago = Timespec { tv_sec: 1, tv_nsec: 0 };
        let times = Timestamps { last_access: long_ago, last_modification: long_ago };
        rustix::fs::utimensat(CWD, claim_path(&lock), &times, AtFlags::SYMLINK_NOFOLLOW).unwrap();
        assert!(!SharedLock::is_held(&lock));
        drop(SharedLock::take(&lock).unwrap());
        assert_eq!(files::names_in(folder.path()).unwrap(), ["lock"]);
    }

    #[test]
    fn a_killed_process_of_this_machine_holds_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("lock");
        symlink(format!("{}-killed", *MACHINE), claim_path(&lock)).unwrap();
        assert!(!SharedLock::is_held(&lock));
        let _taken = SharedLock::take(&lock).unwrap();
        assert!(SharedLock::is_held(&lock));
    }
}
