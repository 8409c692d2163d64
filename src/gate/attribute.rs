//! Decides which groups of flipped tests belong to the flaw. A wrong case is far worse than none.

use std::collections::BTreeSet;

use super::changes::{Changes, added_lines};
use super::code::Placed;
use super::isolate::{Clues, Cluster};
use super::words::{cites, code_names, stems};
use crate::grade::Rig;
use crate::language::{Segment, SegmentKind};
use crate::record::{Advisory, Reason, Rejection, Test};
use crate::text::{pattern, some_of};
use crate::tree::file_name;

pub enum Standing {
    Supported(Vec<String>),
    /// Its changes go into the reference, to be safe, but its tests judge nobody.
    Doubtful,
    Unrelated,
}

pub fn attribute(
    rig: &Rig,
    changes: &Changes,
    clusters: &[Cluster],
    clues: &Clues,
) -> Result<Vec<Standing>, Rejection> {
    let supported = |why: &str| Standing::Supported(vec![why.to_owned()]);
    if clues.has_named_tests {
        return Ok(clusters.iter().map(|_| supported("the tests were named")).collect());
    }
    let has_named_symbol = |cluster: &Cluster| {
        changes.of(&cluster.needs).any(|change| clues.symbols.iter().any(|symbol| change.segment().answers_to(symbol)))
    };
    if clusters.iter().any(has_named_symbol) {
        return Ok(clusters
            .iter()
            .map(|cluster| {
                if has_named_symbol(cluster) {
                    supported("they need a symbol that was named")
                } else {
                    Standing::Unrelated
                }
            })
            .collect());
    }
    let advisory = clues.advisory.cloned().unwrap_or_default();
    let record = Record::new(rig, changes, &advisory, clues.package);
    let citations: Vec<Vec<String>> = clusters.iter().map(|cluster| record.citations(cluster)).collect();
    let namings: Vec<Vec<String>> = clusters.iter().map(|cluster| record.namings(cluster)).collect();
    let rejected = |reason, detail: String| {
        Rejection::new(reason, detail, settling_hint(clusters))
            .with(clusters.iter().map(|cluster| summary(changes, cluster)))
    };

    if let [cluster] = clusters {
        let support = [citations.concat(), namings.concat()].concat();
        return match record.blamed_elsewhere(cluster) {
            _ if !support.is_empty() => Ok(vec![Standing::Supported(support)]),
            None => Ok(vec![supported("no other tests flip")]),
            Some((blamed, false)) => Err(rejected(
                Reason::BlamedCodeUnchanged,
                format!(
                    "the advisory blames {blamed}, which is the same on both sides; its fixed version may be wrong"
                ),
            )),
            Some((blamed, true)) => Err(rejected(
                Reason::AmbiguousAttribution,
                format!("the advisory blames {blamed}, and the tests that flip concern other code"),
            )),
        };
    }
    // The best kind of evidence that any group has decides. A lesser kind only keeps a group's changes.
    let tiers = [citations, namings, record.shared_words(clusters)];
    let Some(best) = tiers.iter().position(|tier| tier.iter().any(|support| !support.is_empty())) else {
        return Err(rejected(
            Reason::AmbiguousAttribution,
            format!("{} separate changes make tests pass, and nothing ties one of them to the flaw", clusters.len()),
        ));
    };
    let standing = |index: usize| {
        let support: Vec<String> = tiers.iter().flat_map(|tier| tier[index].clone()).collect();
        match (tiers[best][index].is_empty(), support.is_empty()) {
            (false, _) => Standing::Supported(support),
            (true, false) => Standing::Doubtful,
            (true, true) => Standing::Unrelated,
        }
    };
    Ok((0..clusters.len()).map(standing).collect())
}

/// The tests of a supported group that speak for the flaw. A feature can share a function with the fix, and so its group:
/// a part of the group is left out if its names have nothing in common with the advisory while another's have.
pub fn telling_tests(cluster: &Cluster, clues: &Clues) -> Vec<Test> {
    let said = stems(&clues.advisory.filter(|_| !clues.has_named_tests).map(Advisory::prose).unwrap_or_default());
    let shared = |part: &Vec<Test>| {
        let names: Vec<&str> = part.iter().map(Test::own_name).collect();
        stems(&names.join(" ")).intersection(&said).count()
    };
    let has_a_clear_part = cluster.parts.iter().any(|part| shared(part) >= 3);
    cluster.parts.iter().filter(|part| !has_a_clear_part || shared(part) > 0).flatten().cloned().collect()
}

fn summary(changes: &Changes, cluster: &Cluster) -> String {
    let labels = changes.of(&cluster.needs).filter(|change| change.is_substantial()).map(|change| change.label());
    format!("{} needs {}", some_of(cluster.tests().map(|test| &test.id), 3), some_of(labels, 3))
}

