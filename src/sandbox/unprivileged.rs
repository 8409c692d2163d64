//! When we are root, sandboxes start as `nobody`, since one started by root can still write parts of `/proc/sys`.
//! This module makes that switch, and gives `nobody` what a sandbox must write to. For any other user it does nothing.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use rustix::fs::{Mode, mkdir};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_change};
use rustix::process::{Gid, Uid, getegid, geteuid};
use rustix::thread::{UnshareFlags, set_thread_gid, set_thread_groups, set_thread_uid, unshare_unsafe};

use crate::store::files;

const NOBODY: u32 = 65534;
/// The folder that `PrivilegeDrop` covers with its own mounts. It exists everywhere, is never the source of one of our
/// mounts, and is of no use to bubblewrap.
const PUBLIC_FOLDER: &CStr = c"/sys";

pub fn is_root() -> bool {
    geteuid().is_root()
}

/// The user and group of sandboxed processes, seen from outside.
pub fn sandbox_user() -> (u32, u32) {
    if is_root() { (NOBODY, NOBODY) } else { (geteuid().as_raw(), getegid().as_raw()) }
}

/// Makes the sandbox's user the owner of one file.
pub fn give_file(path: &Path) -> io::Result<()> {
    if is_root() { lchown(path, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
}

/// Makes the sandbox's user the lasting owner of a folder and all in it. This suits a folder of our own that many jobs
/// will write to.
pub fn give_folder(folder: &Path) -> io::Result<()> {
    if is_root() { chown_recursively(folder, NOBODY, NOBODY) } else { Ok(()) }
}

/// Makes the sandbox's user the owner of a stream, so that a command can reopen it, as `> /dev/stderr` does.
pub fn give_stream(stream: BorrowedFd) -> io::Result<()> {
    if is_root() { fchown(stream, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
}

fn chown_recursively(folder: &Path, user: u32, group: u32) -> io::Result<()> {
    files::walk(folder, &mut |path, metadata| {
        // A file with several names may have one outside the folder, which a sandbox must not be able to change.
        if user == NOBODY && metadata.is_file() && metadata.nlink() > 1 {
            return Ok(());
        }
        lchown(path, Some(user), Some(group))
    })
}

/// Folders that belong to the sandbox's user until this is dropped.
#[derive(Default)]
pub struct TemporaryOwnership {
    original_owners: Vec<FolderOwner>,
}

struct FolderOwner {
    folder: PathBuf,
    user: u32,
    group: u32,
}

impl TemporaryOwnership {
    pub fn add(&mut self, folder: &Path) -> Result<()> {
        if !is_root() {
            return Ok(());
        }
        let metadata = folder.metadata()?;
        let mut owner = FolderOwner { folder: folder.to_owned(), user: metadata.uid(), group: metadata.gid() };
        // A folder is already nobody's when an earlier auraforge was killed. Then it goes back to root.
        if owner.user == NOBODY {
            owner.user = 0;
            owner.group = 0;
        }
        self.original_owners.push(owner);
        chown_recursively(folder, NOBODY, NOBODY)
            .with_context(|| format!("cannot lend {} to the sandbox", folder.display()))
    }
}

impl Drop for TemporaryOwnership {
    fn drop(&mut self) {
        for owner in &self.original_owners {
            let _ = chown_recursively(&owner.folder, owner.user, owner.group);
        }
    }
}

/// Makes a child of root become `nobody`, and keeps the folders that it needs within its reach.
///
/// Root's cache is usually under a folder that `nobody` cannot enter. So the child first binds each folder that it
/// needs to a public place, in a mount namespace of its own.
#[derive(Default)]
pub struct PrivilegeDrop {
    binds: Vec<Bind>,
}

/// The paths are C strings already, since the child may not allocate.
struct Bind {
    source: CString,
    target: CString,
}

/// Root in a container may lack the right to mount. Then the cache itself must be open to others.
static CAN_MOUNT: LazyLock<bool> = LazyLock::new(|| {
    // Only the short-lived thread gets the new namespace.
    is_root() && std::thread::spawn(|| unshare_mount_namespace().is_ok()).join().unwrap_or(false)
});

impl PrivilegeDrop {
    /// Returns the path at which the child will find `folder`.
    pub fn expose(&mut self, folder: &Path) -> io::Result<PathBuf> {
        if !*CAN_MOUNT {
            return Ok(folder.to_owned());
        }
        let public_path = format!("{}/{}", PUBLIC_FOLDER.to_string_lossy(), self.binds.len());
        let source = CString::new(folder.as_os_str().as_bytes())?;
        let target = CString::new(public_path.as_str())?;
        self.binds.push(Bind { source, target });
        Ok(public_path.into())
    }

    pub fn apply_before_exec(self, command: &mut Command) {
        if !is_root() {
            return;
        }
        let drop_privileges = move || {
            self.mount_binds()?;
            become_nobody()
        };
        // SAFETY: between fork and exec, `drop_privileges` only makes system calls, on strings made beforehand.
        unsafe { command.pre_exec(drop_privileges) };
    }

    fn mount_binds(&self) -> io::Result<()> {
        if self.binds.is_empty() {
            return Ok(());
        }
        unshare_mount_namespace()?;
        // Without this, the mounts below would propagate to the host.
        mount_change(c"/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
        mount(c"tmpfs", PUBLIC_FOLDER, c"tmpfs", MountFlags::empty(), c"mode=755")?;
        for bind in &self.binds {
            mkdir(bind.target.as_c_str(), Mode::from_raw_mode(0o755))?;
            mount_bind(bind.source.as_c_str(), bind.target.as_c_str())?;
        }
        Ok(())
    }
}

/// Changes only the calling thread, which after a fork is the whole process. The user comes last, since `nobody` may
/// not change groups.
fn become_nobody() -> io::Result<()> {
    set_thread_groups(&[])?;
    set_thread_gid(Gid::from_raw(NOBODY))?;
    set_thread_uid(Uid::from_raw(NOBODY))?;
    Ok(())
}

fn unshare_mount_namespace() -> io::Result<()> {
    // SAFETY: the call is unsafe only with the flag that unshares the table of descriptors, which is not passed.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
    Ok(())
}
