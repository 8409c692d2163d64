//! The `split` command, which divides a gym into training and test tasks.

use anyhow::Result;

use super::{Common, DONE, FAILED};
use crate::error::bad_input;
use crate::mine::split::{SplitOptions, SplitSummary, split_gym};
use crate::progress;
use crate::text::count;

// The arguments of `split`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A test project needs a fix from this year or later; earlier fixes count as older
    #[arg(long, value_name = "YEAR")]
    test_year: Option<i16>,
    /// Keep a project in the training set, named by package or repository; may be repeated
    #[arg(long, value_name = "PROJECT")]
    train: Vec<String>,
    /// Store the split even if some labels cannot be covered
    #[arg(long)]
    partial: bool,
    /// Settle for the best split found by then
    #[arg(long, value_name = "SECONDS", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let common = &arguments.common;
    if common.selectors.split.is_some() {
        return Err(bad_input("`split` cannot be limited to one side of a split", "leave out --split"));
    }
    let gym = common.open_gym()?;
    let options = SplitOptions {
        test_year: arguments.test_year,
        pinned_to_train: &arguments.train,
        allow_partial: arguments.partial,
        time_limit_seconds: arguments.time_limit,
    };
    let summary = split_gym(&common.open_machine()?, &gym, &options)?;
    common.print(&serde_json::to_value(&summary)?, || render_summary(&summary));
    if !summary.stored {
        progress::say(
            "error: no split covers every label, so none was stored\nhint: --partial stores this one; or change --test-year or --train",
        );
        return Ok(FAILED);
    }
    Ok(DONE)
}

fn render_summary(summary: &SplitSummary) -> String {
    let test_size = render_size(summary.test_tasks, summary.test_projects);
    let labels = count(summary.covered_labels, "label");
    let optimality = if summary.proved_optimal {
        "proved optimal"
    } else {
        "not proved optimal; a longer --time-limit may prove it, or do better"
    };
    let mut lines = vec![
        format!("test: {test_size} ({} older), covering {labels}", summary.older_test_tasks),
        format!("train: {}", render_size(summary.train_tasks, summary.train_projects)),
        optimality.to_owned(),
    ];
    for (label, why) in &summary.impossible_labels {
        lines.push(format!("{label} cannot be covered: {why}"));
    }
    lines.join("\n")
}

fn render_size(tasks: usize, projects: usize) -> String {
    format!("{} of {}", count(tasks, "task"), count(projects, "project"))
}
