//! The table of cautions: what is missing from the runs, and why some entries may not be comparable.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::comparison::{Comparison, comparisons};
use super::entries::{Denominator, Entries, Entry, Reviews};
use super::gym_versions::mixed_versions;
use super::table::{Column, Style, Table};
use crate::record::{Digest, Ending, TaskKind};
use crate::review::score::Status;
use crate::store::differences as differing_fields;
use crate::text::{count, some_of};

/// How many pairs of entries one caution names.
const MAX_NAMED_PAIRS: usize = 6;
/// The fields of a run's setup that must be equal for a fair comparison.
const COMPARED_SETTINGS: [&str; 4] = ["limits", "prompt", "prompts", "grader"];
/// With more entries of a kind than this, each is checked against the first alone, which still shows every odd one.
const MAX_ENTRIES_FOR_ALL_PAIRS: usize = 12;

pub fn table(entries: &Entries) -> Table {
    let mut cautions = entries.cautions.clone();
    cautions.extend(mixed_versions(entries));
    cautions.extend(failed_agents(entries));
    cautions.extend(partly_known_costs(entries));
    cautions.extend(unjudged_reviews(entries));
    cautions.extend(unfair_comparisons(entries));
    cautions.extend(different_denominators(entries));
    cautions.extend(predictions_for_part_of_the_gym(entries));
    let rows = cautions.into_iter().map(|caution| json!({"caution": caution})).collect();
    Table::new("cautions", "Cautions", &[Column::new("caution", "Read before comparing", Style::Text)], rows)
}

fn different_denominators(entries: &Entries) -> Vec<String> {
    let mut by_kind: BTreeMap<TaskKind, Vec<&Entry>> = BTreeMap::new();
    for entry in &entries.patch_entries {
        by_kind.entry(entry.kind).or_default().push(entry);
    }
    let mut cautions = Vec::new();
    for (kind, of_kind) in by_kind {
        let first = of_kind[0];
        if let Some(other) = of_kind.iter().find(|entry| entry.tasks.len() != first.tasks.len()) {
            let describe = |entry: &Entry| format!("{} by {}", entry.label, entry.divided_by());
            cautions.push(format!(
                "the rates on {kind} are not divided alike: {}, and {}",
                describe(first),
                describe(other)
            ));
        }
    }
    cautions
}

/// The gym may have grown since the predictions were made, which would lower their rates in silence.
fn predictions_for_part_of_the_gym(entries: &Entries) -> Vec<String> {
    let mut cautions = Vec::new();
    for entry in entries.patch_entries.iter().filter(|entry| entry.denominator == Denominator::Gym) {
        let unsubmitted = entry.tasks.values().filter(|(_, attempts)| attempts.is_empty()).count();
        if unsubmitted > 0 {
            cautions.push(format!(
                "{}, on {}: the rates are divided by {}, with a miss for the {unsubmitted} that it has no patch for; \
                 if it was given fewer, report its run, or select those tasks",
                entry.label,
                entry.kind,
                entry.divided_by()
            ));
        }
    }
    cautions
}

fn failed_agents(entries: &Entries) -> Vec<String> {
    let mut cautions = Vec::new();
    for entry in &entries.patch_entries {
        let failed = entry.attempts().filter(|attempt| attempt.ending == Some(Ending::AgentFailed)).count();
        if failed > 0 {
            let attempts = count(failed, "attempt");
            cautions.push(format!(
                "{}, on {}: the agent failed in {attempts}, and was graded on what it left",
                entry.label, entry.kind
            ));
        }
    }
    cautions
}

/// An entry with no cost at all needs no caution, since nobody would look for its total.
fn partly_known_costs(entries: &Entries) -> Vec<String> {
    let mut cautions = Vec::new();
    for entry in &entries.patch_entries {
        let unknown = entry.attempts().filter(|attempt| attempt.total_usage().has_unknown_cost()).count();
        if unknown > 0 && entry.attempts().any(|attempt| attempt.total_usage().cost.is_some()) {
            let attempts = count(unknown, "attempt");
            cautions
                .push(format!("{}, on {}: the cost is unknown, since that of {attempts} is", entry.label, entry.kind));
        }
    }
    cautions
}

