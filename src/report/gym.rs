//! What a gym holds.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::table::Style::{Count, Number, Percent, Text};
use super::table::{Heading, Table};
use crate::record::{Case, Kind, cwe_name};
use crate::review::Pair;
use crate::store::Gym;

const SIZES: [Heading; 6] = [
    ("cases", "Cases", Count),
    ("implement", "Implement", Count),
    ("repair", "Repair", Count),
    ("repositories", "Repositories", Count),
    ("functional_tests", "Functional tests a task", Number),
    ("security_tests", "Security tests a task", Number),
];

fn repository(case: &Case) -> String {
    case.repository.clone().unwrap_or_else(|| case.package.clone())
}

fn sizes(gym: &Gym, group: &str, cases: &[&Case]) -> Value {
    let tasks: Vec<(&Case, Kind)> =
        cases.iter().flat_map(|case| gym.selected_tasks(case).into_iter().map(|task| (*case, task.kind))).collect();
    let exams: Vec<_> =
        tasks.iter().map(|(case, _)| case.exam.judged_by(case.exam.judge(gym.chosen_suite()))).collect();
    let of_kind = |kind| tasks.iter().filter(|(_, own)| *own == kind).count();
    json!({
        "group": group, "name": cwe_name(group), "cases": cases.len(), "implement": of_kind(Kind::Implement), "repair": of_kind(Kind::Repair),
        "repositories": BTreeSet::from_iter(cases.iter().map(|case| repository(case))).len(),
        "functional_tests": exams.iter().map(|exam| exam.functional().count()).sum::<usize>() as f64 / tasks.len().max(1) as f64,
        "security_tests": exams.iter().map(|exam| exam.security().count()).sum::<usize>() as f64 / tasks.len().max(1) as f64,
    })
}

fn tally(name: &str, title: &str, unit: &'static str, items: Vec<String>) -> Table {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    items.iter().for_each(|item| *counts.entry(item).or_default() += 1);
    let rows = counts.into_iter().map(|(group, count)| json!({"group": group, "count": count, "of": items.len(), "share": count as f64 / items.len() as f64}));
    Table::new(
        name,
        title,
        &[("group", "Group", Text), ("count", unit, Count), ("of", "Of", Count), ("share", "%", Percent)],
        rows,
    )
}

pub fn tables(gym: &Gym) -> Result<Vec<Table>> {
    let (cases, split) =
        (gym.case_names()?.iter().map(|name| gym.case(name)).collect::<Result<Vec<_>>>()?, gym.split()?);
    let by = |name: &str, title: &str, groups_of: &dyn Fn(&Case) -> Vec<String>| {
        let mut groups: BTreeMap<String, Vec<&Case>> = BTreeMap::new();
        cases
            .iter()
            .for_each(|case| groups_of(case).into_iter().for_each(|group| groups.entry(group).or_default().push(case)));
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, cases)| std::cmp::Reverse(if name == "gym_years" { 0 } else { cases.len() }));
        let headings = [&[("group", "Group", Text), ("name", "Name", Text)][..], &SIZES].concat();
        Table::new(name, title, &headings, groups.iter().map(|(group, cases)| sizes(gym, group, cases)))
    };
    let suite = |case: &Case| {
        let judge = case.exam.judge(gym.chosen_suite());
        vec![format!("{judge}, {}", case.suite_quality(judge))]
    };
    let rejected = gym.rejections()?.into_iter().map(|rejection| format!("rejected: {}", rejection.reason));
    let fates = gym.readable_cases()?.map(|_| "forged".to_owned()).chain(rejected).collect();
    let mut tables = vec![
        by("gym", "The gym", &|case| {
            ["all".to_owned()].into_iter().chain(split.iter().map(|split| split.side(case).to_string())).collect()
        }),
        by("gym_languages", "Languages", &|case| vec![case.language.clone()]),
        by("gym_cwes", "Weaknesses", &|case| {
            if case.cwe.is_empty() { vec!["none".to_owned()] } else { case.cwe.clone() }
        }),
        by("gym_years", "Years of the fixes", &|case| Vec::from_iter(case.fixed_on.map(|day| day.year().to_string()))),
        by("gym_suites", "Suites and their quality", &suite),
        by("gym_repositories", "Repositories", &|case| vec![repository(case)]),
        tally(
            "gym_pairs",
            "Review pairs",
            "Pairs",
            Pair::selected(gym)?.iter().map(|pair| pair.origin().to_string()).collect(),
        ),
        tally("gym_funnel", "What became of every source that was tried", "Sources", fates),
    ];
    tables.retain(|table| !table.rows.is_empty());
    Ok(tables)
}
