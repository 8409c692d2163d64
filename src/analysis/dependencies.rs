//! Which changes cannot go without each other, and which belong to the same fix.

use std::collections::{BTreeMap, BTreeSet};

use super::change::Change;
use super::changes::{ChangeSet, Changes};
use super::code::SegmentInFile;
use crate::language::Segment;

/// What each change requires of the others, going by the names that they define and use.
pub struct Dependencies<'a> {
    changes: &'a Changes,
    /// For each change, those without which it would not load or run.
    requires: Vec<ChangeSet>,
}

type Definitions<'a> = BTreeMap<&'a str, Vec<SegmentInFile<'a>>>;

/// Finds the few changes that one may require. A release can have tens of thousands, which is too many to try in pairs.
#[derive(Default)]
struct ChangeIndex<'a> {
    by_added_name: BTreeMap<&'a str, Vec<usize>>,
    by_name_used_before: BTreeMap<&'a str, Vec<usize>>,
    /// By a file's path and a segment's key: the change to that segment, and those to its members.
    by_block: BTreeMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> ChangeIndex<'a> {
    fn of(changes: &'a Changes) -> Self {
        let mut index = Self::default();
        for (position, change) in changes.list.iter().enumerate() {
            for name in change.added_names() {
                index.by_added_name.entry(name).or_default().push(position);
            }
            for name in change.old.iter().flat_map(Segment::mentioned_names) {
                index.by_name_used_before.entry(name).or_default().push(position);
            }
            for block in blocks_of(change) {
                index.by_block.entry(block).or_default().push(position);
            }
        }
        index
    }

    fn candidates_for(&self, change: &'a Change) -> ChangeSet {
        let mut candidates = ChangeSet::new();
        for name in change.new.iter().flat_map(Segment::mentioned_names).chain(change.removed_names()) {
            candidates.extend(self.by_added_name.get(name.as_str()).into_iter().flatten());
        }
        for name in change.removed_names() {
            candidates.extend(self.by_name_used_before.get(name.as_str()).into_iter().flatten());
        }
        for block in blocks_of(change) {
            candidates.extend(&self.by_block[&block]);
        }
        candidates
    }
}

/// The path and key of a change's segment, and of the block that holds it.
fn blocks_of(change: &Change) -> impl Iterator<Item = (&str, &str)> {
    let Segment { key, parent, .. } = change.segment();
    [key].into_iter().chain(parent).map(|key| (change.path.as_str(), key.as_str()))
}

impl<'a> Dependencies<'a> {
    pub fn of(changes: &'a Changes) -> Self {
        let old_definitions = changes.old_code.definitions();
        let new_definitions = changes.new_code.definitions();
        let index = ChangeIndex::of(changes);
        let mut requires = Vec::new();
        for change in &changes.list {
            let mut required = index.candidates_for(change);
            required.retain(|other| {
                let other = &changes.list[*other];
                uses_name_added_by(change, other, &old_definitions)
                    || removes_name_used_by(change, other, &new_definitions)
                    || is_replaced_by(change, other)
                    || is_header_of(change, other)
                    || is_header_of(other, change)
            });
            requires.push(required);
        }
        Self { changes, requires }
    }

    /// The chosen changes, and all that they require, directly or not.
    pub fn with_required(&self, chosen: &ChangeSet) -> ChangeSet {
        let mut complete = ChangeSet::new();
        let mut pending: Vec<usize> = chosen.iter().copied().collect();
        while let Some(index) = pending.pop() {
            if complete.insert(index) {
                pending.extend(&self.requires[index]);
            }
        }
        complete
    }

    /// The whole fix that the chosen changes are part of. Upstream often leaves a guard untested, so this adds every
    /// change that starts to use a name that the fix introduces. It also adds the removal of what only the old code used.
    pub fn with_related(&self, chosen: &ChangeSet) -> ChangeSet {
        let mut fix = self.with_required(chosen);
        loop {
            let introduced = self.names_introduced_by(&fix);
            let related = self.changes.matching(|change| {
                let shares_a_name = change.is_substantial() && introduced.iter().any(|name| change.starts_using(name));
                shares_a_name || self.removes_unused_code(change, &fix)
            });
            let wider = self.with_required(&(&fix | &related));
            if wider == fix {
                return fix;
            }
            fix = wider;
        }
    }

