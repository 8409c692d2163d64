//! `verify`.

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE, FAILED};
use crate::error::describe;
use crate::gate;
use crate::grade::OpenCase;
use crate::review::trace;
use crate::{parallel, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these cases, or the cases of these tasks
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { cases, common }: &Arguments) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    machine.cache.read_everything();
    let names = gym.cases_named(cases)?;
    let one = |name: &String| {
        let _subject = progress::about(name);
        let case = OpenCase::open(&machine, gym.case_files(name)?)?;
        let mut faults = gate::verify(&case, (common.jobs() / names.len()).max(1))?;
        if let Some(found) = trace::stored(&gym, name)? {
            faults.extend(trace::verify(&case, &found)?.map(|fault| format!("the historical pair: {fault}")));
        }
        Ok(faults)
    };
    let mut status = DONE;
    parallel::in_order(&names, common.jobs(), one, |name, faults| {
        let faults = faults.unwrap_or_else(|error| vec![describe(&error)]);
        let word = if faults.is_empty() { "verified" } else { "failed" };
        status = status.max(if faults.is_empty() { DONE } else { FAILED });
        let lines: String =
            faults.iter().take(10).flat_map(|fault| fault.lines()).map(|line| format!("\n  {line}")).collect();
        common.print(&json!({"case": name, "status": word, "faults": faults}), || format!("{word} {name}{lines}"));
    });
    Ok(status)
}