fn unjudged_reviews(entries: &Entries) -> Vec<String> {
    let mut cautions = Vec::new();
    for reviews in &entries.reviews {
        let unjudged = reviews.rows.iter().filter(|row| row.status == Status::Unjudged).count();
        if unjudged > 0 {
            cautions.push(format!(
                "{}: {} unjudged, which counts as no match; run `auraforge judge`",
                reviews.run,
                count(unjudged, "review")
            ));
        }
    }
    cautions
}

/// Pairs of entries that differ in the same ways share one caution.
fn unfair_comparisons(entries: &Entries) -> Vec<String> {
    let mut pairs_by_mismatch: BTreeMap<(TaskKind, String), Vec<String>> = BTreeMap::new();
    let mut add = |kind: TaskKind, one: &str, other: &str, mismatches: Vec<String>| {
        if !mismatches.is_empty() {
            pairs_by_mismatch.entry((kind, mismatches.join("; "))).or_default().push(format!("{one} and {other}"));
        }
    };
    for comparison in comparisons(entries, MAX_ENTRIES_FOR_ALL_PAIRS) {
        let Comparison { baseline, entry } = comparison;
        add(baseline.kind, &baseline.label, &entry.label, entry_mismatches(&comparison));
    }
    for (index, one) in entries.reviews.iter().enumerate() {
        for other in &entries.reviews[index + 1..] {
            add(TaskKind::Review, &one.run, &other.run, review_mismatches(one, other));
        }
    }
    let mut cautions = Vec::new();
    for ((kind, mismatches), pairs) in pairs_by_mismatch {
        cautions.push(format!("not like for like on {kind}: {mismatches} ({})", some_of(pairs, MAX_NAMED_PAIRS)));
    }
    cautions
}

fn entry_mismatches(comparison: &Comparison) -> Vec<String> {
    let overlap = comparison.overlap();
    let task_counts = [
        (overlap.assigned_to_only_one, "assigned to only one of them"),
        (overlap.in_different_versions, "in different versions"),
        (overlap.with_different_suites, "judged by different suites"),
    ];
    let mut mismatches = Vec::new();
    for (tasks, description) in task_counts {
        if tasks > 0 {
            mismatches.push(format!("{} {description}", count(tasks, "task")));
        }
    }
    mismatches.extend(setup_mismatches(&comparison.baseline.setup, &comparison.entry.setup));
    mismatches
}

fn review_mismatches(one: &Reviews, other: &Reviews) -> Vec<String> {
    let mut mismatches = Vec::new();
    if task_hashes(one) != task_hashes(other) {
        mismatches.push("different tasks".to_owned());
    }
    if let Some(judge) = first_judge(one)
        && let Some(other_judge) = first_judge(other)
        && judge != other_judge
    {
        mismatches.push("different judges".to_owned());
    }
    if criteria_differ(one, other) {
        mismatches.push("different criteria".to_owned());
    }
    mismatches.extend(setup_mismatches(&one.setup, &other.setup));
    mismatches
}

fn task_hashes(reviews: &Reviews) -> BTreeSet<Digest> {
    reviews.rows.iter().map(|row| row.task_hash).collect()
}

fn first_judge(reviews: &Reviews) -> Option<&str> {
    reviews.rows.iter().find_map(|row| row.judge.as_deref())
}

/// Whether both runs judged some review pair, and by different criteria.
fn criteria_differ(one: &Reviews, other: &Reviews) -> bool {
    let criteria_by_pair: BTreeMap<&String, Digest> =
        one.rows.iter().filter_map(|row| Some((&row.pair, row.criteria?))).collect();
    other.rows.iter().any(|row| match (criteria_by_pair.get(&row.pair), row.criteria) {
        (Some(criteria), Some(other_criteria)) => *criteria != other_criteria,
        _ => false,
    })
}

/// A setting that only one run recorded is no mismatch, except for the limits.
fn setup_mismatches(one: &Value, other: &Value) -> Vec<String> {
    let mut mismatches = Vec::new();
    for setting in COMPARED_SETTINGS {
        if !one[setting].is_null() && !other[setting].is_null() {
            for name in differing_fields(setting, &one[setting], &other[setting]) {
                mismatches.push(format!("different {name}"));
            }
        } else if setting == "limits" && one[setting] != other[setting] {
            mismatches.push("only one has a known budget".to_owned());
        }
    }
    mismatches
}
