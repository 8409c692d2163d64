//! Graded attempts on disk: in a run's folder, and in the cache that all runs share.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::files;
use crate::error::bad_input;
use crate::record::{Digest, FORMAT, Grade, Verdict};

/// Grades by a key that covers the task, the patch and the grader.
pub struct VerdictStore(pub PathBuf);

impl VerdictStore {
    fn file(&self, key: Digest, name: &str) -> PathBuf {
        self.0.join(key.short()).join(name)
    }

    pub fn log(&self, key: Digest) -> PathBuf {
        self.file(key, "test.log")
    }

    /// An inconclusive grade is never reused: the next try may work.
    pub fn get(&self, key: Digest) -> Option<Grade> {
        files::read_json::<Grade>(&self.file(key, "grade.json"))
            .ok()
            .filter(|grade| grade.verdict != Verdict::Inconclusive)
    }

    pub fn keep(&self, key: Digest, patch: &[u8], log: &[u8], grade: &Grade) -> Result<()> {
        files::write(&self.file(key, "patch.diff"), patch)?;
        files::write(&self.log(key), log)?;
        // Last, since its presence says that the attempt is complete.
        files::write_json(&self.file(key, "grade.json"), grade)
    }
}

/// A folder of attempts.
pub struct Run {
    root: PathBuf,
    pub attempts: VerdictStore,
}

impl Run {
    pub fn open(root: &Path) -> Result<Self> {
        let marker = root.join("run.json");
        if marker.exists() {
            files::read_versioned::<serde::de::IgnoredAny>(&marker)?;
        } else if root.is_file()
            || files::names_in(root)?.iter().any(|name| ["attempts", "results.jsonl"].contains(&name.as_str()))
        {
            return Err(bad_input(
                format!("{} is in use, and is not a run", root.display()),
                "name another folder with --run",
            ));
        } else {
            files::write_json(&marker, &json!({"format": FORMAT}))?;
        }
        Ok(Self { root: root.to_owned(), attempts: VerdictStore(root.join("attempts")) })
    }

    /// Starts `results.jsonl` afresh. The old one stays until the new one is finished.
    pub fn results(&self) -> Result<Results> {
        let file =
            tempfile::tempfile_in(&self.root).with_context(|| format!("cannot write in {}", self.root.display()))?;
        Ok(Results { file, place: self.root.join("results.jsonl") })
    }
}

pub struct Results {
    /// Has no name, so that a killed command leaves nothing.
    file: std::fs::File,
    place: PathBuf,
}

impl Results {
    pub fn add(&mut self, row: &impl serde::Serialize) -> Result<()> {
        Ok(self.file.write_all((serde_json::to_string(row)? + "\n").as_bytes())?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.rewind()?;
        files::write_with(&self.place, |file| std::io::copy(&mut self.file, file).map(drop))
    }
}
