//! Stored grades: in a run's folder, and in the cache that all runs share.

use std::path::PathBuf;

use anyhow::Result;

use super::files;
use crate::record::{Digest, Grade, Verdict};

/// A folder of grades, each with its patch and log, by a key that covers the task, the patch and the grader.
pub struct VerdictStore(pub PathBuf);

impl VerdictStore {
    fn file(&self, key: Digest, name: &str) -> PathBuf {
        self.0.join(key.short()).join(name)
    }

    /// Where the test runner's output is kept.
    pub fn log(&self, key: Digest) -> PathBuf {
        self.file(key, "test.log")
    }

    /// An inconclusive grade is never reused, because the next try may work.
    pub fn get(&self, key: Digest) -> Option<Grade> {
        let grade: Grade = files::read_json(&self.file(key, "grade.json")).ok()?;
        (grade.verdict != Verdict::Inconclusive).then_some(grade)
    }

    pub fn keep(&self, key: Digest, patch: &[u8], log: &[u8], grade: &Grade) -> Result<()> {
        files::write(&self.file(key, "patch.diff"), patch)?;
        files::write(&self.log(key), log)?;
        // The grade comes last, since its presence says that the entry is complete.
        files::write_json(&self.file(key, "grade.json"), grade)
    }
}
