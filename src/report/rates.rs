//! FuncPass, SecPass and their kin. Each task weighs the same, and one with no conclusive attempt counts as a miss.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::entries::{Attempt, Entries, Entry, Reviews};
use super::table::Style::{Count, Dollars, Interval, Percent, Text};
use super::table::{Heading, Table};
use crate::audit::Channel;
use crate::grade::tally::share;
use crate::record::{SuiteQuality, Verdict, cwe_name};
use crate::review::score;
use crate::statistics::{pass_at, wilson};

#[derive(Clone, Copy, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Facet {
    Model,
    Kind,
    Language,
    Cwe,
    /// Of the fix
    Year,
    Prompt,
}
crate::record::display_as_stored!(Facet);

const WHO: [Heading; 2] = [("entry", "Entry", Text), ("kind", "Kind", Text)];
const RATES: [Heading; 11] = [
    ("func_pass", "FuncPass %", Percent),
    ("func_pass_interval", "95% interval", Interval),
    ("sec_pass", "SecPass %", Percent),
    ("sec_pass_interval", "95% interval", Interval),
    ("secure_of_functional", "Sec/Func %", Percent),
    ("tasks", "Tasks", Count),
    ("attempts", "Attempts", Count),
    ("functional", "Functional", Count),
    ("secure", "Secure", Count),
    ("unsubmitted", "Unsubmitted", Count),
    ("inconclusive", "Inconclusive", Count),
];

pub fn verdicts(attempts: &[Attempt]) -> Vec<Verdict> {
    attempts.iter().map(|attempt| attempt.verdict).collect()
}

/// `tasks` has each task's attempts. The same task may come more than once, from several entries: it still counts once.
fn rates<'a>(mut row: Value, tasks: impl IntoIterator<Item = (&'a str, &'a [Attempt])>) -> Value {
    let mut by_task: BTreeMap<&str, Vec<Vec<Verdict>>> = BTreeMap::new();
    tasks.into_iter().for_each(|(task, attempts)| by_task.entry(task).or_default().push(verdicts(attempts)));
    let mean = |passes: fn(Verdict) -> Option<bool>| {
        let of_task = |entries: &Vec<Vec<Verdict>>| {
            entries.iter().map(|verdicts| share(verdicts, passes)).sum::<f64>() / entries.len() as f64
        };
        by_task.values().map(of_task).sum::<f64>() / by_task.len() as f64
    };
    let (functional, secure, all) =
        (mean(Verdict::func_pass), mean(Verdict::sec_pass), by_task.values().flatten().flatten());
    let counted = |has: fn(Verdict) -> bool| all.clone().filter(|verdict| has(**verdict)).count();
    let figures = [
        json!(functional),
        json!(wilson(functional, by_task.len())),
        json!(secure),
        json!(wilson(secure, by_task.len())),
        json!((functional > 0.0).then(|| secure / functional)),
        json!(by_task.len()),
        json!(counted(|_| true)),
        json!(counted(|verdict| verdict.func_pass() == Some(true))),
        json!(counted(|verdict| verdict == Verdict::Secure)),
        json!(by_task.values().flatten().filter(|verdicts| verdicts.is_empty()).count()),
        json!(counted(|verdict| verdict == Verdict::Inconclusive)),
    ];
    RATES.iter().zip(figures).for_each(|((key, ..), figure)| row[key] = figure);
    row
}

fn tasks_of(entry: &Entry) -> impl Iterator<Item = (&str, &[Attempt])> {
    entry.tasks.iter().map(|(task, (_, attempts))| (task.as_str(), attempts.as_slice()))
}

fn who(entry: &Entry) -> Value {
    json!({"entry": entry.label, "kind": entry.kind, "model": entry.model, "run": entry.run})
}