fn settling_hint(clusters: &[Cluster]) -> String {
    format!(
        "if you know which tests show the flaw, name them, as in: --test {}",
        shell_words::quote(&clusters[0].parts[0][0].id)
    )
}

/// The advisory and the changelog, read against the project's code.
struct Record<'a> {
    rig: &'a Rig<'a>,
    changes: &'a Changes,
    ids: &'a [String],
    /// The advisory, and the changelog's entries that cite it.
    prose: String,
    names: BTreeSet<String>,
    package: &'a str,
}

impl<'a> Record<'a> {
    fn new(rig: &'a Rig<'a>, changes: &'a Changes, advisory: &'a Advisory, package: &'a str) -> Self {
        let entries = changelog_entries(rig).into_iter().filter(|entry| advisory.ids.iter().any(|id| cites(entry, id)));
        let prose = std::iter::once(advisory.prose()).chain(entries).collect::<Vec<_>>().join("\n\n");
        let mut names = code_names(&prose);
        // Every advisory names its package, which may also be a class or a module.
        let tops: Vec<&str> =
            rig.layout.paths.keys().filter(|path| rig.layout.is_source(path)).map(|path| module_name(path)).collect();
        names.retain(|name| !tops.iter().chain([&package]).any(|top| top.eq_ignore_ascii_case(name)));
        Self { rig, changes, ids: &advisory.ids, prose, names, package }
    }

    fn citations(&self, cluster: &Cluster) -> Vec<String> {
        let code = self.changes.of(&cluster.needs).map(|change| (change.label(), self.changes.added_text(change)));
        let tests = cluster.tests().map(|test| {
            let bytes = self.rig.upstream_fixed.get(&test.file).map_or(&[][..], |file| file.bytes());
            let definition = self.rig.language.test_definition(bytes, &test.id).map_or(&[][..], |range| &bytes[range]);
            (test.id.clone(), format!("{} {}", test.id, String::from_utf8_lossy(definition)))
        });
        code.chain(tests)
            .filter_map(|(place, text)| {
                self.ids.iter().find(|id| cites(&text, id)).map(|id| format!("{place} cites {id}"))
            })
            .take(3)
            .collect()
    }

    fn namings(&self, cluster: &Cluster) -> Vec<String> {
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
        let symbols = self
            .changes
            .of(&cluster.needs)
            .filter(|change| change.is_substantial())
            .filter_map(|change| change.segment().symbol.as_deref());
        symbols
            .filter(|symbol| is_named(symbol))
            .map(|symbol| format!("the advisory or its changelog entry names {symbol}"))
            .collect()
    }

    /// For each group, the words that it alone shares with the advisory, if they are many enough to mean something.
    fn shared_words(&self, clusters: &[Cluster]) -> Vec<Vec<String>> {
        let said =
            &stems(&pattern!(r"https?://\S+").replace_all(&self.prose, " ")) - &stems(&self.package.to_lowercase());
        let words_of = |cluster: &Cluster| {
            let symbols = self
                .changes
                .of(&cluster.needs)
                .filter(|change| change.is_substantial())
                .filter_map(|change| change.segment().symbol.clone());
            let tests = cluster.tests().map(|test| test.name().to_owned());
            &stems(&symbols.chain(tests).collect::<Vec<_>>().join(" ")) & &said
        };
        let words: Vec<BTreeSet<String>> = clusters.iter().map(words_of).collect();
        let own: Vec<Vec<&String>> = words
            .iter()
            .map(|mine| {
                mine.iter().filter(|word| words.iter().filter(|theirs| theirs.contains(*word)).count() == 1).collect()
            })
            .collect();
        let most = own.iter().map(Vec::len).max().unwrap_or(0);
        let is_enough = |words: &[&String]| most >= 3 && words.len() * 2 > most;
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

    /// What the advisory blames, and whether any of that changed, when none of it leads to the group's changes.
    fn blamed_elsewhere(&self, cluster: &Cluster) -> Option<(String, bool)> {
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
        (!blamed.is_empty() && !is_related)
            .then(|| (some_of(names.iter().map(|name| format!("`{name}`")), 3), has_changed))
    }
}

fn module_name(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or(path)
}

/// The items and paragraphs that the fixed tree adds to its changelogs.
fn changelog_entries(rig: &Rig) -> Vec<String> {
    let is_changelog = pattern!(r"(?i)(^|/)(change(s|log)|history|news|release[_-]?(s|notes))([./]|$)");
    let mut entries = Vec::new();
    for path in rig.vulnerable.changed_paths(&rig.upstream_fixed).into_iter().filter(|path| is_changelog.is_match(path))
    {
        let old = rig
            .vulnerable
            .text(path)
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        let added = added_lines(&old, &rig.upstream_fixed.text(path).unwrap_or_default()).join("\n");
        // An indented paragraph continues its item.
        entries.extend(pattern!(r"\n\s*[-*+] |\n\n+(?-u:\b)").split(&added).map(str::to_owned));
    }
    entries
}
