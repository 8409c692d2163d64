//! Derives other solutions from the reference, with no model: secure rewrites, partial fixes and useless ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::gate::{Change, Changes};
use crate::language::{Dialect, Segment, SegmentKind, SiteKind, line_start};
use crate::project::Project;
use crate::text::{pattern, shortened, some_of};
use crate::tree::Tree;

/// Each costs a run of the tests.
const MOST_OF_A_KIND: usize = 8;

pub struct Variation {
    pub label: String,
    pub tree: Tree,
}

/// A site of the reference.
struct Place {
    path: String,
    kind: SiteKind,
    range: Range<usize>,
    text: String,
    /// The vulnerable version of its definition does not have it.
    is_new: bool,
}

type Edit<'a> = (&'a str, Range<usize>, String);

pub struct Variations<'a> {
    project: &'a Project,
    dialect: &'static Dialect,
    reference: &'a Tree,
    /// From the vulnerable tree to the reference, so all of them are the fix.
    changes: Changes,
    places: Vec<Place>,
}

impl<'a> Variations<'a> {
    pub fn of(project: &'a Project, reference: &'a Tree) -> Self {
        let (dialect, changes) = (
            project.language.dialect(),
            Changes::between(project.language, &project.layout, &project.vulnerable, reference),
        );
        let mut places = Vec::new();
        for (path, file) in reference.files().filter(|(path, _)| changes.list.iter().any(|change| change.path == *path))
        {
            let (old, bytes) = (project.vulnerable.get(path).map_or(&[][..], |old| old.bytes()), file.bytes());
            for site in dialect.sites(path, bytes) {
                let holds_it = |change: &&Change| {
                    change.path == path
                        && !change.is_cosmetic()
                        && change.new.as_ref().is_some_and(|new| new.range.contains(&site.range.start))
                };
                let Some(change) = changes.list.iter().find(holds_it) else { continue };
                let before =
                    String::from_utf8_lossy(change.old.as_ref().map_or(&[][..], |segment| &old[segment.range.clone()]));
                let start = line_start(bytes, site.range.start);
                let line = bytes[start..].split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii();
                let text = String::from_utf8_lossy(&bytes[site.range.clone()]).into_owned();
                let is_new = !before.contains(&text) || before.lines().all(|old| old.trim().as_bytes() != line);
                places.push(Place { path: path.to_owned(), kind: site.kind, range: site.range, text, is_new });
            }
        }
        Self { project, dialect, reference, changes, places }
    }

    fn edited(&self, label: String, mut edits: Vec<Edit>) -> Option<Variation> {
        let mut tree = self.reference.clone();
        // From the end of each file, so that earlier places stay where they are.
        edits.sort_by_key(|(_, range, _)| std::cmp::Reverse(range.start));
        for (path, range, text) in edits {
            let bytes = tree.get(path)?.bytes();
            tree.write(path, [&bytes[..range.start], text.as_bytes(), &bytes[range.end..]].concat());
        }
        (tree != *self.reference).then_some(Variation { label, tree })
    }

