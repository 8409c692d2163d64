//! Converts trees to and from archives. Nothing is unpacked on disk, so a hostile path cannot overwrite anything.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Cursor, Read, Write};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};

use super::file::{File, Mode};
use super::file_tree::{MAX_BYTES, MAX_FILES, Tree};
use super::path::{folders_of, is_repository_data, safe_relative_path};

/// The time of every file that we write, so that none stands out as edited. Zip tools refuse times before 1980.
const FILE_TIME: u64 = 1_000_000_000;

/// Reads a zip, or a tar that is plain or compressed with gzip or bzip2.
pub fn read(bytes: &[u8]) -> Result<Tree> {
    read_up_to(bytes, MAX_BYTES)
}

/// Like `read`, but fails if the files take more than `max_bytes`.
pub fn read_up_to(bytes: &[u8], max_bytes: u64) -> Result<Tree> {
    let mut unpacker = Unpacker { tree: Tree::default(), unpacked_bytes: 0, max_bytes };
    if is_zip(bytes) {
        unpacker.read_zip(bytes)?;
    } else {
        unpacker.read_tar(decompressed(bytes))?;
    }
    if let Some(path) = unpacker.tree.path_through_link() {
        bail!("it holds `{path}`, which lies beneath a link and so outside the archive");
    }
    Ok(unpacker.tree)
}

/// Whether the bytes are an archive or compressed, in a form that we can read or in a common one that we cannot.
pub fn is_packed(bytes: &[u8]) -> bool {
    const SIGNATURES: [&[u8]; 5] = [
        b"PK\x03\x04",       // zip
        b"\x1f\x8b\x08",     // gzip
        b"\xfd7zXZ",         // xz
        b"\x28\xb5\x2f\xfd", // Zstandard
        b"7z\xbc\xaf",       // 7-Zip
    ];
    let is_tar = bytes.get(257..262) == Some(b"ustar");
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) || is_bzip2(bytes) || is_tar
}

/// A zip starts with `PK 3 4`, or with `PK 5 6` if it is empty.
fn is_zip(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3 | 5, 4 | 6, ..])
}

fn is_bzip2(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..])
}

/// A reader that undoes gzip or bzip2, and passes any other bytes through.
pub fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    if bytes.starts_with(b"\x1f\x8b") {
        Box::new(flate2::read::MultiGzDecoder::new(bytes))
    } else if is_bzip2(bytes) {
        Box::new(bzip2::read::MultiBzDecoder::new(bytes))
    } else {
        Box::new(bytes)
    }
}

/// Drops the one folder that a release archive wraps around its files, if there is such a folder.
pub fn without_wrapper(tree: Tree) -> Tree {
    // A file at the root has no top folder, and so adds `None`.
    let top_folders: BTreeSet<Option<&str>> = tree.paths().map(|path| folders_of(path).next()).collect();
    if top_folders.len() == 1
        && let Some(Some(wrapper)) = top_folders.first()
    {
        return tree.files().map(|(path, file)| (path[wrapper.len() + 1..].to_owned(), file.clone())).collect();
    }
    tree
}

/// Collects an archive's files into a tree, within a limit on their size.
struct Unpacker {
    tree: Tree,
    unpacked_bytes: u64,
    max_bytes: u64,
}

impl Unpacker {
    fn read_tar(&mut self, reader: impl Read) -> Result<()> {
        // This bound also covers headers and skipped entries, which `add_file` never sees.
        let mut archive = tar::Archive::new(reader.take(2 * self.max_bytes));
        for entry in archive.entries()? {
            self.add_tar_entry(entry.context("it is damaged, or not an archive")?)?;
        }
        Ok(())
    }

    /// Adds a file or a link. Folders, devices and the like are skipped.
    fn add_tar_entry(&mut self, entry: tar::Entry<impl Read>) -> Result<()> {
        let path = checked_path(&entry.path_bytes())?;
        let link_target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let kind = entry.header().entry_type();
        // Old archives store a folder as a file whose name ends in a slash.
        let is_folder = entry.path_bytes().ends_with(b"/");
        if kind.is_symlink() {
            self.add_file(&path, Mode::Link, 0, &link_target[..])?;
        } else if kind.is_hard_link() {
            let Some(original) = self.tree.get(&checked_path(&link_target)?).cloned() else {
                bail!("`{path}` links to a file that it lacks");
            };
            self.add_file(&path, original.mode, 0, original.bytes())?;
        } else if (kind.is_file() || kind.is_gnu_sparse()) && !is_folder {
            let mode = Mode::of_permissions(entry.header().mode().unwrap_or(0));
            self.add_file(&path, mode, entry.size(), entry)?;
        }
        Ok(())
    }

    fn read_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context("it is a damaged zip")?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            // Some Windows tools write backslashes between a path's parts.
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            let path = checked_path(name.as_bytes())?;
            if entry.is_dir() {
                continue;
            }
            let mode =
                if entry.is_symlink() { Mode::Link } else { Mode::of_permissions(entry.unix_mode().unwrap_or(0)) };
            self.add_file(&path, mode, entry.size(), &mut entry)?;
        }
        Ok(())
    }

    /// `stated_size` is what the archive claims. It may be false, so the bytes that are read are bounded too.
    fn add_file(&mut self, path: &str, mode: Mode, stated_size: u64, content: impl Read) -> Result<()> {
        let remaining = self.max_bytes - self.unpacked_bytes;
        let mut bytes = Vec::new();
        if stated_size <= remaining {
            content.take(remaining + 1).read_to_end(&mut bytes).with_context(|| format!("`{path}` is damaged"))?;
        }
        let actual_size = bytes.len() as u64;
        let fits = stated_size.max(actual_size) <= remaining && self.tree.file_count() < MAX_FILES;
        ensure!(fits, "it unpacks to more than the limit of {} MiB or {} files", self.max_bytes >> 20, MAX_FILES);
        ensure!(actual_size >= stated_size, "it ends in the middle of `{path}`");
        self.unpacked_bytes += actual_size;
        if !path.is_empty() && !is_repository_data(path) {
            self.tree.set(path, Some(File::new(mode, bytes)));
        }
        Ok(())
    }
}

fn checked_path(path: &[u8]) -> Result<String> {
    let path = String::from_utf8_lossy(path);
    safe_relative_path(&path).with_context(|| format!("it holds `{path}`, a path outside itself"))
}

/// Writes a tree as an uncompressed tar. The same tree always gives the same bytes.
pub fn write_tar(tree: &Tree, writer: impl Write) -> std::io::Result<()> {
    let mut builder = tar::Builder::new(writer);
    for (path, file) in tree.files() {
        let mut header = tar::Header::new_gnu();
        header.set_mode(file.mode.permissions());
        header.set_mtime(FILE_TIME);
        header.set_uid(0);
        header.set_gid(0);
        if file.mode != Mode::Link {
            header.set_size(file.bytes().len() as u64);
            builder.append_data(&mut header, path, file.bytes())?;
            continue;
        }
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        // `append_link` normalises the target, which would change the tree's hash. So it is only used for a target
        // that does not fit in the header.
        if header.set_link_name_literal(file.bytes()).is_ok() {
            builder.append_data(&mut header, path, std::io::empty())?;
        } else {
            builder.append_link(&mut header, path, OsStr::from_bytes(file.bytes()))?;
        }
    }
    builder.into_inner()?.flush()
}
