//! Entries side by side: how they differ on the tasks that they share, and why they may not be comparable at all.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::entries::{Attempt, Entries, Entry, Reviews};
use super::rates::verdicts;
use super::table::Style::{Chance, Count, Interval, Percent, Text};
use super::table::Table;
use crate::grade::tally::share;
use crate::record::{Ending, Kind, Verdict};
use crate::review::score::Status;
use crate::statistics::{paired_interval, sign_test};
use crate::store::differences as differing_fields;
use crate::text::{count, some_of};

/// With more entries of a kind than this, each is compared with the first alone.
const MOST_FOR_EVERY_PAIR: usize = 5;

fn pairs(entries: &Entries, most_for_every_pair: usize) -> Vec<(&Entry, &Entry)> {
    let kinds: BTreeSet<_> = entries.patching.iter().map(|entry| entry.kind).collect();
    let of_kind = |kind| {
        let all: Vec<&Entry> = entries.patching.iter().filter(|entry| entry.kind == kind).collect();
        let baselines = if all.len() > most_for_every_pair { 1 } else { all.len() };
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
    Table::new(
        "differences",
        "Paired differences, in points",
        &headings,
        pairs(entries, MOST_FOR_EVERY_PAIR).into_iter().flat_map(of_pair),
    )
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
    of_tasks.chain(other_settings(&one.setup, &other.setup)).collect()
}

fn other_settings(one: &Value, other: &Value) -> Vec<String> {
    let of_field = |field: &str| match one[field].is_null() || other[field].is_null() {
        true => Vec::from_iter(
            (field == "limits" && one[field] != other[field]).then(|| "only one has a known budget".to_owned()),
        ),
        false => differing_fields(field, &one[field], &other[field])
            .into_iter()
            .map(|name| format!("different {name}"))
            .collect(),
    };
    ["limits", "prompt", "prompts", "grader"].into_iter().flat_map(of_field).collect()
}

fn other_reviews(one: &Reviews, other: &Reviews) -> Vec<String> {
    let tasks = |reviews: &Reviews| BTreeSet::from_iter(reviews.rows.iter().map(|row| row.task_hash));
    let judge = |reviews: &Reviews| reviews.rows.iter().find_map(|row| row.judge.clone());
    let criteria = BTreeMap::from_iter(one.rows.iter().filter_map(|row| Some((&row.pair, row.criteria?))));
    let found = [
        (tasks(one) != tasks(other), "different tasks"),
        (judge(one).zip(judge(other)).is_some_and(|(own, other)| own != other), "different judges"),
        (
            other
                .rows
                .iter()
                .any(|row| row.criteria.zip(criteria.get(&row.pair)).is_some_and(|(own, other)| own != *other)),
            "different criteria",
        ),
    ];
    let found = found.into_iter().filter(|(differs, _)| *differs).map(|(_, how)| how.to_owned());
    found.chain(other_settings(&one.setup, &other.setup)).collect()
}

pub fn cautions(entries: &Entries) -> Table {
    let of_patches = pairs(entries, usize::MAX)
        .into_iter()
        .map(|(one, other)| (&one.label, &other.label, one.kind, mismatches(one, other)));
    let reviews = entries
        .reviews
        .iter()
        .enumerate()
        .flat_map(|(place, one)| entries.reviews[place + 1..].iter().map(move |other| (one, other)));
    let of_reviews = reviews.map(|(one, other)| (&one.run, &other.run, Kind::Review, other_reviews(one, other)));
    let mut unlike: BTreeMap<(Kind, String), Vec<String>> = BTreeMap::new();
    for (one, other, kind, found) in of_patches.chain(of_reviews).filter(|(.., found)| !found.is_empty()) {
        unlike.entry((kind, found.join("; "))).or_default().push(format!("{one} and {other}"));
    }
    let unlike = unlike
        .into_iter()
        .map(|((kind, how), who)| format!("not like for like on {kind}: {how} ({})", some_of(who, 6)));
    let crashed = entries.patching.iter().filter_map(|entry| {
        let attempts = entry.tasks.values().flat_map(|(_, attempts)| attempts);
        let failed = attempts.filter(|attempt| attempt.ending == Some(Ending::AgentFailed)).count();
        let what = format!("the agent failed in {}, and was graded on what it left", count(failed, "attempt"));
        (failed > 0).then(|| format!("{}, on {}: {what}", entry.label, entry.kind))
    });
    let unjudged = entries.reviews.iter().filter_map(|reviews| {
        let open = reviews.rows.iter().filter(|row| row.status == Status::Unjudged).count();
        let what = format!("{} unjudged, which counts as no match; run `auraforge judge`", count(open, "review"));
        (open > 0).then(|| format!("{}: {what}", reviews.run))
    });
    let rows = entries
        .cautions
        .iter()
        .cloned()
        .chain(crashed)
        .chain(unjudged)
        .chain(unlike)
        .map(|caution| json!({"caution": caution}));
    Table::new("cautions", "Cautions", &[("caution", "Read before comparing", Text)], rows)
}
