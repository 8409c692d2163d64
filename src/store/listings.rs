//! Lists a large gym without reading every case, from notes kept in the cache.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use super::{Cache, Gym, files};
use crate::record::{Digest, Listing};

/// Fewer are read in no time, and need no cache.
const FEWEST_NOTED: usize = 100;

/// A file's number, size and time of last change. Unlike the time of writing, that cannot be set back.
type Stamp = (u64, u64, i64, i64);

impl Gym {
    /// Every case, selected or not, in the order of their names.
    pub fn listings(&self) -> Result<Vec<Result<Listing>>> {
        let names = files::names_in(&self.root.join("cases"))?;
        let cache = (names.len() >= FEWEST_NOTED).then(Cache::open).and_then(Result::ok);
        let key = Digest::of_value(&(self.root.canonicalize()?.to_string_lossy(), env!("CARGO_PKG_VERSION")));
        let place = cache.map(|cache| cache.area("listings").join(key.short() + ".json"));
        let noted: Vec<(Stamp, Listing)> =
            place.as_ref().and_then(|place| files::read_json(place).ok()).unwrap_or_default();
        let mut noted = BTreeMap::from_iter(noted);

        // A file can change twice within one tick of the clock, so a fresh one is not noted.
        let (settled, mut has_news, mut found) = (jiff::Timestamp::now().as_second() - 1, false, Vec::new());
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let file = self.folder(name).join("case.json").metadata().ok();
            if file.is_none() && !self.folder(name).is_dir() {
                continue;
            }
            let stamp = file.filter(|file| file.ctime() < settled);
            let stamp = stamp.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
            let known = stamp.and_then(|stamp| noted.remove(&stamp)).filter(|listing| listing.name == *name);
            let is_new = known.is_none();
            let listing = known.map_or_else(|| self.case(name).map(|case| Listing::of(&case)), Ok);
            has_news |= is_new && stamp.is_some() && listing.is_ok();
            found.push((stamp, listing));
        }
        if let Some(place) = place.filter(|_| has_news) {
            let notes = found.iter().filter_map(|(stamp, listing)| stamp.zip(listing.as_ref().ok()));
            // Without the notes, the next listing is only slower.
            let _ = files::write(&place, &serde_json::to_vec(&Vec::from_iter(notes))?);
        }
        Ok(found.into_iter().map(|(_, listing)| listing).collect())
    }
}
