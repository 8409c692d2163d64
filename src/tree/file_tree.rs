//! A tree of files in memory.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::file::{File, Mode};
use super::path::folders_of;
use crate::record::Digest;

/// The largest size of a tree, unpacked.
pub const MAX_BYTES: u64 = 2 << 30;
/// The largest number of files in a tree.
pub const MAX_FILES: usize = 500_000;

/// Files by their relative paths. As in git, a folder exists only through its files. Clones share the files' contents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(BTreeMap<String, File>);

impl Tree {
    /// A tree of plain files, from their paths and contents.
    pub fn of_texts(texts: &BTreeMap<String, String>) -> Self {
        texts.iter().map(|(path, text)| (path.clone(), File::new(Mode::Plain, text.clone().into_bytes()))).collect()
    }

    /// The files directly in a folder that is built into the program.
    pub fn of_embedded(folder: &include_dir::Dir) -> Self {
        let mut tree = Self::default();
        for file in folder.files() {
            tree.write(&file.path().to_string_lossy(), file.contents());
        }
        tree
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.0.get(path)
    }

    /// Whether there is a file at `path`. A folder does not count.
    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// A file's content as text, with invalid UTF-8 replaced.
    pub fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        self.get(path).map(File::text)
    }

    /// Every file, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.0.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// Every file's path, sorted.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn file_count(&self) -> usize {
        self.0.len()
    }

    /// Adds, replaces or, with `None`, removes a file.
    pub fn set(&mut self, path: &str, file: Option<File>) {
        match file {
            Some(file) => self.0.insert(path.to_owned(), file),
            None => self.0.remove(path),
        };
    }

    /// Sets a file's content. An existing file keeps its mode.
    pub fn write(&mut self, path: &str, bytes: impl Into<Vec<u8>>) {
        let mode = self.get(path).map_or(Mode::Plain, |file| file.mode);
        self.set(path, Some(File::new(mode, bytes.into())));
    }

    /// A tree of the files whose paths `keep` accepts.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.files().filter(|(path, _)| keep(path)).map(|(path, file)| (path.to_owned(), file.clone())).collect()
    }

    /// This tree, with the chosen paths as they are in `other`, whether present or absent.
    pub fn with_paths_from(&self, other: &Self, is_chosen: impl Fn(&str) -> bool) -> Self {
        let kept = self.filtered(|path| !is_chosen(path));
        let taken = other.filtered(&is_chosen);
        kept.overlaid_with(&taken)
    }

    /// This tree with the files of `top` laid over it. Where one tree has a file and the other a folder, `top` wins.
    pub fn overlaid_with(mut self, top: &Self) -> Self {
        self.0.retain(|path, _| !top.has_file_above(path));
        for (path, file) in top.files() {
            for folder in folders_of(path) {
                self.0.remove(folder);
            }
            self.0.insert(path.to_owned(), file.clone());
        }
        self
    }

    /// The paths at which the two trees differ in content or mode, or which only one of them has.
    pub fn changed_paths<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.paths().chain(other.paths()).filter(|path| self.get(path) != other.get(path)).collect()
    }

    /// The hash of every file's mode, path and content. Cases store it, so its form must not change.
    pub fn digest(&self) -> Digest {
        let mut listing = Vec::new();
        for (path, file) in self.files() {
            listing.extend_from_slice(file.mode.git_mode().as_bytes());
            listing.extend_from_slice(path.as_bytes());
            listing.push(0);
            listing.extend_from_slice(&file.digest().0);
        }
        Digest::of(&listing)
    }

    /// The first path that lies beneath a file or a link. Writing such a path to disk could write outside the tree.
    pub fn path_through_link(&self) -> Option<&str> {
        self.paths().find(|path| self.has_file_above(path))
    }

    /// Whether this tree has a file or link where `path` needs a folder.
    fn has_file_above(&self, path: &str) -> bool {
        folders_of(path).any(|folder| self.has(folder))
    }
}

impl FromIterator<(String, File)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, File)>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

/// A tree of plain files, from pairs of a path and a text.
#[cfg(test)]
pub fn tree_of(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (path.to_string(), File::new(Mode::Plain, text.as_bytes().to_vec()))).collect()
}
