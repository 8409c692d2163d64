//! `aura run`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::subject::Subject;
use crate::aura::Side;
use crate::cli::{DONE, FAILED};
use crate::forge::Forge;
use crate::lab::{ObservedTest, random_seed};
use crate::progress;
use crate::record::Outcome;
use crate::source::recipe::ForgeInput;

const MAX_LOG_LINES: usize = 200;

// The arguments of `aura run`.
#[derive(clap::Args)]
pub struct Draft {
    #[command(flatten)]
    pub(super) subject: Subject,
    /// The suite's files at their paths in the tree: alone, or in a checkout from `aura brief synth --dir`
    dir: PathBuf,
    /// Run it on the fixed code, not the vulnerable code
    #[arg(long)]
    fixed: bool,
    /// Draw the order and the inputs of black-box checks from this
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// Prints the result of each test. Failing tests are what a draft is run for, so only one that cannot run is a failure.
pub fn run(arguments: &Draft, forge: &Forge, input: &ForgeInput) -> Result<u8> {
    let side = if arguments.fixed { Side::Fixed } else { Side::Vulnerable };
    let seed = arguments.seed.unwrap_or_else(random_seed);
    let mut run = forge.run_suite_in(input, &arguments.dir, side, seed)?;
    // The runner's output repeats each failure, so it is shown only where the results leave something unexplained.
    let is_explained = |test: &ObservedTest| matches!(test.result.outcome, Outcome::Passed | Outcome::Failed);
    if run.tests.is_empty() || !run.uncollected.is_empty() || !run.tests.iter().all(is_explained) {
        progress::say(&run.log_tail(MAX_LOG_LINES));
    }
    progress::say(&format!("on {side}, with --seed {seed}; -v shows what the code printed:"));

    run.tests.sort_by(|one, other| one.id.cmp(&other.id));
    for ObservedTest { id, result, .. } in &run.tests {
        let row = json!({"test": id, "outcome": result.outcome, "message": result.message, "seed": seed});
        arguments.subject.common.print(&row, || {
            let message: String = result.message.lines().map(|line| format!("\n    {line}")).collect();
            format!("{:<9}{id}{message}", result.outcome.to_string())
        });
    }
    for (file, message) in &run.uncollected {
        progress::say(&format!("error: {file}: {message}"));
    }
    if run.tests.is_empty() {
        progress::say(&format!("error: no test ran: {}", run.cut_short.as_deref().unwrap_or("the output is above")));
    }
    Ok(if run.tests.is_empty() || !run.uncollected.is_empty() { FAILED } else { DONE })
}
