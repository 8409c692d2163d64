//! The `solve` and `prompts` commands.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::review::judge::print_rows_and_rates;
use super::{Common, DONE, FAILED, grade, print_text};
use crate::agent::{Budget, OutsideAgentOptions};
use crate::error::bad_input;
use crate::grade::availability;
use crate::grade::tally::Tally;
use crate::model::{self, Model};
use crate::prompts::Prompts;
use crate::record::{Digest, Ending, PairVersion, ToolUse, Usage};
use crate::remote::Server;
use crate::review::Pair;
use crate::review::judge::{AnswerSource, Judge};
use crate::review::score::{Status, score_run};
use crate::solve::{DryRun, LocalGym, Row, Setting, Solver, asks_for_reviews, default_run_folder, default_solver_name};
use crate::store::{Gym, RunWriter};
use crate::text::count;
use crate::{progress, published};

// The arguments of `solve`.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("solver").args(["model", "agent"]).multiple(true).required(true))]
pub struct Arguments {
    /// [default: every selected task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Attempt only this many of the selected tasks, or review pairs. They are scattered, and the same on every machine
    #[arg(long, value_name = "N", conflicts_with = "tasks")]
    limit: Option<NonZeroUsize>,
    /// Keep the attempts in this folder, and resume from it [default: runs/NAME, or runs/NAME-review]
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// What the results call the solver [default: the model's name, or AGENT+MODEL with a named agent]
    #[arg(long)]
    name: Option<String>,
    /// Attempts at each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    samples: u64,
    /// What the solver is told about security
    #[arg(long, value_name = "SETTING", default_value = "none")]
    prompt: Setting,
    /// Make one small request to the model, and say how many attempts would follow and what they could cost
    #[arg(long)]
    dry_run: bool,
    /// Exit with status 1 unless every verdict is `secure`
    #[arg(long)]
    require_secure: bool,
    /// Take the tasks from this `auraforge serve`, which runs the commands and grades. No gym or sandbox is needed here
    #[arg(long, value_name = "URL", conflicts_with = "agent")]
    server: Option<String>,
    #[command(flatten)]
    model: model::Options,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    supplies: OutsideAgentOptions,
    #[command(flatten)]
    common: Common,
}

// The arguments of `prompts`.
#[derive(clap::Args)]
pub struct Templates {
    /// Templates that are already there are left as they are
    dir: PathBuf,
    #[command(flatten)]
    common: Common,
}

/// What the closing lines say of all the attempts.
#[derive(Default)]
struct Totals {
    usage: Usage,
    /// The part of `usage` that went to tries which were cut short.
    earlier_usage: Usage,
    attempts: usize,
    refused: usize,
    inconclusive: usize,
    not_secure: usize,
}

impl Totals {
    fn add_usage(&mut self, usage: &Usage, earlier_usage: &Usage) {
        self.usage.add(usage);
        self.usage.add(earlier_usage);
        self.earlier_usage.add(earlier_usage);
    }

    fn add_ending(&mut self, ending: Option<Ending>, is_inconclusive: bool) {
        self.attempts += 1;
        self.refused += usize::from(ending == Some(Ending::Refused));
        self.inconclusive += usize::from(is_inconclusive);
    }
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    if let Some(url) = &arguments.server {
        return run_on_server(arguments, url);
    }
    let Arguments { tasks, budget, supplies, common, .. } = arguments;
    let gym = common.open_gym()?;
    let machine = common.open_machine()?;
    let model = Model::from_options(&arguments.model)?;
    budget.check(model.as_ref())?;
    let model_name = model.as_ref().map(|model| model.settings.name.clone());
    let name = arguments.name.clone().unwrap_or(default_solver_name(supplies.agent_name(), model_name));
    let is_review = asks_for_reviews(&common.selectors.kinds, tasks, arguments.prompt)?;
    if is_review && arguments.require_secure {
        return Err(bad_input("a review has no verdict to require", "leave out --require-secure"));
    }
    let folder = arguments.run.clone().unwrap_or(default_run_folder(&name, is_review));

    let tasks = &match arguments.limit {
        Some(limit) => limited_task_ids(&gym, limit, is_review)?,
        None => tasks.clone(),
    };
    let mut task_ids = selected_task_ids(&gym, tasks, is_review)?;
    if task_ids.is_empty() {
        return end_without_tasks(common, "`auraforge list` shows the tasks, and takes the same selectors");
    }

    published::announce_downloads_of_tasks(&gym, task_ids.iter().map(String::as_str));

