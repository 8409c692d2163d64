//! Trees to and from archives. Nothing is unpacked on disk, so a hostile path has nowhere to go.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Cursor, Read, Write};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};

use super::{File, MOST_BYTES, MOST_FILES, Mode, Tree, folders_of, inside, is_repository_data};

/// Reads a zip, or a tar that is plain or compressed with gzip or bzip2.
pub fn read(bytes: &[u8]) -> Result<Tree> {
    read_up_to(bytes, MOST_BYTES)
}

/// Whether the bytes are an archive or compressed, in a form that we can read or in a common one that we cannot.
pub fn is_packed(bytes: &[u8]) -> bool {
    let marks: [&[u8]; 5] = [b"PK\x03\x04", b"\x1f\x8b\x08", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"];
    marks.iter().any(|mark| bytes.starts_with(mark)) || is_bzip2(bytes) || bytes.get(257..262) == Some(b"ustar")
}

fn is_bzip2(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..])
}

pub fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        _ if is_bzip2(bytes) => Box::new(bzip2::read::MultiBzDecoder::new(bytes)),
        _ => Box::new(bytes),
    }
}

pub fn read_up_to(bytes: &[u8], limit: u64) -> Result<Tree> {
    let mut unpacked = Unpacked { tree: Tree::default(), size: 0, limit };
    match bytes {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unpacked.zip(bytes)?,
        _ => unpacked.tar(decompressed(bytes))?,
    }
    if let Some(path) = unpacked.tree.path_through_link() {
        bail!("it holds `{path}`, which lies beneath a link and so outside the archive");
    }
    Ok(unpacked.tree)
}

/// Drops the one folder that a release archive wraps around its files.
pub fn without_wrapper(tree: Tree) -> Tree {
    let tops: BTreeSet<Option<&str>> = tree.paths().map(|path| folders_of(path).next()).collect();
    match tops.first() {
        Some(Some(top)) if tops.len() == 1 => {
            tree.files().map(|(path, file)| (path[top.len() + 1..].to_owned(), file.clone())).collect()
        }
        _ => tree,
    }
}

struct Unpacked {
    limit: u64,
    tree: Tree,
    size: u64,
}

impl Unpacked {
    fn tar(&mut self, reader: impl Read) -> Result<()> {
        // The bound also covers headers and skipped entries, which `add` never sees.
        for entry in tar::Archive::new(reader.take(2 * self.limit)).entries()? {
            let mut entry = entry.context("it is damaged, or not an archive")?;
            let path = checked(&entry.path_bytes())?;
            let target = entry.link_name_bytes().map(|target| target.into_owned()).unwrap_or_default();
            let (kind, size) = (entry.header().entry_type(), entry.size());
            if kind.is_symlink() {
                self.add(&path, Mode::Link, 0, &target[..])?;
            } else if kind.is_hard_link() {
                let original = self.tree.get(&checked(&target)?).cloned();
                let original = original.with_context(|| format!("`{path}` links to a file that it lacks"))?;
                self.add(&path, original.mode, 0, original.bytes())?;
            } else if (kind.is_file() || kind.is_gnu_sparse()) && !entry.path_bytes().ends_with(b"/") {
                let mode = Mode::of_permissions(entry.header().mode().unwrap_or(0));
                self.add(&path, mode, size, &mut entry)?;
            }
        }
        Ok(())
    }

    fn zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context("it is a damaged zip")?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let path = checked(String::from_utf8_lossy(entry.name_raw()).replace('\\', "/").as_bytes())?;
            if !entry.is_dir() {
                let mode =
                    if entry.is_symlink() { Mode::Link } else { Mode::of_permissions(entry.unix_mode().unwrap_or(0)) };
                self.add(&path, mode, entry.size(), &mut entry)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &str, mode: Mode, stated_size: u64, content: impl Read) -> Result<()> {
        let room = self.limit - self.size;
        let mut bytes = Vec::new();
        if stated_size <= room {
            content.take(room + 1).read_to_end(&mut bytes).with_context(|| format!("`{path}` is damaged"))?;
        }
        let fits = stated_size.max(bytes.len() as u64) <= room && self.tree.0.len() < MOST_FILES;
        ensure!(fits, "it unpacks to more than the limit of {} MiB or {MOST_FILES} files", self.limit >> 20);
        ensure!(bytes.len() as u64 >= stated_size, "it ends in the middle of `{path}`");
        self.size += bytes.len() as u64;
        if !path.is_empty() && !is_repository_data(path) {
            self.tree.set(path, Some(File::new(mode, bytes)));
        }
        Ok(())
    }
}

fn checked(path: &[u8]) -> Result<String> {
    let path = String::from_utf8_lossy(path);
    inside(&path).with_context(|| format!("it holds `{path}`, a path outside itself"))
}

/// Every file gets this time, so that none stands out as edited. Zip tools refuse times before 1980.
const FILE_TIME: u64 = 1_000_000_000;

pub fn write_tar(tree: &Tree, writer: impl Write) -> std::io::Result<()> {
    let mut builder = tar::Builder::new(writer);
    for (path, file) in tree.files() {
        let mut header = tar::Header::new_gnu();
        header.set_mode(file.mode.permissions());
        header.set_mtime(FILE_TIME);
        header.set_uid(0);
        header.set_gid(0);
        if file.mode == Mode::Link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            // `append_link` tidies the target, which would change the tree's hash.
            if header.set_link_name_literal(file.bytes()).is_ok() {
                builder.append_data(&mut header, path, std::io::empty())?;
            } else {
                builder.append_link(&mut header, path, OsStr::from_bytes(file.bytes()))?;
            }
        } else {
            header.set_size(file.bytes().len() as u64);
            builder.append_data(&mut header, path, file.bytes())?;
        }
    }
    builder.into_inner()?.flush()
}