    /// Parts the chosen changes so that none in one part mentions a name that one in another defines.
    pub fn independent_parts(&self, chosen: &ChangeSet) -> Vec<ChangeSet> {
        let list = &self.changes.list;
        let mentions = |one: usize, other: usize| {
            let defined = || list[other].old.iter().chain(&list[other].new).flat_map(|segment| &segment.defines);
            let mut sides = list[one].old.iter().chain(&list[one].new);
            self.requires[one].contains(&other) || sides.any(|segment| defined().any(|name| segment.mentions(name)))
        };
        let mut parts: Vec<ChangeSet> = Vec::new();
        for &index in chosen {
            let is_linked =
                |part: &mut ChangeSet| part.iter().any(|&other| mentions(index, other) || mentions(other, index));
            let mut merged: ChangeSet = parts.extract_if(.., is_linked).flatten().collect();
            merged.insert(index);
            parts.push(merged);
        }
        parts
    }

    /// The project's own new names that a fix defines or uses.
    fn names_introduced_by(&self, fix: &ChangeSet) -> BTreeSet<&'a String> {
        let changes = self.changes;
        let mut names = BTreeSet::new();
        for change in fix.iter().map(|index| &changes.list[*index]).filter(|change| change.is_substantial()) {
            names.extend(change.added_names());
            if let Some(new) = &change.new {
                names.extend(new.external_uses.iter().filter(|name| self.is_own_attribute(name)));
            }
        }
        names.retain(|name| changes.new_names.contains(*name) && !self.is_only_imported(name));
        names
    }

    /// A name from outside, such as a type from the standard library, does not relate the changes that use it.
    fn is_only_imported(&self, name: &str) -> bool {
        let adds_it = |change: &&Change| change.added_names().any(|added| added == name);
        let adding: Vec<&Change> = self.changes.list.iter().filter(adds_it).collect();
        !adding.is_empty() && adding.iter().all(|change| change.is_import())
    }

    /// Whether a new attribute's name is the project's own, such as a new setting, rather than a library's method.
    fn is_own_attribute(&self, name: &str) -> bool {
        let mut new_segments = self.changes.list.iter().filter_map(|change| change.new.as_ref());
        new_segments.any(|segment| segment.uses.contains(name) || segment.defines.contains(name))
    }

    /// Whether a change adds no name, and removes one whose last use the fix takes away.
    fn removes_unused_code(&self, removal: &Change, fix: &ChangeSet) -> bool {
        if removal.added_names().next().is_some() {
            return false;
        }
        removal.removed_names().any(|name| {
            let fix_stops_using_it = self
                .changes
                .selected(fix)
                .any(|change| change.stops_using(name) && is_visible_in(removal, &change.path));
            fix_stops_using_it && !self.is_used_outside(fix, removal, name)
        })
    }

    /// Whether old code that the fix leaves alone uses a name that `removal` takes away.
    fn is_used_outside(&self, fix: &ChangeSet, removal: &Change, name: &str) -> bool {
        for (path, segment) in self.changes.old_code.segments() {
            if !is_visible_in(removal, path) || !segment.mentions(name) {
                continue;
            }
            let is_this_segment = |change: &Change| change.path == path && change.segment().key == segment.key;
            if !is_this_segment(removal) && !self.changes.selected(fix).any(is_this_segment) {
                return true;
            }
        }
        false
    }
}

/// Whether the file at `path` can use the names that a change defines. An import serves only its own file.
fn is_visible_in(change: &Change, path: &str) -> bool {
    change.path == path || !change.is_import()
}

fn uses_name_added_by(change: &Change, other: &Change, old_definitions: &Definitions) -> bool {
    let Some(new) = &change.new else { return false };
    other.added_names().any(|name| {
        if change.path == other.path {
            // A name that the class has had all along means its own member, and not another class's new one.
            let is_own_member =
                |(path, old): &SegmentInFile| *path == change.path && old.is_member() && old.parent == new.parent;
            let means_own_member = other.segment().is_member()
                && other.segment().parent != new.parent
                && old_definitions.get(name.as_str()).is_some_and(|found| found.iter().any(is_own_member));
            return new.mentions(name) && !means_own_member;
        }
        // A method's name says little across files, unless no other class has it.
        let is_ambiguous = other.segment().is_member() && old_definitions.contains_key(name.as_str());
        new.external_uses.contains(name) && !other.is_import() && !is_ambiguous
    })
}

