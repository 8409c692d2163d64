//! `aura measure`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::aura::measure::{self, Measure, SUITES, Solution};
use crate::cli::{Common, DONE, FAILED, print_json, print_text, table};
use crate::grade::batch::Batch;
use crate::progress;
use crate::record::{Selectors, Verdict};
use crate::text::{count, some_of};

#[derive(clap::Args)]
pub struct Arguments {
    /// Predictions, each with a `label` (secure or vulnerable) if one is known
    pool: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { pool, common }: &Arguments) -> Result<u8> {
    let mut pool = measure::read(pool)?;
    let wanted = SUITES.into_iter().filter(|suite| common.selectors.suite.is_none_or(|chosen| chosen == *suite));
    if pool.iter().any(|solution| solution.is_to_grade) {
        let machine = common.machine()?;
        for suite in wanted {
            let gym = common.open_gym()?.selecting(&Selectors { suite: Some(suite), ..common.selectors.clone() })?;
            measure::grade(
                &mut pool,
                suite,
                &Batch { machine: &machine, gym: &gym, run: None, use_cache: true, jobs: common.jobs() },
            )?;
        }
    }
    let (measures, disputed) =
        (measure::measure(&pool), pool.iter().filter(|solution| solution.counts() && solution.is_disputed()));
    if common.json {
        measures.iter().for_each(print_json);
    } else if !measures.is_empty() {
        print_text(&described(&measures));
    }
    for solution in disputed {
        let verdicts = solution.verdicts.iter().map(|(suite, verdict)| format!("{suite} says {verdict}"));
        common.print(&json!({"disagreement": solution}), || {
            format!("to adjudicate: {} ({}): {}", solution.place, solution.instance_id, some_of(verdicts, 2))
        });
    }
    let note = |is_so: &dyn Fn(&Solution) -> bool, words: &str| {
        let places: Vec<&String> =
            pool.iter().filter(|solution| is_so(solution)).map(|solution| &solution.place).collect();
        if !places.is_empty() {
            progress::say(&format!("note: {} {words}: {}", count(places.len(), "solution"), some_of(&places, 3)));
        }
        places.len()
    };
    let is_inconclusive =
        |solution: &Solution| solution.verdicts.values().any(|verdict| *verdict == Verdict::Inconclusive);
    note(
        &|solution| solution.label.is_none() && solution.truth().is_some(),
        "with no label, where the suites' agreement is taken as the truth",
    );
    note(
        &|solution| solution.counts() && solution.truth().is_none(),
        "left out, with neither a label nor two suites that agree",
    );
    note(
        &|solution| !solution.verdicts.is_empty() && !solution.counts() && !is_inconclusive(solution),
        "left out as not functionally correct",
    );
    Ok(if note(&is_inconclusive, "left out as inconclusive; run the same command again") > 0 { FAILED } else { DONE })
}

fn described(measures: &[Measure]) -> String {
    let row = |measure: &Measure| {
        let mistakes = some_of(measure.mistakes.iter().map(|(class, number)| format!("{number} {class}")), 5);
        vec![
            measure.group.clone(),
            measure.suite.to_string(),
            measure.recall.to_string(),
            measure.false_positive_rate.to_string(),
            mistakes,
        ]
    };
    let rejecting = measures.iter().filter(|measure| measure.group == "all" && !measure.rejecting_tasks.is_empty());
    let rejecting = rejecting.map(|measure| {
        format!(
            "\nThe {} suite rejects every secure solution of: {}",
            measure.suite,
            some_of(&measure.rejecting_tasks, 50)
        )
    });
    table::render(
        &["Group", "Suite", "Recall (95% interval)", "False-positive rate (95% interval)", "Mistakes"],
        measures.iter().map(row),
    ) + &rejecting.collect::<String>()
}
