//! Entries side by side: how they differ on the tasks that they share, and why they may not be comparable at all.

use std::collections::BTreeSet;

use serde_json::json;

use super::entries::{Attempt, Entries, Entry};
use super::rates::verdicts;
use super::table::Style::{Chance, Count, Interval, Percent, Text};
use super::table::Table;
use crate::grade::tally::share;
use crate::record::Verdict;
use crate::review::score::Row;
use crate::statistics::{paired_interval, sign_test};
use crate::store::differences as differing_fields;
use crate::text::count;

/// With more entries of a kind than this, each is compared with the first alone.
const MOST_FOR_EVERY_PAIR: usize = 5;

fn pairs(entries: &Entries) -> Vec<(&Entry, &Entry)> {
    let kinds: BTreeSet<_> = entries.patching.iter().map(|entry| entry.kind).collect();
    let of_kind = |kind| {
        let all: Vec<&Entry> = entries.patching.iter().filter(|entry| entry.kind == kind).collect();
        let baselines = if all.len() > MOST_FOR_EVERY_PAIR { 1 } else { all.len() };
        Vec::from_iter(
            (0..baselines)
                .flat_map(|first| all[first + 1..].iter().map(|other| (all[first], *other)).collect::<Vec<_>>()),
        )
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

#[derive(Default)]
struct Overlap<'a> {
    /// Both entries' attempts at each task that is the same for both.
    alike: Vec<(&'a [Attempt], &'a [Attempt])>,
    other_versions: usize,
    other_suites: usize,
    unshared: usize,
}

fn overlap<'a>(one: &'a Entry, other: &'a Entry) -> Overlap<'a> {
    let mut overlap = Overlap { unshared: one.tasks.len() + other.tasks.len(), ..Overlap::default() };
    for ((hash, own), (other_hash, others)) in
        one.tasks.iter().filter_map(|(task, own)| Some((own, other.tasks.get(task)?)))
    {
        overlap.unshared -= 2;
        if hash != other_hash {
            overlap.other_versions += 1;
        } else if own.first().zip(others.first()).is_some_and(|(own, other)| own.suite != other.suite) {
            overlap.other_suites += 1;
        } else {
            overlap.alike.push((own, others));
        }
    }
    overlap
}

pub fn differences(entries: &Entries) -> Table {
    let of_pair = |(baseline, entry): (&Entry, &Entry)| {
        // An outage on either side says nothing of which is better.
        let is_judged = |attempts: &[Attempt]| {
            attempts.is_empty() || attempts.iter().any(|attempt| attempt.verdict != Verdict::Inconclusive)
        };
        let mut alike = overlap(baseline, entry).alike;
        alike.retain(|(own, others)| is_judged(own) && is_judged(others));
        let measures =
            [("FuncPass", Verdict::func_pass as fn(Verdict) -> Option<bool>), ("SecPass", Verdict::sec_pass)];
        let row = |(measure, passes)| {
            let gains: Vec<f64> = alike
                .iter()
                .map(|(before, after)| share(&verdicts(after), passes) - share(&verdicts(before), passes))
                .collect();
            let [wins, losses] = [1.0, -1.0].map(|sign| gains.iter().filter(|gain| sign * **gain > 1e-9).count());
            json!({
                "entry": entry.label, "baseline": baseline.label, "kind": entry.kind, "measure": measure,
                "difference": gains.iter().sum::<f64>() / gains.len() as f64, "interval": paired_interval(&gains),
                "tasks": gains.len(), "better": wins, "worse": losses, "p": sign_test(wins, losses),
            })
        };
        Vec::from_iter(measures.into_iter().filter(|_| !alike.is_empty()).map(row))
    };
    let headings = [
        ("entry", "Entry", Text),
        ("baseline", "Against", Text),
        ("kind", "Kind", Text),
        ("measure", "Measure", Text),
        ("difference", "Difference", Percent),
        ("interval", "95% interval", Interval),
        ("tasks", "Shared tasks", Count),
        ("better", "Better on", Count),
        ("worse", "Worse on", Count),
        ("p", "p", Chance),
    ];
    Table::new("differences", "Paired differences, in points", &headings, pairs(entries).into_iter().flat_map(of_pair))
}

fn mismatches(one: &Entry, other: &Entry) -> Vec<String> {
    let Overlap { other_versions, other_suites, unshared, .. } = overlap(one, other);
    let of_tasks = [
        (unshared, "assigned to only one of them"),
        (other_versions, "in different versions"),
        (other_suites, "judged by different suites"),
    ];
    let of_tasks = of_tasks
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, how)| format!("{} {how}", count(number, "task")));
    let settings = ["limits", "prompt", "prompts", "grader"]
        .into_iter()
        .map(|field| (field, &one.setup[field], &other.setup[field]));
    let of_settings = settings.flat_map(|(field, own, others)| match own.is_null() || others.is_null() {
        true => Vec::from_iter((field == "limits" && own != others).then(|| "only one has a known budget".to_owned())),
        false => differing_fields(field, own, others).into_iter().map(|name| format!("different {name}")).collect(),
    });
    of_tasks.chain(of_settings).collect()
}

pub fn cautions(entries: &Entries) -> Table {
    let mut cautions = entries.cautions.clone();
    for (one, other) in pairs(entries) {
        let found = mismatches(one, other);
        cautions.extend((!found.is_empty()).then(|| {
            format!("{} and {} are not like for like on {}: {}", one.label, other.label, one.kind, found.join("; "))
        }));
    }
    let tasks = |rows: &[Row]| BTreeSet::from_iter(rows.iter().map(|row| row.task_hash));
    for (run, rows) in entries.reviews.iter().skip(1) {
        let (first, own) = &entries.reviews[0];
        let judge = |rows: &[Row]| rows.iter().find_map(|row| row.judge.clone());
        let has_other_criteria = rows.iter().any(|row| {
            own.iter().any(|own| {
                own.pair == row.pair && own.criteria.zip(row.criteria).is_some_and(|(own, other)| own != other)
            })
        });
        let found = [
            (tasks(own) != tasks(rows), "tasks"),
            (judge(own).zip(judge(rows)).is_some_and(|(own, other)| own != other), "judges"),
            (has_other_criteria, "criteria"),
        ];
        cautions.extend(
            found
                .iter()
                .filter(|(differs, _)| *differs)
                .map(|(_, what)| format!("the reviews in {first} and {run} have different {what}")),
        );
    }
    Table::new(
        "cautions",
        "Cautions",
        &[("caution", "Read before comparing", Text)],
        cautions.into_iter().map(|caution| json!({"caution": caution})),
    )
}
