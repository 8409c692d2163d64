//! Compares what an advisory and the changelog say with a project's changes and tests.

use std::collections::BTreeSet;

use super::change::Change;
use super::changes::{ChangeSet, Changes, added_lines};
use super::code::{SegmentInFile, module_name};
use super::flip_group::FlipGroup;
use super::mask::with_stubs;
use super::words::{cites, code_names, stems};
use crate::language::{Segment, SegmentKind};
use crate::project::Project;
use crate::record::{Advisory, Test};
use crate::text::{pattern, some_of};
use crate::tree::Tree;

/// Sharing fewer words than this with an advisory may be chance.
pub const MIN_SHARED_WORDS: usize = 3;
const MAX_CITATIONS: usize = 3;
/// How long a name must be to stand for a symbol that has a prefix before it.
const MIN_UNPREFIXED_NAME_LENGTH: usize = 5;

/// How the code that an advisory blames relates to a group's changes. Each text lists the blamed names.
pub enum Blame {
    /// The advisory blames no code that we can find.
    Unknown,
    /// The group needs a change to the blamed code, to what it calls, or to one of its callers.
    Related(String),
    /// The blamed code changed, but the group does not need that change.
    ChangedElsewhere(String),
    Unchanged(String),
}

/// How well a group fits an advisory. Scores compare field by field, so the strongest evidence comes first.
#[derive(PartialEq, PartialOrd)]
pub struct MatchScore {
    is_cited: bool,
    is_named: bool,
    common_words: usize,
}

/// Finds the evidence that links changes and tests to one advisory.
pub struct AdvisoryMatcher<'a> {
    project: &'a Project,
    changes: &'a Changes,
    ids: &'a [String],
    /// The advisory, and the changelog's entries that cite it.
    prose: String,
    /// The identifiers that `prose` mentions.
    names: BTreeSet<String>,
    package: &'a str,
}

impl<'a> AdvisoryMatcher<'a> {
    pub fn new(project: &'a Project, changes: &'a Changes, advisory: &'a Advisory, package: &'a str) -> Self {
        let mut paragraphs = vec![advisory.prose()];
        for entry in changelog_entries(project) {
            if advisory.ids.iter().any(|id| cites(&entry, id)) {
                paragraphs.push(entry);
            }
        }
        let prose = paragraphs.join("\n\n");

        // Every advisory names its package, which may also be a class or a module.
        let source_paths = project.layout.paths.keys().filter(|path| project.layout.is_source(path));
        let mut package_names: Vec<&str> = source_paths.map(|path| module_name(path)).collect();
        package_names.push(package);
        let mut names = code_names(&prose);
        names.retain(|name| !package_names.iter().any(|package_name| package_name.eq_ignore_ascii_case(name)));
        names.extend(advisory.symbols.iter().flat_map(|symbol| symbol.split('.')).map(str::to_owned));
        Self { project, changes, ids: &advisory.ids, prose, names, package }
    }

    /// A sentence for each of the first few places where a group's changes or tests cite the advisory's id.
    pub fn citations(&self, group: &FlipGroup) -> Vec<String> {
        let in_changes = self
            .changes
            .selected(&group.needs)
            .filter_map(|change| self.citation(&change.label(), &self.changes.added_text(change)));
        let in_tests = group.tests().filter_map(|test| self.citation(&test.id, &self.id_and_code_of(test)));
        in_changes.chain(in_tests).take(MAX_CITATIONS).collect()
    }

    fn citation(&self, place: &str, text: &str) -> Option<String> {
        let id = self.ids.iter().find(|id| cites(text, id))?;
        Some(format!("{place} cites {id}"))
    }

    fn id_and_code_of(&self, test: &Test) -> String {
        let bytes = self.project.upstream_fixed.get(&test.file).map(|file| file.bytes()).unwrap_or_default();
        let range = self.project.language.test_definition(bytes, &test.id).unwrap_or_default();
        format!("{} {}", test.id, String::from_utf8_lossy(&bytes[range]))
    }

    /// A sentence for each symbol that a group needs and the advisory names.
    pub fn symbol_mentions(&self, group: &FlipGroup) -> Vec<String> {
        let symbols = self.named_symbols(&group.needs);
        symbols.iter().map(|symbol| format!("the advisory or its changelog entry names {symbol}")).collect()
    }

    /// The symbols of the chosen changes that the advisory or its changelog entry names.
    pub fn named_symbols(&self, chosen: &ChangeSet) -> Vec<String> {
        let definitions = self.changes.new_code.definitions();
        let mut named = Vec::new();
        for symbol in self.changed_symbols(chosen) {
            let own_name = symbol.rsplit('.').next().unwrap_or(symbol);
            let is_named_in_full = symbol.split('.').all(|part| self.names.contains(part));
            // Prose says `xmlattr` of `do_xmlattr`.
            let is_named_without_prefix = own_name.split_once('_').is_some_and(|(_, rest)| {
                rest.len() >= MIN_UNPREFIXED_NAME_LENGTH && !definitions.contains_key(rest) && self.names.contains(rest)
            });
            // A name that many classes have needs its class beside it.
            let is_unique = definitions.get(own_name).is_none_or(|found| found.len() == 1);
            if is_named_in_full || (is_unique && (self.names.contains(own_name) || is_named_without_prefix)) {
                named.push(symbol.to_owned());
            }
        }
        named
    }

    fn changed_symbols<'s>(&'s self, chosen: &'s ChangeSet) -> impl Iterator<Item = &'s str> {
        self.changes.substantial(chosen).filter_map(|change| change.segment().symbol.as_deref())
    }

