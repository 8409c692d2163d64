//! Runs a compiler in a sandbox, and keeps what it writes in the cache, so that test runs need not do that work.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::machine::Machine;
use crate::progress;
use crate::record::Digest;
use crate::sandbox::{End, Job};
use crate::store::files;
use crate::text::tail;
use crate::tree::{Mode, Tree};

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The folder in the cache with the files that `job` leaves in `sandbox::OUTPUT`. `key` must cover all that decides them.
/// `subject` tells the user what is being compiled.
pub fn compile_ahead(machine: &Machine, subject: &str, key: Digest, job: &Job) -> Result<PathBuf> {
    machine.cache.get_or_build("builds", key, |entry| {
        progress::step(format!("compiling {subject}"));
        let output = machine.cache.scratch()?;
        let job = Job { output: Some(output.path()), time_limit: Some(TIME_LIMIT), ..job.clone() };
        let finished = machine.sandbox()?.run(&job)?;
        ensure!(finished.end == End::Exited(0), "cannot compile {subject}: {}", tail(&finished.log, 8));
        // The files are written anew instead of being moved, so that nothing but plain files of ours enters the cache.
        let written = Tree::read_directory(output.path(), |_| false)?;
        let plain = written.filtered(|path| written.get(path).is_some_and(|file| file.mode != Mode::Link));
        plain.write_directory(entry)?;
        files::remove(output.path())
    })
}
