//! Merges the records that describe one flaw, which are those that share an id or alias.
//!
//! One CVE id may cover several flaws, each with a record of its own in one database. Those records stay apart.

use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::groups::Groups;
use super::spill_file::SpillFile;
use crate::source::flaw::Flaw;
use crate::store::Cache;

/// Collects records until all are known. Their text waits on disk, so that only their ids take memory.
pub struct RecordMerger {
    records: SpillFile,
    /// Record `n` lies between `offsets[n]` and `offsets[n + 1]`.
    offsets: Vec<u64>,
    groups: Groups,
}

impl RecordMerger {
    pub fn new(cache: &Cache) -> Result<Self> {
        Ok(Self { records: SpillFile::new(cache)?, offsets: vec![0], groups: Groups::default() })
    }

    pub fn add(&mut self, record: &Flaw) -> Result<()> {
        self.records.push(record)?;
        self.offsets.push(self.records.end_offset());
        self.groups.add(&record.advisory.ids);
        Ok(())
    }

    /// Visits each flaw, in the order of their first records.
    pub fn for_each_merged(self, visit: &mut dyn FnMut(Flaw) -> Result<()>) -> Result<()> {
        let file = self.records.into_file()?;
        for group in self.groups.into_groups() {
            let mut records = Vec::new();
            for record in group {
                let start = self.offsets[record];
                let end = self.offsets[record + 1];
                let mut line = vec![0; (end - start) as usize];
                file.read_exact_at(&mut line, start)?;
                records.push(serde_json::from_slice(&line)?);
            }
            flaws_among(records).into_iter().try_for_each(&mut *visit)?;
        }
        Ok(())
    }
}

/// Merges records that are linked by their aliases into as few flaws as their databases allow.
fn flaws_among(records: Vec<Flaw>) -> Vec<Flaw> {
    // MoreFixes' descriptions and labels only add to a record, and make no flaw by themselves.
    let (additions, records): (Vec<Flaw>, Vec<Flaw>) =
        records.into_iter().partition(|record| record.records.is_empty());
    let alone = (0..records.len()).map(|index| vec![index]).collect();
    let by_id = |one: &Flaw, other: &Flaw| names_a_record_of(one, other) || names_a_record_of(other, one);
    let groups = join_groups(&records, join_groups(&records, alone, by_id), share_an_id);
    let mut flaws = Vec::new();
    for mut group in groups {
        // The order of the feeds decides whose wording a flaw keeps.
        group.sort();
        let mut flaw = records[group[0]].clone();
        for index in &group[1..] {
            flaw.merge(records[*index].clone());
        }
        flaws.push(flaw);
    }
    for addition in additions {
        for flaw in flaws.iter_mut().filter(|flaw| share_an_id(flaw, &addition)) {
            flaw.merge(addition.clone());
        }
    }
    flaws
}

/// Joins each group to the first that it is linked to, and goes on until no two can be joined. A group holds indices of
/// `records`.
fn join_groups(records: &[Flaw], groups: Vec<Vec<usize>>, are_linked: fn(&Flaw, &Flaw) -> bool) -> Vec<Vec<usize>> {
    let any_pair = |one: &[usize], other: &[usize], holds: fn(&Flaw, &Flaw) -> bool| {
        one.iter().any(|first| other.iter().any(|second| holds(&records[*first], &records[*second])))
    };
    let group_count = groups.len();
    let mut joined: Vec<Vec<usize>> = Vec::new();
    for group in groups {
        let fits =
            |earlier: &[usize]| any_pair(earlier, &group, are_linked) && !any_pair(earlier, &group, are_told_apart);
        match joined.iter_mut().find(|earlier| fits(earlier)) {
            Some(earlier) => earlier.extend(group),
            None => joined.push(group),
        }
    }
    if joined.len() < group_count { join_groups(records, joined, are_linked) } else { joined }
}

fn share_an_id(one: &Flaw, other: &Flaw) -> bool {
    one.advisory.ids.iter().any(|id| other.advisory.ids.contains(id))
}

/// The ids of a flaw's records. A row of MoreFixes is called `ID@COMMIT`.
fn record_ids(flaw: &Flaw) -> impl Iterator<Item = &str> {
    flaw.records.iter().map(|record| record.split('@').next().unwrap_or(record))
}

fn names_a_record_of(one: &Flaw, other: &Flaw) -> bool {
    record_ids(other).any(|id| one.advisory.ids.iter().any(|named| named == id))
}

/// Whether one database has a record for each of the two.
fn are_told_apart(one: &Flaw, other: &Flaw) -> bool {
    let database = |id: &str| id.split('-').next().map(str::to_owned);
    record_ids(one).any(|first| record_ids(other).any(|second| first != second && database(first) == database(second)))
}
