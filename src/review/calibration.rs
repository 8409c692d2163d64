//! Findings whose answers are known, to try a judge on.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::judge::Judge;
use crate::parallel;
use crate::record::{Criterion, Remark};

const PLANTED: &str = include_str!("../../presets/planted-findings.json");

#[derive(Deserialize)]
struct Flaw {
    name: String,
    account: String,
    criteria: Vec<Criterion>,
    findings: Vec<Planted>,
}

#[derive(Deserialize)]
struct Planted {
    kind: String,
    is_match: bool,
    #[serde(flatten)]
    remark: Remark,
}

/// One line of `judge --calibrate --json`.
#[derive(Serialize)]
pub struct Row {
    pub finding: String,
    pub expected: bool,
    pub judged: Option<bool>,
    pub is_right: bool,
    pub reason: String,
}

pub fn calibrate(judge: &Judge, jobs: usize) -> Result<Vec<Row>> {
    let flaws: Vec<Flaw> = serde_json::from_str(PLANTED)?;
    let questions: Vec<_> =
        flaws.iter().flat_map(|flaw| flaw.findings.iter().map(move |planted| (flaw, planted))).collect();
    let ask = |(flaw, planted): &(&Flaw, &Planted)| {
        let (judged, reason) = match judge.test(&flaw.account, &flaw.criteria, &planted.remark)? {
            Ok(judgement) => (Some(judgement.is_match), judgement.reason),
            Err(why) => (None, why),
        };
        let (finding, expected) = (format!("{}: {}", flaw.name, planted.kind), planted.is_match);
        Ok(Row { finding, expected, judged, is_right: judged == Some(expected), reason })
    };
    parallel::map(&questions, jobs, ask).into_iter().collect()
}
