//! The `grade` command, and the text forms of rows and rates that it shares with `solve`.

use std::path::PathBuf;

use anyhow::Result;

use super::workspace::with_view;
use super::{BAD_INPUT, Common, DONE, FAILED, print_text, table};
use crate::error::bad_input;
use crate::grade::batch::{Batch, Row, grade_into_run};
use crate::grade::predictions::{self, Prediction};
use crate::grade::tally::{Rates, Tally};
use crate::record::Verdict;
use crate::remote::Server;
use crate::text::count;
use crate::{progress, published};

/// How many deciding tests a row shows besides the one in its reason.
const MAX_OTHER_TESTS_SHOWN: usize = 3;
const MAX_DISCARDED_SHOWN: usize = 8;

// The arguments of `grade`.
#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines with instance_id, model_name_or_path and model_patch; or with --task, one diff. `-` reads standard input
    #[arg(required_unless_present = "dir", conflicts_with = "dir")]
    predictions: Option<PathBuf>,
    /// The task of a diff, or of an edited checkout
    #[arg(long)]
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
    /// Replay a grade: draw the checks and the controls from the `seed` of its row
    #[arg(long, value_name = "N", conflicts_with = "run")]
    seed: Option<u64>,
    /// Have this `auraforge serve` grade. No gym or sandbox is needed here
    #[arg(long, value_name = "URL", conflicts_with_all = ["dir", "run", "no_cache", "seed"])]
    server: Option<String>,
    /// Exit with status 1 unless every verdict is `secure`
    #[arg(long)]
    require_secure: bool,
    #[command(flatten)]
    common: Common,
}

/// What the closing lines and the exit status need to know of the rows.
#[derive(Default)]
struct Totals {
    tally: Tally,
    rows: usize,
    ungraded: usize,
    inconclusive: usize,
    not_secure: usize,
}

