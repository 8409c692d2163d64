//! Feeds in; leads and splits out. Nothing here asks a package registry.

mod feeds;
pub mod import;
mod kin;
mod morefixes;
mod pile;
pub mod sieve;
pub mod split;

use std::collections::BTreeMap;

use anyhow::Result;

use kin::Kin;
use pile::{Pile, Spill};
use sieve::Sieve;

use crate::machine::Machine;
use crate::record::{Dropped, FORMAT, Lead};
use crate::source::flaw::Flaw;

/// What a feed holds.
pub enum Item {
    Flaw(Box<Flaw>),
    /// Something that is not a record after all: where it is, and why.
    Fault(Dropped, String, String),
    /// A repository's main language.
    Language {
        repository: String,
        language: String,
    },
}

/// Hands over a lead for every flaw in the feeds, and for every record that could not be used.
pub fn mine(
    machine: &Machine,
    feeds: &[String],
    sieve: &Sieve,
    deliver: &mut dyn FnMut(&Lead) -> Result<()>,
) -> Result<()> {
    feeds.iter().try_for_each(|feed| feeds::check(feed))?;
    let (mut pile, mut languages) = (Pile::new(&machine.cache)?, BTreeMap::new());
    let dropped =
        |why, records, detail| Lead { format: FORMAT, records, dropped: Some(why), detail, ..Lead::default() };
    for feed in feeds {
        feeds::read(machine, feed, &mut |item| match item {
            // It is often a duplicate of a record that stands, so it takes none of its aliases with it.
            Item::Flaw(flaw) if flaw.is_withdrawn => deliver(&dropped(Dropped::Withdrawn, flaw.records, None)),
            Item::Flaw(flaw) => pile.add(&flaw),
            Item::Fault(why, place, detail) => deliver(&dropped(why, vec![place], Some(detail))),
            Item::Language { repository, language } => {
                languages.insert(repository, language);
                Ok(())
            }
        })?;
    }
    // Leads refer to each other, so all are made before any is finished.
    let (mut kept, mut kin) = (Spill::new(&machine.cache)?, Kin::default());
    pile.each_merged(&mut |mut flaw| {
        let verdict = sieve.sift(&mut flaw, &languages);
        let place = (verdict != Some(Dropped::Malware)).then(|| kin.add(&flaw));
        match verdict {
            Some(why) => deliver(&dropped(why, flaw.records, None)),
            None => kept.push(&(place, flaw.into_lead())).map(drop),
        }
    })?;
    let relations = kin.relations();
    for entry in kept.into_items::<(Option<u32>, Lead)>()? {
        let (place, lead) = entry?;
        let (shares_fix_with, later_advisories) = place.map(|place| relations.of(place)).unwrap_or_default();
        deliver(&Lead { shares_fix_with, later_advisories, filters: sieve.forging.clone(), ..lead })?;
    }
    Ok(())
}
