//! Merges the records that describe one flaw, which are those that share an id or alias.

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
            let mut merged = Flaw::default();
            for record in group {
                let start = self.offsets[record];
                let end = self.offsets[record + 1];
                let mut line = vec![0; (end - start) as usize];
                file.read_exact_at(&mut line, start)?;
                merged.merge(serde_json::from_slice(&line)?);
            }
            // MoreFixes' descriptions and labels only add to a record, and make no flaw by themselves.
            if !merged.records.is_empty() {
                visit(merged)?;
            }
        }
        Ok(())
    }
}
