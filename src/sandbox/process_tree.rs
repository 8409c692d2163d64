//! Reads from `/proc` what a process and all its descendants use. It needs no privilege and no control group.
//!
//! What cannot be read counts as nothing. That is so for a process that has just ended, and for a container, whose
//! processes are not our descendants.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::store::files::names_in;

/// One thread's times since it started.
#[derive(Clone, Copy, Default)]
pub struct ThreadTimes {
    /// On a processor.
    pub running: Duration,
    /// Ready to run, while every processor was taken.
    pub waiting: Duration,
}

/// The times of every thread, by its folder in `/proc`.
pub fn thread_times(root: u32) -> impl Iterator<Item = (PathBuf, ThreadTimes)> {
    processes(root).into_iter().flat_map(threads_of).filter_map(|thread| {
        // The first two numbers are these times, in nanoseconds.
        let numbers = numbers_in(thread.join("schedstat"));
        let running = Duration::from_nanos(*numbers.first()?);
        let waiting = Duration::from_nanos(*numbers.get(1)?);
        Some((thread, ThreadTimes { running, waiting }))
    })
}

pub fn resident_bytes(root: u32) -> u64 {
    let mut pages = 0;
    for process in processes(root) {
        pages += numbers_in(format!("/proc/{process}/statm").into()).get(1).unwrap_or(&0);
    }
    pages * rustix::param::page_size() as u64
}

fn processes(root: u32) -> Vec<u64> {
    let mut found = Vec::new();
    let mut pending = vec![u64::from(root)];
    while let Some(process) = pending.pop() {
        found.push(process);
        for thread in threads_of(process) {
            pending.extend(numbers_in(thread.join("children")));
        }
    }
    found
}

fn threads_of(process: u64) -> Vec<PathBuf> {
    let folder = PathBuf::from(format!("/proc/{process}/task"));
    names_in(&folder).unwrap_or_default().into_iter().map(|name| folder.join(name)).collect()
}

fn numbers_in(file: PathBuf) -> Vec<u64> {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}
