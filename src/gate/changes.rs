//! The source changes between two trees, one per definition, so that any of them can be applied without the rest.

use std::collections::{BTreeMap, BTreeSet};

use similar::{Algorithm, DiffTag};

use super::Code;
use crate::language::{Language, Segment, SegmentKind, with_tests_of};
use crate::record::Layout;
use crate::tree::{File, Tree, file_name};

/// Indices into `Changes::list`.
pub type Chosen = BTreeSet<usize>;

pub struct Change {
    pub path: String,
    pub old: Option<Segment>,
    pub new: Option<Segment>,
    /// The file is new, gone, or not code that we can read.
    pub is_whole_file: bool,
}

impl Change {
    pub fn segment(&self) -> &Segment {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has a side")
    }

    pub fn label(&self) -> String {
        if self.is_whole_file { self.path.clone() } else { format!("{}: {}", self.path, self.segment().key) }
    }

    pub fn is_cosmetic(&self) -> bool {
        let nothing = crate::record::Digest::of(b"");
        let behaviour = |side: &Option<Segment>| side.as_ref().map_or(nothing, |segment| segment.behaviour);
        self.old.is_some() == self.new.is_some() && behaviour(&self.old) == behaviour(&self.new)
            || self.segment().symbol.is_none() && behaviour(&self.old) == nothing && behaviour(&self.new) == nothing
    }

    /// Whether it could be the fix itself, rather than something that a fix drags along.
    pub fn is_substantial(&self) -> bool {
        !self.is_cosmetic() && !matches!(self.segment().kind, SegmentKind::Import | SegmentKind::Bookkeeping)
    }
}

pub struct Changes {
    pub list: Vec<Change>,
    pub old_tree: Tree,
    pub new_tree: Tree,
    pub old_code: Code,
    pub new_code: Code,
    /// Names that the newer source has and the older does not.
    pub new_names: BTreeSet<String>,
}

