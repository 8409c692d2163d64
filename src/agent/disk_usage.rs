//! Measures how much of the host's disk an agent's folders take, even while the agent changes them.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Every file counts for at least this much, so that a heap of empty files reaches the limit too.
const MIN_FILE_BYTES: u64 = 4096;
/// The unit of `Metadata::blocks`.
const BLOCK_BYTES: u64 = 512;

/// The bytes on disk of everything under `root`. On the way, it restores our access to what the agent has locked.
pub fn measure(root: &Path) -> io::Result<u64> {
    let mut walk = Walk { root, bytes: 0, pending: vec![root.to_owned()] };
    while let Some(path) = walk.pending.pop() {
        match walk.visit(&path) {
            // Files come and go while a job runs, so one that is gone is no error.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            result => result?,
        }
    }
    Ok(walk.bytes)
}

struct Walk<'a> {
    root: &'a Path,
    bytes: u64,
    pending: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path) -> io::Result<()> {
        let metadata = path.symlink_metadata()?;
        self.bytes += (metadata.blocks() * BLOCK_BYTES).max(MIN_FILE_BYTES);
        restore_access(self.root, path, &metadata)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(path)?.flatten() {
                self.pending.push(entry.path());
            }
        }
        Ok(())
    }
}

/// An agent that locked us out of its files would turn its own failure into ours.
fn restore_access(root: &Path, path: &Path, metadata: &Metadata) -> io::Result<()> {
    let needed_mode = if metadata.is_dir() { 0o700 } else { 0o400 };
    if metadata.is_symlink() || metadata.mode() & needed_mode == needed_mode {
        return Ok(());
    }
    // The mode is changed through a descriptor, since a running agent could swap the path for a link to a file of ours.
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened = fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let opened_metadata = opened.metadata()?;
    let is_same_file = opened_metadata.dev() == metadata.dev() && opened_metadata.ino() == metadata.ino();
    let descriptor_path = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    if !is_same_file || !fs::read_link(&descriptor_path)?.starts_with(root) {
        return Ok(());
    }
    fs::set_permissions(descriptor_path, Permissions::from_mode(metadata.mode() | needed_mode))
}
