//! `aura synth` and `aura check`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::probe::describe_probe;
use super::subject::{Subject, SuiteForm};
use crate::agent::Budget;
use crate::aura::Synthesis;
use crate::cli::{Common, DONE, FAILED, forge_result};
use crate::forge::{AssistantConfig, CheckedSuite, Forge, Status};
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::record::{Probe, Suite, SuiteFiles, Test, missing_families};
use crate::source::recipe::ForgeInput;
use crate::text::count;

// The arguments of `aura synth`.
#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.required(true)))]
pub struct Synth {
    #[command(flatten)]
    pub(super) subject: Subject,
    #[command(flatten)]
    form: SuiteForm,
    /// Keep the trajectory and the suite here [default: runs/aura/CASE]
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    budget: Budget,
}

// The arguments of `aura check`.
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

pub fn synth(arguments: &Synth, forge: &Forge, mut input: ForgeInput) -> Result<u8> {
    let model = Model::from_options(&arguments.model)?.expect("clap requires --model");
    let prompts = Prompts::load(arguments.model.prompts.as_deref())?;
    arguments.budget.check(Some(&model))?;
    let name = input.case_name();
    let common = &arguments.subject.common;

    let config = AssistantConfig { model: &model, prompts: &prompts, budget: arguments.budget };
    let synthesis = forge.write_suite(&mut input, config, arguments.form.judge(), arguments.run.as_deref())?;
    match synthesis {
        Synthesis::Written(suite) => add_to_case(forge, &input, suite, common),
        Synthesis::NoSuite { reason } => {
            let row = json!({"case": name, "status": "no_suite", "reason": reason});
            common.print(&row, || format!("no suite for {name}: {reason}"));
            Ok(DONE)
        }
    }
}

pub fn check(Check { subject, dir, dry_run }: &Check, forge: &Forge, input: &ForgeInput) -> Result<u8> {
    let name = input.case_name();
    let common = &subject.common;
    let CheckedSuite { files, accepted, probe } = match forge.check_suite_in(input, dir, *dry_run)? {
        Ok(checked) => checked,
        Err(problems) => {
            let lines: String = problems.iter().map(|problem| format!("\n  {problem}")).collect();
            common.print(&json!({"case": name, "status": "refused", "faults": problems}), || format!("refused{lines}"));
            return Ok(FAILED);
        }
    };
    // Only a dry run has probed the suite by now. Otherwise forging does that.
    let Some(probe) = probe else {
        return add_to_case(forge, input, files, common);
    };
    if let Some(warning) = accepted.uncovered_variants_warning(input.identification.as_ref()) {
        progress::say(&format!("warning: {warning}"));
    }
    print_accepted(input, &accepted.suite, &probe, &[], common);
    Ok(DONE)
}

/// Forges the case again with an accepted suite, and prints the result.
fn add_to_case(forge: &Forge, input: &ForgeInput, suite: SuiteFiles, common: &Common) -> Result<u8> {
    let row = forge.with_suite(input, suite);
    if row.status != Status::Forged {
        return Ok(forge_result::print_forge_result(&row, common.json).max(FAILED));
    }
    let case = common.open_gym()?.case(&input.case_name())?;
    for warning in &case.evidence.warnings {
        progress::say(&format!("warning: {warning}"));
    }
    let suite = case.exam.suites.last().expect("the case was just forged with a suite");
    print_accepted(input, suite, &case.probes[&suite.name], &row.tasks, common);
    Ok(DONE)
}

fn print_accepted(input: &ForgeInput, suite: &Suite, probe: &Probe, tasks: &[String], common: &Common) {
    let missing = missing_families(&input.weaknesses(), suite);
    let ids = |tests: &[Test]| tests.iter().map(|test| json!(test.id)).collect::<Value>();
    let row = json!({
        "case": input.case_name(),
        "status": "accepted",
        "security_tests": ids(&suite.security),
        "functional_tests": ids(&suite.functional),
        "spared_tests": suite.passing_on_vulnerable,
        "suite_quality": probe.quality(),
        "missing_families": missing,
        "findings": probe.findings,
        "tasks": tasks,
    });
    common.print(&row, || {
        let attacks = count(suite.security.len(), "attack");
        let working = suite.security.len() - suite.passing_on_vulnerable.len();
        let benign_tests = count(suite.functional.len(), "benign test");
        let quality = format!("{}\n{}", describe_probe(probe), describe_completeness(input, &missing));
        let task_lines: String = tasks.iter().map(|task| format!("\n{task}")).collect();
        format!(
            "accepted: {attacks}, {working} working on the vulnerable code, and {benign_tests}\n{quality}{task_lines}"
        )
    });
}

/// The probe tries only variations of the fix, so its `clean` says nothing of attacks that nobody wrote.
fn describe_completeness(input: &ForgeInput, missing_families: &[String]) -> String {
    let weaknesses = input.weaknesses();
    if weaknesses.is_empty() {
        return "it may lack attacks: forge the case with --weakness to learn which attack families apply".to_owned();
    }
    let weaknesses = weaknesses.join(", ");
    if missing_families.is_empty() {
        return format!("it lacks no attack family for {weaknesses}, though it may still lack attacks");
    }
    format!("it lacks the attack families for {weaknesses}; use one that fits: {}", missing_families.join(", "))
}
