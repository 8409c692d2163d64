//! The rows of a run's results or predictions, held by their identity.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folder::Run;
use crate::store::files;
use crate::text::json_line;

/// What tells one attempt from every other in a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AttemptId {
    pub task: String,
    pub model: Option<String>,
    pub sample: u64,
}

impl AttemptId {
    pub fn of_row(row: &Value) -> Self {
        Self {
            task: row["instance_id"].as_str().unwrap_or_default().to_owned(),
            model: row["model_name_or_path"].as_str().map(str::to_owned),
            sample: row["sample"].as_u64().unwrap_or(0),
        }
    }
}

impl std::fmt::Display for AttemptId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} #{}", self.task, self.sample)?;
        match &self.model {
            Some(model) => write!(formatter, " by {model}"),
            None => Ok(()),
        }
    }
}

/// A row with a null verdict is no attempt. It only says why a prediction was not graded.
pub fn is_attempt(row: &Value) -> bool {
    row.get("verdict") != Some(&Value::Null)
}

/// Whether a row holds the last word on an attempt, so that trying again would change nothing.
pub fn is_settled(row: &Value) -> bool {
    is_attempt(row) && row["verdict"] != "inconclusive" && row["status"] != "inconclusive"
}

/// The `KEY` in a row's `attempts/KEY/test.log`. It names the task, patch and grader that the verdict is about.
pub fn grade_key(row: &Value) -> Option<&str> {
    row["log"].as_str()?.rsplit('/').nth(1)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    attempt: AttemptId,
    /// Why the prediction was refused. Refused predictions may have no task, or repeat one that was graded.
    refusal: Option<String>,
}

impl RowKey {
    fn of_row(row: &Value) -> Self {
        let is_refused = !is_attempt(row) && row["skipped"] != true;
        Self { attempt: AttemptId::of_row(row), refusal: is_refused.then(|| row["reason"].to_string()) }
    }

    fn of_attempt(attempt: &AttemptId) -> Self {
        Self { attempt: attempt.clone(), refusal: None }
    }
}

struct StoredRow {
    /// The row's place in the file.
    position: usize,
    is_attempt: bool,
    /// The row as text, which takes far less memory than its tree. Only an older run can have several for one key.
    lines: Vec<String>,
}

/// The content of one of a run's files of JSON Lines.
#[derive(Default)]
pub struct RowSet {
    rows: BTreeMap<RowKey, StoredRow>,
    next_position: usize,
    /// Rows before this position were read from the file, and have not been replaced.
    first_new_position: usize,
    /// Describes the first line of the file that could not be read.
    pub damage: Option<String>,
}

impl RowSet {
    /// Reads all that can be read of the file.
    pub fn read(run: &Run, name: &str) -> Result<Self> {
        let mut set = Self::default();
        let damage = run.visit_rows(name, |row| {
            let empty = StoredRow { position: set.next_position, is_attempt: false, lines: Vec::new() };
            let stored = set.rows.entry(RowKey::of_row(&row)).or_insert(empty);
            stored.is_attempt |= is_attempt(&row);
            stored.lines.push(json_line(&row));
            set.next_position += 1;
        })?;
        set.damage = damage;
        set.first_new_position = set.next_position;
        Ok(set)
    }

    /// Puts a row last, in place of any with the same identity. A row without a verdict never displaces an attempt.
    pub fn put(&mut self, row: &impl Serialize) {
        let fields = serde_json::json!(row);
        let key = RowKey::of_row(&fields);
        let is_attempt = is_attempt(&fields);
        if !is_attempt && self.rows.get(&key).is_some_and(|stored| stored.is_attempt) {
            return;
        }
        self.rows.insert(key, StoredRow { position: self.next_position, is_attempt, lines: vec![json_line(row)] });
        self.next_position += 1;
    }

    pub fn get(&self, attempt: &AttemptId) -> Option<Value> {
        let stored = self.rows.get(&RowKey::of_attempt(attempt)).filter(|stored| stored.is_attempt)?;
        serde_json::from_str(stored.lines.last()?).ok()
    }

    pub fn remove(&mut self, attempt: &AttemptId) {
        self.rows.remove(&RowKey::of_attempt(attempt));
    }

    pub fn remove_ungraded(&mut self) {
        self.rows.retain(|_, stored| stored.is_attempt);
    }

    pub fn attempts(&self) -> impl Iterator<Item = &AttemptId> {
        self.rows.iter().filter(|(_, stored)| stored.is_attempt).map(|(key, _)| &key.attempt)
    }

    /// Whether some attempt's row is still the one that was read from the file.
    pub fn has_earlier_attempts(&self) -> bool {
        self.rows.values().any(|stored| stored.is_attempt && stored.position < self.first_new_position)
    }

    pub fn count(&self) -> usize {
        self.rows.values().map(|stored| stored.lines.len()).sum()
    }

    pub fn sort_by_identity(&mut self) {
        for stored in self.rows.values_mut() {
            stored.position = self.next_position;
            self.next_position += 1;
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut rows: Vec<&StoredRow> = self.rows.values().collect();
        rows.sort_by_key(|stored| stored.position);
        files::write_with(&std::path::absolute(path)?, |file| {
            let mut buffered = BufWriter::new(file);
            for line in rows.iter().flat_map(|stored| &stored.lines) {
                writeln!(buffered, "{line}")?;
            }
            buffered.flush()
        })
    }
}
