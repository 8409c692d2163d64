//! `aura synth` and `aura check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::Subject;
use super::probe::described;
use crate::agent::{Budget, Episode};
use crate::aura::{Commission, Fault, Synthesizer};
use crate::cli::{Common, DONE, FAILED, forge};
use crate::error::{bad_input, failure};
use crate::forge::{CheckedSuite, Forge, Status};
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::record::{FORMAT, Probe, Suite, SuiteFiles, Test, Trajectory};
use crate::source::recipe::Order;
use crate::store::{Gym, files};
use crate::text::count;

#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.required(true)))]
pub struct Synth {
    #[command(flatten)]
    pub(super) subject: Subject,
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
    pub(super) subject: Subject,
    /// The suite's files at their paths in the tree: alone, or in a checkout from `aura brief synth --dir`
    dir: PathBuf,
    /// Judge and probe the suite, and leave the gym as it is
    #[arg(long)]
    dry_run: bool,
}

pub fn synth(arguments: &Synth, forge: &Forge, mut order: Order) -> Result<u8> {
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
    let folder = files::first_free(|number| folder.join(number.to_string()));
    let trajectory =
        Trajectory { format: FORMAT, task: name.clone(), model: model.settings.name.clone(), ..Trajectory::default() };
    let (written, episode) = forge.at_bench(&order, |bench, package| {
        let commission =
            Commission { package, record: identifier.record(), identification: order.identification.as_ref() };
        let mut episode = Episode::start(trajectory, arguments.budget, folder.join("trajectory.json"));
        let written =
            Synthesizer { bench, commission: &commission, model: &model, prompts: &prompts }.write(&mut episode)?;
        Ok((written, episode))
    })?;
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

pub fn check(Check { subject, dir, dry_run }: &Check, forge: &Forge, order: &Order) -> Result<u8> {
    if !dir.is_dir() {
        return Err(bad_input(
            format!("{} is not a folder", dir.display()),
            "name the folder that holds the suite's files",
        ));
    }
    let (name, common) = (order.case_name(), &subject.common);
    match forge.check_suite_in(order, dir, *dry_run)? {
        Err(faults) => {
            let lines: String = faults.iter().map(|fault: &Fault| format!("\n  {fault}")).collect();
            common.print(&json!({"case": name, "status": "refused", "faults": faults}), || format!("refused{lines}"));
            Ok(FAILED)
        }
        Ok(CheckedSuite { accepted, probe: Some(probe), .. }) => {
            accepted
                .uncovered(order.identification.as_ref())
                .iter()
                .for_each(|warning| progress::say(&format!("warning: {warning}")));
            show_accepted(&name, &accepted.suite, &probe, &[], common);
            Ok(DONE)
        }
        Ok(CheckedSuite { files, .. }) => adopt(forge, order, files, common),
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

fn show_accepted(name: &str, suite: &Suite, probe: &Probe, tasks: &[String], common: &Common) {
    let ids = |tests: &[Test]| tests.iter().map(|test| json!(test.id)).collect::<Value>();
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
