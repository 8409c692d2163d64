//! The `verify` command, which puts stored cases through the gate again.

use anyhow::Result;
use serde_json::json;

use super::common::Common;
use super::exit_status::{DONE, FAILED};
use super::output::indented_lines;
use crate::error::describe;
use crate::verify::{Verification, verify};
use crate::{parallel, published};

/// The text shows this many faults of a case. The JSON has them all.
const MAX_FAULTS_SHOWN: usize = 10;

/// The arguments of `verify`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these cases, or the cases of these tasks
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    common: Common,
}

/// Verifies each case. An error in one counts as its fault, and does not stop the others.
pub fn run(Arguments { cases, common }: &Arguments) -> Result<u8> {
    let gym = common.open_gym()?;
    let machine = common.open_machine()?;
    machine.cache.enable_content_checks();
    let names = gym.cases_named(cases)?;
    published::announce_downloads_of_cases(&gym, &names);
    let jobs_per_case = common.jobs_for_each_of(names.len());

    let mut status = DONE;
    let verify_case = |name: &String| verify(&machine, &gym, name, jobs_per_case);
    parallel::in_order(&names, common.jobs(), verify_case, |name, result| {
        match result.unwrap_or_else(|error| Verification::Faults(vec![describe(&error)])) {
            Verification::Unavailable(why) => print_result(common, name, "unavailable", &[why]),
            Verification::Faults(faults) if faults.is_empty() => print_result(common, name, "verified", &[]),
            Verification::Faults(faults) => {
                status = FAILED;
                print_result(common, name, "failed", &faults);
            }
        }
    });
    Ok(status)
}

fn print_result(common: &Common, case_name: &str, outcome: &str, faults: &[String]) {
    let lines = faults.iter().take(MAX_FAULTS_SHOWN).flat_map(|fault| fault.lines());
    common.print(&json!({"case": case_name, "status": outcome, "faults": faults}), || {
        format!("{outcome} {case_name}{}", indented_lines(lines))
    });
}
