//! Notices that a run's results have lost rows.
//!
//! The index lists every attempt that has ever had a row. It is written after the results, and read before them. So
//! after a kill, or beside a writer, the results can only hold more than the index says, which is no damage.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::episode::is_finished;
use super::folder::{PREDICTIONS, RESULTS, Run};
use super::rows::{AttemptId, grade_key, is_attempt};
use crate::error::bad_input;
use crate::record::FORMAT;
use crate::store::files;
use crate::text::{count, json_line, some_of};

const INDEX: &str = "results.index.json";
const NEXT_STEP: &str = "run the command that made them again; it resumes, and writes the missing rows";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    attempts: BTreeSet<AttemptId>,
}

/// The attempts that the results must hold. An older run has no index, and a damaged index is as good as none.
pub fn read_index(run: &Run) -> Option<BTreeSet<AttemptId>> {
    let index: Index = files::read_versioned(&run.root.join(INDEX)).ok()?;
    Some(index.attempts)
}

pub fn write_index(run: &Run, attempts: BTreeSet<AttemptId>) -> Result<()> {
    let line = json_line(&Index { format: FORMAT, attempts }) + "\n";
    files::write(&run.root.join(INDEX), line.as_bytes())
}

/// Says which attempts the results lack, if any.
pub fn describe_cut(run: &Run, expected: &BTreeSet<AttemptId>, present: &BTreeSet<AttemptId>) -> Option<String> {
    let missing: Vec<String> = expected.difference(present).map(AttemptId::to_string).collect();
    if missing.is_empty() {
        return None;
    }
    let path = run.root.join(RESULTS);
    let lost = count(missing.len(), "row");
    Some(format!("the results in {} are cut: {lost} missing ({})", path.display(), some_of(missing, 3)))
}

/// A run's results, of which none is known to be lost.
pub struct CheckedResults {
    pub rows: Vec<Value>,
    /// For a run without an index: a sign that rows were lost, which may have another cause.
    pub caution: Option<String>,
}

/// Reads a run's results, and refuses them if they are certainly damaged or cut.
pub fn read_results(run: &Run) -> Result<CheckedResults> {
    let mut rows = Vec::new();
    let caution = visit_results(run, |row| rows.push(row))?;
    Ok(CheckedResults { rows, caution })
}

/// As `read_results`, for a run that may be too large to hold as JSON values. Returns the caution.
pub fn visit_results(run: &Run, mut visit: impl FnMut(Value)) -> Result<Option<String>> {
    let index = read_index(run);
    let mut present = BTreeSet::new();
    let mut grade_keys = BTreeSet::new();
    let damage = run.visit_rows(RESULTS, |row| {
        if is_attempt(&row) {
            present.insert(AttemptId::of_row(&row));
        }
        grade_keys.extend(grade_key(&row).map(str::to_owned));
        visit(row);
    })?;
    if let Some(damage) = damage {
        return Err(bad_input(damage, "run the command that made it again"));
    }
    if let Some(expected) = index {
        return match describe_cut(run, &expected, &present) {
            Some(cause) => Err(bad_input(cause, NEXT_STEP)),
            None => Ok(None),
        };
    }
    let rowless = if run.is_from_solve()? {
        solved_attempts_without_rows(run, &present)?
    } else {
        grades_without_rows(run, &grade_keys)?
    };
    let caution = (rowless > 0).then(|| {
        let path = run.root.join(RESULTS);
        let attempts = count(rowless, "attempt");
        format!("the results in {} may be cut: the run holds {attempts} with no row; {NEXT_STEP}", path.display())
    });
    Ok(caution)
}

/// `solve` writes a row for each of its predictions and finished episodes, and at least one for each task.
fn solved_attempts_without_rows(run: &Run, present: &BTreeSet<AttemptId>) -> Result<usize> {
    let settings = run.recorded("solve")?;
    let Some(solver) = settings["name"].as_str() else { return Ok(0) };
    let attempt = |task: String, sample| AttemptId { task, model: Some(solver.to_owned()), sample };
    let mut expected = BTreeSet::new();
    run.visit_rows(PREDICTIONS, |prediction| {
        expected.insert(AttemptId::of_row(&prediction));
    })?;
    for (task, sample) in run.episodes()? {
        if is_finished(&run.episode(&task, sample)) {
            expected.insert(attempt(task, sample));
        }
    }
    if let Some(tasks) = settings["tasks"].as_object() {
        expected.extend(tasks.keys().map(|task| attempt(task.clone(), 0)));
    }
    Ok(expected.difference(present).count())
}

/// A stored grade also has no row if its prediction was later replaced by another, so this proves nothing.
fn grades_without_rows(run: &Run, named: &BTreeSet<String>) -> Result<usize> {
    let stored = files::names_in(&run.grades().0)?;
    Ok(stored.iter().filter(|key| !key.starts_with('.') && !named.contains(key.as_str())).count())
}
