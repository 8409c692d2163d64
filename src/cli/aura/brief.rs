//! `aura brief` and `aura identify`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Subject;
use crate::aura::Commission;
use crate::cli::{DONE, FAILED};
use crate::error::bad_input;
use crate::forge::Forge;
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::seal::view::View;
use crate::source::recipe::Order;
use crate::source::recipe_folder::read_identification;
use crate::text::count;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stage {
    Identify,
    Synth,
}

#[derive(clap::Args)]
pub struct Brief {
    stage: Stage,
    #[command(flatten)]
    pub(super) subject: Subject,
    /// For `synth`: also check the vulnerable tree out here, to write the suite in
    #[arg(long)]
    dir: Option<PathBuf>,
    /// For `identify`: also read the public pages that the record links to
    #[arg(long)]
    read_links: bool,
    /// A folder of templates that replace ours
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Identify {
    #[command(flatten)]
    pub(super) subject: Subject,
    /// Someone else's answer to the brief, in place of --model
    #[arg(long, value_name = "FILE", required_unless_present = "model", conflicts_with = "model")]
    from: Option<PathBuf>,
    /// Also read the public pages that the record links to
    #[arg(long)]
    read_links: bool,
    #[command(flatten)]
    model: model::Options,
}

pub fn brief(arguments: &Brief, forge: &Forge, order: &Order) -> Result<u8> {
    let (prompts, common, name) =
        (Prompts::load(arguments.prompts.as_deref())?, &arguments.subject.common, order.case_name());
    let identifier = forge.identifier(order, arguments.read_links && arguments.stage == Stage::Identify)?;
    let (text, next) = match (arguments.stage, &arguments.dir) {
        (Stage::Identify, Some(_)) => {
            return Err(bad_input("`identify` must not see the repository", "leave out --dir"));
        }
        (Stage::Identify, None) => {
            (identifier.brief(&prompts)?, common.suggest("aura identify", &format!("{name} --from FILE")))
        }
        (Stage::Synth, dir) => forge.at_bench(order, |bench, package| {
            dir.iter().try_for_each(|dir| {
                View {
                    environment: bench.environment,
                    tree: &bench.project.without_build_output(&bench.project.vulnerable),
                }
                .check_out(dir)
            })?;
            let commission =
                Commission { package, record: identifier.record(), identification: order.identification.as_ref() };
            let folder = shell_words::quote(&dir.as_deref().unwrap_or(Path::new("DIR")).to_string_lossy()).into_owned();
            Ok((bench.brief(&commission, &prompts, false)?, common.suggest("aura check", &format!("{name} {folder}"))))
        })?,
    };
    common.print(&json!({"case": name, "brief": text}), || text.clone());
    progress::say(&format!("hand the answer in with: {next}"));
    Ok(DONE)
}

pub fn identify(arguments: &Identify, forge: &Forge, mut order: Order) -> Result<u8> {
    let (model, identifier) = (Model::of(&arguments.model)?, forge.identifier(&order, arguments.read_links)?);
    let checked = match (&arguments.from, model) {
        (Some(file), _) => identifier.check(read_identification(file)?),
        (None, Some(model)) => identifier.ask(&model, &Prompts::load(arguments.model.prompts.as_deref())?)?,
        (None, None) => unreachable!("clap requires one or the other"),
    };
    let row = json!({"case": order.case_name(), "status": if checked.is_ok() { "accepted" } else { "refused" }, "reason": checked.as_ref().err(), "identification": checked.as_ref().ok()});
    arguments.subject.common.print(&row, || match &checked {
        Ok(found) => format!("accepted, with {}: {}", count(found.variants.len(), "variant"), found.invariant),
        Err(why) => format!("refused: {why}"),
    });
    let Ok(found) = checked else { return Ok(FAILED) };
    order.identification = Some(found);
    forge.keep_order(&order).map(|()| DONE)
}
