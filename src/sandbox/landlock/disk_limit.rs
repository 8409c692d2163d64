//! Watches how much a sandbox has written. Its folders are on the cache's disk, so nothing else bounds their size.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::plan::Place;
use crate::store::files;

const MIN_PAUSE: Duration = Duration::from_millis(100);
/// Measuring a large tree takes a while, and should take no more than this share of the time.
const MAX_SHARE_OF_TIME: u32 = 20;
/// An empty file takes no block, and there is only room for so many.
const MIN_FILE_BYTES: u64 = 512;

/// Returns once a place holds more than it may. `process_ids` are the sandbox's present processes.
pub fn wait_until_exceeded<'a>(places: &'a [Place], process_ids: &Mutex<HashSet<i32>>) -> &'a Place {
    let mut pause = MIN_PAUSE;
    loop {
        std::thread::sleep(pause);
        let started = Instant::now();
        let process_ids = process_ids.lock().expect("no holder panics").clone();
        for place in places {
            let Some(max_bytes) = place.max_bytes else { continue };
            if bytes_beneath(&place.on_host) + bytes_of_deleted_files(&place.on_host, &process_ids) > max_bytes {
                return place;
            }
        }
        pause = MIN_PAUSE.max(started.elapsed() * MAX_SHARE_OF_TIME);
    }
}

fn bytes_beneath(folder: &Path) -> u64 {
    let mut total = 0;
    let mut pending = vec![folder.to_owned()];
    // A folder may vanish or be unreadable, which must not end the count.
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            total += (metadata.blocks() * 512).max(MIN_FILE_BYTES) / metadata.nlink().max(1);
            if metadata.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    total
}

/// A deleted file takes up room for as long as a process has it open.
fn bytes_of_deleted_files(folder: &Path, process_ids: &HashSet<i32>) -> u64 {
    let mut counted = HashSet::new();
    let mut total = 0;
    for id in process_ids {
        let descriptors = Path::new("/proc").join(id.to_string()).join("fd");
        for name in files::names_in(&descriptors).unwrap_or_default() {
            let link = descriptors.join(name);
            if link.read_link().is_ok_and(|target| target.starts_with(folder))
                && let Ok(metadata) = link.metadata()
                && metadata.nlink() == 0
                && counted.insert(metadata.ino())
            {
                total += metadata.blocks() * 512;
            }
        }
    }
    total
}
