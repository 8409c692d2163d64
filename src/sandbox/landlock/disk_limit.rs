//! Watches how much a sandbox has written. Its folders are on the cache's disk, so nothing else bounds their size.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use super::plan::Place;
use crate::sandbox::on_disk::{MIN_MEASURING_PAUSE, bytes_beneath, measuring_pause};
use crate::store::files;

/// Returns once a place holds more than it may. `process_ids` are the sandbox's present processes.
pub fn wait_until_exceeded<'a>(places: &'a [Place], process_ids: &Mutex<HashSet<i32>>) -> &'a Place {
    let mut pause = MIN_MEASURING_PAUSE;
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
        pause = measuring_pause(started.elapsed());
    }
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
