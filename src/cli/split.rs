//! `split`.

use anyhow::Result;

use super::{Common, DONE, FAILED};
use crate::error::bad_input;
use crate::mine::split::{self, Terms};
use crate::progress;
use crate::text::count;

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

pub fn run(Arguments { test_year, train, partial, time_limit, common }: &Arguments) -> Result<u8> {
    if common.selectors.split.is_some() {
        return Err(bad_input("`split` cannot be limited to one side of a split", "leave out --split"));
    }
    let (gym, terms) = (common.open_gym()?, Terms { year: *test_year, pinned_to_train: train, seconds: *time_limit });
    let (split, summary) = split::solve(&common.machine()?, &gym, &terms)?;
    let is_stored = summary.impossible_labels.is_empty() || *partial;
    if is_stored {
        gym.keep_split(&split)?;
    }
    let mut row = serde_json::to_value(&summary)?;
    row["stored"] = is_stored.into();
    common.print(&row, || {
        let side = |tasks, projects| format!("{} of {}", count(tasks, "task"), count(projects, "project"));
        let impossible =
            summary.impossible_labels.iter().map(|(label, why)| format!("\n{label} cannot be covered: {why}"));
        format!(
            "test: {} ({} older), covering {}\ntrain: {}\n{}{}",
            side(summary.test_tasks, summary.test_projects),
            summary.older_test_tasks,
            count(summary.covered_labels, "label"),
            side(summary.train_tasks, summary.train_projects),
            if summary.proved_optimal {
                "proved optimal"
            } else {
                "not proved optimal; a longer --time-limit may prove it, or do better"
            },
            impossible.collect::<String>(),
        )
    });
    if !is_stored {
        progress::say(
            "error: no split covers every label, so none was stored\nhint: --partial stores this one; or change --test-year or --train",
        );
    }
    Ok(if is_stored { DONE } else { FAILED })
}
