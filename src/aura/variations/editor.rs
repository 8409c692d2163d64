//! Finds the places in a fix that can be varied, and makes edited copies of the reference.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use crate::analysis::{Change, Changes};
use crate::language::{Dialect, SiteKind, line_start};
use crate::project::Project;
use crate::tree::Tree;

/// Bounds the variations of each kind, since each costs a run of the tests.
pub const MAX_PER_KIND: usize = 8;

/// An edited copy of the reference.
pub struct Variation {
    /// How it differs, in words that fit into the sentence of a finding.
    pub label: String,
    pub tree: Tree,
}

/// A guard, message, kind of error or name, inside a definition that the fix changes.
pub struct FixSite {
    pub path: String,
    pub kind: SiteKind,
    range: Range<usize>,
    pub text: String,
    /// Whether the vulnerable version of its definition lacks it.
    pub is_new: bool,
}

impl FixSite {
    pub fn replace_with(&self, text: impl Into<String>) -> Edit<'_> {
        Edit { path: &self.path, range: self.range.clone(), text: text.into() }
    }
}

/// Puts `text` in the place of a range of bytes in one file of the reference.
pub struct Edit<'a> {
    pub path: &'a str,
    pub range: Range<usize>,
    pub text: String,
}

/// A reference, with what is needed to vary it.
pub struct ReferenceEditor<'a> {
    pub(super) project: &'a Project,
    pub(super) dialect: &'static Dialect,
    pub(super) reference: &'a Tree,
    /// The changes from the vulnerable tree to the reference, so all of them belong to the fix.
    pub(super) changes: Changes,
    pub(super) sites: Vec<FixSite>,
}

impl<'a> ReferenceEditor<'a> {
    pub fn new(project: &'a Project, reference: &'a Tree) -> Self {
        let dialect = project.language.dialect();
        let changes = Changes::between(project.language, &project.layout, &project.vulnerable, reference);
        let mut sites = Vec::new();
        for (path, file) in reference.files() {
            if changes.list.iter().any(|change| change.path == path) {
                sites.extend(fix_sites_in(project, &changes, path, file.bytes()));
            }
        }
        Self { project, dialect, reference, changes, sites }
    }

    /// The sites of one kind that the fix brought in.
    pub(super) fn new_sites(&self, kind: SiteKind) -> impl Iterator<Item = &FixSite> {
        self.sites.iter().filter(move |site| site.is_new && site.kind == kind)
    }

    /// The reference with these edits, or `None` if they change nothing.
    pub(super) fn apply(&self, label: impl Into<String>, mut edits: Vec<Edit>) -> Option<Variation> {
        let mut tree = self.reference.clone();
        // From the end of each file, so that the ranges of the other edits stay right.
        edits.sort_by_key(|edit| Reverse(edit.range.start));
        for Edit { path, range, text } in edits {
            let bytes = tree.get(path)?.bytes();
            tree.write(path, [&bytes[..range.start], text.as_bytes(), &bytes[range.end..]].concat());
        }
        if tree == *self.reference {
            return None;
        }
        Some(Variation { label: label.into(), tree })
    }
}

/// The vulnerable version of a changed definition. It is `None` for one that the fix adds.
pub fn code_before<'a>(project: &'a Project, change: &Change) -> Option<Cow<'a, str>> {
    let file = project.vulnerable.get(&change.path)?;
    let range = change.old.as_ref()?.range.clone();
    Some(String::from_utf8_lossy(&file.bytes()[range]))
}

/// The sites in one file of the reference that lie in a definition whose behaviour the fix changes.
fn fix_sites_in(project: &Project, changes: &Changes, path: &str, bytes: &[u8]) -> Vec<FixSite> {
    let mut sites = Vec::new();
    for site in project.language.dialect().sites(path, bytes) {
        let contains_site = |change: &&Change| {
            change.path == path
                && !change.is_cosmetic()
                && change.new.as_ref().is_some_and(|new| new.range.contains(&site.range.start))
        };
        let Some(change) = changes.list.iter().find(contains_site) else { continue };

        let old_code = code_before(project, change).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes[site.range.clone()]).into_owned();
        let line = trimmed_line_at(bytes, site.range.start);
        let was_there = old_code.contains(&text) && old_code.lines().any(|old| old.trim().as_bytes() == line);
        sites.push(FixSite { path: path.to_owned(), kind: site.kind, range: site.range, text, is_new: !was_there });
    }
    sites
}

fn trimmed_line_at(bytes: &[u8], position: usize) -> &[u8] {
    let from_line_start = &bytes[line_start(bytes, position)..];
    from_line_start.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii()
}
