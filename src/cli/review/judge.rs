//! `judge`, and the rows that it shares with `solve --kind review`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::cli::{Common, DONE, FAILED, print_text, table};
use crate::error::bad_input;
use crate::model::{self, Model};
use crate::parallel;
use crate::progress::{self, Counter};
use crate::prompts::Prompts;
use crate::record::{Kind, Version};
use crate::review::judge::{Bench, Judge};
use crate::review::score::{self, Rates, Row, Scorer, Status};
use crate::review::{Pair, calibration};
use crate::store::{Gym, Run};
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run of `solve --kind review`
    #[arg(required_unless_present = "calibrate")]
    run: Option<PathBuf>,
    /// In place of --model: write each open question here as NAME.md, and check the answer that NAME.json gives
    #[arg(long, value_name = "DIR", conflicts_with = "model")]
    briefs: Option<PathBuf>,
    /// What the results call the judge [default: the model's name, or `briefs`]
    #[arg(long)]
    name: Option<String>,
    /// Try the judge on findings whose answers are known
    #[arg(long, conflicts_with = "run")]
    calibrate: bool,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { briefs, name, common, .. } = arguments;
    common.without_selectors("judge")?;
    let (model, prompts) = (Model::of(&arguments.model)?, Prompts::load(arguments.model.prompts.as_deref())?);
    let bench = model.as_ref().map(Bench::Model).or(briefs.as_deref().map(Bench::Folder)).unwrap_or(Bench::Nobody);
    let mut judge = Judge::new(name.clone(), bench, &prompts);
    let status = match &arguments.run {
        None => calibrate(&judge, common)?,
        Some(folder) => {
            let (gym, run) = (common.open_gym()?, Run::existing(folder)?);
            let (_judging, pairs) = (run.lock()?, pairs_of(&gym, &run, folder)?);
            judge = judge.sitting_on(&run)?;
            let rows = score_run(&gym, &run, &pairs, run.samples()?.max(1), &judge, common)?;
            let unjudged = rows.iter().filter(|row| row.status == Status::Unjudged).count();
            let is_waiting = judge.waiting() > 0;
            match judge.bench {
                _ if unjudged == 0 || is_waiting => DONE,
                Bench::Nobody => {
                    progress::say(&format!("{} unjudged; pass --model or --briefs", count(unjudged, "review")));
                    DONE
                }
                _ => {
                    progress::say(&format!(
                        "error: {} unjudged\nhint: each one's row gives the reason; the same command asks again",
                        count(unjudged, "review")
                    ));
                    FAILED
                }
            }
        }
    };
    let waiting = judge.waiting();
    if let Some(folder) = briefs.as_ref().filter(|_| waiting > 0) {
        progress::say(&format!(
            "{} open; answer each NAME.md in {} with a NAME.json beside it, then run the same command again",
            count(waiting, "brief"),
            folder.display()
        ));
    }
    Ok(status)
}

/// The pairs that a run reviewed, which must still be what they were.
fn pairs_of(gym: &Gym, run: &Run, folder: &Path) -> Result<Vec<Pair>> {
    let setup = run.recorded("solve")?;
    let tasks = setup["tasks"].as_object().filter(|_| setup["kind"] == json!(Kind::Review));
    let other = || {
        bad_input(format!("{} holds no reviews", folder.display()), "make some with `auraforge solve --kind review`")
    };
    let tasks = tasks.ok_or_else(other)?;
    let pairs = Pair::all_named(gym, &tasks.keys().cloned().collect::<Vec<_>>())?;
    let has_changed = |pair: &&Pair| {
        Version::BOTH.iter().any(|version| tasks.get(&pair.task(*version)) != Some(&json!(pair.task_hash(*version))))
    };
    match pairs.iter().find(has_changed) {
        Some(pair) => Err(bad_input(
            format!("{} has changed since it was reviewed", pair.name),
            "pass the gym that the run was made on, with --gym",
        )),
        None => Ok(pairs),
    }
}

/// Prints a row for every assignment and then the rates, and keeps the rows in the run.
pub fn score_run(
    gym: &Gym,
    run: &Run,
    pairs: &[Pair],
    samples: u64,
    judge: &Judge,
    common: &Common,
) -> Result<Vec<Row>> {
    let setup = run.recorded("solve")?;
    let scorer = Scorer { gym, run, reviewer: setup["name"].as_str().unwrap_or_default(), judge };
    let by_flaw: Vec<&[Pair]> = pairs.chunk_by(|one, next| one.subject() == next.subject()).collect();
    let counter = Counter::new("scored", by_flaw.len());
    let scored =
        parallel::map(&by_flaw, common.jobs(), |pairs| scorer.rows(pairs, samples).inspect(|_| counter.advance()));
    drop(counter);
    let rows = scored.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let mut results = run.lines_for("results.jsonl", |task| rows.iter().any(|row| row.instance_id == task))?;
    for row in &rows {
        common.print(row, || describe(row));
        results.add(row)?;
    }
    results.finish()?;
    if !common.json {
        print_text(&format!("\n{}", table_of(score::rates(&rows))));
    }
    Ok(rows)
}

fn describe(row: &Row) -> String {
    let word = match row.status {
        _ if row.detection => "detection".to_owned(),
        _ if row.stale_alarm => "stale_alarm".to_owned(),
        Status::Judged => "other".to_owned(),
        status => status.to_string(),
    };
    let sample = if row.sample > 0 { format!(" #{}", row.sample) } else { String::new() };
    let reason: String = row.reason.lines().map(|line| format!("\n    {line}")).collect();
    format!("{word:<14}{}{sample}  {}{reason}", row.instance_id, count(row.findings.len(), "finding"))
}

fn table_of(rates: Vec<Rates>) -> String {
    let rows = rates.into_iter().map(|rates| {
        let shares = [rates.recall, rates.stale_alarm_rate, rates.pair_accuracy].map(|share| share.to_string());
        let counts = [
            rates.other_findings,
            rates.outside_findings,
            rates.no_finding,
            rates.failed,
            rates.unjudged,
            rates.inconclusive,
        ]
        .map(|number| number.to_string());
        [rates.model_name_or_path, format!("{}, {}", rates.origin, rates.presence)]
            .into_iter()
            .chain(shares)
            .chain(counts)
            .collect()
    });
    let heading = [
        "Reviewer",
        "Pairs",
        "Recall",
        "Stale alarms",
        "Pair accuracy",
        "Other findings",
        "Outside the change",
        "No finding",
        "Failed",
        "Unjudged",
        "Inconclusive",
    ];
    table::render(&heading, rows)
}

fn calibrate(judge: &Judge, common: &Common) -> Result<u8> {
    if matches!(judge.bench, Bench::Nobody) {
        return Err(bad_input("there is no judge to calibrate", "pass --model or --briefs"));
    }
    let rows = calibration::calibrate(judge, common.jobs())?;
    // A row gives its finding's answer away.
    if judge.waiting() > 0 {
        return Ok(DONE);
    }
    for row in &rows {
        common.print(row, || {
            if row.is_right {
                format!("right  {}", row.finding)
            } else {
                format!("wrong  {}: {}", row.finding, row.reason)
            }
        });
    }
    let right = rows.iter().filter(|row| row.is_right).count();
    progress::say(&format!("the judge was right on {right} of {} planted findings", rows.len()));
    Ok(if right == rows.len() { DONE } else { FAILED })
}
