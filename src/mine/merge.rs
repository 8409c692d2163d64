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
    let linked_by_id =
        merge_where(records, |one, other| names_a_record_of(one, other) || names_a_record_of(other, one));
    let mut flaws = merge_where(linked_by_id, share_an_id);
    for addition in additions {
        for flaw in flaws.iter_mut().filter(|flaw| share_an_id(flaw, &addition)) {
            flaw.merge(addition.clone());
        }
    }
    flaws
}

/// Merges each record into the first flaw that it is linked to, and goes on until no two can be merged.
fn merge_where(records: Vec<Flaw>, are_linked: impl Fn(&Flaw, &Flaw) -> bool + Copy) -> Vec<Flaw> {
    let record_count = records.len();
    let mut flaws: Vec<Flaw> = Vec::new();
    for record in records {
        match flaws.iter_mut().find(|flaw| are_linked(flaw, &record) && !are_told_apart(flaw, &record)) {
            Some(flaw) => flaw.merge(record),
            None => flaws.push(record),
        }
    }
    if flaws.len() < record_count { merge_where(flaws, are_linked) } else { flaws }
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
