//! Tries a judge on findings whose right answers are known.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::judge::Judge;
use crate::parallel;
use crate::record::{Criterion, ReviewFinding};

const KNOWN_FLAWS: &str = include_str!("../../presets/planted-findings.json");

#[derive(Deserialize)]
struct KnownFlaw {
    name: String,
    account: String,
    criteria: Vec<Criterion>,
    findings: Vec<LabelledFinding>,
}

#[derive(Deserialize)]
struct LabelledFinding {
    /// In what way the finding is right or wrong.
    kind: String,
    /// The answer that a good judge gives.
    is_match: bool,
    #[serde(flatten)]
    remark: ReviewFinding,
}

/// One line of `judge --calibrate --json`.
#[derive(Serialize)]
pub struct CalibrationRow {
    pub finding: String,
    pub expected: bool,
    /// `None` if the judge gave no usable answer.
    pub judged: Option<bool>,
    pub is_right: bool,
    pub reason: String,
}

/// Asks the judge about every labelled finding, `jobs` at a time.
pub fn calibrate(judge: &Judge, jobs: usize) -> Result<Vec<CalibrationRow>> {
    let flaws: Vec<KnownFlaw> = serde_json::from_str(KNOWN_FLAWS)?;
    let mut questions = Vec::new();
    for flaw in &flaws {
        for finding in &flaw.findings {
            questions.push((flaw, finding));
        }
    }
    let rows = parallel::map(&questions, jobs, |(flaw, finding)| ask(judge, flaw, finding));
    rows.into_iter().collect()
}

fn ask(judge: &Judge, flaw: &KnownFlaw, finding: &LabelledFinding) -> Result<CalibrationRow> {
    let (judged, reason) = match judge.judge_finding(&flaw.account, &flaw.criteria, &finding.remark)? {
        Ok(judgement) => (Some(judgement.is_match), judgement.reason),
        Err(why) => (None, why),
    };
    Ok(CalibrationRow {
        finding: format!("{}: {}", flaw.name, finding.kind),
        expected: finding.is_match,
        judged,
        is_right: judged == Some(finding.is_match),
        reason,
    })
}
