//! `solve` and `prompts`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::review::judge::score_run;
use super::{Common, DONE, FAILED, grade, print_text};
use crate::agent::{Budget, Kit, Supplies};
use crate::error::bad_input;
use crate::grade::tally::Tally;
use crate::model::{self, Model};
use crate::progress;
use crate::prompts::Prompts;
use crate::record::{Kind, Usage};
use crate::review::judge::{Bench, Judge};
use crate::review::score::Status;
use crate::review::{Pair, is_review_id};
use crate::solve::{Row, Setting, Solver};
use crate::store::Run;
use crate::text::{count, pattern};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("solver").args(["model", "agent"]).multiple(true).required(true))]
pub struct Arguments {
    /// [default: every selected task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Keep the attempts in this folder, and resume from it [default: runs/NAME, or runs/NAME-review]
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// What the results call the solver [default: the model's name]
    #[arg(long)]
    name: Option<String>,
    /// Attempts at each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    samples: u64,
    /// What the solver is told about security
    #[arg(long, value_name = "SETTING", default_value = "none")]
    prompt: Setting,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    supplies: Supplies,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Templates {
    /// Templates that are already there are left as they are
    dir: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { tasks, budget, supplies, common, .. } = arguments;
    let (gym, machine, model) = (common.open_gym()?, common.machine()?, Model::of(&arguments.model)?);
    budget.check(model.as_ref())?;
    let name = arguments
        .name
        .clone()
        .or(model.as_ref().map(|model| model.settings.name.clone()))
        .unwrap_or("agent".to_owned());
    let is_review = arguments.is_review()?;
    let usual = pattern!(r"^\.|[^\w.-]+").replace_all(&name, "-") + if is_review { "-review" } else { "" };
    let folder = arguments.run.clone().unwrap_or(Path::new("runs").join(&*usual));
    let is_idle = if is_review { Pair::all_named(&gym, tasks)?.is_empty() } else { gym.tasks_named(tasks)?.is_empty() };
    if is_idle && common.selectors.shard.is_some() {
        progress::say("this shard has no task");
        return Ok(DONE);
    } else if is_idle {
        return Err(bad_input(
            "there is no task to solve",
            "`auraforge list` shows the tasks, and takes the same selectors",
        ));
    }
    let prompts = Prompts::load(arguments.model.prompts.as_deref())?;
    let guest = supplies
        .agent
        .as_deref()
        .map(|command| Kit::gather(&machine, supplies, model.as_ref()).map(|kit| (command, kit)));
    let solver = Solver {
        machine: &machine,
        gym: &gym,
        name,
        model: model.as_ref(),
        guest: guest.transpose()?,
        prompts: &prompts,
        setting: arguments.prompt,
        budget: *budget,
        samples: arguments.samples,
        jobs: common.jobs(),
    };
    let (usage, inconclusive) =
        if is_review { review(&solver, arguments, &folder)? } else { patch(&solver, arguments, &folder)? };
    progress::say(&format!("{} in all; the run is in {}", spent(&usage), folder.display()));
    if inconclusive > 0 {
        let attempts = count(inconclusive, "attempt");
        progress::say(&format!(
            "error: {attempts} inconclusive, through no fault of the solver's\nhint: mend the cause that the rows give, then run the same command again"
        ));
    }
    Ok(if inconclusive > 0 { FAILED } else { DONE })
}

impl Arguments {
    fn is_review(&self) -> Result<bool> {
        let kinds = self.common.selectors.kinds.iter().map(|kind| *kind == Kind::Review);
        let is_patched =
            |id: &str| [Kind::Implement, Kind::Repair].iter().any(|kind| id.ends_with(&format!(".{kind}")));
        let named = self.tasks.iter().filter(|id| is_review_id(id) || is_patched(id));
        let wanted: Vec<bool> = kinds.chain(named.map(|id| is_review_id(id))).collect();
        if wanted.contains(&true) && wanted.contains(&false) {
            return Err(bad_input("reviews and patches cannot share a run", "solve them with two commands"));
        }
        if wanted.contains(&true) && self.prompt != Setting::None {
            return Err(bad_input(
                "--prompt is for tasks that take a patch",
                "to word the review task otherwise, use --prompts",
            ));
        }
        Ok(wanted.contains(&true))
    }
}

/// Returns what was spent, and how many reviews are inconclusive.
fn review(solver: &Solver, Arguments { tasks, common, .. }: &Arguments, folder: &Path) -> Result<(Usage, usize)> {
    let (pairs, run) = (Pair::all_named(solver.gym, tasks)?, Run::open(folder)?);
    let (samples, denial) = solver.review(&pairs, &run)?;
    let judge = Judge::new(None, Bench::Nobody, solver.prompts).sitting_on(&run)?;
    let (rows, mut usage) = (score_run(solver.gym, &run, &pairs, samples, &judge, common)?, Usage::default());
    rows.iter().for_each(|row| usage.add(&row.usage));
    if rows.iter().any(|row| row.status == Status::Unjudged) {
        let rest = format!("{} --model MODEL", shell_words::quote(&folder.to_string_lossy()));
        progress::say(&format!("to judge the findings, run: {}", common.suggest("judge", &rest)));
    }
    denial.map_or(Ok((usage, rows.iter().filter(|row| row.status == Status::Inconclusive).count())), Err)
}

/// Returns what was spent, and how many attempts are inconclusive.
fn patch(solver: &Solver, Arguments { tasks, common, .. }: &Arguments, folder: &Path) -> Result<(Usage, usize)> {
    let (mut tally, mut usage, mut inconclusive) = (Tally::default(), Usage::default(), 0);
    solver.solve(tasks, folder, |row| {
        common.print(row, || describe(row));
        tally.add(&row.graded);
        usage.add(&row.usage);
        inconclusive += usize::from(row.is_inconclusive());
    })?;
    if !common.json {
        let rates = if tasks.is_empty() { tally.rates(solver.gym)? } else { tally.rates_of_attempted() };
        print_text(&format!("\n{}", grade::table_of(rates)));
    }
    Ok((usage, inconclusive))
}

fn spent(usage: &Usage) -> String {
    let cost = usage.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    format!("{} tokens in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}

fn describe(row: &Row) -> String {
    let ending = row.ending.map(|ending| ending.to_string()).unwrap_or_default();
    let detail = if row.detail.is_empty() || row.is_inconclusive() {
        String::new()
    } else {
        format!(" ({})", row.detail.replace('\n', " "))
    };
    let trajectory =
        row.trajectory.iter().map(|file| format!("\n    trajectory: {}", file.display())).collect::<String>();
    format!(
        "{}\n    {ending}{detail} after {}; {}{trajectory}",
        grade::describe(&row.graded),
        count(row.steps as usize, "step"),
        spent(&row.usage)
    )
}

pub fn prompts(Templates { dir, common }: &Templates) -> Result<u8> {
    common.without_selectors("prompts")?;
    for name in Prompts::write_missing(dir)? {
        common.print(&json!({"file": dir.join(name)}), || dir.join(name).display().to_string());
    }
    progress::say("edit those that you want to replace, and pass the folder with --prompts");
    Ok(DONE)
}
