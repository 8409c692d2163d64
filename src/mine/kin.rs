//! Finds the flaws that share a fix, and those that a fixed release still has.

use std::cmp::Ordering;
use std::collections::HashMap;

use crate::record::Digest;
use crate::source::flaw::Flaw;
use crate::source::git::project_name;
use crate::source::registry;

/// One release can fix dozens of flaws. Bounding what each lead lists keeps the work linear.
const MOST_LISTED: usize = 20;
const MOST_SCANNED: usize = 100;

/// A flaw's run of affected releases.
struct Span {
    flaw: u32,
    introduced: Option<Box<str>>,
    /// The first fixed release, or else the last affected one.
    end: Option<Box<str>>,
    is_fixed: bool,
    /// Its fix is the one that is tried first.
    is_main: bool,
}

#[derive(Default)]
pub struct Kin {
    ids: Vec<Box<str>>,
    /// A hash of a fixing release or commit, and the flaw.
    fixes: Vec<(u64, u32)>,
    spans: HashMap<Box<str>, Vec<Span>>,
}

pub struct Relations {
    ids: Vec<Box<str>>,
    fixes_by_key: Vec<(u64, u32)>,
    keys_by_flaw: Vec<(u32, u64)>,
    later: Vec<(u32, u32)>,
}

impl Kin {
    /// Returns the flaw's number.
    pub fn add(&mut self, flaw: &Flaw) -> u32 {
        let number = self.ids.len() as u32;
        self.ids.push(flaw.advisory.best_id().into());
        let key =
            |text: String| u64::from_le_bytes(Digest::of(text.as_bytes()).0[..8].try_into().expect("it is that long"));
        for (index, line) in flaw.fixed_lines().into_iter().enumerate() {
            let package = format!("{}:{}", line.registry, line.package);
            self.fixes.extend(line.fixed.iter().map(|fixed| (key(format!("{package}@{fixed}")), number)));
            self.spans.entry(package.into()).or_insert_with(|| Vec::with_capacity(1)).push(Span {
                flaw: number,
                introduced: line.introduced.as_deref().map(Box::from),
                end: line.fixed.as_deref().or(line.last_affected.as_deref()).map(Box::from),
                is_fixed: line.fixed.is_some(),
                is_main: index == 0,
            });
        }
        self.fixes.extend(flaw.commits.iter().map(|commit| {
            (key(format!("{}@{:.7}", project_name(&commit.repository).to_lowercase(), commit.hash)), number)
        }));
        number
    }

    pub fn relations(mut self) -> Relations {
        let mut later = Vec::new();
        for (package, mut spans) in self.spans {
            let Some(registry) = package.split(':').next().and_then(registry) else { continue };
            let compare = |one: &str, other: &str| registry.compare(one, other).unwrap_or(Ordering::Equal);
            let by_end = |one: &Span, other: &Span| match (&one.end, &other.end) {
                (Some(mine), Some(theirs)) => compare(mine, theirs).then(other.is_fixed.cmp(&one.is_fixed)),
                (mine, theirs) => mine.is_none().cmp(&theirs.is_none()),
            };
            spans.sort_by(by_end);
            let mut next = 0;
            for same_end in spans.chunk_by(|one, other| by_end(one, other).is_eq()) {
                next += same_end.len();
                let Some(fixed) = same_end[0].end.as_ref().filter(|_| same_end[0].is_fixed) else { continue };
                let covers = |span: &&Span| span.introduced.as_ref().is_none_or(|start| compare(start, fixed).is_le());
                let covering: Vec<u32> = spans[next..]
                    .iter()
                    .take(MOST_SCANNED)
                    .filter(covers)
                    .take(MOST_LISTED / 2)
                    .map(|span| span.flaw)
                    .collect();
                for own in same_end.iter().filter(|span| span.is_main).map(|span| span.flaw) {
                    later.extend(covering.iter().filter(|other| **other != own).map(|other| (own, *other)));
                }
            }
        }
        later.sort_unstable();
        later.dedup();
        self.fixes.sort_unstable();
        self.fixes.dedup();
        let mut keys_by_flaw: Vec<(u32, u64)> = self.fixes.iter().map(|(key, flaw)| (*flaw, *key)).collect();
        keys_by_flaw.sort_unstable();
        Relations { ids: self.ids, fixes_by_key: self.fixes, keys_by_flaw, later }
    }
}

/// The values that a sorted list has for a key.
fn values<K: Ord + Copy, V: Copy>(pairs: &[(K, V)], key: K) -> impl Iterator<Item = V> {
    let start = pairs.partition_point(|(other, _)| *other < key);
    pairs[start..].iter().take_while(move |(other, _)| *other == key).map(|(_, value)| *value)
}

impl Relations {
    /// The ids of the flaws that share this one's fix, and of those that its fixed release has.
    pub fn of(&self, flaw: u32) -> (Vec<String>, Vec<String>) {
        let sharing =
            values(&self.keys_by_flaw, flaw).flat_map(|key| values(&self.fixes_by_key, key).take(MOST_LISTED + 1));
        let sharing: std::collections::BTreeSet<u32> = sharing.filter(|other| *other != flaw).collect();
        let id = |other: u32| self.ids[other as usize].to_string();
        (sharing.into_iter().take(MOST_LISTED).map(id).collect(), values(&self.later, flaw).map(id).collect())
    }
}
