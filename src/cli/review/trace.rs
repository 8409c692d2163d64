//! `trace`.

use anyhow::Result;
use serde_json::json;

use crate::cli::{Common, DONE, report};
use crate::error::{bad_input, cause_and_hint};
use crate::grade::OpenCase;
use crate::record::{PairOrigin, Version};
use crate::review::{Pair, trace};
use crate::store::files;
use crate::{parallel, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: every selected case]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// The project's repository, where the case names none or another
    #[arg(long, value_name = "URL_OR_PATH")]
    repository: Option<String>,
    /// Trace again what has a historical pair already
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { cases, repository, force, common }: &Arguments) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let names = gym.cases_named(cases)?;
    if repository.is_some() && cases.is_empty() && names.len() > 1 {
        return Err(bad_input(
            "--repository would stand for every case of the gym",
            "name the cases that come from it",
        ));
    }
    let trace_one = |name: &String| -> Result<_> {
        if !force && let Some(found) = trace::stored(&gym, name)? {
            return Ok(Ok(found));
        }
        let _subject = progress::about(name);
        let case = OpenCase::open(&machine, gym.case_files(name)?)?;
        let found = trace::trace(&case, repository.as_deref(), case.files.case.exam.judge(gym.chosen_suite()))?;
        match &found {
            Ok(found) => trace::keep(&gym, found)?,
            // An earlier pair must not go on passing for confirmed.
            Err(_) => files::remove(&gym.pair_folder(&Pair::name_of(name, PairOrigin::Historical)))?,
        }
        Ok(found)
    };
    let mut status = DONE;
    parallel::in_order(&names, common.jobs(), trace_one, |name, traced| match traced {
        Ok(Ok(found)) => {
            let tasks =
                Version::BOTH.map(|version| format!("{}-{version}", Pair::name_of(name, PairOrigin::Historical)));
            let row = json!({
                "case": name, "status": "confirmed", "reason": null, "tasks": tasks, "commit": found.commit, "parent": found.parent,
                "found_by": found.found_by, "on_parent": found.on_parent, "witnesses": found.witnesses,
            });
            let title = found.message.lines().next().unwrap_or_default();
            common.print(&row, || {
                format!(
                    "confirmed {name}: {:.12} ({title}), by {}; on its parent, {}\n  {}",
                    found.commit,
                    found.found_by,
                    found.on_parent,
                    tasks.join("\n  ")
                )
            });
        }
        Ok(Err(reason)) => common.print(&json!({"case": name, "status": "unconfirmed", "reason": reason}), || {
            format!("unconfirmed {name}: {reason}")
        }),
        Err(error) => {
            common.json.then(|| {
                common
                    .print(&json!({"case": name, "status": "failed", "reason": cause_and_hint(&error).0}), String::new)
            });
            status = status.max(report(&error.context(name.clone())));
        }
    });
    Ok(status)
}
