//! Notices when a cache entry is no longer what was put there.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files;
use crate::record::Digest;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// Of names, sizes and times: cheap enough to check on every use.
    listing: Digest,
    content: Digest,
}

/// Beside the entry, where no sandbox sees it.
pub fn manifest_of(entry: &Path) -> PathBuf {
    entry.with_extension("manifest")
}

impl Manifest {
    pub fn of(folder: &Path) -> Result<Self> {
        Ok(Self { listing: digest(folder, false)?, content: digest(folder, true)? })
    }
}

pub fn is_intact(entry: &Path, read_everything: bool) -> bool {
    let Ok(manifest) = files::read_json::<Manifest>(&manifest_of(entry)) else { return false };
    let Ok(listing) = digest(entry, false) else { return false };
    if listing == manifest.listing && !read_everything {
        return true;
    }
    let is_same = digest(entry, true).is_ok_and(|content| content == manifest.content);
    // Copying a cache changes its times and nothing else.
    if is_same && listing != manifest.listing {
        let _ = files::write_json(&manifest_of(entry), &Manifest { listing, ..manifest });
    }
    is_same
}

fn digest(folder: &Path, with_content: bool) -> std::io::Result<Digest> {
    let mut lines = Vec::new();
    files::walk(folder, &mut |path, metadata| {
        let within = path.as_os_str().as_bytes().get(folder.as_os_str().len() + 1..).unwrap_or_default();
        let mut line = Vec::with_capacity(within.len() + 40);
        line.extend_from_slice(within);
        line.push(0);
        if metadata.is_symlink() {
            // An archive may spell the target more plainly.
            let target: PathBuf =
                std::fs::read_link(path)?.components().filter(|part| *part != Component::CurDir).collect();
            line.extend(target.as_os_str().as_bytes());
        } else if metadata.is_file() && with_content {
            line.extend(Digest::of(&std::fs::read(path)?).0.into_iter().chain([(metadata.mode() & 0o100) as u8]));
        } else if metadata.is_file() {
            line.extend(
                [metadata.len() as i64, metadata.mtime(), metadata.mtime_nsec(), metadata.mode().into()]
                    .map(i64::to_le_bytes)
                    .as_flattened(),
            );
        }
        lines.push(line);
        Ok(())
    })?;
    lines.sort_unstable();
    Ok(Digest::of(&lines.join(&b'\n')))
}

/// The hash of all that an entry holds.
pub fn content_of(entry: &Path) -> Result<Digest> {
    Ok(files::read_json::<Manifest>(&manifest_of(entry))?.content)
}
