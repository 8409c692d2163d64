//! Detects that a folder in the cache has changed since it was built.

use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files;
use crate::record::Digest;

/// How closely to look at a folder's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// Names, sizes, times and permissions. This is cheap enough for every use of an entry.
    Metadata,
    /// Names, every byte, and whether a file is executable.
    Content,
}

/// The hashes of a cache entry as it was built.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The hash for `Check::Metadata`.
    listing: Digest,
    /// The hash for `Check::Content`.
    content: Digest,
}

impl Manifest {
    pub fn of(folder: &Path) -> Result<Self> {
        Ok(Self { listing: hash_folder(folder, Check::Metadata)?, content: hash_folder(folder, Check::Content)? })
    }
}

/// An entry's manifest lies beside the entry, where no sandbox sees it.
pub fn manifest_path(entry: &Path) -> PathBuf {
    entry.with_extension("manifest")
}

/// Whether an entry exists and matches its manifest. Where the metadata differs, the content decides.
pub fn is_intact(entry: &Path, check: Check) -> bool {
    let Ok(manifest) = files::read_json::<Manifest>(&manifest_path(entry)) else { return false };
    let Ok(listing) = hash_folder(entry, Check::Metadata) else { return false };
    if listing == manifest.listing && check == Check::Metadata {
        return true;
    }
    let has_same_content = hash_folder(entry, Check::Content).is_ok_and(|content| content == manifest.content);
    if has_same_content && listing != manifest.listing {
        // Copying a cache changes its times and nothing else. With the new times recorded, the next check is cheap.
        let _ = files::write_json(&manifest_path(entry), &Manifest { listing, ..manifest });
    }
    has_same_content
}

/// The hash of an entry's content, as its manifest records it.
pub fn content_hash(entry: &Path) -> Result<Digest> {
    Ok(files::read_json::<Manifest>(&manifest_path(entry))?.content)
}

/// Hashes a sorted listing that has one line for each path in the folder.
fn hash_folder(folder: &Path, check: Check) -> io::Result<Digest> {
    let prefix_length = folder.as_os_str().len() + 1;
    let mut lines = Vec::new();
    files::walk(folder, &mut |path, metadata| {
        let relative_path = path.as_os_str().as_bytes().get(prefix_length..).unwrap_or_default();
        let mut line = Vec::with_capacity(relative_path.len() + 40);
        line.extend_from_slice(relative_path);
        line.push(0);
        append_description(&mut line, path, metadata, check)?;
        lines.push(line);
        Ok(())
    })?;
    lines.sort_unstable();
    Ok(Digest::of(&lines.join(&b'\n')))
}

/// Appends what `check` compares of a link or a file. Of a folder, only the name counts.
fn append_description(line: &mut Vec<u8>, path: &Path, metadata: &Metadata, check: Check) -> io::Result<()> {
    if metadata.is_symlink() {
        // Packing an entry into a bundle may turn the target `./a` into `a`, so the two must hash alike.
        let target = std::fs::read_link(path)?;
        let normalized: PathBuf = target.components().filter(|part| *part != Component::CurDir).collect();
        line.extend_from_slice(normalized.as_os_str().as_bytes());
    } else if metadata.is_file() && check == Check::Content {
        let executable_bit = (metadata.mode() & 0o100) as u8;
        line.extend_from_slice(&Digest::of(&std::fs::read(path)?).0);
        line.push(executable_bit);
    } else if metadata.is_file() {
        for number in [metadata.len() as i64, metadata.mtime(), metadata.mtime_nsec(), metadata.mode().into()] {
            line.extend_from_slice(&number.to_le_bytes());
        }
    }
    Ok(())
}
