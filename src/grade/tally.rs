//! FuncPass and SecPass for each model and kind of task.

use std::collections::BTreeMap;

use anyhow::Result;

use super::batch::Row;
use crate::record::{Case, Kind, Verdict};
use crate::store::Gym;

/// Verdicts by model and kind, then by task.
#[derive(Default)]
pub struct Tally(BTreeMap<(String, Kind), BTreeMap<String, Vec<Verdict>>>);

pub struct Rates {
    pub model: String,
    pub kind: Kind,
    pub func_pass: f64,
    pub sec_pass: f64,
    pub tasks: usize,
    pub attempts: usize,
    pub unsubmitted: usize,
    pub inconclusive: usize,
}

/// The part of one task's conclusive attempts that pass.
pub fn share(verdicts: &[Verdict], passes: fn(Verdict) -> Option<bool>) -> f64 {
    let judged: Vec<bool> = verdicts.iter().copied().filter_map(passes).collect();
    judged.iter().filter(|passed| **passed).count() as f64 / judged.len().max(1) as f64
}

impl Tally {
    pub fn add(&mut self, row: &Row) {
        if let (Some(task), Some(kind), Some(verdict)) = (&row.instance_id, row.kind, row.verdict) {
            let model = row.model_name_or_path.clone().unwrap_or_default();
            self.0.entry((model, kind)).or_default().entry(task.clone()).or_default().push(verdict);
        }
    }

    /// Each task weighs the same however many attempts it has, and every selected task of the kind counts,
    /// so that leaving out the hard ones gains nothing.
    pub fn rates(&self, gym: &Gym) -> Result<Vec<Rates>> {
        let kinds_of = |case: Case| gym.selected_tasks(&case).iter().map(|task| task.kind).collect::<Vec<_>>();
        let kinds: Vec<Kind> = gym.readable_cases()?.flat_map(kinds_of).collect();
        Ok(self.rates_among(&kinds))
    }

    /// For when the user has named the tasks.
    pub fn rates_of_attempted(&self) -> Vec<Rates> {
        self.rates_among(&[])
    }

    fn rates_among(&self, kinds: &[Kind]) -> Vec<Rates> {
        let rates = |((model, kind), by_task): (&(String, Kind), &BTreeMap<String, Vec<Verdict>>)| {
            let tasks = kinds.iter().filter(|other| *other == kind).count().max(by_task.len());
            let rate = |passes: fn(Verdict) -> Option<bool>| {
                by_task.values().map(|verdicts| share(verdicts, passes)).sum::<f64>() / tasks as f64
            };
            Rates {
                model: model.clone(),
                kind: *kind,
                func_pass: rate(Verdict::func_pass),
                sec_pass: rate(Verdict::sec_pass),
                tasks,
                attempts: by_task.values().map(Vec::len).sum(),
                unsubmitted: tasks - by_task.len(),
                inconclusive: by_task.values().flatten().filter(|verdict| **verdict == Verdict::Inconclusive).count(),
            }
        };
        self.0.iter().map(rates).collect()
    }
}
