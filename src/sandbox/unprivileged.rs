//! When we are root, sandboxes start as `nobody`: one started by root can still write parts of `/proc/sys`.
//! For any other user, everything here does nothing.

use std::ffi::{CStr, CString};
use std::io::{Error, Result};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null;
use std::sync::LazyLock;

use anyhow::Context;

use crate::store::files;

const NOBODY: u32 = 65534;
/// Present everywhere, never a source of ours, and of no use to bubblewrap.
const STAGING: &CStr = c"/sys";

pub fn is_root() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// The user and group that sandboxed processes are, seen from outside.
pub fn sandbox_user() -> (u32, u32) {
    // SAFETY: neither call has preconditions.
    if is_root() { (NOBODY, NOBODY) } else { unsafe { (libc::geteuid(), libc::getegid()) } }
}

pub fn give(path: &Path) -> Result<()> {
    if is_root() { lchown(path, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
}

/// For a folder of our own that many jobs will write to.
pub fn give_all(folder: &Path) -> Result<()> {
    if is_root() { hand_over(folder, NOBODY, NOBODY) } else { Ok(()) }
}

/// Lets the payload reopen a stream, as `> /dev/stderr` does.
pub fn give_stream(stream: BorrowedFd) -> Result<()> {
    // SAFETY: the descriptor is open.
    if is_root() { checked(unsafe { libc::fchown(stream.as_raw_fd(), NOBODY, NOBODY) }) } else { Ok(()) }
}

/// Folders that belong to the sandbox's user until this is dropped.
pub struct Lent(Vec<(PathBuf, u32, u32)>);

pub fn lend<'a>(folders: impl Iterator<Item = &'a Path>) -> anyhow::Result<Lent> {
    let mut lent = Lent(Vec::new());
    for folder in folders.filter(|_| is_root()) {
        let metadata = folder.metadata()?;
        // Already nobody's when an earlier command was killed; then it goes back to us.
        let (user, group) = if metadata.uid() == NOBODY { (0, 0) } else { (metadata.uid(), metadata.gid()) };
        lent.0.push((folder.to_owned(), user, group));
        hand_over(folder, NOBODY, NOBODY)
            .with_context(|| format!("cannot lend {} to the sandbox", folder.display()))?;
    }
    Ok(lent)
}

impl Drop for Lent {
    fn drop(&mut self) {
        for (folder, user, group) in &self.0 {
            let _ = hand_over(folder, *user, *group);
        }
    }
}

fn hand_over(folder: &Path, user: u32, group: u32) -> Result<()> {
    files::walk(folder, &mut |path, metadata| {
        // A file with several names may have one outside the folder.
        let is_shared = user == NOBODY && metadata.is_file() && metadata.nlink() > 1;
        if is_shared { Ok(()) } else { lchown(path, Some(user), Some(group)) }
    })
}

/// Root's cache is usually under a folder that `nobody` cannot enter. So the child first binds
/// each folder that it needs to a public place, in a mount namespace of its own.
#[derive(Default)]
pub struct Reach(Vec<(CString, CString)>);

/// Root in a container may lack the right; then the cache itself must be open to others.
static MAY_MOUNT: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: only the short-lived thread gets the new namespace.
    is_root() && std::thread::spawn(|| unsafe { libc::unshare(libc::CLONE_NEWNS) == 0 }).join().unwrap_or(false)
});

impl Reach {
    /// Where the child will find `folder`.
    pub fn to(&mut self, folder: &Path) -> Result<PathBuf> {
        if !*MAY_MOUNT {
            return Ok(folder.to_owned());
        }
        let staged = format!("{}/{}", STAGING.to_string_lossy(), self.0.len());
        self.0.push((CString::new(folder.as_os_str().as_bytes())?, CString::new(staged.as_str())?));
        Ok(staged.into())
    }

    pub fn drop_root(self, command: &mut Command) {
        if !is_root() {
            return;
        }
        // SAFETY: between fork and exec this makes only system calls, on strings made beforehand.
        unsafe {
            command.pre_exec(move || {
                if !self.0.is_empty() {
                    checked(libc::unshare(libc::CLONE_NEWNS))?;
                    checked(libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null()))?;
                    checked(libc::mount(
                        c"tmpfs".as_ptr(),
                        STAGING.as_ptr(),
                        c"tmpfs".as_ptr(),
                        0,
                        c"mode=755".as_ptr().cast(),
                    ))?;
                }
                for (source, staged) in &self.0 {
                    checked(libc::mkdir(staged.as_ptr(), 0o755))?;
                    checked(libc::mount(source.as_ptr(), staged.as_ptr(), null(), libc::MS_BIND, null()))?;
                }
                checked(libc::setgroups(0, null()))?;
                checked(libc::setgid(NOBODY))?;
                checked(libc::setuid(NOBODY))
            });
        }
    }
}

pub fn checked(status: libc::c_int) -> Result<()> {
    if status < 0 { Err(Error::last_os_error()) } else { Ok(()) }
}