    /// The advisory's words, less its links and the package's name.
    pub fn words(&self) -> BTreeSet<String> {
        let without_links = pattern!(r"https?://\S+").replace_all(&self.prose, " ");
        &stems(&without_links) - &stems(&self.package.to_lowercase())
    }

    /// The words of a group's tests and symbols that the advisory uses too.
    fn common_words(&self, group: &FlipGroup) -> BTreeSet<String> {
        let mut names: Vec<&str> = self.changed_symbols(&group.needs).collect();
        names.extend(group.tests().map(Test::name));
        &stems(&names.join(" ")) & &self.words()
    }

    /// How well a group fits this advisory, to set against how well it fits another.
    pub fn score(&self, group: &FlipGroup) -> MatchScore {
        MatchScore {
            is_cited: !self.citations(group).is_empty(),
            is_named: !self.named_symbols(&group.needs).is_empty(),
            common_words: self.common_words(group).len(),
        }
    }

    /// For each group, a sentence on the words that it alone shares with the advisory, if they are enough to mean
    /// something: over half as many as the best group has.
    pub fn shared_words(&self, groups: &[FlipGroup]) -> Vec<Option<String>> {
        let common: Vec<BTreeSet<String>> = groups.iter().map(|group| self.common_words(group)).collect();
        let is_in_one_group = |word: &&String| common.iter().filter(|words| words.contains(*word)).count() == 1;
        let exclusive: Vec<Vec<&String>> =
            common.iter().map(|words| words.iter().filter(is_in_one_group).collect()).collect();
        let best_count = exclusive.iter().map(Vec::len).max().unwrap_or(0);

        let mut sentences = Vec::new();
        for words in &exclusive {
            if best_count >= MIN_SHARED_WORDS && words.len() * 2 > best_count {
                sentences.push(Some(format!("only they share these words with the advisory: {}", some_of(words, 8))));
            } else {
                sentences.push(None);
            }
        }
        sentences
    }

    pub fn blame(&self, group: &FlipGroup) -> Blame {
        let code = &self.changes.old_code;
        let mut blamed: Vec<SegmentInFile> = Vec::new();
        let mut names = BTreeSet::new();
        for (path, segment) in code.segments() {
            if let Some(name) = self.name_that_blames(path, segment) {
                blamed.push((path, segment));
                names.insert(name);
            }
        }
        if blamed.is_empty() {
            return Blame::Unknown;
        }

        let reachable = code.reachable_from(blamed);
        let is_reachable = |change: &Change| {
            let segment = change.segment();
            let has_key = |key: &str| reachable.contains(&(change.path.as_str(), key));
            has_key(&segment.key) || segment.parent.as_deref().is_some_and(has_key)
        };
        // The remedy may also lie in a caller of the blamed code, or in a file that we cannot read.
        let is_related = |change: &Change| {
            change.is_whole_file || is_reachable(change) || names.iter().any(|name| change.segment().mentions(name))
        };
        let listed = some_of(names.iter().map(|name| format!("`{name}`")), 3);
        if self.changes.substantial(&group.needs).any(is_related) {
            Blame::Related(listed)
        } else if self.changes.list.iter().any(|change| change.is_substantial() && is_reachable(change)) {
            Blame::ChangedElsewhere(listed)
        } else {
            Blame::Unchanged(listed)
        }
    }

    /// The fixed tree with a stub for each function that the advisory names. `None` if it names none.
    pub fn fixed_tree_without_blamed_functions(&self) -> Option<Tree> {
        let mut blamed: Vec<SegmentInFile> = self.changes.new_code.segments().collect();
        blamed.retain(|(_, segment)| {
            segment.kind == SegmentKind::Function && segment.name().is_some_and(|name| self.names.contains(name))
        });
        if blamed.is_empty() {
            return None;
        }
        Some(with_stubs(self.changes.language, &self.changes.new_tree, blamed))
    }

    /// The name by which the advisory blames a segment, if it does: the segment's own, or else its module's.
    fn name_that_blames(&self, path: &str, segment: &Segment) -> Option<&String> {
        // A bare declaration, such as the name of a setting, is not code that could be at fault.
        let is_code = segment.stub.is_some() || segment.kind == SegmentKind::Header;
        if is_code && let Some(name) = segment.name().and_then(|name| self.names.get(name)) {
            return Some(name);
        }
        self.names.get(module_name(path))
    }
}

/// The items and paragraphs that the fixed tree adds to its changelogs.
fn changelog_entries(project: &Project) -> Vec<String> {
    // Such as `CHANGES.rst`, `docs/history.md` or `release-notes/1.2.txt`.
    let changelog_path = pattern!(r"(?i)(^|/)(change(s|log)|history|news|release[_-]?(s|notes))([./]|$)");
    // A bullet, or a paragraph at the margin. An indented paragraph continues its item.
    let entry_start = pattern!(r"\n\s*[-*+] |\n\n+(?-u:\b)");
    let mut entries = Vec::new();
    for path in project.vulnerable.changed_paths(&project.upstream_fixed) {
        if !changelog_path.is_match(path) {
            continue;
        }
        let old = project.vulnerable.text(path).unwrap_or_default();
        let new = project.upstream_fixed.text(path).unwrap_or_default();
        // Blank lines must count as added, since they part the new paragraphs.
        let old_lines: Vec<&str> = old.lines().filter(|line| !line.trim().is_empty()).collect();
        let added = added_lines(&old_lines.join("\n"), &new).join("\n");
        entries.extend(entry_start.split(&added).map(str::to_owned));
    }
    entries
}
