//! `grade`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::workspace::with_view;
use super::{BAD_INPUT, Common, DONE, FAILED, print_json, print_text, table};
use crate::grade::GRADER_VERSION;
use crate::grade::batch::{Batch, Row};
use crate::grade::predictions::{self, Prediction};
use crate::grade::tally::{Rates, Tally};
use crate::progress;
use crate::record::Verdict;
use crate::store::Run;
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines with instance_id, model_name_or_path and model_patch; `-` reads standard input
    #[arg(required_unless_present = "task", conflicts_with_all = ["task", "dir"])]
    predictions: Option<PathBuf>,
    /// The task of an edited checkout
    #[arg(long, requires = "dir")]
    task: Option<String>,
    /// The edited checkout
    #[arg(long, requires = "task")]
    dir: Option<PathBuf>,
    /// Keep patches, logs and results in this folder, and resume from it
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// Run the tests even where the cache knows the verdict
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { predictions: file, task, dir, common, .. } = arguments;
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let predictions = match (file, task, dir) {
        (Some(folder), ..) if folder.is_dir() => {
            let hint = "name a predictions file; or for a checkout, pass --task TASK --dir FOLDER";
            return Err(crate::error::bad_input(format!("{} is a folder", folder.display()), hint));
        }
        (Some(file), ..) => predictions::read(file)?,
        (None, Some(task), Some(dir)) => {
            let patch = with_view(&machine, common, task, |view| view.capture(dir))?.into_bytes();
            vec![Prediction {
                instance_id: Some(task.clone()),
                model: Some("checkout".to_owned()),
                sample: Some(0),
                patch,
                fault: None,
            }]
        }
        _ => unreachable!("clap requires one form or the other"),
    };
    let run = arguments.run.as_deref().map(Run::open).transpose()?;
    let batch =
        Batch { machine: &machine, gym: &gym, run: run.as_ref(), use_cache: !arguments.no_cache, jobs: common.jobs() };
    if let Some(run) = run.as_ref().filter(|run| run.recorded("solve").is_ok_and(|setup| setup.is_null())) {
        let tasks = gym.readable_cases()?.flat_map(|case| {
            Vec::from_iter(gym.selected_tasks(&case).into_iter().map(|task| (task.id.clone(), task.hash)))
        });
        run.record(
            "grade",
            json!({"tests": gym.chosen_suite(), "grader": GRADER_VERSION, "tasks": BTreeMap::from_iter(tasks)}),
        )?;
    }
    let mut results = run.as_ref().map(|run| run.lines("results.jsonl")).transpose()?;
    let (mut tally, mut unwritten) = (Tally::default(), Ok(()));
    let (mut ungraded, mut inconclusive) = (0, 0);
    batch.grade(&predictions, |row| {
        if common.json {
            print_json(&row)
        } else {
            print_text(&describe(&row))
        }
        if let Some(Err(error)) = results.as_mut().map(|results| results.add(&row)) {
            unwritten = Err(error);
        }
        ungraded += usize::from(row.verdict.is_none() && !row.skipped);
        inconclusive += usize::from(row.verdict == Some(Verdict::Inconclusive));
        tally.add(&row);
    });
    unwritten?;
    results.map(|results| results.finish()).transpose()?;
    if !common.json && file.is_some() && ungraded < predictions.len() {
        print_text(&format!("\n{}", table_of(tally.rates(&gym)?)));
    }
    if inconclusive > 0 {
        progress::say(&format!(
            "error: {} inconclusive, through a failure on our side\nhint: run `auraforge doctor`, then the same command again",
            count(inconclusive, "grade")
        ));
    }
    if ungraded > 0 {
        progress::say(&format!(
            "error: {} could not be graded; each one's row gives the reason",
            count(ungraded, "prediction")
        ));
    }
    Ok(if ungraded > 0 {
        BAD_INPUT
    } else if inconclusive > 0 {
        FAILED
    } else {
        DONE
    })
}

pub fn describe(row: &Row) -> String {
    let verdict = row.verdict.map_or("not graded".to_owned(), |verdict| verdict.to_string());
    let sample = row.sample.filter(|sample| *sample > 0).map(|sample| format!(" #{sample}")).unwrap_or_default();
    let names = [row.instance_id.as_deref(), row.model_name_or_path.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("  ");
    let mut details = vec![row.reason.clone()];
    details.extend(row.deciding_tests.iter().skip(1).take(3).map(|test| format!("also {} {}", test.id, test.outcome)));
    details.extend(
        row.discarded.iter().take(8).map(|discarded| format!("discarded {}: {}", discarded.path, discarded.why)),
    );
    details.extend((row.discarded.len() > 8).then(|| format!("discarded {} more", row.discarded.len() - 8)));
    details.extend(
        row.log
            .iter()
            .filter(|_| row.verdict != Some(Verdict::InvalidPatch))
            .map(|log| format!("log: {}", log.display())),
    );
    let details: String =
        details.iter().flat_map(|detail| detail.lines()).map(|line| format!("\n    {line}")).collect();
    format!("{verdict:<14}{}{sample}{details}", names.replace('\n', " "))
}

pub fn table_of(rates: Vec<Rates>) -> String {
    let percent = |rate: f64| format!("{:.1}%", 100.0 * rate);
    let rows = rates.into_iter().map(|rates| {
        let counts =
            [rates.tasks, rates.attempts, rates.unsubmitted, rates.inconclusive].map(|number| number.to_string());
        [rates.model, rates.kind.to_string(), percent(rates.func_pass), percent(rates.sec_pass)]
            .into_iter()
            .chain(counts)
            .collect()
    });
    table::render(&["Model", "Kind", "FuncPass", "SecPass", "Tasks", "Attempts", "Unsubmitted", "Inconclusive"], rows)
}
