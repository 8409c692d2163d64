//! Which changes cannot go without each other, and which belong to the same fix.

use std::collections::BTreeSet;

use super::changes::{Change, Changes, Chosen};
use crate::language::{Segment, SegmentKind};

fn defined(side: &Option<Segment>) -> impl Iterator<Item = &String> {
    side.iter().flat_map(|segment| &segment.defines)
}

fn mentions(side: &Option<Segment>, name: &str) -> bool {
    side.as_ref().is_some_and(|segment| segment.mentions(name))
}

impl Change {
    fn adds(&self) -> impl Iterator<Item = &String> {
        defined(&self.new).filter(|name| !defined(&self.old).any(|old| old == *name))
    }

    fn removes(&self) -> impl Iterator<Item = &String> {
        defined(&self.old).filter(|name| !defined(&self.new).any(|new| new == *name))
    }

    fn is_import(&self) -> bool {
        self.segment().kind == SegmentKind::Import
    }

    fn stops_using(&self, name: &str) -> bool {
        mentions(&self.old, name) && !mentions(&self.new, name)
    }

    fn starts_using(&self, name: &str) -> bool {
        mentions(&self.new, name) && !mentions(&self.old, name)
    }
}

pub struct Ties<'a> {
    changes: &'a Changes,
    /// For each change, those without which it would not load or run.
    requires: Vec<Chosen>,
}

impl<'a> Ties<'a> {
    pub fn of(changes: &'a Changes) -> Self {
        let (old_definitions, new_definitions) = (changes.old_code.definitions(), changes.new_code.definitions());
        let requires = |change: &Change, other: &Change| {
            let same_file = change.path == other.path;
            // A method's name says little across files, unless no other class has it.
            let is_reachable = |name: &str| {
                same_file
                    || (!other.is_import() && (!other.segment().is_member() || !old_definitions.contains_key(name)))
            };
            let needs_addition = change.new.as_ref().is_some_and(|new| {
                other.adds().any(|name| {
                    (same_file && new.uses.contains(name)) || (new.reaches.contains(name) && is_reachable(name))
                })
            });
            let strands_user = !change.is_import()
                && change
                    .removes()
                    .any(|name| other.stops_using(name) && (same_file || !new_definitions.contains_key(name.as_str())));
            let heads = |header: &Change, member: &Change| {
                same_file
                    && header.old.is_none() != header.new.is_none()
                    && member.segment().parent.as_ref() == Some(&header.segment().key)
            };
            let replaces = same_file
                && !change.is_import()
                && change.removes().any(|name| other.adds().any(|added| added == name));
            needs_addition || strands_user || replaces || heads(change, other) || heads(other, change)
        };
        Self {
            changes,
            requires: changes.list.iter().map(|change| changes.matching(|other| requires(change, other))).collect(),
        }
    }

    pub fn closed(&self, chosen: &Chosen) -> Chosen {
        let (mut closed, mut pending) = (Chosen::new(), chosen.iter().copied().collect::<Vec<_>>());
        while let Some(index) = pending.pop() {
            if closed.insert(index) {
                pending.extend(&self.requires[index]);
            }
        }
        closed
    }

    /// The whole fix: upstream often leaves a guard untested, so this adds every change that takes up a name
    /// that the chosen ones bring in, and drops what only they used.
    pub fn widened(&self, chosen: &Chosen) -> Chosen {
        let changes = self.changes;
        // A name from outside, such as a type from the standard library, ties nothing together.
        let foreign: BTreeSet<&String> =
            changes.list.iter().filter(|change| change.is_import()).flat_map(Change::adds).collect();
        let own: BTreeSet<&String> =
            changes.list.iter().filter(|change| !change.is_import()).flat_map(Change::adds).collect();
        let mut whole = self.closed(chosen);
        loop {
            let substantial = || changes.of(&whole).filter(|change| change.is_substantial());
            let helpers = substantial().flat_map(|change| {
                change
                    .adds()
                    .chain(change.new.iter().flat_map(|new| &new.reaches).filter(|name| self.is_assigned(name)))
            });
            let helpers: BTreeSet<&String> = helpers
                .filter(|name| changes.new_names.contains(*name) && (own.contains(name) || !foreign.contains(name)))
                .collect();
            let shares_a_helper =
                |change: &Change| change.is_substantial() && helpers.iter().any(|name| change.starts_using(name));
            let is_left_over = |change: &Change| {
                change.adds().next().is_none()
                    && change.removes().any(|name| {
                        changes
                            .of(&whole)
                            .any(|taken| taken.stops_using(name) && (taken.path == change.path || !change.is_import()))
                            && !self.is_still_used(change, name, &whole)
                    })
            };
            let wider = self.closed(
                &whole
                    .union(&changes.matching(|change| shares_a_helper(change) || is_left_over(change)))
                    .copied()
                    .collect(),
            );
            if wider == whole {
                return whole;
            }
            whole = wider;
        }
    }

    /// Whether a new attribute's name is the project's own, such as a new setting, rather than a library's method.
    fn is_assigned(&self, name: &str) -> bool {
        self.changes
            .list
            .iter()
            .any(|change| change.new.as_ref().is_some_and(|new| new.uses.contains(name) || new.defines.contains(name)))
    }

    fn is_still_used(&self, removal: &Change, name: &str, chosen: &Chosen) -> bool {
        let is_replaced = |path: &str, segment: &Segment| {
            self.changes.of(chosen).any(|change| change.path == path && change.segment().key == segment.key)
        };
        let mut users = self.changes.old_code.segments().filter(|(path, segment)| {
            (*path == removal.path || !removal.is_import())
                && segment.mentions(name)
                && (*path != removal.path || segment.key != removal.segment().key)
        });
        users.any(|(path, segment)| !is_replaced(path, segment))
    }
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
        let fix = Ties::of(&changes).widened(&changes.matching(|change| change.segment().answers_to(symbol)));
        changes.tree(&fix).text("a.py").unwrap().into_owned()
    }

    #[test]
    fn a_fix_brings_its_import_and_helper_and_keeps_an_import_that_other_code_still_needs() {
        let old = "from os import sep\nOLD = 1\ndef f():\n    return OLD\ndef g():\n    return sep\n";
        let new = "from os import path\ndef guard():\n    return path\ndef f():\n    return guard()\ndef g():\n    return '/'\n";
        let expected = "from os import sep\nfrom os import path\ndef guard():\n    return path\ndef f():\n    return guard()\ndef g():\n    return sep\n";
        assert_eq!(with_fix(old, new, "f"), expected);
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
            crate::language::named("python").unwrap().segments("a.py", code.as_bytes()).unwrap()[0].behaviour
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
