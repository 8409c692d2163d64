//! `aura`, but for `aura measure`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Common, DONE, FAILED, forge, measure};
use crate::agent::{Budget, Episode};
use crate::aura::{self, Commission, Fault, Synthesizer};
use crate::error::{bad_input, failure};
use crate::forge::{Forge, Status};
use crate::model::{self, Model};
use crate::prompts::Prompts;
use crate::record::{FORMAT, Probe, SuiteFiles, Trajectory};
use crate::seal::view::View;
use crate::source::recipe::Order;
use crate::source::recipe_folder::read_identification;
use crate::store::{Gym, files};
use crate::text::count;
use crate::{parallel, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what the author of a stage is told
    Brief(Brief),
    /// Record the invariant and the attack's variants, from the public record alone
    Identify(Identify),
    /// Have a model write a suite, and add it to the case
    Synth(Synth),
    /// Judge a suite from any author, and add it to the case
    Check(Check),
    /// Try variations of the reference on each suite, and set its quality
    Probe(Probing),
    /// Give each suite's recall and false-positive rate on a pool of solutions
    Measure(measure::Arguments),
}

#[derive(clap::Args)]
struct Subject {
    /// A case, one of its tasks, or the name in the hint of a source that was rejected for its tests
    case: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stage {
    Identify,
    Synth,
}

#[derive(clap::Args)]
pub struct Brief {
    stage: Stage,
    #[command(flatten)]
    subject: Subject,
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
    subject: Subject,
    /// Someone else's answer to the brief, in place of --model
    #[arg(long, value_name = "FILE", required_unless_present = "model", conflicts_with = "model")]
    from: Option<PathBuf>,
    /// Also read the public pages that the record links to
    #[arg(long)]
    read_links: bool,
    #[command(flatten)]
    model: model::Options,
}

#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.required(true)))]
pub struct Synth {
    #[command(flatten)]
    subject: Subject,
    /// Keep the trajectory and the suite here [default: runs/aura/CASE]
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    budget: Budget,
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    subject: Subject,
    /// The suite's files at their paths in the tree: alone, or in a checkout from `aura brief synth --dir`
    dir: PathBuf,
    /// Judge and probe the suite, and leave the gym as it is
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Probing {
    /// [default: every selected case]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    common: Common,
}

pub fn run(command: &Command) -> Result<u8> {
    match command {
        Command::Brief(arguments) => arguments.subject.open(|forge, order| brief(arguments, forge, &order)),
        Command::Identify(arguments) => arguments.subject.open(|forge, order| identify(arguments, forge, order)),
        Command::Synth(arguments) => arguments.subject.open(|forge, order| synth(arguments, forge, order)),
        Command::Check(arguments) => arguments.subject.open(|forge, order| check(arguments, forge, &order)),
        Command::Probe(arguments) => probe(arguments),
        Command::Measure(arguments) => measure::run(arguments),
    }
}

impl Subject {
    fn open(&self, work: impl FnOnce(&Forge, Order) -> Result<u8>) -> Result<u8> {
        self.common.without_selectors("aura")?;
        let (gym, machine) = (Gym::open(&self.common.gym)?, self.common.machine()?);
        let forge = Forge::new(&machine, &gym, self.common.jobs());
        work(&forge, forge.stored_order(&self.case)?)
    }
}

fn brief(arguments: &Brief, forge: &Forge, order: &Order) -> Result<u8> {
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
                View { rig: bench.rig, tree: &bench.rig.unbuilt(&bench.rig.vulnerable) }.check_out(dir)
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

fn identify(arguments: &Identify, forge: &Forge, mut order: Order) -> Result<u8> {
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

fn synth(arguments: &Synth, forge: &Forge, mut order: Order) -> Result<u8> {
    let (model, prompts) =
        (Model::of(&arguments.model)?.expect("clap requires it"), Prompts::load(arguments.model.prompts.as_deref())?);
    arguments.budget.check(Some(&model))?;
    let (name, identifier, common) = (order.case_name(), forge.identifier(&order, false)?, &arguments.subject.common);
    if order.identification.is_none() {
        let unusable = |why| {
            failure(
                format!("the model could not say what is at stake: {why}"),
                "try another model, or `aura identify --from FILE`",
            )
        };
        order.identification = Some(identifier.ask(&model, &prompts)?.map_err(unusable)?);
        forge.keep_order(&order)?;
    }
    let folder = arguments.run.clone().unwrap_or(Path::new("runs/aura").join(&name));
    let folder = (1..)
        .map(|number| folder.join(number.to_string()))
        .find(|attempt| !attempt.exists())
        .expect("there is always another number");
    let trajectory =
        Trajectory { format: FORMAT, task: name.clone(), model: model.settings.name.clone(), ..Trajectory::default() };
    let (mut episode, mut written) = (None, None);
    forge.at_bench(&order, |bench, package| {
        let commission =
            Commission { package, record: identifier.record(), identification: order.identification.as_ref() };
        let episode = episode.insert(Episode::start(trajectory, arguments.budget, folder.join("trajectory.json")));
        written =
            Some(Synthesizer { bench, commission: &commission, model: &model, prompts: &prompts }.write(episode)?);
        Ok(())
    })?;
    let (episode, written) = episode.zip(written).expect("the work was done");
    progress::say(&format!("the attempt is in {}", folder.display()));
    match (written, episode.denial) {
        (Ok(suite), _) => {
            suite
                .iter()
                .try_for_each(|(path, text)| files::write(&folder.join("suite").join(path), text.as_bytes()))?;
            adopt(forge, &order, suite, common)
        }
        (Err(_), Some(denial)) => Err(denial),
        (Err(_), None) if episode.trajectory.ending.is_some_and(|ending| ending.is_inconclusive()) => {
            Err(failure(episode.trajectory.detail, "run the same command again"))
        }
        (Err(why), None) => {
            common.print(&json!({"case": name, "status": "no_suite", "reason": why}), || {
                format!("no suite for {name}: {why}")
            });
            Ok(DONE)
        }
    }
}

fn check(Check { subject, dir, dry_run }: &Check, forge: &Forge, order: &Order) -> Result<u8> {
    if !dir.is_dir() {
        return Err(bad_input(
            format!("{} is not a folder", dir.display()),
            "name the folder that holds the suite's files",
        ));
    }
    let (name, common) = (order.case_name(), &subject.common);
    let checked = forge.at_bench(order, |bench, _| {
        let (_, written) =
            View { rig: bench.rig, tree: &bench.rig.unbuilt(&bench.rig.vulnerable) }.before_and_after(dir)?;
        let checked = match aura::sift(bench.rig, &written) {
            Ok(files) => bench.check(&files)?.map(|accepted| (files, accepted)),
            Err(faults) => Err(faults),
        };
        let probe =
            checked.as_ref().ok().filter(|_| *dry_run).map(|(_, accepted)| bench.probe(accepted)).transpose()?;
        Ok(checked.map(|(files, accepted)| (files, accepted, probe)))
    })?;
    match checked {
        Err(faults) => {
            let lines: String = faults.iter().map(|fault: &Fault| format!("\n  {fault}")).collect();
            common.print(&json!({"case": name, "status": "refused", "faults": faults}), || format!("refused{lines}"));
            Ok(FAILED)
        }
        Ok((_, accepted, Some(probe))) => {
            accepted
                .uncovered(order.identification.as_ref())
                .iter()
                .for_each(|warning| progress::say(&format!("warning: {warning}")));
            show_accepted(&name, &accepted.suite, &probe, &[], common);
            Ok(DONE)
        }
        Ok((files, ..)) => adopt(forge, order, files, common),
    }
}

fn adopt(forge: &Forge, order: &Order, suite: SuiteFiles, common: &Common) -> Result<u8> {
    let row = forge.with_suite(order, suite);
    if row.status != Status::Forged {
        return Ok(forge::announce(&row, common.json).max(FAILED));
    }
    let case = Gym::open(&common.gym)?.case(&order.case_name())?;
    case.evidence.warnings.iter().for_each(|warning| progress::say(&format!("warning: {warning}")));
    let suite = case.exam.suites.last().expect("it was forged with one");
    show_accepted(&case.name, suite, &case.probes[&suite.name], &row.tasks, common);
    Ok(DONE)
}

fn show_accepted(name: &str, suite: &crate::record::Suite, probe: &Probe, tasks: &[String], common: &Common) {
    let ids = |tests: &[crate::record::Test]| tests.iter().map(|test| json!(test.id)).collect::<Value>();
    let row = json!({
        "case": name,
        "status": "accepted",
        "security_tests": ids(&suite.security),
        "functional_tests": ids(&suite.functional),
        "spared_tests": suite.spared,
        "suite_quality": probe.quality(),
        "findings": probe.findings,
        "tasks": tasks,
    });
    let (attacks, working) = (count(suite.security.len(), "attack"), suite.security.len() - suite.spared.len());
    let tasks: String = tasks.iter().map(|task| format!("\n{task}")).collect();
    common.print(&row, || {
        format!(
            "accepted: {attacks}, {working} working on the vulnerable code, and {}\n{}{tasks}",
            count(suite.functional.len(), "benign test"),
            described(probe)
        )
    });
}

fn described(probe: &Probe) -> String {
    let findings: String = probe.findings.iter().map(|finding| format!("\n  {finding}")).collect();
    format!(
        "{}, after {} secure, {} partial and {} degenerate variations{findings}",
        probe.quality(),
        probe.rewrites,
        probe.partial_fixes,
        probe.degenerate_fixes
    )
}

fn probe(Probing { cases, common }: &Probing) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let names = gym.cases_named(cases)?;
    let forge = Forge::new(&machine, &gym, (common.jobs() / names.len()).max(1));
    let one = |name: &String| {
        progress::set_subject(name);
        let files = forge.probe(gym.case_files(name)?)?;
        gym.keep_case(&files).map(|()| files.case)
    };
    let mut status = DONE;
    parallel::in_order(&names, common.jobs(), one, |result| match result {
        Err(error) => status = status.max(super::report(&error)),
        Ok(case) => case.probes.iter().for_each(|(suite, probe)| {
            let mut row = json!(probe);
            (row["case"], row["suite"], row["suite_quality"]) =
                (json!(case.name), json!(suite), json!(probe.quality()));
            common.print(&row, || format!("{}, {suite} suite: {}", case.name, described(probe)));
        }),
    });
    Ok(status)
}