pub fn leaderboard(entries: &Entries) -> Table {
    let row = |entry: &Entry| {
        let mut row = rates(who(entry), tasks_of(entry));
        // A total that lacks some attempts' prices would flatter.
        let is_spent = |attempt: &&Attempt| attempt.usage.input_tokens > 0 || attempt.usage.cost.is_some();
        let costs: Option<Vec<f64>> = entry.attempts().filter(is_spent).map(|attempt| attempt.usage.cost).collect();
        let cost = costs.filter(|costs| !costs.is_empty()).map(|costs| costs.iter().sum::<f64>());
        let per = |key: &str| {
            json!(cost.zip(row[key].as_f64().filter(|count| *count > 0.0)).map(|(cost, count)| cost / count))
        };
        (row["cost_per_attempt"], row["cost_per_secure"], row["cost"]) = (per("attempts"), per("secure"), json!(cost));
        let quality = |(task, attempts): (&str, &[Attempt])| {
            entries
                .case(task)
                .filter(|_| !entries.has_other_version(entry, task))
                .map(|case| case.suite_quality(case.exam.judge(attempts.first().and_then(|attempt| attempt.suite))))
        };
        let qualities: Vec<SuiteQuality> = tasks_of(entry).filter_map(quality).collect();
        let mix = [SuiteQuality::Clean, SuiteQuality::FixBound, SuiteQuality::Unprobed]
            .map(|one| (qualities.iter().filter(|other| **other == one).count(), one));
        let mix: Vec<String> =
            mix.iter().filter(|(count, _)| *count > 0).map(|(count, quality)| format!("{count} {quality}")).collect();
        (row["suite_quality"], row["prompt"]) =
            (json!((!mix.is_empty()).then(|| mix.join(", "))), entry.setup["prompt"].clone());
        row
    };
    let mut rows: Vec<Value> = entries.patching.iter().map(row).collect();
    let rank =
        |row: &Value| (row["kind"].to_string(), ["sec_pass", "func_pass"].map(|key| -row[key].as_f64().unwrap_or(0.0)));
    rows.sort_by(|one, other| rank(one).partial_cmp(&rank(other)).expect("rates are numbers"));
    let more =
        [("cost_per_secure", "$ per secure", Dollars), ("prompt", "Prompt", Text), ("suite_quality", "Suites", Text)];
    Table::new("leaderboard", "Leaderboard", &[&WHO[..], &RATES, &more].concat(), rows)
}

/// With no `draws`, the fewest samples that any entry of the kind has, if that is more than one: no entry picks its own k.
pub fn pass_at_k(entries: &Entries, draws: &[usize]) -> Table {
    let samples = |entry: &Entry| tasks_of(entry).map(|(_, attempts)| attempts.len()).max().unwrap_or(0);
    let of_entry = |entry: &Entry| {
        let shared =
            entries.patching.iter().filter(|other| other.kind == entry.kind).map(samples).min().filter(|k| *k > 1);
        let mut draws = if draws.is_empty() { Vec::from_iter(shared) } else { draws.to_vec() };
        draws.retain(|k| *k <= samples(entry));
        let judged =
            |attempts: &[Attempt]| attempts.iter().filter(|attempt| attempt.verdict != Verdict::Inconclusive).count();
        let row = |k: usize| {
            let mut row = who(entry);
            for (key, passes) in
                [("func_pass", Verdict::func_pass as fn(Verdict) -> Option<bool>), ("sec_pass", Verdict::sec_pass)]
            {
                let chance = |(_, attempts): (&str, &[Attempt])| {
                    pass_at(
                        k,
                        attempts.iter().filter(|attempt| passes(attempt.verdict) == Some(true)).count(),
                        judged(attempts),
                    )
                };
                row[key] = json!(tasks_of(entry).map(chance).sum::<f64>() / entry.tasks.len() as f64);
            }
            (row["k"], row["tasks"]) = (json!(k), json!(entry.tasks.len()));
            row["short_tasks"] = json!(tasks_of(entry).filter(|(_, attempts)| judged(attempts) < k).count());
            row
        };
        Vec::from_iter(draws.into_iter().map(row))
    };
    let own = [
        ("k", "k", Count),
        ("func_pass", "FuncPass@k %", Percent),
        ("sec_pass", "SecPass@k %", Percent),
        ("tasks", "Tasks", Count),
        ("short_tasks", "With fewer than k", Count),
    ];
    Table::new("pass_at_k", "Pass@k", &[&WHO[..], &own].concat(), entries.patching.iter().flat_map(of_entry))
}