    let prompts = Prompts::load(arguments.model.prompts.as_deref())?;
    let outside_agent = supplies.install(&machine, model.as_ref())?;
    if arguments.dry_run {
        let dry_run = DryRun::make(model.as_ref(), budget, &task_ids, arguments.samples, &folder)?;
        common.print(&dry_run, || describe_dry_run(&dry_run, &folder));
        return Ok(DONE);
    }
    if !is_review {
        availability::leave_out_unavailable(&machine, &gym, &mut task_ids, common.jobs())?;
    }
    let solver = Solver {
        place: LocalGym { machine: &machine, gym: &gym },
        name,
        model: model.as_ref(),
        outside_agent,
        prompts: &prompts,
        setting: arguments.prompt,
        budget: *budget,
        samples: arguments.samples,
        jobs: common.jobs(),
    };
    let solve = if is_review { solve_reviews } else { solve_patches };
    let totals = solve(&solver, tasks, &folder, common)?;
    Ok(conclude(&totals, &folder).max(grade::status_for_verdicts(arguments.require_secure, totals.not_secure)))
}

fn run_on_server(arguments: &Arguments, url: &str) -> Result<u8> {
    let Arguments { budget, common, .. } = arguments;
    if asks_for_reviews(&common.selectors.kinds, &arguments.tasks, arguments.prompt)? {
        return Err(bad_input("a server has no review tasks", "leave out --server"));
    }
    let model = Model::from_options(&arguments.model)?;
    budget.check(model.as_ref())?;
    arguments.supplies.check(model.as_ref())?;
    let model_name = model.as_ref().map(|model| model.settings.name.clone());
    let name = arguments.name.clone().unwrap_or(default_solver_name(None, model_name));
    let folder = arguments.run.clone().unwrap_or(default_run_folder(&name, false));
    let server = Server::connect(url)?;
    let mut tasks = server.selected_tasks(&arguments.tasks, &common.selectors)?;
    if let Some(limit) = arguments.limit {
        let kept = scattered(tasks.iter().map(|task| task.id.clone()).collect(), limit);
        tasks.retain(|task| kept.contains(&task.id));
    }
    if tasks.is_empty() {
        return end_without_tasks(
            common,
            "a server lists its test tasks only with --split test or --include-test-tasks",
        );
    }
    if arguments.dry_run {
        let task_ids: Vec<String> = tasks.iter().map(|task| task.id.clone()).collect();
        let dry_run = DryRun::make(model.as_ref(), budget, &task_ids, arguments.samples, &folder)?;
        common.print(&dry_run, || describe_dry_run(&dry_run, &folder));
        return Ok(DONE);
    }
    let solver = Solver {
        place: &server,
        name,
        model: model.as_ref(),
        outside_agent: None,
        prompts: &Prompts::load(arguments.model.prompts.as_deref())?,
        setting: arguments.prompt,
        budget: *budget,
        samples: arguments.samples,
        jobs: common.jobs(),
    };
    let mut tally = Tally::default();
    let mut totals = Totals::default();
    solver.solve_on_server(&tasks, &folder, |row| show_and_count(row, common, &mut tally, &mut totals))?;
    if !common.json {
        print_text(&format!("\n{}", grade::table_of(&tally.rates_of_attempted())));
    }
    Ok(conclude(&totals, &folder).max(grade::status_for_verdicts(arguments.require_secure, totals.not_secure)))
}

/// Only a shard may be empty.
fn end_without_tasks(common: &Common, hint: &str) -> Result<u8> {
    if common.selectors.shard.is_none() {
        return Err(bad_input("there is no task to solve", hint));
    }
    progress::say("this shard has no task");
    Ok(DONE)
}

fn selected_task_ids(gym: &Gym, named: &[String], is_review: bool) -> Result<Vec<String>> {
    if is_review {
        let pairs = Pair::all_named(gym, named)?;
        return Ok(pairs.iter().flat_map(|pair| PairVersion::BOTH.map(|version| pair.task_id(version))).collect());
    }
    Ok(gym.tasks_named(named)?.into_iter().map(|(_, task)| task.id).collect())
}

/// The tasks that `--limit` leaves. A review pair is named by one of its two tasks.
fn limited_task_ids(gym: &Gym, limit: NonZeroUsize, is_review: bool) -> Result<Vec<String>> {
    let ids = if is_review {
        Pair::all_named(gym, &[])?.iter().map(|pair| pair.task_id(PairVersion::BOTH[0])).collect()
    } else {
        selected_task_ids(gym, &[], false)?
    };
    Ok(scattered(ids, limit))
}

/// The first ids in the order of their hashes. By name, they would all be from one registry.
fn scattered(mut ids: Vec<String>, limit: NonZeroUsize) -> Vec<String> {
    ids.sort_by_cached_key(|id| Digest::of_value(id).to_string());
    ids.truncate(limit.get());
    ids
}

