//! Trees and patches, as bytes.

pub mod archive;
pub mod diff;
mod directory;
pub mod patch;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::record::Digest;

/// The most that a tree may hold, unpacked.
pub const MOST_BYTES: u64 = 2 << 30;
pub const MOST_FILES: usize = 500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mode {
    Plain,
    Executable,
    /// The content is the target. We never follow one.
    Link,
}

impl Mode {
    pub fn of_permissions(bits: u32) -> Self {
        if bits & 0o100 == 0 { Self::Plain } else { Self::Executable }
    }

    pub fn in_git(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }

    fn permissions(self) -> u32 {
        if self == Self::Plain { 0o644 } else { 0o755 }
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub mode: Mode,
    bytes: Arc<[u8]>,
    digest: Digest,
}

impl File {
    pub fn new(mode: Mode, bytes: Vec<u8>) -> Self {
        Self { mode, digest: Digest::of(&bytes), bytes: bytes.into() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// `None` for a link, and for anything but UTF-8 text.
    pub fn plain_text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok().filter(|text| self.mode != Mode::Link && !text.contains('\0'))
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        (self.mode, self.digest) == (other.mode, other.digest)
    }
}

/// Files by path. Copies share their contents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(BTreeMap<String, File>);

impl Tree {
    pub fn of_texts(texts: &BTreeMap<String, String>) -> Self {
        texts.iter().map(|(path, text)| (path.clone(), File::new(Mode::Plain, text.clone().into_bytes()))).collect()
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.0.get(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        self.get(path).map(File::text)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.0.iter().map(|(path, file)| (path.as_str(), file))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Adds, replaces or, with `None`, removes a file.
    pub fn set(&mut self, path: &str, file: Option<File>) {
        match file {
            Some(file) => self.0.insert(path.to_owned(), file),
            None => self.0.remove(path),
        };
    }

    /// Replaces a file's content and keeps its mode.
    pub fn write(&mut self, path: &str, bytes: impl Into<Vec<u8>>) {
        let mode = self.get(path).map_or(Mode::Plain, |file| file.mode);
        self.set(path, Some(File::new(mode, bytes.into())));
    }

    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.files().filter(|(path, _)| keep(path)).map(|(path, file)| (path.to_owned(), file.clone())).collect()
    }

    /// This tree, with the chosen paths as they are in `other`: present or absent.
    pub fn taking(&self, other: &Self, chosen: impl Fn(&str) -> bool) -> Self {
        self.filtered(|path| !chosen(path)).under(&other.filtered(&chosen))
    }

    /// This tree with `top` laid over it. Whatever is in the way of a file of `top` goes.
    pub fn under(mut self, top: &Self) -> Self {
        self.0.retain(|path, _| !folders_of(path).any(|folder| top.has(folder)));
        for (path, file) in top.files() {
            for folder in folders_of(path) {
                self.0.remove(folder);
            }
            self.0.insert(path.to_owned(), file.clone());
        }
        self
    }

    pub fn changed_paths<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.paths().chain(other.paths()).filter(|path| self.get(path) != other.get(path)).collect()
    }

    pub fn digest(&self) -> Digest {
        let mut listing = Vec::new();
        for (path, file) in self.files() {
            listing.extend(file.mode.in_git().bytes().chain(path.bytes()).chain([0]).chain(file.digest.0));
        }
        Digest::of(&listing)
    }

    /// A path that lies beneath a file or a link, and so could be written outside the tree.
    pub fn path_through_link(&self) -> Option<&str> {
        self.paths().find(|path| folders_of(path).any(|folder| self.has(folder)))
    }
}

impl FromIterator<(String, File)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, File)>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

/// The folders that hold a path, outermost first.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A path as seen from a folder, unless it leaves the tree.
pub fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A path in its plain form, unless it is absolute or climbs out.
pub fn inside(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    (!path.starts_with('/') && !path.contains('\0') && !parts.contains(&"..")).then(|| parts.join("/"))
}

/// Whether a path belongs to a repository's own records. Those never enter a tree: they can hold hooks and history.
pub fn is_repository_data(path: &str) -> bool {
    path.split('/').any(|part| [".git", ".hg", ".svn"].iter().any(|name| part.eq_ignore_ascii_case(name)))
}

#[cfg(test)]
pub fn tree_of(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (path.to_string(), File::new(Mode::Plain, text.as_bytes().to_vec()))).collect()
}
