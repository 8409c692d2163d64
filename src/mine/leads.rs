//! Runs the steps that turn feeds into leads.

use std::collections::BTreeMap;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::feed_item::FeedItem;
use super::feeds;
use super::filter::FlawFilter;
use super::merge::RecordMerger;
use super::related_flaws::{FlawNumber, RelationsBuilder};
use super::spill_file::SpillFile;
use crate::machine::Machine;
use crate::record::{DropReason, FORMAT, Lead};
use crate::store::files;

type Deliver<'a> = &'a mut dyn FnMut(&Lead) -> Result<()>;

/// Makes leads from feeds.
pub struct Miner<'a> {
    pub machine: &'a Machine,
    /// Paths, advisory ids or packages, as the user wrote them.
    pub feeds: &'a [String],
    pub filter: &'a FlawFilter,
}

/// All that the feeds held.
struct FeedContents {
    records: RecordMerger,
    language_by_repository: BTreeMap<String, String>,
}

/// A lead that does not yet name the flaws that are related to it.
#[derive(Serialize, Deserialize)]
struct UnfinishedLead {
    number: FlawNumber,
    lead: Lead,
}

impl Miner<'_> {
    /// Delivers a lead for every flaw in the feeds, dropped or not, and for every record that could not be used.
    pub fn mine(&self, deliver: Deliver) -> Result<()> {
        let contents = self.read_feeds(deliver)?;

        // Leads refer to each other, so all are made before any is finished.
        let mut unfinished = SpillFile::new(&self.machine.cache)?;
        let mut relations = RelationsBuilder::default();
        contents.records.for_each_merged(&mut |mut flaw| {
            match self.filter.apply(&mut flaw, &contents.language_by_repository) {
                Some(DropReason::Malware) => deliver(&dropped_lead(DropReason::Malware, flaw.records, None)),
                Some(reason) => {
                    // A flaw that we drop may still share its fix with one that we keep.
                    relations.add(&flaw);
                    deliver(&dropped_lead(reason, flaw.records, None))
                }
                None => {
                    let number = relations.add(&flaw);
                    unfinished.push(&UnfinishedLead { number, lead: flaw.into_lead() })
                }
            }
        })?;

        let relations = relations.build();
        for entry in unfinished.into_values()? {
            let UnfinishedLead { number, mut lead } = entry?;
            lead.shares_fix_with = relations.sharing_fix_with(number);
            lead.later_advisories = relations.still_in_fixed_release_of(number);
            lead.filters = self.filter.forging.clone();
            deliver(&lead)?;
        }
        Ok(())
    }

    /// Writes the leads to a file as JSON Lines, and shows each to `observe` first. The file is replaced only if every
    /// feed was read to its end.
    pub fn mine_to_file(&self, path: &Path, observe: &mut dyn FnMut(&Lead)) -> Result<()> {
        // `write_with` passes on only I/O errors, so the real error is kept here.
        let mut mined = Ok(());
        let written = files::write_with(&std::path::absolute(path)?, |file| {
            let mut writer = BufWriter::new(file);
            mined = self.mine(&mut |lead| {
                observe(lead);
                writeln!(writer, "{}", serde_json::to_string(lead)?)?;
                Ok(())
            });
            if mined.is_err() {
                return Err(ErrorKind::Interrupted.into());
            }
            writer.flush()
        });
        mined?;
        written
    }

    /// Records that are unusable or withdrawn are delivered at once, as dropped leads.
    fn read_feeds(&self, deliver: Deliver) -> Result<FeedContents> {
        for feed in self.feeds {
            feeds::check_exists(feed)?;
        }
        let mut records = RecordMerger::new(&self.machine.cache)?;
        let mut language_by_repository = BTreeMap::new();
        for feed in self.feeds {
            feeds::read(self.machine, feed, &mut |item| match item {
                // A withdrawn record often duplicates one that stands, so it must not take its aliases with it.
                FeedItem::Flaw(flaw) if flaw.is_withdrawn => {
                    deliver(&dropped_lead(DropReason::Withdrawn, flaw.records, None))
                }
                FeedItem::Flaw(flaw) => records.add(&flaw),
                FeedItem::Unusable { reason, place, detail } => {
                    deliver(&dropped_lead(reason, vec![place], Some(detail)))
                }
                FeedItem::Language { repository, language } => {
                    language_by_repository.insert(repository, language);
                    Ok(())
                }
            })?;
        }
        Ok(FeedContents { records, language_by_repository })
    }
}

fn dropped_lead(reason: DropReason, records: Vec<String>, detail: Option<String>) -> Lead {
    Lead { format: FORMAT, records, dropped: Some(reason), detail, ..Lead::default() }
}
