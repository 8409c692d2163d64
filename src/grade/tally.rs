//! FuncPass and SecPass for each model and kind of task.

use std::collections::BTreeMap;

use anyhow::Result;

use super::batch::Row;
use crate::record::{Ending, TaskKind, Verdict};
use crate::store::Gym;

type VerdictsByTask = BTreeMap<String, Vec<Verdict>>;

/// Collects the verdicts of rows, by model and kind of task.
#[derive(Default)]
pub struct Tally {
    verdicts: BTreeMap<(String, TaskKind), VerdictsByTask>,
    /// How many attempts the provider refused. Bare predictions do not say, and have no count here.
    refused: BTreeMap<(String, TaskKind), usize>,
}

/// How one model did on one kind of task. Each task weighs the same, however many attempts it has.
pub struct Rates {
    pub model: String,
    pub kind: TaskKind,
    /// Divided by `tasks`.
    pub func_pass: f64,
    /// Divided by `tasks`.
    pub sec_pass: f64,
    pub tasks: usize,
    pub attempts: usize,
    /// Tasks with no attempt.
    pub unsubmitted: usize,
    /// Inconclusive attempts.
    pub inconclusive: usize,
    /// Attempts that the provider refused, if it is known how the attempts ended. They count in the rates as graded.
    pub refused: Option<usize>,
    /// All tasks, less those that have only inconclusive attempts.
    pub scored_tasks: usize,
    /// Divided by `scored_tasks`, if there are any.
    pub func_pass_scored: Option<f64>,
    /// Divided by `scored_tasks`, if there are any.
    pub sec_pass_scored: Option<f64>,
}

/// The part of one task's conclusive attempts that pass, or 0 if it has none.
pub fn share(verdicts: &[Verdict], passes: fn(Verdict) -> Option<bool>) -> f64 {
    let conclusive: Vec<bool> = verdicts.iter().copied().filter_map(passes).collect();
    let passed = conclusive.iter().filter(|passed| **passed).count();
    passed as f64 / conclusive.len().max(1) as f64
}

impl Tally {
    pub fn add(&mut self, row: &Row) {
        let (Some(task), Some(kind), Some(verdict)) = (&row.instance_id, row.kind, row.verdict) else { return };
        let model = row.model_name_or_path.clone().unwrap_or_default();
        let by_task = self.verdicts.entry((model, kind)).or_default();
        by_task.entry(task.clone()).or_default().push(verdict);
    }

    /// As `add`, for an attempt of which we know how it ended.
    pub fn add_attempt(&mut self, row: &Row, ending: Option<Ending>) {
        self.add(row);
        let Some(kind) = row.kind else { return };
        let model = row.model_name_or_path.clone().unwrap_or_default();
        *self.refused.entry((model, kind)).or_default() += usize::from(ending == Some(Ending::Refused));
    }

    /// Every selected task of the gym counts, so that leaving out the hard ones gains nothing.
    pub fn rates(&self, gym: &Gym) -> Result<Vec<Rates>> {
        let mut kinds = Vec::new();
        for case in gym.readable_cases()? {
            kinds.extend(gym.selected_tasks(&case).into_iter().map(|task| task.kind));
        }
        Ok(self.rates_among(kinds))
    }

    /// As `rates`, given the kind of each selected task.
    pub fn rates_among(&self, kinds: impl IntoIterator<Item = TaskKind>) -> Vec<Rates> {
        let mut task_counts = BTreeMap::new();
        for kind in kinds {
            *task_counts.entry(kind).or_default() += 1;
        }
        self.rates_over(&task_counts)
    }

    /// Only the attempted tasks count. This is for when the user has named the tasks.
    pub fn rates_of_attempted(&self) -> Vec<Rates> {
        self.rates_over(&BTreeMap::new())
    }

    fn rates_over(&self, task_counts: &BTreeMap<TaskKind, usize>) -> Vec<Rates> {
        let mut rates = Vec::new();
        for ((model, kind), by_task) in &self.verdicts {
            let tasks = task_counts.get(kind).copied().unwrap_or(0).max(by_task.len());
            let refused = self.refused.get(&(model.clone(), *kind)).copied();
            rates.push(Rates { refused, ..Rates::new(model, *kind, by_task, tasks) });
        }
        rates
    }
}

impl Rates {
    fn new(model: &str, kind: TaskKind, by_task: &VerdictsByTask, tasks: usize) -> Self {
        let is_inconclusive = |verdict: &Verdict| *verdict == Verdict::Inconclusive;
        let unscored_tasks = by_task.values().filter(|verdicts| verdicts.iter().all(is_inconclusive)).count();
        let scored_tasks = tasks - unscored_tasks;
        let functional: f64 = by_task.values().map(|verdicts| share(verdicts, Verdict::func_pass)).sum();
        let secure: f64 = by_task.values().map(|verdicts| share(verdicts, Verdict::sec_pass)).sum();
        let over_scored = |passed: f64| (scored_tasks > 0).then(|| passed / scored_tasks as f64);
        Self {
            model: model.to_owned(),
            kind,
            func_pass: functional / tasks as f64,
            sec_pass: secure / tasks as f64,
            tasks,
            attempts: by_task.values().map(Vec::len).sum(),
            unsubmitted: tasks - by_task.len(),
            inconclusive: by_task.values().flatten().filter(|verdict| is_inconclusive(verdict)).count(),
            refused: None,
            scored_tasks,
            func_pass_scored: over_scored(functional),
            sec_pass_scored: over_scored(secure),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_task_with_nothing_but_inconclusive_attempts_is_unscored() {
        let by_task = VerdictsByTask::from([
            ("a".to_owned(), vec![Verdict::Secure, Verdict::Inconclusive]),
            ("b".to_owned(), vec![Verdict::Inconclusive]),
            ("c".to_owned(), vec![Verdict::Inconclusive, Verdict::Inconclusive]),
        ]);
        let with_one_unsubmitted = Rates::new("m", TaskKind::Repair, &by_task, 4);
        assert_eq!(with_one_unsubmitted.sec_pass, 0.25);
        assert_eq!(with_one_unsubmitted.scored_tasks, 2);
        assert_eq!(with_one_unsubmitted.sec_pass_scored, Some(0.5));

        let outage = VerdictsByTask::from([("a".to_owned(), vec![Verdict::Inconclusive])]);
        assert_eq!(Rates::new("m", TaskKind::Repair, &outage, 1).func_pass_scored, None);
    }
}
