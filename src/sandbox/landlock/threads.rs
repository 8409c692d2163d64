//! What the tracer knows of its sandbox's processes and threads.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::call::Program;
use super::file_view::Processes;
use super::tracee::{Registers, Tracee};

/// A piece of a thread's memory that the tracer has mapped there, for the paths that it translates. A thread's stack
/// would not do, since Go keeps other data just below its own.
#[derive(Clone, Copy, Default)]
pub struct Buffer {
    pub address: u64,
    pub length: usize,
}

/// What is left to do when the call that a thread is in returns.
#[derive(Clone)]
pub enum Unfinished {
    /// The caller counts on its registers being as they were.
    Restore(Registers),
    /// The call was turned into one that maps a buffer of this length, and has to be made again.
    Repeat(Registers, usize),
}

#[derive(Clone, Default)]
pub struct Thread {
    pub process_id: i32,
    pub program: Program,
    /// What the thread will run if its `execve` works.
    pub next_program: Option<Program>,
    /// The address of `argv`, until the loader has opened the program.
    pub loaders_arguments: Option<u64>,
    pub buffer: Buffer,
    pub unfinished: Option<Unfinished>,
}

#[derive(Default)]
pub struct Threads {
    pub by_id: HashMap<i32, Thread>,
    /// Processes that have ended, and whose parents may not have waited for them yet.
    pub ended: HashSet<i32>,
}

impl Threads {
    pub fn is_own(&self, id: i32) -> bool {
        self.by_id.contains_key(&id) || (self.ended.contains(&id) && self.has_own_parent(id))
    }

    /// The id of a process that has been waited for can go to any process of the machine.
    fn has_own_parent(&self, id: i32) -> bool {
        parent_of(id).is_some_and(|parent| self.by_id.contains_key(&parent))
    }

    pub fn forget_those_waited_for(&mut self) {
        let ended = std::mem::take(&mut self.ended);
        self.ended = ended.into_iter().filter(|id| self.has_own_parent(*id)).collect();
    }

    pub fn count(&self) -> usize {
        self.by_id.len() + self.ended.len()
    }

    /// The id of each running process.
    pub fn process_ids(&self) -> HashSet<i32> {
        self.by_id.values().map(|thread| thread.process_id).collect()
    }
}

/// The fields are in proc(5). The process's name comes before these, and may hold any character.
pub fn parent_of(id: i32) -> Option<i32> {
    let status = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = status.rsplit(|byte| *byte == b')').next()?;
    String::from_utf8_lossy(after_name).split_whitespace().nth(1)?.parse().ok()
}

pub struct ThreadsSeenBy<'a> {
    pub threads: &'a Threads,
    pub caller: Tracee,
}

impl Processes for ThreadsSeenBy<'_> {
    fn caller(&self) -> i32 {
        self.threads.by_id[&self.caller.0].process_id
    }

    fn is_own(&self, id: i32) -> bool {
        self.threads.is_own(id)
    }

    fn program_of(&self, id: i32) -> Option<PathBuf> {
        Some(self.threads.by_id.get(&id)?.program.in_sandbox.clone())
    }
}
