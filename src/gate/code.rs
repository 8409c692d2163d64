//! A project's source as segments, for questions that span files.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::{Language, Segment, SegmentKind};
use crate::record::Layout;
use crate::tree::Tree;

/// A segment, and the file that holds it.
pub type Placed<'a> = (&'a str, &'a Segment);

pub struct Code {
    /// Source files that are not readable code are absent.
    pub files: BTreeMap<String, Vec<Segment>>,
}

impl Code {
    pub fn of(language: &dyn Language, layout: &Layout, tree: &Tree) -> Self {
        let source = tree.files().filter(|(path, _)| layout.is_source(path));
        Self {
            files: source
                .filter_map(|(path, file)| Some((path.to_owned(), language.segments(path, file.bytes())?)))
                .collect(),
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = Placed<'_>> {
        self.files.iter().flat_map(|(path, segments)| segments.iter().map(move |segment| (path.as_str(), segment)))
    }

    /// Functions, classes and constants by their own name.
    pub fn definitions(&self) -> BTreeMap<&str, Vec<Placed<'_>>> {
        let mut definitions: BTreeMap<&str, Vec<Placed>> = BTreeMap::new();
        for (path, segment) in self.segments() {
            if let Some(name) = segment.name() {
                definitions.entry(name).or_default().push((path, segment));
            }
        }
        definitions
    }

    /// Every name that the code defines or mentions.
    pub fn names(&self) -> BTreeSet<&str> {
        self.segments()
            .flat_map(|(_, segment)| segment.mentioned().chain(&segment.defines))
            .map(String::as_str)
            .collect()
    }

    /// What mentions a definition's name, imports aside. It may be another thing of the same name.
    pub fn users<'a>(&'a self, (path, definition): Placed<'a>) -> impl Iterator<Item = Placed<'a>> {
        let name = definition.name().unwrap_or_default();
        let is_other = move |(other_path, other): &Placed| (*other_path, &other.key) != (path, &definition.key);
        self.segments()
            .filter(is_other)
            .filter(move |(_, other)| other.kind != SegmentKind::Import && other.mentions(name))
    }

    /// All that `starts` may call or read, directly or not, going by names alone.
    pub fn reach<'a>(&'a self, starts: Vec<Placed<'a>>) -> BTreeSet<(&'a str, &'a str)> {
        let definitions = self.definitions();
        let (mut reached, mut pending) = (BTreeSet::new(), starts);
        while let Some((path, segment)) = pending.pop() {
            if reached.insert((path, segment.key.as_str())) {
                pending.extend(segment.mentioned().filter_map(|name| definitions.get(name.as_str())).flatten());
                let members = self.files[path].iter().filter(|member| member.parent.as_ref() == Some(&segment.key));
                pending.extend(members.map(|member| (path, member)));
            }
        }
        reached
    }
}
