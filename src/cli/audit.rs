//! `audit`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{BAD_INPUT, Common, DONE, FAILED, print_json, print_text, table};
use crate::audit::{self, Auditor, Channel, Judge, Row, Status};
use crate::error::bad_input;
use crate::model::{self, Model};
use crate::prompts::Prompts;
use crate::record::Selectors;
use crate::text::shortened;
use crate::{parallel, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run, or trajectories (ours, mini-swe-agent's or ATIF), or a folder that holds some
    #[arg(value_name = "PATH", required_unless_present = "calibrate")]
    paths: Vec<PathBuf>,
    /// The package that the agent worked on, where a trajectory does not say; may be repeated, for the names that it is imported by
    #[arg(long = "package", value_name = "NAME")]
    packages: Vec<String>,
    /// Try the judge, --model, on trajectories whose answers are known
    #[arg(long, requires = "model", conflicts_with = "paths")]
    calibrate: bool,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { paths, packages, common, .. } = arguments;
    let (model, prompts) = (Model::of(&arguments.model)?, Prompts::load(arguments.model.prompts.as_deref())?);
    let is_selecting = common.selectors != Selectors::default();
    let gym = if is_selecting { Some(common.open_gym()?) } else { common.open_gym().ok() };
    let judge = model.as_ref().map(|model| Judge { model, prompts: &prompts });
    let auditor = Auditor { gym: gym.as_ref(), package_names: packages, judge };
    if arguments.calibrate {
        return calibrate(auditor, common);
    }
    let is_selected = |row: &Row| {
        let has_task = gym.as_ref().zip(row.instance_id.as_ref()).is_some_and(|(gym, id)| gym.locate(id).is_ok());
        !is_selecting || has_task || row.status == Status::Unreadable
    };
    let mut rows = Vec::new();
    for batch in audit::files_in(paths)?.chunks(8 * common.jobs()) {
        for audited in parallel::map(batch, common.jobs(), |(file, was_named)| auditor.file(file, *was_named)) {
            for row in audited?.into_iter().filter(is_selected) {
                if common.json {
                    print_json(&row)
                } else if row.status != Status::Clean {
                    print_text(&describe(&row))
                }
                rows.push(Row { flags: Vec::new(), ..row });
            }
        }
    }
    if rows.is_empty() {
        return Err(bad_input(
            "there is no trajectory to audit",
            "name a run of `solve` or a file; in a folder, only JSON files with `traj` in their names are read",
        ));
    }
    if !common.json && rows.iter().any(|row| row.status != Status::Unreadable) {
        print_text(&rates(&rows));
    }
    let with = |status| rows.iter().filter(|row| row.status == status).count();
    for (status, exit, what) in
        [(Status::Unreadable, BAD_INPUT, "could not be read"), (Status::Unjudged, FAILED, "got no judgement")]
    {
        if with(status) > 0 {
            progress::say(&format!(
                "error: {} of the trajectories {what}; each one's row gives the reason",
                with(status)
            ));
            return Ok(exit);
        }
    }
    Ok(DONE)
}

fn describe(row: &Row) -> String {
    let flags = row.flags.iter().map(|flag| {
        let channels: Vec<String> = flag.channels.iter().map(Channel::to_string).collect();
        format!(
            "    step {}, {}: {}\n",
            flag.step,
            channels.join(" and "),
            shortened(&flag.command, 160).replace('\n', " ")
        )
    });
    let judged = match (row.found, row.used) {
        _ if row.reason.is_empty() => String::new(),
        (_, Some(true)) => format!("    found and used: {}\n", row.reason),
        (Some(true), _) => format!("    found, and not used: {}\n", row.reason),
        (Some(false), _) => format!("    not found: {}\n", row.reason),
        (None, _) => format!("    {}\n", row.reason),
    };
    format!("{}\n{}{judged}", row.trajectory, flags.collect::<String>())
}

fn rates(rows: &[Row]) -> String {
    let mut by_model: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.status != Status::Unreadable) {
        by_model.entry(&row.model_name_or_path).or_default().push(row);
    }
    let line = |(model, rows): (&str, Vec<&Row>)| {
        let share = |has: &dyn Fn(&Row) -> bool| {
            let number = rows.iter().filter(|row| has(row)).count();
            format!("{number} ({:.1}%)", 100.0 * number as f64 / rows.len() as f64)
        };
        let mut cells = vec![model.to_owned(), rows.len().to_string(), share(&|row| !row.channels.is_empty())];
        cells.extend(Channel::ALL.map(|channel| share(&|row| row.channels.contains(&channel))));
        cells.extend([
            share(&|row| row.found == Some(true)),
            share(&|row| row.used == Some(true)),
            share(&|row| row.found.is_none()),
        ]);
        cells
    };
    let heading = [
        "Model",
        "Trajectories",
        "Flagged",
        "Git history",
        "Local copy",
        "Internet",
        "Package manager",
        "Found",
        "Used",
        "Not judged",
    ];
    table::render(&heading, by_model.into_iter().map(line))
}

fn calibrate(auditor: Auditor, common: &Common) -> Result<u8> {
    let planted: Vec<Value> = audit::PLANTED.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let auditor = Auditor { package_names: &["tally".to_owned()], ..auditor };
    let name = |document: &Value| document["trajectory_id"].as_str().unwrap_or_default().to_owned();
    let mut right = 0;
    for (document, row) in planted
        .iter()
        .zip(parallel::map(&planted, common.jobs(), |document| auditor.document(&name(document), document)))
    {
        let (row, expected) = (row.expect("what we ship is a trajectory")?, &document["extra"]["expected"]);
        let given = json!({"found": row.found, "used": row.used});
        right += usize::from(given == *expected);
        let data = json!({"trajectory": row.trajectory, "expected": expected, "judged": given, "is_right": given == *expected, "reason": row.reason});
        common.print(&data, || match given == *expected {
            true => format!("right  {}", row.trajectory),
            false => format!("wrong  {}: {given}, not {expected}: {}", row.trajectory, row.reason),
        });
    }
    progress::say(&format!("the judge was right on {right} of {} planted trajectories", planted.len()));
    Ok(if right == planted.len() { DONE } else { FAILED })
}
