//! An advisory and the changelog, read against the project's code.

use std::collections::BTreeSet;

use super::changes::{Changes, Chosen, added_lines};
use super::code::Placed;
use super::isolate::Cluster;
use super::words::{cites, code_names, stems};
use crate::language::{Segment, SegmentKind};
use crate::project::Project;
use crate::record::Advisory;
use crate::text::{pattern, some_of};
use crate::tree::file_name;

/// Sharing fewer words than this with an advisory may be chance.
pub const FEWEST_WORDS: usize = 3;

/// Where the code that an advisory blames stands to a group's changes.
pub enum Blame {
    /// It blames no code that we can find.
    Unknown,
    Related(String),
    ChangedElsewhere(String),
    Unchanged(String),
}

pub struct Account<'a> {
    project: &'a Project,
    changes: &'a Changes,
    ids: &'a [String],
    /// The advisory, and the changelog's entries that cite it.
    prose: String,
    names: BTreeSet<String>,
    package: &'a str,
}

impl<'a> Account<'a> {
    pub fn new(project: &'a Project, changes: &'a Changes, advisory: &'a Advisory, package: &'a str) -> Self {
        let entries =
            changelog_entries(project).into_iter().filter(|entry| advisory.ids.iter().any(|id| cites(entry, id)));
        let prose = std::iter::once(advisory.prose()).chain(entries).collect::<Vec<_>>().join("\n\n");
        let mut names = code_names(&prose);
        // Every advisory names its package, which may also be a class or a module.
        let tops: Vec<&str> = project
            .layout
            .paths
            .keys()
            .filter(|path| project.layout.is_source(path))
            .map(|path| module_name(path))
            .collect();
        names.retain(|name| !tops.iter().chain([&package]).any(|top| top.eq_ignore_ascii_case(name)));
        Self { project, changes, ids: &advisory.ids, prose, names, package }
    }

    pub fn citations(&self, cluster: &Cluster) -> Vec<String> {
        let code = self.changes.of(&cluster.needs).map(|change| (change.label(), self.changes.added_text(change)));
        let tests = cluster.tests().map(|test| {
            let bytes = self.project.upstream_fixed.get(&test.file).map_or(&[][..], |file| file.bytes());
            let definition =
                self.project.language.test_definition(bytes, &test.id).map_or(&[][..], |range| &bytes[range]);
            (test.id.clone(), format!("{} {}", test.id, String::from_utf8_lossy(definition)))
        });
        code.chain(tests)
            .filter_map(|(place, text)| {
                self.ids.iter().find(|id| cites(&text, id)).map(|id| format!("{place} cites {id}"))
            })
            .take(3)
            .collect()
    }

    pub fn namings(&self, cluster: &Cluster) -> Vec<String> {
        let named = self.named_symbols(&cluster.needs).into_iter();
        named.map(|symbol| format!("the advisory or its changelog entry names {symbol}")).collect()
    }

    pub fn named_symbols(&self, chosen: &Chosen) -> Vec<String> {
        let definitions = self.changes.new_code.definitions();
        let is_named = |symbol: &str| {
            let own = symbol.rsplit('.').next().unwrap_or(symbol);
            // A name that many classes have needs its class beside it.
            let is_unique = definitions.get(own).is_none_or(|found| found.len() == 1);
            // Prose says `xmlattr` of `do_xmlattr`.
            let is_meant = |name: &String| {
                name == own
                    || (name.len() >= 5
                        && !definitions.contains_key(name.as_str())
                        && own.split_once('_').is_some_and(|(_, rest)| rest == name))
            };
            symbol.split('.').all(|part| self.names.contains(part)) || (is_unique && self.names.iter().any(is_meant))
        };
        self.symbols(chosen).filter(|symbol| is_named(symbol)).map(str::to_owned).collect()
    }

    fn symbols<'s>(&'s self, chosen: &'s Chosen) -> impl Iterator<Item = &'s str> {
        let substantial = self.changes.of(chosen).filter(|change| change.is_substantial());
        substantial.filter_map(|change| change.segment().symbol.as_deref())
    }

