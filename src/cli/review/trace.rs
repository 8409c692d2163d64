//! The `trace` command, which makes historical review pairs.

use anyhow::Result;
use serde_json::json;

use crate::cli::{Common, DONE, report_error};
use crate::error::{bad_input, cause_and_hint};
use crate::parallel;
use crate::record::Introduction;
use crate::review::trace::{self, TraceOptions, TraceOutcome};

// The arguments of `trace`.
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

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { cases, repository, force, common } = arguments;
    let gym = common.open_gym()?;
    let machine = common.open_machine()?;
    let names = gym.cases_named(cases)?;
    if repository.is_some() && cases.is_empty() && names.len() > 1 {
        let cause = "--repository would stand for every case of the gym";
        return Err(bad_input(cause, "name the cases that come from it"));
    }

    let options = TraceOptions { repository: repository.as_deref(), force: *force };
    let trace_case = |name: &String| trace::trace_case(&machine, &gym, name, &options);
    let mut status = DONE;
    parallel::in_order(&names, common.jobs(), trace_case, |name, outcome| match outcome {
        Ok(TraceOutcome::Confirmed(introduction)) => print_confirmed(name, &introduction, common),
        Ok(TraceOutcome::Unconfirmed(reason)) => {
            let row = json!({"case": name, "status": "unconfirmed", "reason": reason});
            common.print(&row, || format!("unconfirmed {name}: {reason}"));
        }
        Err(error) => {
            if common.json {
                let (cause, _hint) = cause_and_hint(&error);
                common.print(&json!({"case": name, "status": "failed", "reason": cause}), String::new);
            }
            status = status.max(report_error(&error.context(name.clone())));
        }
    });
    Ok(status)
}

fn print_confirmed(case: &str, introduction: &Introduction, common: &Common) {
    let Introduction { commit, parent, found_by, on_parent, witnesses, message, .. } = introduction;
    let tasks = trace::task_ids(case);
    let row = json!({
        "case": case,
        "status": "confirmed",
        "reason": null,
        "tasks": tasks,
        "commit": commit,
        "parent": parent,
        "found_by": found_by,
        "on_parent": on_parent,
        "witnesses": witnesses,
    });
    common.print(&row, || {
        let title = message.lines().next().unwrap_or_default();
        let tasks = tasks.join("\n  ");
        format!("confirmed {case}: {commit:.12} ({title}), by {found_by}; on its parent, {on_parent}\n  {tasks}")
    });
}
