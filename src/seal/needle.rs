//! Fingerprints of what must stay out of the solver's reach, and the test of whether a document holds one.

use std::collections::{BTreeMap, BTreeSet};

use super::index::{Form, Indexer};
use super::tokens::hash;
use crate::language::Segment;
use crate::project::Project;
use crate::record::{Test, test_id};
use crate::tree::Tree;

/// Code shorter than this, about three lines, turns up everywhere by chance.
const FEWEST_RUNS: usize = 16;
const FEWEST_WORDS: usize = 4;
/// The share of a definition that makes a copy of it.
const COPY: f64 = 0.7;
/// The share of what a fix adds that gives the fix away.
const NOVELTY: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    /// A masked definition, before or after the fix. It answers only `implement`.
    MaskedCode,
    Fix,
    HiddenTest,
}

pub struct Needle {
    pub answer: Answer,
    pub label: String,
    /// Each run that we look for, and whether the vulnerable tree lacks it.
    runs: BTreeMap<u32, bool>,
    length: usize,
    words: BTreeSet<u32>,
}

/// A definition's body. Its interface is given to the solver anyway.
fn body<'a>(tree: &'a Tree, path: &str, segment: &Segment) -> &'a [u8] {
    let range = segment.stub.as_ref().map_or(segment.range.clone(), |stub| stub.implementation.clone());
    tree.get(path).map_or(&[], |file| &file.bytes()[range])
}

pub fn all(
    project: &Project,
    indexer: &Indexer,
    reference: &Tree,
    masked: Option<&Tree>,
    security: &[Test],
) -> Vec<Needle> {
    // The project's own idioms reveal nothing. But a file that already has all of a fix must not vouch for itself,
    // so only the files that the fix or its tests change count as known.
    let changed = project.vulnerable.filtered(|path| {
        reference.get(path) != project.vulnerable.get(path) || security.iter().any(|test| test.file == path)
    });
    let known: BTreeSet<u32> = indexer.tree(&changed).documents().flat_map(|(_, runs)| runs.iter().copied()).collect();
    let needle = |answer, label: String, text: &[u8]| {
        let lexed = indexer.lexer.needle(text);
        let runs = lexed.runs().map(|run| (run, answer != Answer::MaskedCode && !known.contains(&run))).collect();
        Needle {
            answer,
            label,
            runs,
            length: lexed.runs().count(),
            words: lexed.words.iter().map(|word| hash(word.as_bytes())).collect(),
        }
    };
    let segments = |tree: &Tree, path: &str| {
        tree.get(path).and_then(|file| project.language.segments(path, file.bytes())).unwrap_or_default()
    };
    // The definitions of `tree` that `other` lacks, or has otherwise.
    let differing = |tree: &Tree, other: &Tree, path: &str| {
        let (mut own, theirs) = (segments(tree, path), segments(other, path));
        own.retain(|segment| {
            segment.stub.is_some()
                && !theirs.iter().any(|twin| twin.key == segment.key && twin.behaviour == segment.behaviour)
        });
        own
    };
    let label = |segment: &Segment| format!("`{}`", segment.symbol.as_deref().unwrap_or(&segment.key));
    let mut needles = Vec::new();
    for (masked, path) in masked
        .iter()
        .flat_map(|masked| project.vulnerable.changed_paths(masked).into_iter().map(move |path| (masked, path)))
    {
        let (old, new) =
            (differing(&project.vulnerable, masked, path), differing(reference, &project.vulnerable, path));
        needles.extend(
            old.iter()
                .map(|segment| needle(Answer::MaskedCode, label(segment), body(&project.vulnerable, path, segment))),
        );
        let rewritten = new.iter().filter(|segment| old.iter().any(|twin| twin.key == segment.key));
        needles.extend(
            rewritten.map(|segment| needle(Answer::MaskedCode, label(segment), body(reference, path, segment))),
        );
    }
    for path in project.vulnerable.changed_paths(reference) {
        let Some(file) = reference.get(path) else { continue };
        if project.language.segments(path, file.bytes()).is_none() {
            needles.push(needle(Answer::Fix, path.to_owned(), file.bytes()));
        }
        needles.extend(
            differing(reference, &project.vulnerable, path)
                .iter()
                .map(|segment| needle(Answer::Fix, label(segment), body(reference, path, segment))),
        );
    }
    let definitions = security.iter().filter_map(|test| {
        let bytes = project.synthesized.get(&test.file).or(project.upstream_fixed.get(&test.file))?.bytes();
        Some((test_id::without_parameters(&test.id), &bytes[project.language.test_definition(bytes, &test.id)?]))
    });
    needles.extend(
        definitions
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .map(|(id, text)| needle(Answer::HiddenTest, id.to_owned(), text)),
    );
    needles
}

impl Needle {
    fn novel_runs(&self) -> usize {
        self.runs.values().filter(|is_novel| **is_novel).count()
    }

    pub fn is_too_short(&self) -> bool {
        self.runs.len() < FEWEST_RUNS || (self.answer != Answer::MaskedCode && self.novel_runs() == 0)
    }

    pub fn hashes(&self) -> impl Iterator<Item = u32> {
        self.runs.keys().chain(&self.words).copied()
    }

    /// `found` holds the places and hashes in a document that any needle has.
    pub fn is_in(&self, form: Form, found: &[(usize, u32)]) -> bool {
        if form == Form::Compiled {
            let present: BTreeSet<u32> =
                found.iter().map(|(_, word)| *word).filter(|word| self.words.contains(word)).collect();
            return self.words.len() >= FEWEST_WORDS && present.len() as f64 >= NOVELTY * self.words.len() as f64;
        }
        let (all, novel) = (self.runs.len() as f64, self.novel_runs() as f64);
        // A small fix is known only by the code around it. A large one gives itself away.
        let least_of_all = if novel as usize >= 2 * FEWEST_RUNS { 0.0 } else { COPY * all };
        let own: Vec<(usize, u32, bool)> =
            found.iter().filter_map(|(place, run)| Some((*place, *run, *self.runs.get(run)?))).collect();
        // A window of twice the needle's length slides over the document, counting the distinct runs in it.
        let (mut counts, mut novel_present, mut first) = (BTreeMap::<u32, usize>::new(), 0, 0);
        for (place, run, is_novel) in &own {
            novel_present += usize::from(*is_novel && !counts.contains_key(run));
            *counts.entry(*run).or_default() += 1;
            while own[first].0 + 2 * self.length < *place {
                let (_, old, was_novel) = own[first];
                first += 1;
                if counts.get_mut(&old).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
                    counts.remove(&old);
                    novel_present -= usize::from(was_novel);
                }
            }
            if counts.len() as f64 >= least_of_all && novel_present as f64 >= NOVELTY * novel {
                return true;
            }
        }
        false
    }
}
