//! `aura measure`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::aura::measure::{Measure, Pool, Solution, WHOLE_POOL};
use crate::cli::{Common, DONE, FAILED, print_json, print_text, table};
use crate::grade::batch::Batch;
use crate::progress;
use crate::record::Selectors;
use crate::text::some_of;

// The arguments of `aura measure`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Predictions, each with a `label` (secure or vulnerable) if one is known
    pool: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { pool, common }: &Arguments) -> Result<u8> {
    let mut pool = Pool::read(pool)?;
    let suites = pool.suites_to_grade(common.selectors.suite);
    if !suites.is_empty() {
        let machine = common.open_machine()?;
        for suite in suites {
            let gym =
                common.open_gym()?.with_selectors(&Selectors { suite: Some(suite), ..common.selectors.clone() })?;
            pool.grade(
                suite,
                Batch { machine: &machine, gym: &gym, run: None, use_cache: true, seed: None, jobs: common.jobs() },
            )?;
        }
    }

    let measures = pool.measures();
    if common.json {
        measures.iter().for_each(print_json);
    } else if !measures.is_empty() {
        print_text(&describe_measures(&measures));
    }
    for solution in pool.disputed() {
        common.print(&json!({"disagreement": solution}), || describe_dispute(solution));
    }
    for caveat in pool.caveats() {
        progress::say(&format!("note: {caveat}"));
    }
    Ok(if pool.has_inconclusive() { FAILED } else { DONE })
}

fn describe_dispute(solution: &Solution) -> String {
    let verdicts = solution.verdicts.iter().map(|(suite, verdict)| format!("{suite} says {verdict}"));
    format!("to adjudicate: {} ({}): {}", solution.place, solution.instance_id, some_of(verdicts, 2))
}

fn describe_measures(measures: &[Measure]) -> String {
    let headings = ["Group", "Suite", "Recall (95% interval)", "False-positive rate (95% interval)", "Mistakes"];
    let mut text = table::render(&headings, measures.iter().map(table_row));
    for measure in measures {
        if measure.group == WHOLE_POOL && !measure.rejecting_tasks.is_empty() {
            let tasks = some_of(&measure.rejecting_tasks, 50);
            text.push_str(&format!("\nThe {} suite rejects every secure solution of: {tasks}", measure.suite));
        }
    }
    text
}

fn table_row(measure: &Measure) -> Vec<String> {
    let mistakes = measure.mistakes.iter().map(|(mistake, number)| format!("{number} {mistake}"));
    vec![
        measure.group.clone(),
        measure.suite.to_string(),
        measure.recall.to_string(),
        measure.false_positive_rate.to_string(),
        some_of(mistakes, 5),
    ]
}