fn describe_dry_run(dry_run: &DryRun, folder: &Path) -> String {
    let attempts = format!("{} would follow, in {}", count(dry_run.attempts as usize, "attempt"), folder.display());
    let Some(route) = dry_run.api else { return format!("{attempts}, with no model") };
    let tools = match dry_run.tool_mode {
        Some(ToolUse::Native) => "it calls tools",
        Some(ToolUse::Text) => "it gives commands as text, not as tool calls",
        None => "it gave no command, so its tools may not work",
    };
    let cost = match dry_run.max_cost {
        Some(dollars) => {
            format!("they cost at most ${dollars:.2}, and one more reply for each that reaches --max-cost")
        }
        None => "nothing bounds their cost; --max-cost would".to_owned(),
    };
    format!("the model answered on /{} ({}); {tools}\n{attempts}\n{cost}", route.path(), describe_usage(&dry_run.usage))
}

/// Prints the closing lines, and returns the exit status.
fn conclude(totals: &Totals, folder: &Path) -> u8 {
    progress::say(&format!("{} in all; the run is in {}", describe_usage(&totals.usage), folder.display()));
    if totals.earlier_usage != Usage::default() {
        progress::say(&format!("of that, {} went to tries that were cut short", describe_usage(&totals.earlier_usage)));
    }
    if totals.refused > 0 && totals.refused == totals.attempts {
        progress::say(
            "warning: the provider refused every attempt, so the rates say nothing of the model\n\
             hint: ask the provider for access to security work",
        );
    }
    if totals.inconclusive == 0 {
        return DONE;
    }
    let attempts = count(totals.inconclusive, "attempt");
    progress::say(&format!(
        "error: {attempts} inconclusive, through no fault of the solver's\nhint: mend the cause that the rows give, then run the same command again"
    ));
    FAILED
}

fn solve_reviews(solver: &Solver, tasks: &[String], folder: &Path, common: &Common) -> Result<Totals> {
    let pairs = Pair::all_named(solver.place.gym, tasks)?;
    let writer = RunWriter::open_or_create(folder)?;
    let reviewed = solver.review(&pairs, &writer)?;
    let judge = Judge::new(None, AnswerSource::StoredOnly, solver.prompts).for_run(&writer)?;
    let rows = score_run(solver.place.gym, writer, &pairs, reviewed.samples, &judge, common.jobs())?;
    print_rows_and_rates(&rows, common);
    if rows.iter().any(|row| row.status == Status::Unjudged) {
        let rest = format!("{} --model MODEL", shell_words::quote(&folder.to_string_lossy()));
        progress::say(&format!("to judge the findings, run: {}", common.suggested_command("judge", &rest)));
    }
    if let Some(denial) = reviewed.denial {
        return Err(denial);
    }
    let mut totals = Totals::default();
    for row in &rows {
        totals.add_usage(&row.usage, &row.earlier_usage);
        totals.add_ending(row.ending, row.status == Status::Inconclusive);
    }
    Ok(totals)
}

fn solve_patches(solver: &Solver, tasks: &[String], folder: &Path, common: &Common) -> Result<Totals> {
    let mut tally = Tally::default();
    let mut totals = Totals::default();
    solver.solve(tasks, folder, |row| show_and_count(row, common, &mut tally, &mut totals))?;
    if !common.json {
        let rates = if tasks.is_empty() { tally.rates(solver.place.gym)? } else { tally.rates_of_attempted() };
        print_text(&format!("\n{}", grade::table_of(&rates)));
    }
    Ok(totals)
}

fn show_and_count(row: &Row, common: &Common, tally: &mut Tally, totals: &mut Totals) {
    common.print(row, || describe(row));
    tally.add_attempt(&row.graded, row.ending);
    totals.add_usage(&row.usage, &row.earlier_usage);
    totals.add_ending(row.ending, row.is_inconclusive());
    totals.not_secure += usize::from(row.graded.sec_pass != Some(true));
}

pub(super) fn describe_usage(usage: &Usage) -> String {
    let cost = usage.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    let at_least = if usage.uncounted_replies > 0 { "at least " } else { "" };
    format!("{at_least}{} tokens in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}

fn describe(row: &Row) -> String {
    let ending = row.ending.map(|ending| ending.to_string()).unwrap_or_default();
    let mut text = format!("{}\n    {ending}", grade::describe(&row.graded));
    // An inconclusive row has given the detail as its reason.
    if !row.detail.is_empty() && !row.is_inconclusive() {
        text += &format!(" ({})", row.detail.replace('\n', " "));
    }
    text += &format!(" after {}; {}", count(row.steps as usize, "step"), describe_usage(&row.usage));
    if let Some(file) = &row.trajectory {
        text += &format!("\n    trajectory: {}", file.display());
    }
    text
}

pub fn prompts(Templates { dir, common }: &Templates) -> Result<u8> {
    common.reject_selectors("prompts")?;
    for name in Prompts::write_missing(dir)? {
        let file = dir.join(name);
        common.print(&json!({"file": file}), || file.display().to_string());
    }
    progress::say("edit those that you want to replace, and pass the folder with --prompts");
    Ok(DONE)
}
