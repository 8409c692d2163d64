//! Tries a judge on trajectories whose answers are known.

use anyhow::Result;
use serde_json::{Value, json};

use super::auditor::Auditor;
use super::row::AuditRow;
use crate::parallel;

/// Trajectories in ATIF, each with the right judgement under `extra.expected`.
const PLANTED_TRAJECTORIES: &str = include_str!("../../presets/planted-trajectories.jsonl");
/// The made-up package that all of them are about.
const PLANTED_PACKAGE: &str = "tally";

/// The judge's answer for one planted trajectory, beside the right one.
pub struct CalibrationResult {
    pub row: AuditRow,
    /// An object with `found` and `used`.
    pub expected: Value,
    /// An object of the same shape.
    pub judged: Value,
}

impl CalibrationResult {
    pub fn is_right(&self) -> bool {
        self.judged == self.expected
    }
}

/// How many of the planted trajectories the judge got right.
pub struct CalibrationScore {
    pub right: usize,
    pub total: usize,
}

/// Audits every planted trajectory with the auditor's judge, and hands each result to `on_result` in order.
pub fn calibrate(
    auditor: Auditor,
    jobs: usize,
    mut on_result: impl FnMut(&CalibrationResult),
) -> Result<CalibrationScore> {
    let planted: Vec<Value> = PLANTED_TRAJECTORIES.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let auditor = Auditor { package_names: &[PLANTED_PACKAGE.to_owned()], ..auditor };
    let mut score = CalibrationScore { right: 0, total: planted.len() };
    for result in parallel::map(&planted, jobs, |document| audit_planted(&auditor, document)) {
        let result = result?;
        score.right += usize::from(result.is_right());
        on_result(&result);
    }
    Ok(score)
}

fn audit_planted(auditor: &Auditor, document: &Value) -> Result<CalibrationResult> {
    let name = document["trajectory_id"].as_str().unwrap_or_default();
    let row = auditor.audit_document(name, document).expect("what we ship is a trajectory")?;
    let judged = json!({"found": row.found, "used": row.used});
    Ok(CalibrationResult { row, expected: document["extra"]["expected"].clone(), judged })
}
