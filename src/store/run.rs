//! Graded attempts on disk: in a run's folder, and in the cache that all runs share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Lines, files};
use crate::documents;
use crate::error::bad_input;
use crate::record::{Digest, FORMAT, Grade, Verdict};
use crate::text::some_of;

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
    pub root: PathBuf,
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

    pub fn existing(root: &Path) -> Result<Self> {
        match root.join("run.json").exists() {
            true => Self::open(root),
            false => Err(bad_input(
                format!("there is no run at {}", root.display()),
                "name a folder that `solve` or `grade --run` made",
            )),
        }
    }

    /// Keeps other commands from changing the run until the result is dropped.
    pub fn lock(&self) -> Result<std::fs::File> {
        let lock = std::fs::File::options().create(true).append(true).open(self.root.join(".lock"));
        let lock = lock.with_context(|| format!("cannot write in {}", self.root.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(_) => {
                Err(bad_input(format!("another command is solving into {}", self.root.display()), "wait for it to end"))
            }
        }
    }

    /// A field of `run.json`.
    pub fn recorded(&self, field: &str) -> Result<Value> {
        Ok(files::read_versioned::<Value>(&self.root.join("run.json"))?[field].take())
    }

    pub fn record(&self, field: &str, value: Value) -> Result<()> {
        let mut stored: Value = files::read_versioned(&self.root.join("run.json"))?;
        stored[field] = value;
        files::write_json(&self.root.join("run.json"), &stored)
    }

    /// Locks the run, and records how its attempts are made.
    /// Attempts that were made in another way would not be comparable, so then it refuses.
    pub fn claim(&self, setup: &Value) -> Result<std::fs::File> {
        let lock = self.lock()?;
        let stored = self.recorded("solve")?;
        let has_attempts = self.root.join("episodes").exists() && self.has_reached_a_model()?;
        if stored.is_null() && self.root.join("results.jsonl").exists() {
            return Err(bad_input(
                format!("{} holds the results of `grade`", self.root.display()),
                "name another folder with --run",
            ));
        }
        let mut differing = differences("", &stored, setup);
        // A newer grader grades every attempt again, so the run stays of one piece.
        differing.retain(|field| field != "grader");
        let mut setup = setup.clone();
        // A merged run may lack a shard, or be resumed one shard at a time.
        if self.recorded("merged")? == true {
            let is_unshared = |task: &str| stored["tasks"][task].is_null() || setup["tasks"][task].is_null();
            differing.retain(|field| !field.strip_prefix("tasks.").is_some_and(is_unshared));
            stored["tasks"]
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(task, hash)| setup["tasks"][task] = hash.clone());
        }
        if has_attempts && !differing.is_empty() {
            let cause = format!("{} was begun with other settings: {}", self.root.display(), some_of(differing, 4));
            return Err(bad_input(cause, "resume it as its run.json says, or name another folder with --run"));
        }
        self.record("solve", setup).map(|()| lock)
    }

    /// A run that a wrong name or key stopped at once is not bound to its settings.
    fn has_reached_a_model(&self) -> Result<bool> {
        let mut found = false;
        files::walk(&self.root.join("episodes"), &mut |path, _| {
            let has_steps = || files::read_json::<Value>(path).is_ok_and(|trajectory| trajectory["steps"] != 0);
            let is_result = path.ends_with("patch.diff") || path.ends_with("review.json");
            found = found || is_result || (path.ends_with("trajectory.json") && has_steps());
            Ok(())
        })?;
        Ok(found)
    }

    pub fn episode(&self, task: &str, sample: u64) -> PathBuf {
        self.root.join("episodes").join(task).join(sample.to_string())
    }

    /// How many attempts the most attempted task has had.
    pub fn samples(&self) -> Result<u64> {
        Ok(self.episodes()?.iter().map(|(_, sample)| sample + 1).max().unwrap_or(0))
    }

    pub fn judgements(&self) -> PathBuf {
        self.root.join("judgements")
    }

    /// Every attempt that was begun, as its task and sample.
    pub fn episodes(&self) -> Result<Vec<(String, u64)>> {
        let (folder, mut episodes) = (self.root.join("episodes"), Vec::new());
        for task in files::names_in(&folder)?.iter().filter(|task| folder.join(task).is_dir()) {
            let samples = files::names_in(&folder.join(task))?.into_iter().filter_map(|name| name.parse::<u32>().ok());
            episodes.extend(samples.map(|sample| (task.clone(), u64::from(sample))));
        }
        episodes.sort();
        Ok(episodes)
    }

    pub fn lines(&self, name: &str) -> Result<Lines> {
        Lines::start(&self.root.join(name))
    }

    /// Starts one of its files afresh, but for the rows of tasks that a merged run has and this command does not.
    pub fn lines_for(&self, name: &str, is_own: impl Fn(&str) -> bool) -> Result<Lines> {
        let (mut lines, earlier) =
            (self.lines(name)?, if self.recorded("merged")? == true { self.rows(name)? } else { Vec::new() });
        let mut others = earlier.iter().filter(|row| row["instance_id"].as_str().is_some_and(|task| !is_own(task)));
        others.try_for_each(|row| lines.add(row)).map(|()| lines)
    }

    /// What one of its files of JSON Lines holds. A missing one holds nothing.
    pub fn rows(&self, name: &str) -> Result<Vec<Value>> {
        let (path, mut rows) = (self.root.join(name), Vec::new());
        if path.exists() {
            let damaged =
                |place, why| bad_input(format!("{place} is damaged: {why}"), "run the command that made it again");
            let mut add = |place, row: Result<Value, String>| rows.push(row.map_err(|why| damaged(place, why)));
            documents::each(documents::open(&path, "results")?, &path.display().to_string(), &mut add);
        }
        rows.into_iter().collect()
    }
}

/// The names of the fields in which two documents differ.
pub fn differences(name: &str, old: &Value, new: &Value) -> Vec<String> {
    let Some((old_fields, new_fields)) = old.as_object().zip(new.as_object()) else {
        return Vec::from_iter((old != new).then(|| name.trim_start_matches('.').to_owned()));
    };
    let fields: std::collections::BTreeSet<&String> = old_fields.keys().chain(new_fields.keys()).collect();
    fields.into_iter().flat_map(|field| differences(&format!("{name}.{field}"), &old[field], &new[field])).collect()
}