/// Whether `change` removes a definition that the old side of `other` would still look for.
fn removes_name_used_by(change: &Change, other: &Change, new_definitions: &Definitions) -> bool {
    if change.is_import() {
        return false;
    }
    change.removed_names().any(|name| {
        other.stops_using(name) && (change.path == other.path || !new_definitions.contains_key(name.as_str()))
    })
}

/// Whether `change` removes a definition whose name `other` defines anew in the same file.
fn is_replaced_by(change: &Change, other: &Change) -> bool {
    change.path == other.path
        && !change.is_import()
        && change.removed_names().any(|name| other.added_names().any(|added| added == name))
}

/// Whether `header` adds or removes the class, or other block, that holds `member`.
fn is_header_of(header: &Change, member: &Change) -> bool {
    let is_added_or_removed = header.old.is_none() != header.new.is_none();
    header.path == member.path && is_added_or_removed && member.segment().parent.as_ref() == Some(&header.segment().key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Layout, PathClass};
    use crate::tree::tree_of;

    /// The file with only the fix that starts from `symbol`.
    fn with_fix(old: &str, new: &str, symbol: &str) -> String {
        let layout = Layout { paths: [("a.py".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let changes = Changes::between(
            crate::language::named("python").unwrap(),
            &layout,
            &tree_of(&[("a.py", old)]),
            &tree_of(&[("a.py", new)]),
        );
        let fix = Dependencies::of(&changes)
            .with_related(&changes.matching(|change| change.segment().matches_symbol(symbol)));
        changes.tree_with(&fix).text("a.py").unwrap().into_owned()
    }

    #[test]
    fn a_fix_brings_its_import_and_helper_and_keeps_an_import_that_other_code_still_needs() {
        let old = "from os import sep\nOLD = 1\ndef f():\n    return OLD\ndef g():\n    return sep\n";
        let new = "from os import path\ndef guard():\n    return path\ndef f():\n    return guard()\ndef g():\n    return '/'\n";
        let expected = "from os import sep\nfrom os import path\ndef guard():\n    return path\ndef f():\n    return guard()\ndef g():\n    return sep\n";
        assert_eq!(with_fix(old, new, "f"), expected);
    }

    #[test]
    fn another_classes_new_member_of_the_same_name_stays_out() {
        let own = |value: u8| {
            format!(
                "class A:\n    def size(self):\n        return 0\n    def f(self):\n        return self.size() + {value}\n"
            )
        };
        let new = own(2) + "class B:\n    def size(self):\n        return 1\n";
        assert_eq!(with_fix(&own(1), &new, "A.f"), own(2));
    }

    #[test]
    fn a_variable_and_its_users_are_one_part_and_an_unrelated_function_is_another() {
        let layout = Layout { paths: [("a.go".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let old = tree_of(&[("a.go", "package a\nvar n int\nfunc f() { n++ }\nfunc g() {}\nfunc h() { n-- }\n")]);
        let new =
            tree_of(&[("a.go", "package a\nvar n N\nfunc f() { n.Up() }\nfunc g() { x() }\nfunc h() { n.Down() }\n")]);
        let changes = Changes::between(crate::language::named("go").unwrap(), &layout, &old, &new);
        assert_eq!(Dependencies::of(&changes).independent_parts(&changes.all()), [[2].into(), [0, 1, 3].into()]);
    }

    #[test]
    fn a_method_under_a_condition_is_taken_alone_in_the_old_files_line_ends() {
        let file = |one: u8, other: u8| {
            format!(
                "if ok:\n    class A:\n        def f(self):\n            return {one}\n        def g(self):\n            return {other}\n"
            )
        };
        assert_eq!(with_fix(&file(1, 1), &file(2, 2).replace('\n', "\r\n"), "A.f"), file(2, 1));
    }

    #[test]
    fn restyling_is_cosmetic_and_moving_a_line_into_a_branch_is_not() {
        let behaviour = |code: &str| {
            crate::language::named("python").unwrap().segments("a.py", code.as_bytes()).unwrap()[0].behaviour_hash
        };
        let plain = behaviour("def f(a, b=1):\n    if a:\n        g('x')\n    h()\n");
        assert_eq!(
            plain,
            behaviour(
                "def f(a: int, b: int = 1) -> None:\n    'Doc.'\n    if (a):  # why\n        g(\n            \"x\",\n        )\n    h()\n"
            )
        );
        assert_ne!(plain, behaviour("def f(a, b=1):\n    if a:\n        g('x')\n        h()\n"));
    }
}
