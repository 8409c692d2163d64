//! Finds the flaws that share a fix, and those that a flaw's fixed release still has.
//!
//! This holds something for every flaw of a feed in memory, so it uses numbers, hashes and sorted lists.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

use crate::record::Digest;
use crate::source::flaw::Flaw;
use crate::source::git::project_name;
use crate::source::{Registry, registry_by_prefix};

// One release can fix dozens of flaws. Bounding what each lead lists keeps the work linear.
const MAX_SHARING_FIX: usize = 20;
const MAX_LATER_FLAWS: usize = 10;
const MAX_SCANNED_RANGES: usize = 100;

/// A flaw's position in the order in which the flaws were added.
pub type FlawNumber = u32;
/// A hash of a fixing release or commit.
type FixKey = u64;

/// A run of one package's releases that have a flaw.
struct ReleaseRange {
    flaw: FlawNumber,
    introduced: Option<Box<str>>,
    /// The first fixed release, or else the last affected one.
    end: Option<Box<str>>,
    is_fixed: bool,
    /// Whether this range's fix is the one that the forge tries first.
    is_main: bool,
}

/// Collects the fixes and affected releases of all flaws.
#[derive(Default)]
pub struct RelationsBuilder {
    ids: Vec<Box<str>>,
    fixes: Vec<(FixKey, FlawNumber)>,
    /// By `REGISTRY:PACKAGE`.
    ranges: HashMap<Box<str>, Vec<ReleaseRange>>,
}

/// Says which flaws are related to a given one.
pub struct Relations {
    ids: Vec<Box<str>>,
    flaws_by_fix: SortedPairs<FixKey, FlawNumber>,
    fixes_by_flaw: SortedPairs<FlawNumber, FixKey>,
    later_flaws: SortedPairs<FlawNumber, FlawNumber>,
}

impl RelationsBuilder {
    pub fn add(&mut self, flaw: &Flaw) -> FlawNumber {
        let number = self.ids.len() as FlawNumber;
        self.ids.push(flaw.advisory.best_id().into());
        for (index, range) in flaw.fixed_ranges().into_iter().enumerate() {
            let package = format!("{}:{}", range.registry, range.package);
            if let Some(fixed) = &range.fixed {
                self.fixes.push((fix_key(&format!("{package}@{fixed}")), number));
            }
            // Most packages have one range, and a new `Vec` would make room for four.
            let ranges = self.ranges.entry(package.into()).or_insert_with(|| Vec::with_capacity(1));
            ranges.push(ReleaseRange {
                flaw: number,
                introduced: range.introduced.as_deref().map(Box::from),
                end: range.fixed.as_deref().or(range.last_affected.as_deref()).map(Box::from),
                is_fixed: range.fixed.is_some(),
                is_main: index == 0,
            });
        }
        for commit in &flaw.commits {
            let project = project_name(&commit.repository).to_lowercase();
            self.fixes.push((fix_key(&format!("{project}@{:.7}", commit.hash)), number));
        }
        number
    }

    pub fn build(self) -> Relations {
        let mut later_flaws = Vec::new();
        for (package, ranges) in self.ranges {
            if let Some(registry) = package.split(':').next().and_then(registry_by_prefix) {
                later_flaws.extend(later_flaws_in_package(registry, ranges));
            }
        }
        let fixes_by_flaw = self.fixes.iter().map(|&(fix, flaw)| (flaw, fix)).collect();
        Relations {
            ids: self.ids,
            flaws_by_fix: SortedPairs::new(self.fixes),
            fixes_by_flaw: SortedPairs::new(fixes_by_flaw),
            later_flaws: SortedPairs::new(later_flaws),
        }
    }
}

fn fix_key(fix: &str) -> FixKey {
    let digest = Digest::of(fix.as_bytes());
    FixKey::from_le_bytes(digest.0[..8].try_into().expect("a digest has more than 8 bytes"))
}

/// Pairs each flaw of a package with the other flaws that its fixed release has.
fn later_flaws_in_package(registry: &dyn Registry, mut ranges: Vec<ReleaseRange>) -> Vec<(FlawNumber, FlawNumber)> {
    ranges.sort_by(|one, other| compare_ends(registry, one, other));
    let mut pairs = Vec::new();
    let mut ending_later = &ranges[..];
    for same_end in ranges.chunk_by(|one, other| compare_ends(registry, one, other).is_eq()) {
        ending_later = &ending_later[same_end.len()..];
        let ReleaseRange { end: Some(fixed_release), is_fixed: true, .. } = &same_end[0] else { continue };
        let later_flaws = flaws_introduced_by(registry, fixed_release, ending_later);
        for range in same_end.iter().filter(|range| range.is_main) {
            for &later in &later_flaws {
                if later != range.flaw {
                    pairs.push((range.flaw, later));
                }
            }
        }
    }
    pairs
}

/// The flaws of the first few `ranges` that begin at or before `release`.
fn flaws_introduced_by(registry: &dyn Registry, release: &str, ranges: &[ReleaseRange]) -> Vec<FlawNumber> {
    let has_begun = |range: &&ReleaseRange| match &range.introduced {
        Some(introduced) => compare_versions(registry, introduced, release).is_le(),
        None => true,
    };
    let scanned = ranges.iter().take(MAX_SCANNED_RANGES);
    scanned.filter(has_begun).take(MAX_LATER_FLAWS).map(|range| range.flaw).collect()
}

/// Orders ranges by their ends, with endless ones last. A range that is fixed in a release ends before one whose last
/// affected release that is.
fn compare_ends(registry: &dyn Registry, one: &ReleaseRange, other: &ReleaseRange) -> Ordering {
    match (&one.end, &other.end) {
        (Some(one_end), Some(other_end)) => {
            compare_versions(registry, one_end, other_end).then(other.is_fixed.cmp(&one.is_fixed))
        }
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => Ordering::Equal,
    }
}

fn compare_versions(registry: &dyn Registry, one: &str, other: &str) -> Ordering {
    registry.compare(one, other).unwrap_or(Ordering::Equal)
}

impl Relations {
    /// The ids of the other flaws that are fixed by the same release or commit as this one.
    pub fn sharing_fix_with(&self, flaw: FlawNumber) -> Vec<String> {
        let mut others = BTreeSet::new();
        for fix in self.fixes_by_flaw.values(flaw) {
            // One more than the limit, since the flaw itself may be among them.
            others.extend(self.flaws_by_fix.values(fix).take(MAX_SHARING_FIX + 1));
        }
        others.remove(&flaw);
        others.into_iter().take(MAX_SHARING_FIX).map(|other| self.id_of(other)).collect()
    }

    /// The ids of the other flaws that this one's fixed release has.
    pub fn still_in_fixed_release_of(&self, flaw: FlawNumber) -> Vec<String> {
        self.later_flaws.values(flaw).map(|other| self.id_of(other)).collect()
    }

    fn id_of(&self, flaw: FlawNumber) -> String {
        self.ids[flaw as usize].to_string()
    }
}

/// A map from a key to several values, which takes no more memory than its pairs.
struct SortedPairs<K, V>(Vec<(K, V)>);

impl<K: Ord + Copy, V: Ord + Copy> SortedPairs<K, V> {
    fn new(mut pairs: Vec<(K, V)>) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        Self(pairs)
    }

    fn values(&self, key: K) -> impl Iterator<Item = V> {
        let start = self.0.partition_point(|(other, _)| *other < key);
        self.0[start..].iter().take_while(move |(other, _)| *other == key).map(|(_, value)| *value)
    }
}