impl Changes {
    pub fn between(language: &dyn Language, layout: &Layout, old_tree: &Tree, fixed: &Tree) -> Self {
        let is_prose = |path: &str| path.ends_with(".md") || path.ends_with(".rst");
        let new_tree =
            old_tree.taking(fixed, |path| layout.is_source(path) && !language.is_litter(path) && !is_prose(path));
        let new_tree = with_tests_of(language, layout, new_tree, old_tree);
        let (old_code, new_code) = (Code::of(language, layout, old_tree), Code::of(language, layout, &new_tree));
        let mut list = Vec::new();
        for path in old_tree.changed_paths(&new_tree) {
            let (old_file, new_file) = (old_tree.get(path), new_tree.get(path));
            let Some((old, new)) = old_code.files.get(path).zip(new_code.files.get(path)) else {
                let side =
                    |file: Option<&File>, code: &Code| file.map(|file| whole_file(path, file, code.files.get(path)));
                list.push(Change {
                    path: path.to_owned(),
                    old: side(old_file, &old_code),
                    new: side(new_file, &new_code),
                    is_whole_file: true,
                });
                continue;
            };
            let by_key = |segments: &'_ [Segment]| {
                segments.iter().map(|segment| (segment.key.clone(), segment.clone())).collect::<BTreeMap<_, _>>()
            };
            let (mut old_by_key, mut new_by_key) = (by_key(old), by_key(new));
            for key in new.iter().chain(old).map(|segment| &segment.key) {
                let (old, new) = (old_by_key.remove(key), new_by_key.remove(key));
                let text = |file: Option<&'_ File>, side: &Option<Segment>| {
                    Some(without_returns(&file?.bytes()[side.as_ref()?.range.clone()]))
                };
                if text(old_file, &old) != text(new_file, &new) {
                    list.push(Change { path: path.to_owned(), old, new, is_whole_file: false });
                }
            }
        }
        let new_names = new_code.names().difference(&old_code.names()).map(|name| name.to_string()).collect();
        Self { list, old_tree: old_tree.clone(), new_tree, old_code, new_code, new_names }
    }

    pub fn matching(&self, wanted: impl Fn(&Change) -> bool) -> Chosen {
        (0..self.list.len()).filter(|index| wanted(&self.list[*index])).collect()
    }

    pub fn of<'a>(&'a self, chosen: &'a Chosen) -> impl Iterator<Item = &'a Change> {
        chosen.iter().map(|index| &self.list[*index])
    }

    pub fn new_names_of(&self, chosen: &Chosen) -> BTreeSet<String> {
        let names = self
            .of(chosen)
            .flat_map(|change| &change.new)
            .flat_map(|segment| segment.mentioned().chain(&segment.defines));
        names.filter(|name| self.new_names.contains(*name)).cloned().collect()
    }

    /// The lines that a change adds.
    pub fn added_text(&self, change: &Change) -> String {
        let text = |tree: &Tree, side: &Option<Segment>| {
            let bytes =
                tree.get(&change.path).zip(side.as_ref()).map(|(file, segment)| &file.bytes()[segment.range.clone()]);
            String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
        };
        added_lines(&text(&self.old_tree, &change.old), &text(&self.new_tree, &change.new)).join("\n")
    }

    /// The older tree with just these changes.
    pub fn tree(&self, chosen: &Chosen) -> Tree {
        let mut by_file: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
        self.of(chosen).for_each(|change| by_file.entry(&change.path).or_default().push(change));
        let mut tree = self.old_tree.clone();
        for (path, changes) in by_file {
            if changes[0].is_whole_file {
                tree.set(path, self.new_tree.get(path).cloned());
            } else {
                tree.write(
                    path,
                    self.merged(path, &changes.iter().map(|change| change.segment().key.as_str()).collect()),
                );
            }
        }
        tree
    }

    fn merged(&self, path: &str, taken: &BTreeSet<&str>) -> Vec<u8> {
        let (old, new) = (&self.old_code.files[path], &self.new_code.files[path]);
        let keys = |segments: &[Segment]| segments.iter().map(|segment| segment.key.clone()).collect::<Vec<_>>();
        let is_taken = |segment: &Segment| taken.contains(segment.key.as_str());
        let result =
            || old.iter().filter(|segment| !is_taken(segment)).chain(new.iter().filter(|segment| is_taken(segment)));
        // An import that the newer tree drops has to stay while code that we leave alone still needs it.
        let is_still_needed = |import: &Segment| {
            let is_orphaned = |name: &String| {
                result().any(|other| other.uses.contains(name))
                    && !result().any(|other| !other.is_member() && other.defines.contains(name))
            };
            import.kind == SegmentKind::Import && import.defines.iter().any(is_orphaned)
        };
        let mut pieces: Vec<(bool, &Segment)> = Vec::new();
        for op in similar::capture_diff_slices(Algorithm::Patience, &keys(old), &keys(new)) {
            let kept = |segment: &'_ &Segment| !is_taken(segment) || is_still_needed(segment);
            if op.tag() == DiffTag::Equal {
                for (before, after) in old[op.old_range()].iter().zip(&new[op.new_range()]) {
                    pieces.extend(Some(before).filter(kept).map(|segment| (false, segment)));
                    pieces.extend(is_taken(after).then_some((true, after)));
                }
                continue;
            }
            // Members of the class that is still open come first, from both sides.
            let (before, after) = (&old[op.old_range()], &new[op.new_range()]);
            let members = |segments: &[Segment]| segments.iter().take_while(|segment| segment.parent.is_some()).count();
            let (before, after) = (before.split_at(members(before)), after.split_at(members(after)));
            for (before, after) in [(before.0, after.0), (before.1, after.1)] {
                pieces.extend(before.iter().filter(kept).map(|segment| (false, segment)));
                pieces.extend(after.iter().filter(|segment| is_taken(segment)).map(|segment| (true, segment)));
            }
        }
        let bytes = |tree: &'_ Tree| tree.get(path).expect("both trees have the file").clone();
        let (old_file, new_file) = (bytes(&self.old_tree), bytes(&self.new_tree));
        let mut merged = Vec::new();
        for (is_new, segment) in pieces {
            if merged.last().is_some_and(|last| *last != b'\n') {
                merged.push(b'\n');
            }
            match is_new {
                true => merged.extend(with_line_ends_of(old_file.bytes(), &new_file.bytes()[segment.range.clone()])),
                false => merged.extend(&old_file.bytes()[segment.range.clone()]),
            }
        }
        merged
    }
}

pub fn added_lines<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
    let known: BTreeSet<&str> = old.lines().map(str::trim).collect();
    new.lines().filter(|line| !known.contains(line.trim())).collect()
}

fn without_returns(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().filter(|byte| *byte != b'\r').collect()
}

/// A release made on another system can flip a whole file's line ends.
fn with_line_ends_of(model: &[u8], text: &[u8]) -> Vec<u8> {
    let uses_returns = model.split_inclusive(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r\n"));
    let end: &[u8] = if uses_returns { b"\r\n" } else { b"\n" };
    let converted = |line: &[u8]| match line.strip_suffix(b"\n") {
        Some(content) => [content.strip_suffix(b"\r").unwrap_or(content), end].concat(),
        None => line.to_vec(),
    };
    text.split_inclusive(|byte| *byte == b'\n').flat_map(converted).collect()
}

/// A file as one segment, which defines its own name and all that is at its top level.
fn whole_file(path: &str, file: &File, segments: Option<&Vec<Segment>>) -> Segment {
    let segments = || segments.into_iter().flatten();
    let own = segments()
        .filter(|segment| !segment.is_member() && segment.kind != SegmentKind::Import)
        .flat_map(|segment| segment.defines.iter().cloned());
    Segment {
        key: String::new(),
        kind: SegmentKind::Other,
        symbol: None,
        parent: None,
        range: 0..file.bytes().len(),
        is_private: false,
        defines: own.chain(file_name(path).split('.').next().map(str::to_owned)).collect(),
        uses: BTreeSet::new(),
        reaches: segments().flat_map(|segment| segment.reaches.iter().cloned()).collect(),
        behaviour: crate::record::Digest::of_value(&file.digest()),
        stub: None,
    }
}
