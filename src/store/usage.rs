//! What the cache weighs, and making it lighter.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use serde::Serialize;

use super::cache::SHARED_DOWNLOADS;
use super::{Cache, files};

/// Each kind of content, and its folders. A file shared by hard links counts for the first kind that has it.
const KINDS: [(&str, &[&str]); 6] = [
    ("runtimes and tools", &["prefixes", "solves"]),
    ("environments", &["environments", "projects", "builds", "wheels"]),
    ("source trees", &["trees", "git", "archives", "cases"]),
    ("indexes", &["indexes", "listings"]),
    ("verdicts and logs", &["verdicts", "stages"]),
    ("downloads", &SHARED_DOWNLOADS),
];

#[derive(Serialize)]
pub struct Usage {
    pub kind: &'static str,
    pub bytes: u64,
}

impl Cache {
    pub fn usage(&self) -> Vec<Usage> {
        let mut seen = BTreeSet::new();
        let mut weigh = |area: &&str| {
            let mut bytes = 0;
            // Another command may be changing it; what we miss only makes the figure low.
            let _ = files::walk(&self.area(area), &mut |_, metadata| {
                bytes += if seen.insert(metadata.ino()) { metadata.blocks() * 512 } else { 0 };
                Ok(())
            });
            bytes
        };
        KINDS.iter().map(|(kind, areas)| Usage { kind, bytes: areas.iter().map(&mut weigh).sum() }).collect()
    }

    /// Removes every entry, or every entry that this process has not used. It refuses while another command runs.
    pub fn clear(&self, keep_used: bool) -> Result<()> {
        let _alone = self.exclude_others()?;
        let kept = if keep_used { self.used() } else { BTreeSet::new() };
        for area in KINDS.iter().flat_map(|(_, areas)| areas.iter()) {
            for name in files::names_in(&self.area(area))? {
                if !kept.contains(&format!("{area}/{}", name.trim_end_matches(".manifest"))) {
                    self.discard(&self.area(area).join(name))?;
                }
            }
        }
        Ok(())
    }
}
