//! `merge`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Common, DONE};
use crate::error::bad_input;
use crate::store::{Gym, Run, merge};
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// Gyms, which go into --gym; or runs, which go into --run
    #[arg(required = true, value_name = "DIR")]
    parts: Vec<PathBuf>,
    /// The run to merge runs into
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// Where the gym has another version of a case, take the incoming one
    #[arg(long, conflicts_with = "run")]
    replace: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { parts, run, replace, common }: &Arguments) -> Result<u8> {
    common.without_selectors("merge")?;
    if let Some(folder) = run {
        let sources = parts.iter().map(|part| Run::existing(part)).collect::<Result<Vec<_>>>()?;
        let (attempts, passed_over) = merge::runs(&sources, &Run::open(folder)?)?;
        if passed_over > 0 {
            let others = count(passed_over, "attempt");
            crate::progress::say(&format!(
                "warning: left out {others} whose task and sample the run had already; `report` and `export` take several runs"
            ));
        }
        common.print(&json!({"run": folder, "attempts": attempts}), || {
            format!("{} holds {}", folder.display(), count(attempts, "attempt"))
        });
        return Ok(DONE);
    }
    if let Some(part) = parts.iter().find(|part| part.join("run.json").exists()) {
        return Err(bad_input(format!("{} is a run", part.display()), "name the run to merge it into, with --run"));
    }
    let (sources, gym) = (parts.iter().map(|part| Gym::open(part)).collect::<Result<Vec<_>>>()?, Gym::at(&common.gym)?);
    let added = sources.iter().map(|source| merge::gyms(source, &gym, *replace)).collect::<Result<Vec<_>>>()?.concat();
    common.print(&json!({"gym": common.gym, "cases": added}), || {
        format!("added {} to {}", count(added.len(), "case"), common.gym.display())
    });
    Ok(DONE)
}