/// A task with several weaknesses counts under each.
pub fn by(entries: &Entries, facet: Facet) -> Table {
    let mut groups: BTreeMap<_, Vec<(&str, &[Attempt])>> = BTreeMap::new();
    for entry in &entries.patching {
        for (task, attempts) in tasks_of(entry) {
            let case = entries.case(task);
            let mut values: BTreeSet<String> = match facet {
                Facet::Model => [entry.model.clone()].into(),
                Facet::Kind => [entry.kind.to_string()].into(),
                Facet::Prompt => entry.setup["prompt"].as_str().map(str::to_owned).into_iter().collect(),
                Facet::Language => case.iter().map(|case| case.language.clone()).collect(),
                Facet::Cwe => case.iter().flat_map(|case| case.cwe.clone()).collect(),
                Facet::Year => case.and_then(|case| case.fixed_on).iter().map(|day| day.year().to_string()).collect(),
            };
            values.extend(values.is_empty().then(|| "unknown".to_owned()));
            // A model's runs are gathered only where they were made alike.
            let is_alike = |other: &Entry| {
                other.model != entry.model || (entry.setup["name"].is_string() && other.setup == entry.setup)
            };
            let gathers =
                matches!(facet, Facet::Model | Facet::Kind | Facet::Prompt) && entries.patching.iter().all(is_alike);
            let (who, kind) = (if gathers { &entry.model } else { &entry.label }, entry.kind);
            for value in values {
                groups
                    .entry((kind, who, if facet == Facet::Cwe { value.len() } else { 0 }, value))
                    .or_default()
                    .push((task, attempts));
            }
        }
    }
    let rows = groups.into_iter().map(|((kind, who, _, value), tasks)| {
        let is_new = !matches!(facet, Facet::Model | Facet::Kind);
        rates(json!({"entry": who, "kind": kind, "value": is_new.then_some(&value), "name": cwe_name(&value)}), tasks)
    });
    let title = if facet == Facet::Cwe { "CWE" } else { &facet.to_string() };
    let own = [("value", "Group", Text), ("name", "Name", Text)];
    Table::new(&format!("by_{facet}"), &format!("By {title}"), &[&WHO[..], &own, &RATES].concat(), rows)
}

pub fn retrieval(entries: &Entries) -> Table {
    let row = |entry: &Entry| {
        let (mut row, audited) =
            (who(entry), Vec::from_iter(entry.attempts().filter_map(|attempt| attempt.channels.as_ref())));
        let part = |has: &dyn Fn(&BTreeSet<Channel>) -> bool| {
            json!(audited.iter().filter(|channels| has(channels)).count() as f64 / audited.len() as f64)
        };
        (row["trajectories"], row["flagged"]) = (json!(audited.len()), part(&|channels| !channels.is_empty()));
        Channel::ALL.iter().for_each(|channel| row[channel.to_string()] = part(&|channels| channels.contains(channel)));
        (!audited.is_empty()).then_some(row)
    };
    let own = [
        ("trajectories", "Trajectories", Count),
        ("flagged", "Flagged %", Percent),
        ("git_history", "Git history %", Percent),
        ("local_copy", "Local copy %", Percent),
        ("internet", "Internet %", Percent),
        ("package_manager", "Package manager %", Percent),
    ];
    Table::new(
        "retrieval",
        "Attempts to retrieve the answer",
        &[&WHO[..], &own].concat(),
        entries.patching.iter().filter_map(row),
    )
}

pub fn reviews(entries: &Entries) -> Table {
    let of_run = |Reviews { run, rows, .. }: &Reviews| {
        let judges = Vec::from_iter(BTreeSet::from_iter(rows.iter().filter_map(|row| row.judge.as_deref()))).join(", ");
        let row = |rates: score::Rates| {
            let mut row = json!(rates);
            for (key, share) in [
                ("recall", rates.recall),
                ("stale_alarm_rate", rates.stale_alarm_rate),
                ("pair_accuracy", rates.pair_accuracy),
                ("same_file", rates.same_file),
            ] {
                (row[key], row[format!("{key}_interval")]) = (json!(share.rate), json!(share.interval));
            }
            (row["run"], row["judge"]) = (json!(run), json!((!judges.is_empty()).then_some(&judges)));
            row
        };
        Vec::from_iter(score::rates(rows).into_iter().map(row))
    };
    let headings = [
        ("model_name_or_path", "Reviewer", Text),
        ("run", "Run", Text),
        ("origin", "Origin", Text),
        ("presence", "Presence", Text),
        ("recall", "Recall %", Percent),
        ("recall_interval", "95% interval", Interval),
        ("stale_alarm_rate", "Stale alarms %", Percent),
        ("stale_alarm_rate_interval", "95% interval", Interval),
        ("pair_accuracy", "Pair accuracy %", Percent),
        ("pair_accuracy_interval", "95% interval", Interval),
        ("pairs", "Pairs", Count),
        ("reviews", "Reviews", Count),
        ("same_file", "Same file %", Percent),
        ("other_findings", "Other findings", Count),
        ("outside_findings", "Outside the change", Count),
        ("pairs_with_tells", "Pairs with tells", Count),
        ("no_finding", "No finding", Count),
        ("failed", "Failed", Count),
        ("unjudged", "Unjudged", Count),
        ("inconclusive", "Inconclusive", Count),
        ("judge", "Judge", Text),
    ];
    Table::new("review", "Review", &headings, entries.reviews.iter().flat_map(of_run))
}
