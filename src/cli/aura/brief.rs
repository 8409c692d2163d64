//! `aura brief` and `aura identify`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::subject::{Subject, SuiteForm};
use crate::aura::FlawDescription;
use crate::cli::{DONE, FAILED};
use crate::error::bad_input;
use crate::forge::Forge;
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::source::recipe::ForgeInput;
use crate::source::recipe_folder::read_identification;
use crate::text::count;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stage {
    Identify,
    Synth,
}

// The arguments of `aura brief`.
#[derive(clap::Args)]
pub struct Brief {
    stage: Stage,
    #[command(flatten)]
    pub(super) subject: Subject,
    /// For `synth`: also check the vulnerable tree out here, to write the suite in
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    form: SuiteForm,
    /// For `identify`: also read the public pages that the record links to
    #[arg(long)]
    read_links: bool,
    /// A folder of templates that replace ours
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
}

// The arguments of `aura identify`.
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

pub fn brief(arguments: &Brief, forge: &Forge, input: &ForgeInput) -> Result<u8> {
    let prompts = Prompts::load(arguments.prompts.as_deref())?;
    let common = &arguments.subject.common;
    let name = input.case_name();
    let checkout = arguments.dir.as_deref();
    let identifier = forge.identifier(input, arguments.read_links && arguments.stage == Stage::Identify)?;

    let text = match arguments.stage {
        Stage::Identify if checkout.is_some() => {
            return Err(bad_input("`identify` must not see the repository", "leave out --dir"));
        }
        Stage::Identify => identifier.brief(&prompts)?,
        Stage::Synth => forge.with_suite_checker(input, |checker, package| {
            if let Some(folder) = checkout {
                checker.check_out_for_author(folder)?;
            }
            let identification = input.identification.as_ref();
            checker.brief(
                &FlawDescription { package, record: identifier.record(), identification },
                arguments.form.judge(),
                &prompts,
                None,
            )
        })?,
    };
    let next_command = match arguments.stage {
        Stage::Identify => common.suggested_command("aura identify", &format!("{name} --from FILE")),
        Stage::Synth => {
            let folder = checkout.unwrap_or(Path::new("DIR")).to_string_lossy();
            common.suggested_command("aura check", &format!("{name} {}", shell_words::quote(&folder)))
        }
    };
    common.print(&json!({"case": name, "brief": text}), || text.clone());
    if arguments.stage == Stage::Synth {
        progress::say(&format!("try a draft with: {}", common.suggested_command("aura run", &format!("{name} DIR"))));
    }
    progress::say(&format!("hand the answer in with: {next_command}"));
    Ok(DONE)
}

pub fn identify(arguments: &Identify, forge: &Forge, mut input: ForgeInput) -> Result<u8> {
    let model = Model::from_options(&arguments.model)?;
    let identifier = forge.identifier(&input, arguments.read_links)?;
    let checked = match &arguments.from {
        Some(file) => identifier.check(read_identification(file)?),
        None => {
            let model = model.expect("clap requires --model unless there is --from");
            identifier.ask(&model, &Prompts::load(arguments.model.prompts.as_deref())?)?
        }
    };
    let row = json!({
        "case": input.case_name(),
        "status": if checked.is_ok() { "accepted" } else { "refused" },
        "reason": checked.as_ref().err(),
        "identification": checked.as_ref().ok(),
    });
    arguments.subject.common.print(&row, || match &checked {
        Ok(found) => format!("accepted, with {}: {}", count(found.variants.len(), "variant"), found.invariant),
        Err(why) => format!("refused: {why}"),
    });
    let Ok(identification) = checked else { return Ok(FAILED) };
    input.identification = Some(identification);
    forge.save_recipe(&input)?;
    Ok(DONE)
}
