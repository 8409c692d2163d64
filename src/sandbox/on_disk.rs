//! For the backends that cannot mount a tmpfs of a given size: a sandbox's folders on the cache's disk, and their sizes.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::layout::{Layout, Mount};
use super::system::system_links;

pub const MIN_MEASURING_PAUSE: Duration = Duration::from_millis(100);
/// Measuring a large tree takes a while, and should take no more than this share of the time.
const MAX_SHARE_OF_TIME: u32 = 20;
/// An empty file takes no block, and there is only room for so many.
const MIN_FILE_BYTES: u64 = 512;

/// A sandbox's whole file system, as folders of the host.
pub struct FoldersOnDisk {
    /// Holds the system's links, and an empty folder for each mount.
    pub root: PathBuf,
    /// The layout's mounts, and one for each folder that would otherwise be in memory.
    pub mounts: Vec<Mount>,
}

impl FoldersOnDisk {
    /// Makes the folders within the layout's own.
    pub fn create(layout: &Layout) -> Result<Self> {
        let mut folders = Self { root: layout.folder().join("root"), mounts: Vec::new() };
        for mount in &layout.mounts {
            folders.mounts.push(Mount { source: fs_err::canonicalize(&mount.source)?, ..mount.clone() });
        }
        for (index, tmpfs) in layout.tmpfs_mounts.iter().enumerate() {
            let source = layout.folder().join(format!("writable-{index}"));
            fs::create_dir(&source)?;
            let target = tmpfs.target.to_owned();
            folders.mounts.push(Mount { source, target, writable: true, max_bytes: Some(tmpfs.max_bytes) });
        }
        for target in folders.mounts.iter().map(|mount| mount.target.as_str()).chain(["/proc"]) {
            fs::create_dir_all(folders.in_root(target))?;
        }
        for (link, target) in system_links() {
            folders.add_link(link, &target)?;
        }
        Ok(folders)
    }

    /// Where an absolute path of the sandbox lies within `root`.
    pub fn in_root(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    pub fn add_link(&self, link: &str, target: &str) -> Result<()> {
        let link = self.in_root(link);
        fs::create_dir_all(link.parent().unwrap_or(&self.root))?;
        Ok(symlink(target, link)?)
    }
}

/// How long to wait before measuring again, after a measurement that took this long.
pub fn measuring_pause(measuring_time: Duration) -> Duration {
    MIN_MEASURING_PAUSE.max(measuring_time * MAX_SHARE_OF_TIME)
}

pub fn bytes_beneath(folder: &Path) -> u64 {
    let mut total = 0;
    let mut pending = vec![folder.to_owned()];
    // A folder may vanish or be unreadable, which must not end the count.
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            total += (metadata.blocks() * 512).max(MIN_FILE_BYTES) / metadata.nlink().max(1);
            if metadata.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    total
}