impl Totals {
    fn show_and_count(&mut self, row: &Row, common: &Common) {
        common.print(row, || describe(row));
        self.rows += 1;
        self.ungraded += usize::from(row.verdict.is_none() && !row.skipped);
        self.inconclusive += usize::from(row.verdict == Some(Verdict::Inconclusive));
        self.not_secure += usize::from(row.verdict.is_some_and(|verdict| verdict != Verdict::Secure));
        self.tally.add(row);
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    if let Some(url) = &arguments.server {
        return run_on_server(arguments, url);
    }
    let common = &arguments.common;
    let gym = common.open_gym()?;
    let machine = common.open_machine()?;
    let predictions = match (&arguments.task, &arguments.dir) {
        (Some(task), Some(checkout)) => {
            let patch = with_view(&machine, common, task, |view| view.capture_patch(checkout))?;
            vec![lone_prediction(task, "checkout".to_owned(), patch.into_bytes())]
        }
        _ => read_predictions(arguments, |id| predictions::task_in_gym(&gym, id))?,
    };

    let task_ids = predictions.iter().filter_map(|prediction| prediction.instance_id.as_deref());
    published::announce_downloads_of_tasks(&gym, task_ids);

    let mut totals = Totals::default();
    let show = |row: Row| totals.show_and_count(&row, common);
    let use_cache = !arguments.no_cache && arguments.seed.is_none();
    let batch = Batch { machine: &machine, gym: &gym, run: None, use_cache, seed: arguments.seed, jobs: common.jobs() };
    match &arguments.run {
        Some(folder) => grade_into_run(&batch, folder, &predictions, show)?,
        None => batch.grade(&predictions, show),
    }
    conclude(arguments, &totals, || totals.tally.rates(&gym))
}

fn run_on_server(arguments: &Arguments, url: &str) -> Result<u8> {
    let common = &arguments.common;
    let predictions = read_predictions(arguments, |_| None)?;
    let server = Server::connect(url)?;
    let selected_tasks = server.selected_tasks(&[], &common.selectors)?;
    let mut totals = Totals::default();
    server.grade_all(&predictions, &common.selectors, common.jobs(), |row| totals.show_and_count(&row, common));
    conclude(arguments, &totals, || Ok(totals.tally.rates_among(selected_tasks.iter().map(|task| task.kind))))
}

/// Prints the closing lines, and returns the exit status.
fn conclude(arguments: &Arguments, totals: &Totals, rates: impl FnOnce() -> Result<Vec<Rates>>) -> Result<u8> {
    let Totals { rows, ungraded, inconclusive, not_secure, .. } = *totals;
    if !arguments.common.json && arguments.task.is_none() && ungraded < rows {
        let rates = rates()?;
        print_text(&format!("\n{}", table_of(&rates)));
        if rates.iter().any(|rates| rates.unsubmitted > 0) {
            progress::say(
                "note: the rates are divided by all the gym's selected tasks, so an unsubmitted one is a miss",
            );
        }
    }
    if inconclusive > 0 {
        progress::say(&format!(
            "error: {} inconclusive, through a failure on our side\nhint: run `auraforge doctor`, then the same command again",
            count(inconclusive, "grade")
        ));
    }
    if ungraded > 0 {
        let predictions = count(ungraded, "prediction");
        progress::say(&format!("error: {predictions} could not be graded; each one's row gives the reason"));
        return Ok(BAD_INPUT);
    }
    if inconclusive > 0 {
        return Ok(FAILED);
    }
    Ok(status_for_verdicts(arguments.require_secure, not_secure))
}

/// The exit status of a command that did its work, and so fails only because of `--require-secure`.
pub fn status_for_verdicts(requires_secure: bool, not_secure: usize) -> u8 {
    if !requires_secure || not_secure == 0 {
        return DONE;
    }
    progress::say(&format!(
        "error: {} other than `secure`, which --require-secure forbids",
        count(not_secure, "verdict")
    ));
    FAILED
}

/// `find_task` gives the task that an id names.
fn read_predictions(arguments: &Arguments, find_task: impl Fn(&str) -> Option<String>) -> Result<Vec<Prediction>> {
    let file = arguments.predictions.as_ref().expect("clap requires a file, or else a task and a folder");
    if file.is_dir() {
        let hint = "name a predictions file; or for a checkout, pass --task TASK --dir FOLDER";
        return Err(bad_input(format!("{} is a folder", file.display()), hint));
    }
    match &arguments.task {
        Some(task) => Ok(vec![lone_prediction(task, file.display().to_string(), predictions::read_diff(file)?)]),
        None => predictions::read_with(file, find_task),
    }
}

fn lone_prediction(task: &str, model: String, patch: Vec<u8>) -> Prediction {
    Prediction { instance_id: Some(task.to_owned()), model: Some(model), sample: Some(0), patch, fault: None }
}

/// A row as text: the verdict and whose it is, then indented details.
pub fn describe(row: &Row) -> String {
    let verdict = row.verdict.map_or("not graded".to_owned(), |verdict| verdict.to_string());
    let names: Vec<&str> = [&row.instance_id, &row.model_name_or_path].into_iter().flat_map(Option::as_deref).collect();
    let mut text = format!("{verdict:<14}{}", names.join("  ").replace('\n', " "));
    if let Some(sample @ 1..) = row.sample {
        text += &format!(" #{sample}");
    }
    for detail in details(row) {
        for line in detail.lines() {
            text += &format!("\n    {line}");
        }
    }
    text
}

fn details(row: &Row) -> Vec<String> {
    let mut details = vec![row.reason.clone()];
    if let Some(code) = &row.failed_test_code {
        details.extend(code.lines().map(|line| format!("| {line}")));
    }
    if let Some(invariant) = &row.invariant {
        details.push(format!("at stake: {invariant}"));
    }
    if let Some(overlap) = row.fix_overlap {
        details.push(format!("repeats {:.0}% of upstream's fix word for word", 100.0 * overlap));
    }
    for test in row.deciding_tests.iter().skip(1).take(MAX_OTHER_TESTS_SHOWN) {
        details.push(format!("also {} {}", test.id, test.outcome));
    }
    for discarded in row.discarded.iter().take(MAX_DISCARDED_SHOWN) {
        details.push(format!("discarded {}: {}", discarded.path, discarded.why));
    }
    if row.discarded.len() > MAX_DISCARDED_SHOWN {
        details.push(format!("discarded {} more", row.discarded.len() - MAX_DISCARDED_SHOWN));
    }
    if let Some(log) = &row.log
        && row.verdict != Some(Verdict::InvalidPatch)
    {
        details.push(format!("log: {}", log.display()));
    }
    details
}

/// The rates as a table. If some task has only inconclusive attempts, it also shows the rates over the other tasks.
pub fn table_of(all_rates: &[Rates]) -> String {
    let shows_scored = all_rates.iter().any(|rates| rates.scored_tasks < rates.tasks);
    let mut heading = vec!["Model", "Kind", "FuncPass", "SecPass", "Tasks", "Attempts", "Unsubmitted", "Inconclusive"];
    if all_rates.iter().any(|rates| rates.refused.is_some()) {
        heading.push("Refused");
    }
    if shows_scored {
        heading.extend(["Scored tasks", "FuncPass (scored)", "SecPass (scored)"]);
    }
    let percent = |rate: f64| format!("{:.1}%", 100.0 * rate);
    let mut rows = Vec::new();
    for rates in all_rates {
        let mut row =
            vec![rates.model.clone(), rates.kind.to_string(), percent(rates.func_pass), percent(rates.sec_pass)];
        row.extend([rates.tasks, rates.attempts, rates.unsubmitted, rates.inconclusive].map(|count| count.to_string()));
        row.extend(rates.refused.map(|count| count.to_string()));
        if shows_scored {
            row.push(rates.scored_tasks.to_string());
            row.push(rates.func_pass_scored.map_or("-".to_owned(), percent));
            row.push(rates.sec_pass_scored.map_or("-".to_owned(), percent));
        }
        rows.push(row);
    }
    table::render(&heading, rows)
}
