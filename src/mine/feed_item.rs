//! What the readers of feeds produce.

use anyhow::Result;

use crate::record::DropReason;
use crate::source::flaw::Flaw;

/// One thing that was read from a feed.
pub enum FeedItem {
    Flaw(Box<Flaw>),
    /// Something that could not be used as a record. `place` says where it is, and `detail` what is wrong.
    Unusable {
        reason: DropReason,
        place: String,
        detail: String,
    },
    /// A repository's main language.
    Language {
        repository: String,
        language: String,
    },
}

impl FeedItem {
    pub fn unreadable(place: &str, detail: impl Into<String>) -> Self {
        Self::Unusable { reason: DropReason::Unreadable, place: place.to_owned(), detail: detail.into() }
    }
}

/// Receives a feed's items one at a time, since a feed may not fit in memory. An error stops the reading.
pub type Visit<'a> = &'a mut dyn FnMut(FeedItem) -> Result<()>;
