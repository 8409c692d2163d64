//! A project's source as segments, for questions that span files.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::{Language, Segment, SegmentKind};
use crate::record::Layout;
use crate::tree::{Tree, file_name};

/// The path of a file, and one of its segments.
pub type SegmentInFile<'a> = (&'a str, &'a Segment);

/// The segments of every source file in one tree.
pub struct SourceIndex {
    /// The segments of each file, by path. Source files that are not readable code are absent.
    pub files: BTreeMap<String, Vec<Segment>>,
}

impl SourceIndex {
    pub fn of(language: &dyn Language, layout: &Layout, tree: &Tree) -> Self {
        let mut files = BTreeMap::new();
        for (path, file) in tree.files().filter(|(path, _)| layout.is_source(path)) {
            if let Some(segments) = language.segments(path, file.bytes()) {
                files.insert(path.to_owned(), segments);
            }
        }
        Self { files }
    }

    /// Every segment, in the order of the paths and then of each file.
    pub fn segments(&self) -> impl Iterator<Item = SegmentInFile<'_>> {
        self.files.iter().flat_map(|(path, segments)| segments.iter().map(move |segment| (path.as_str(), segment)))
    }

    /// Functions, classes and constants by their own name, which leaves out the name of their class.
    pub fn definitions(&self) -> BTreeMap<&str, Vec<SegmentInFile<'_>>> {
        let mut definitions: BTreeMap<&str, Vec<SegmentInFile>> = BTreeMap::new();
        for (path, segment) in self.segments() {
            if let Some(name) = segment.name() {
                definitions.entry(name).or_default().push((path, segment));
            }
        }
        definitions
    }

    /// Every name that the code defines or mentions.
    pub fn names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for (_, segment) in self.segments() {
            names.extend(segment.mentioned_names().chain(&segment.defines).map(String::as_str));
        }
        names
    }

    /// The other segments that mention a definition's name, imports aside. They may mean another thing of that name.
    pub fn users<'a>(&'a self, (path, definition): SegmentInFile<'a>) -> impl Iterator<Item = SegmentInFile<'a>> {
        let name = definition.name().unwrap_or_default();
        self.segments().filter(move |(other_path, other)| {
            let is_itself = *other_path == path && other.key == definition.key;
            !is_itself && other.kind != SegmentKind::Import && other.mentions(name)
        })
    }

    /// The path and key of all that `starts` may call or read, directly or not, going by names alone.
    pub fn reachable_from<'a>(&'a self, starts: Vec<SegmentInFile<'a>>) -> BTreeSet<(&'a str, &'a str)> {
        let definitions = self.definitions();
        let mut reached = BTreeSet::new();
        let mut pending = starts;
        while let Some((path, segment)) = pending.pop() {
            if !reached.insert((path, segment.key.as_str())) {
                continue;
            }
            for name in segment.mentioned_names() {
                if let Some(found) = definitions.get(name.as_str()) {
                    pending.extend(found);
                }
            }
            for member in &self.files[path] {
                if member.parent.as_ref() == Some(&segment.key) {
                    pending.push((path, member));
                }
            }
        }
        reached
    }
}

/// A file's name up to its first dot, such as `sessions` for `requests/sessions.py`.
pub fn module_name(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or(path)
}
