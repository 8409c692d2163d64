//! `forge`.

use anyhow::Result;

use super::{BAD_INPUT, Common, DONE, FAILED, print_json, print_text};
use crate::forge::{Forge, Row, Status};
use crate::source::recipe::Hints;
use crate::store::Gym;
use crate::text::without_credentials;
use crate::{parallel, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// REGISTRY:NAME@OLD..NEW (as in pypi:pyjwt@2.10.0..2.10.1), git:URL_OR_PATH@COMMIT, a recipe folder, or an OSV file or id
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    #[command(flatten)]
    hints: Hints,
    /// Forge again what the gym already has
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { sources, hints, force, common }: &Arguments) -> Result<u8> {
    if hints.name.is_some() && sources.len() > 1 {
        return Err(crate::error::bad_input("--name would give several sources one case", "forge them one at a time"));
    }
    let (gym, machine) = (Gym::at(&common.gym)?, common.machine()?);
    let forge =
        Forge { machine: &machine, gym: &gym, hints, again: *force, jobs: (common.jobs() / sources.len()).max(1) };
    let mut status = DONE;
    let one = |source: &String| {
        progress::set_subject(&without_credentials(source));
        forge.source(source)
    };
    parallel::in_order(sources, common.jobs(), one, |row| status = status.max(announce(&row, common.json)));
    Ok(status)
}

/// Prints what became of a source, and returns the exit status that it calls for.
pub fn announce(row: &Row, as_json: bool) -> u8 {
    let Row { source, reason, detail, hint, .. } = row;
    let (reason, hint) = (
        reason.as_deref().unwrap_or_default(),
        hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default(),
    );
    let indented = |lines: &[String]| lines.iter().map(|line| format!("\n  {line}")).collect::<String>();
    for warning in &row.warnings {
        progress::say(&format!("warning: {source}: {warning}"));
    }
    if as_json {
        print_json(row);
    }
    match row.status {
        Status::Failed => {
            progress::say(&format!("error: {source}: {reason}{hint}"));
            return if row.is_bad_input { BAD_INPUT } else { FAILED };
        }
        _ if as_json => {}
        Status::Forged => print_text(&format!("forged {source}{}", indented(&row.tasks))),
        Status::Rejected => print_text(&format!(
            "rejected {source} ({reason}): {}{}{hint}",
            detail.as_deref().unwrap_or_default(),
            indented(&row.evidence)
        )),
    }
    DONE
}
