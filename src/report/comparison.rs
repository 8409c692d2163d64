//! Chooses which entries to compare, and finds the tasks on which two entries can be compared.

use std::collections::BTreeSet;

use super::entries::{Entries, Entry};
use super::rates::TaskAttempts;
use crate::record::TaskKind;

/// Two entries of the same kind. The baseline is the one that was read first.
pub struct Comparison<'a> {
    pub baseline: &'a Entry,
    pub entry: &'a Entry,
}

/// Both entries' attempts at a task that was the same for both.
pub struct SharedTask<'a> {
    pub baseline: TaskAttempts<'a>,
    pub entry: TaskAttempts<'a>,
}

/// The tasks that two entries share, and how many others there are for each reason.
#[derive(Default)]
pub struct Overlap<'a> {
    pub shared: Vec<SharedTask<'a>>,
    pub in_different_versions: usize,
    pub with_different_suites: usize,
    pub assigned_to_only_one: usize,
}

/// Pairs each entry with every other of its kind. If a kind has more than `max_entries_for_all_pairs` entries,
/// each is paired only with the first.
pub fn comparisons(entries: &Entries, max_entries_for_all_pairs: usize) -> Vec<Comparison<'_>> {
    let kinds: BTreeSet<TaskKind> = entries.patch_entries.iter().map(|entry| entry.kind).collect();
    let mut comparisons = Vec::new();
    for kind in kinds {
        let of_kind: Vec<&Entry> = entries.patch_entries.iter().filter(|entry| entry.kind == kind).collect();
        let baseline_count = if of_kind.len() > max_entries_for_all_pairs { 1 } else { of_kind.len() };
        for (index, baseline) in of_kind.iter().enumerate().take(baseline_count) {
            for entry in &of_kind[index + 1..] {
                comparisons.push(Comparison { baseline, entry });
            }
        }
    }
    comparisons
}

impl<'a> Comparison<'a> {
    pub fn overlap(&self) -> Overlap<'a> {
        let mut overlap = Overlap::default();
        let mut assigned_to_both = 0;
        for (task, (baseline_hash, baseline_attempts)) in &self.baseline.tasks {
            let Some((hash, attempts)) = self.entry.tasks.get(task) else { continue };
            assigned_to_both += 1;
            let suites_differ = match (baseline_attempts.first(), attempts.first()) {
                (Some(one), Some(other)) => one.suite != other.suite,
                _ => false,
            };
            if baseline_hash != hash {
                overlap.in_different_versions += 1;
            } else if suites_differ {
                overlap.with_different_suites += 1;
            } else {
                overlap.shared.push(SharedTask {
                    baseline: TaskAttempts { task, attempts: baseline_attempts },
                    entry: TaskAttempts { task, attempts },
                });
            }
        }
        overlap.assigned_to_only_one = self.baseline.tasks.len() + self.entry.tasks.len() - 2 * assigned_to_both;
        overlap
    }
}
