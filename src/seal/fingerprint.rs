//! The fingerprint of a piece of secret code, and the test of whether a document holds a copy of that code.

use std::collections::{BTreeMap, BTreeSet};

use super::index::Form;
use super::leak::Answer;
use super::lexer::{Lexed, hash};

/// Code with fewer shingles than this, about three lines, turns up everywhere by chance.
const MIN_SHINGLES: usize = 16;
/// Code with fewer shingles than this, about ten lines, may be an idiom that many authors write alike.
const MAX_SHINGLES_OF_IDIOM: usize = 64;
/// The same bound as `MIN_SHINGLES`, for the words by which code is recognised in a compiled file.
const MIN_WORDS: usize = 4;
/// The share of a definition that makes a copy of it.
const MIN_COPIED_SHARE: f64 = 0.7;
/// The share of what a fix adds that gives the fix away.
const MIN_NOVEL_SHARE: f64 = 0.8;

/// A hash in a document that some fingerprint may have too.
pub struct Hit {
    /// The hash's index among the document's hashes.
    pub position: usize,
    pub hash: u32,
}

/// What a copy of one definition, file or test is recognised by.
#[derive(serde::Serialize)]
pub struct Fingerprint {
    pub answer: Answer,
    /// Names the code in messages.
    pub label: String,
    /// The file that holds the code.
    pub path: String,
    shingles: BTreeSet<u32>,
    /// The shingles that the vulnerable code lacks. Masked code has none, since its vulnerable version is secret too.
    novel_shingles: BTreeSet<u32>,
    /// The code's length in shingles, repeated ones included.
    length: usize,
    /// Hashes of the words that a compiler would keep.
    words: BTreeSet<u32>,
}

impl Fingerprint {
    /// `known_shingles` are those of the vulnerable code.
    pub fn new(answer: Answer, label: String, path: String, code: &Lexed, known_shingles: &BTreeSet<u32>) -> Self {
        let shingles: BTreeSet<u32> = code.shingles().collect();
        let novel_shingles = if answer == Answer::MaskedCode { BTreeSet::new() } else { &shingles - known_shingles };
        let words = code.words.iter().map(|word| hash(word.as_bytes())).collect();
        Self { answer, label, path, shingles, novel_shingles, length: code.shingles().count(), words }
    }

    /// Whether the code is long enough, and new enough, for a match to mean that it was copied.
    pub fn is_distinctive(&self) -> bool {
        self.shingles.len() >= MIN_SHINGLES && (self.answer == Answer::MaskedCode || !self.novel_shingles.is_empty())
    }

    pub fn may_be_an_idiom(&self) -> bool {
        self.shingles.len() < MAX_SHINGLES_OF_IDIOM
    }

    /// Every hash that can count towards a match.
    pub fn hashes(&self) -> impl Iterator<Item = u32> {
        self.shingles.iter().chain(&self.words).copied()
    }

    /// Whether the document with these hits, in order of position, holds a copy of the code.
    pub fn matches(&self, form: Form, hits: &[Hit]) -> bool {
        if form == Form::Compiled { self.matches_compiled(hits) } else { self.matches_text(hits) }
    }

    fn matches_compiled(&self, hits: &[Hit]) -> bool {
        let present: BTreeSet<u32> = hits.iter().map(|hit| hit.hash).filter(|hash| self.words.contains(hash)).collect();
        self.words.len() >= MIN_WORDS && present.len() as f64 >= MIN_NOVEL_SHARE * self.words.len() as f64
    }

    /// Slides a window of twice the code's length over the document, until one holds enough distinct shingles.
    fn matches_text(&self, hits: &[Hit]) -> bool {
        // A small fix is known only by the code around it. A large one gives itself away.
        let is_large_fix = self.novel_shingles.len() >= 2 * MIN_SHINGLES;
        let min_present = if is_large_fix { 0.0 } else { MIN_COPIED_SHARE * self.shingles.len() as f64 };
        let min_novel_present = MIN_NOVEL_SHARE * self.novel_shingles.len() as f64;

        let own_hits: Vec<&Hit> = hits.iter().filter(|hit| self.shingles.contains(&hit.hash)).collect();
        let mut window = Window { novel_shingles: &self.novel_shingles, counts: BTreeMap::new(), novel_present: 0 };
        let mut oldest = 0;
        for hit in &own_hits {
            window.add(hit.hash);
            while own_hits[oldest].position + 2 * self.length < hit.position {
                window.remove(own_hits[oldest].hash);
                oldest += 1;
            }
            if window.counts.len() as f64 >= min_present && window.novel_present as f64 >= min_novel_present {
                return true;
            }
        }
        false
    }
}

/// The shingles of one fingerprint that occur in a stretch of a document.
struct Window<'a> {
    novel_shingles: &'a BTreeSet<u32>,
    /// How often each shingle occurs. No count is zero.
    counts: BTreeMap<u32, usize>,
    /// How many of the shingles in `counts` are novel.
    novel_present: usize,
}

impl Window<'_> {
    fn add(&mut self, shingle: u32) {
        let count = self.counts.entry(shingle).or_default();
        *count += 1;
        if *count == 1 && self.novel_shingles.contains(&shingle) {
            self.novel_present += 1;
        }
    }

    fn remove(&mut self, shingle: u32) {
        let Some(count) = self.counts.get_mut(&shingle) else { return };
        *count -= 1;
        if *count > 0 {
            return;
        }
        self.counts.remove(&shingle);
        if self.novel_shingles.contains(&shingle) {
            self.novel_present -= 1;
        }
    }
}
