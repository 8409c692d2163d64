//! Lists a large gym without reading every case, by keeping each case's listing in the cache.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::files;
use super::gym::Gym;
use crate::record::{Digest, Listing};

/// A gym with fewer cases is read quickly enough without the cache.
const MIN_CASES_TO_CACHE: usize = 100;

/// Identifies one version of a file, by its inode, its size, and the seconds and nanoseconds of its change time.
/// Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct FileVersion(u64, u64, i64, i64);

impl FileVersion {
    /// `None` for a file that changed in the last second or two. A file can change twice within one tick of the clock,
    /// so such a file could change again and still look the same.
    fn of(file: &Metadata, now: jiff::Timestamp) -> Option<Self> {
        if file.ctime() >= now.as_second() - 1 {
            return None;
        }
        Some(Self(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }
}

struct ListedCase {
    /// The version of its `case.json`, if that can be relied on.
    version: Option<FileVersion>,
    listing: Result<Listing>,
}

impl Gym {
    /// Every case, selected or not, in the order of their names. A case that cannot be read is listed as its error.
    pub fn listings(&self) -> Result<Vec<Result<Listing>>> {
        let names = files::names_in(&self.root.join("cases"))?;
        let cache_file = self.listings_cache_file(names.len())?;
        let mut cached = cache_file.as_deref().map(read_cached).unwrap_or_default();

        let now = jiff::Timestamp::now();
        let mut is_cache_stale = false;
        let mut cases = Vec::new();
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let version = match self.case_folder(name).join("case.json").metadata() {
                Ok(metadata) => FileVersion::of(&metadata, now),
                Err(_) if self.case_folder(name).is_dir() => None,
                Err(_) => continue,
            };
            let listing = match version.and_then(|version| cached.remove(&version)) {
                Some(listing) if listing.name == *name => Ok(listing),
                _ => {
                    let listing = self.case(name).map(|case| Listing::of(&case));
                    is_cache_stale |= version.is_some() && listing.is_ok();
                    listing
                }
            };
            cases.push(ListedCase { version, listing });
        }
        if is_cache_stale && let Some(cache_file) = cache_file {
            // If this fails, the next listing is only slower.
            let _ = write_cached(&cache_file, &cases);
        }
        Ok(cases.into_iter().map(|case| case.listing).collect())
    }

    /// Where this gym's listings are cached. `None` if the gym is small, or the cache cannot be opened.
    fn listings_cache_file(&self, case_count: usize) -> Result<Option<PathBuf>> {
        let key = Digest::of_value(&(self.root.canonicalize()?.to_string_lossy(), env!("CARGO_PKG_VERSION")));
        if case_count < MIN_CASES_TO_CACHE {
            return Ok(None);
        }
        let Ok(cache) = Cache::open() else { return Ok(None) };
        Ok(Some(cache.area("listings").join(key.short() + ".json")))
    }
}

fn read_cached(cache_file: &Path) -> BTreeMap<FileVersion, Listing> {
    let pairs: Vec<(FileVersion, Listing)> = files::read_json(cache_file).unwrap_or_default();
    BTreeMap::from_iter(pairs)
}

fn write_cached(cache_file: &Path, cases: &[ListedCase]) -> Result<()> {
    let mut pairs = Vec::new();
    for case in cases {
        if let ListedCase { version: Some(version), listing: Ok(listing) } = case {
            pairs.push((version, listing));
        }
    }
    files::write(cache_file, &serde_json::to_vec(&pairs)?)
}