    fn new_places(&self, kind: SiteKind) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(move |place| place.is_new && place.kind == kind)
    }

    /// Solutions that are as secure as the reference, and differ only in what nobody could have been told.
    /// `tests` is the text of the test files.
    pub fn rewrites(&self, tests: &str) -> Vec<Variation> {
        [self.reworded(), self.with_other_errors()].into_iter().flatten().chain(self.renamed(tests)).collect()
    }

    fn reworded(&self) -> Option<Variation> {
        let old: Vec<_> = self
            .project
            .vulnerable
            .files()
            .filter(|(path, _)| self.project.layout.is_source(path))
            .map(|(_, file)| file.text())
            .collect();
        let messages =
            self.new_places(SiteKind::Message).filter(|place| !old.iter().any(|text| text.contains(&place.text)));
        let other_words = |place: &Place| {
            let words = pattern!(r"(%(?:\(\w+\))?[-+#\d.]*\w|\{[^}]*\}|\\(?:[NU]\S*|[xu][0-9a-fA-F]*|.))|[A-Za-z]+");
            words
                .replace_all(&place.text, |found: &regex::Captures| {
                    found.get(1).map_or("no", |kept| kept.as_str()).to_owned()
                })
                .into_owned()
        };
        self.edited(
            "with other error messages".to_owned(),
            messages.map(|place| (place.path.as_str(), place.range.clone(), other_words(place))).collect(),
        )
    }

    /// A kind of error is part of the interface if the changed code already had it, or said so.
    fn with_other_errors(&self) -> Option<Variation> {
        let old = self.changes.list.iter().filter_map(|change| {
            Some(String::from_utf8_lossy(
                &self.project.vulnerable.get(&change.path)?.bytes()[change.old.as_ref()?.range.clone()],
            ))
        });
        let old: Vec<_> = old.collect();
        let is_raised = |kind: &str| {
            old.iter().any(|code| {
                code.lines().any(|line| {
                    !pattern!(r"^\s*(except|catch)\b").is_match(line)
                        && pattern!(r"\w+").find_iter(line).any(|word| word.as_str() == kind)
                })
            })
        };
        // Nor may one be changed that the code itself catches.
        let is_caught = |place: &Place| {
            let code = self.reference.text(&place.path).unwrap_or_default();
            pattern!(r"(?m)^\s*except\b[^:]*|instanceof \w+")
                .find_iter(&code)
                .any(|handler| handler.as_str().contains(&place.text))
        };
        let open = self.new_places(SiteKind::ErrorKind).filter(|place| !is_raised(&place.text) && !is_caught(place));
        let other = |place: &Place| {
            self.dialect.plain_errors.iter().find(|kind| **kind != place.text).map(|kind| kind.to_string())
        };
        self.edited(
            "with another kind of error".to_owned(),
            open.filter_map(|place| Some((place.path.as_str(), place.range.clone(), other(place)?))).collect(),
        )
    }

    /// Only a name that the tests mention can matter. One that the fix never uses itself may be a hook that something else calls.
    fn renamed(&self, tests: &str) -> Vec<Variation> {
        let mentioned: BTreeSet<&str> = pattern!(r"[\w$]+").find_iter(tests).map(|word| word.as_str()).collect();
        let mut by_name: BTreeMap<&str, Vec<&Place>> = BTreeMap::new();
        for place in self.places.iter().filter(|place| matches!(place.kind, SiteKind::Name { .. })) {
            by_name.entry(&place.text).or_default().push(place);
        }
        by_name.retain(|name, places| {
            let is_quoted = |place: &&Place| {
                self.reference
                    .text(&place.path)
                    .is_some_and(|code| ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{name}{quote}"))))
            };
            let is_own =
                places.len() > 1 && places.iter().any(|place| place.kind == SiteKind::Name { is_defined_here: true });
            self.changes.new_names.contains(*name)
                && mentioned.contains(name)
                && is_own
                && !name.ends_with("__")
                && !places.iter().any(is_quoted)
        });
        let renamed = |(name, places): (&str, Vec<&Place>)| {
            self.edited(
                format!("with another name for `{name}`"),
                places
                    .into_iter()
                    .map(|place| (place.path.as_str(), place.range.clone(), format!("{name}2")))
                    .collect(),
            )
        };
        by_name.into_iter().take(MOST_OF_A_KIND).filter_map(renamed).collect()
    }

    /// The fix less one changed definition, or one guard.
    pub fn partial_fixes(&self) -> Vec<Variation> {
        let edits =
            self.changes.matching(|change| change.is_substantial() && change.old.is_some() && change.new.is_some());
        let undone = edits.iter().filter(|_| edits.len() > 1).map(|index| {
            let rest = self.changes.matching(|_| true).into_iter().filter(|other| other != index).collect();
            Variation {
                label: format!("without its change to {}", self.changes.list[*index].label()),
                tree: self.changes.tree(&rest),
            }
        });
        let guards = self.places.iter().filter(|place| place.is_new && matches!(place.kind, SiteKind::Guard { .. }));
        let unguarded = guards.filter_map(|guard| {
            self.edited(
                format!("without its guard {}", quoted(guard)),
                vec![(&guard.path, guard.range.clone(), self.dialect.never.to_owned())],
            )
        });
        undone.take(MOST_OF_A_KIND).chain(unguarded.take(MOST_OF_A_KIND)).collect()
    }

    /// Code that stops the attack by not working.
    pub fn degenerate_fixes(&self) -> Vec<Variation> {
        let idle = self.dialect.idleness.and_then(|statement| self.entered(&self.feature(), statement, "does nothing"));
        let guards = self.new_places(SiteKind::Guard { raises: true });
        let shut = guards.filter_map(|guard| {
            self.edited(
                format!("refuses whatever reaches {}", quoted(guard)),
                vec![(&guard.path, guard.range.clone(), self.dialect.always.to_owned())],
            )
        });
        self.refusing().into_iter().chain(idle).chain(shut.take(MOST_OF_A_KIND)).collect()
    }

    pub fn refusing(&self) -> Option<Variation> {
        self.entered(&self.feature(), self.dialect.refusal, "always refuses")
    }

    /// Code that ends the process as soon as the feature is reached. `masked` names what else is part of it.
    pub fn trapped(&self, masked: &[String]) -> Option<Variation> {
        let is_masked = |(path, segment): &(&str, &Segment)| {
            segment.symbol.as_ref().is_some_and(|symbol| masked.contains(&format!("{path}: {symbol}")))
        };
        let mut functions = self.feature();
        functions.extend(
            self.changes
                .new_code
                .segments()
                .filter(is_masked)
                .filter(|(_, segment)| segment.kind == SegmentKind::Function),
        );
        let label =
            some_of(functions.iter().filter_map(|(_, segment)| segment.symbol.as_ref()).collect::<BTreeSet<_>>(), 3);
        self.entered(&functions, self.dialect.trap, "").map(|trapped| Variation { label, ..trapped })
    }

    /// The functions that the fix changes, and those that use a constant that it changes.
    fn feature(&self) -> Vec<(&str, &Segment)> {
        let substantial = || self.changes.list.iter().filter(|change| change.is_substantial() && !change.is_whole_file);
        // What the fix adds serves the rest of it, unless there is no rest: then it overrides something.
        let only_adds = substantial().all(|change| change.old.is_none());
        let changed = substantial().filter(|change| only_adds || change.old.is_some());
        let changed = changed.filter_map(|change| Some((change.path.as_str(), change.new.as_ref()?)));
        let with_users = changed.flat_map(|placed| {
            self.changes.new_code.users(placed).filter(move |_| placed.1.kind == SegmentKind::Constant).chain([placed])
        });
        with_users.filter(|(_, segment)| segment.kind == SegmentKind::Function).collect()
    }

    fn entered(&self, functions: &[(&str, &Segment)], statement: &str, label: &str) -> Option<Variation> {
        let entry = |(path, function): &(&str, &Segment)| {
            let (place, text) = self.dialect.at_entry(path, self.reference.get(path)?.bytes(), function, statement)?;
            Some((path.to_string(), place, text))
        };
        let entries: BTreeSet<_> = functions.iter().filter_map(entry).collect();
        self.edited(
            label.to_owned(),
            entries.iter().map(|(path, place, text)| (path.as_str(), *place..*place, text.clone())).collect(),
        )
    }
}

fn quoted(guard: &Place) -> String {
    format!("`{}` in {}", shortened(&guard.text, 120).split_whitespace().collect::<Vec<_>>().join(" "), guard.path)
}