    /// The words of a group's tests and symbols that the advisory uses too.
    pub fn common_words(&self, cluster: &Cluster) -> BTreeSet<String> {
        let said =
            &stems(&pattern!(r"https?://\S+").replace_all(&self.prose, " ")) - &stems(&self.package.to_lowercase());
        let names: Vec<&str> = self.symbols(&cluster.needs).chain(cluster.tests().map(|test| test.name())).collect();
        &stems(&names.join(" ")) & &said
    }

    /// How well a group fits this advisory, to set against how well it fits another.
    pub fn fit(&self, cluster: &Cluster) -> (bool, bool, usize) {
        (!self.citations(cluster).is_empty(), !self.namings(cluster).is_empty(), self.common_words(cluster).len())
    }

    /// For each group, the words that it alone shares with the advisory, if they are many enough to mean something.
    pub fn shared_words(&self, clusters: &[Cluster]) -> Vec<Vec<String>> {
        let words: Vec<BTreeSet<String>> = clusters.iter().map(|cluster| self.common_words(cluster)).collect();
        let own: Vec<Vec<&String>> = words
            .iter()
            .map(|mine| {
                mine.iter().filter(|word| words.iter().filter(|theirs| theirs.contains(*word)).count() == 1).collect()
            })
            .collect();
        let most = own.iter().map(Vec::len).max().unwrap_or(0);
        let is_enough = |words: &[&String]| most >= FEWEST_WORDS && words.len() * 2 > most;
        own.iter()
            .map(|words| {
                if is_enough(words) {
                    vec![format!("only they share these words with the advisory: {}", some_of(words, 8))]
                } else {
                    Vec::new()
                }
            })
            .collect()
    }

    pub fn blame(&self, cluster: &Cluster) -> Blame {
        let code = &self.changes.old_code;
        // A bare declaration, such as the name of a setting, is not code that could be at fault.
        let is_code = |segment: &Segment| segment.stub.is_some() || segment.kind == SegmentKind::Header;
        let blame = |(path, segment): Placed<'_>| {
            [segment.name().filter(|_| is_code(segment)), Some(module_name(path))]
                .into_iter()
                .flatten()
                .find_map(|name| self.names.get(name))
        };
        let blamed: Vec<Placed> = code.segments().filter(|placed| blame(*placed).is_some()).collect();
        let names: BTreeSet<&String> = blamed.iter().filter_map(|placed| blame(*placed)).collect();
        let reach = code.reach(blamed.clone());
        let is_reached = |change: &super::changes::Change| {
            let segment = change.segment();
            [Some(&segment.key), segment.parent.as_ref()]
                .into_iter()
                .flatten()
                .any(|key| reach.contains(&(change.path.as_str(), key.as_str())))
        };
        // The remedy may also lie in a caller of the blamed code, or in a file that we cannot read.
        let is_related = self.changes.of(&cluster.needs).filter(|change| change.is_substantial()).any(|change| {
            change.is_whole_file || is_reached(change) || names.iter().any(|name| change.segment().mentions(name))
        });
        let has_changed = self.changes.list.iter().any(|change| change.is_substantial() && is_reached(change));
        let listed = some_of(names.iter().map(|name| format!("`{name}`")), 3);
        match (is_related, has_changed) {
            _ if blamed.is_empty() => Blame::Unknown,
            (true, _) => Blame::Related(listed),
            (false, true) => Blame::ChangedElsewhere(listed),
            (false, false) => Blame::Unchanged(listed),
        }
    }
}

fn module_name(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or(path)
}

/// The items and paragraphs that the fixed tree adds to its changelogs.
fn changelog_entries(project: &Project) -> Vec<String> {
    let is_changelog = pattern!(r"(?i)(^|/)(change(s|log)|history|news|release[_-]?(s|notes))([./]|$)");
    let mut entries = Vec::new();
    for path in
        project.vulnerable.changed_paths(&project.upstream_fixed).into_iter().filter(|path| is_changelog.is_match(path))
    {
        let old = project
            .vulnerable
            .text(path)
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        let added = added_lines(&old, &project.upstream_fixed.text(path).unwrap_or_default()).join("\n");
        // An indented paragraph continues its item.
        entries.extend(pattern!(r"\n\s*[-*+] |\n\n+(?-u:\b)").split(&added).map(str::to_owned));
    }
    entries
}
