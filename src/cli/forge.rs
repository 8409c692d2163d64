//! `forge` and `import`.

use std::path::PathBuf;

use anyhow::Result;

use super::{BAD_INPUT, Common, DONE, FAILED, funnel, print_json, print_text, review};
use crate::error::bad_input;
use crate::forge::jobs::{self, Funnel, Job};
use crate::forge::{Forge, Helper, Row, Status, Totals};
use crate::machine::Machine;
use crate::mine::import;
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::review::roster::Roster;
use crate::source::recipe::Hints;
use crate::store::Gym;
use crate::text::without_credentials;

#[derive(clap::Args)]
pub struct Arguments {
    /// REGISTRY:NAME@OLD..NEW (as in pypi:pyjwt@2.10.0..2.10.1), git:URL_OR_PATH@COMMIT, a recipe folder, an OSV file or
    /// id, a file from `mine`, a file that lists sources, or the built-in recipes: `starter` or starter:NAME
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    #[command(flatten)]
    hints: Hints,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    manner: Manner,
}

#[derive(clap::Args)]
pub struct Import {
    /// Instances of CVE-bench or SusVibes, as JSON Lines or JSON; or a SecPRBench roster, beside its task files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where a roster's project lives; may be repeated [default: what the benchmark's configs folder says]
    #[arg(long = "clone", value_name = "PROJECT=URL_OR_PATH", value_parser = clone)]
    clones: Vec<(String, String)>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(clap::Args)]
struct Manner {
    /// Forge again what the gym already has, or has rejected
    #[arg(long)]
    force: bool,
    /// Leave the suites' quality unmeasured; `aura probe` can measure it later
    #[arg(long, env = "AURAFORGE_NO_PROBE", value_parser = clap::builder::FalseyValueParser::new())]
    no_probe: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { sources, hints, model, manner }: &Arguments) -> Result<u8> {
    let (prompts, model) = (Prompts::load(model.prompts.as_deref())?, Model::of(model)?);
    let machine = manner.common.machine()?;
    let (jobs, funnel) = jobs::read(&machine, sources)?;
    if hints.name.is_some() && jobs.len() > 1 {
        return Err(bad_input("--name would give several sources one case", "forge them one at a time"));
    }
    forge_all(&machine, &jobs, &funnel, hints, model.as_ref().map(|model| Helper { model, prompts: &prompts }), manner)
}

fn clone(text: &str) -> Result<(String, String), &'static str> {
    let (project, repository) = text.split_once('=').ok_or("write PROJECT=URL_OR_PATH")?;
    if without_credentials(repository) != repository {
        return Err("credentials are not stored, so give them to git's own helper, or name a clone");
    }
    Ok((project.trim().to_lowercase(), repository.to_owned()))
}

pub fn import(Import { files, clones, manner }: &Import) -> Result<u8> {
    let (mut rosters, mut jobs, mut status) = (Vec::new(), Vec::new(), DONE);
    for file in files {
        match Roster::read(file)? {
            Some(roster) => rosters.push(roster),
            None => jobs.extend(import::read(file)?),
        }
    }
    for roster in &rosters {
        status = status.max(review::tasks::import(roster, clones, &manner.common)?);
    }
    if jobs.is_empty() {
        return Ok(status);
    }
    Ok(status.max(forge_all(&manner.common.machine()?, &jobs, &Funnel::default(), &Hints::default(), None, manner)?))
}

fn forge_all(
    machine: &Machine,
    jobs: &[Job],
    funnel: &Funnel,
    hints: &Hints,
    helper: Option<Helper>,
    Manner { force, no_probe, common }: &Manner,
) -> Result<u8> {
    let gym = Gym::at(&common.gym)?;
    let in_shard = jobs
        .iter()
        .zip(1..)
        .filter(|(_, number)| common.selectors.shard.is_none_or(|shard| shard.takes_number(*number)));
    let jobs: Vec<&Job> = in_shard.map(|(job, _)| job).collect();
    let mut forge = Forge::new(machine, &gym, (common.jobs() / jobs.len().max(1)).max(1));
    (forge.hints, forge.selectors, forge.force) = (hints.clone(), common.selectors_for_sources("forge")?, *force);
    (forge.helper, forge.probes) = (helper, !no_probe);
    let mut status = DONE;
    let Totals { forged, rejected, failed } =
        forge.run_all(&jobs, common.jobs(), |row| status = status.max(announce(row, common.json)));
    if jobs.len() > 1 || funnel.records > 0 {
        let rejected = rejected.into_iter().map(|(reason, count)| (format!("rejected: {reason}"), count));
        let rest =
            rejected.chain((failed > 0).then(|| ("failed".to_owned(), failed))).chain([("forged".to_owned(), forged)]);
        let share = 100.0 * forged as f64 / jobs.len().max(1) as f64;
        let table = funnel::render(&funnel::stages(funnel, rest));
        progress::say(&format!("\n{table}\nyield: {forged} of {} tried, {share:.1}%", jobs.len()));
    }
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
            "rejected {source} ({reason}): {}{}{hint}{}",
            detail.as_deref().unwrap_or_default(),
            indented(&row.evidence),
            row.log.as_ref().map(|log| format!("\nlog: {}", log.display())).unwrap_or_default()
        )),
    }
    DONE
}
