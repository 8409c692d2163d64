//! Arguments, progress and messages. No logic.

mod audit;
mod aura;
mod cache;
mod config;
mod demo;
mod doctor;
mod export;
mod forge;
mod funnel;
mod grade;
mod help;
mod merge;
mod mine;
mod report;
mod review;
mod serve;
mod solve;
mod split;
mod table;
mod tasks;
mod verify;
mod workspace;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{bad_input, describe, is_bad_input};
use crate::machine::Machine;
use crate::record::Selectors;
use crate::store::Gym;
use crate::text::{json_line, printable};
use crate::{language, logging, progress, sandbox};

const DONE: u8 = 0;
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
/// `exec` and `shell` pass on their command's status, so our own failures need one that commands do not use.
const FAILED_TO_RUN: u8 = 125;

/// Turns real, already-fixed vulnerabilities into sealed, executable tasks, and grades patches on them.
#[derive(Parser)]
#[command(version, after_help = "New here? Try `auraforge demo`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Also show each command that is run, with its output
    #[arg(short, long, global = true, help_heading = "Common options")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Forge a real CVE, show the task and grade a few patches
    Demo(Common),
    /// Turn vulnerability fixes into cases and their tasks
    Forge(forge::Arguments),
    /// Find fixes to forge in advisory feeds
    Mine(mine::Arguments),
    /// Forge the instances of CVE-bench or SusVibes, keeping their ids, or take in a SecPRBench roster
    Import(forge::Import),
    /// Part the gym into training and test tasks that share no project
    Split(split::Arguments),
    /// List the gym's tasks
    List(Common),
    /// Print a task's statement
    Show(tasks::Arguments),
    /// Write the solver's tree to a folder, as a repository with one commit
    Checkout(workspace::Checkout),
    /// Run one command in the solver's view
    Exec(workspace::Exec),
    /// Open a shell in the solver's view
    Shell(workspace::Shell),
    /// Grade a file of predictions, or an edited checkout
    Grade(grade::Arguments),
    /// Have a model or an agent attempt the tasks, and grade what it leaves
    Solve(solve::Arguments),
    /// Find the commits that brought flaws in, and make review pairs of them
    Trace(review::trace::Arguments),
    /// Decide which of a run's review findings name the flaw's cause
    Judge(review::judge::Arguments),
    /// Find attempts to retrieve the answer in agents' trajectories
    Audit(audit::Arguments),
    /// Compare runs, or describe the gym, as tables or as a web page
    Report(report::Arguments),
    /// Write, check, probe and measure security suites
    #[command(subcommand)]
    Aura(aura::Command),
    /// Write training data, trajectories or tasks in other tools' formats
    #[command(subcommand)]
    Export(export::Command),
    /// Grade patches and run episodes over HTTP, for reinforcement learning
    Serve(serve::Arguments),
    /// Join gyms, or runs, that were made in shards
    Merge(merge::Arguments),
    /// Write the prompt templates to a folder, to edit them
    Prompts(solve::Templates),
    /// Put the gym's cases through the gate again, on this machine
    Verify(verify::Arguments),
    /// Say what works on this machine, and how to mend what does not
    Doctor(Common),
    /// Show what the cache holds, and free disk space
    Clean(cache::Clean),
    /// Pack the gym and all that it needs from the cache into one file
    Bundle(cache::Bundle),
    /// Unpack a bundle into the gym and the cache, with no network
    Unbundle(cache::Bundle),
    /// Print a script that completes our commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Common {
    /// The folder of cases
    #[arg(long, value_name = "DIR", default_value = "gym", help_heading = "Common options")]
    gym: PathBuf,
    /// Print one JSON object a line
    #[arg(long, help_heading = "Common options")]
    json: bool,
    /// How many things to run at once [default: the number of processors]
    #[arg(long, value_name = "N", help_heading = "Common options")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    isolation: sandbox::Settings,
    #[command(flatten)]
    selectors: Selectors,
}

fn known_language(name: &str) -> Result<String> {
    let known = language::names().find(|known| known.eq_ignore_ascii_case(name.trim()));
    let hint = || format!("write one of {}", language::names().collect::<Vec<_>>().join(", "));
    known.map(str::to_owned).ok_or_else(|| bad_input(format!("`{name}` is not a language that we support"), hint()))
}

impl Common {
    fn machine(&self) -> Result<Machine> {
        Machine::open(self.isolation)
    }

    /// The gym, with only the selected tasks.
    fn open_gym(&self) -> Result<Gym> {
        self.selectors.languages.iter().try_for_each(|name| known_language(name).map(drop))?;
        Gym::open(&self.gym)?.selecting(&self.selectors)
    }

    /// For a command that comes before there are tasks, and so can choose only by language and weakness.
    fn selectors_for_sources(&self, command: &str) -> Result<Selectors> {
        if self.selectors.split.is_some() || !self.selectors.kinds.is_empty() || self.selectors.suite.is_some() {
            return Err(bad_input(
                format!("`{command}` cannot choose by --split, --kind or --tests"),
                "choose when you list, solve or grade",
            ));
        }
        if self.selectors.shard.is_some() && command != "forge" {
            return Err(bad_input(format!("`{command}` has no shards"), "pass --shard to `forge`, `solve` or `grade`"));
        }
        self.selectors.languages.iter().try_for_each(|name| known_language(name).map(drop))?;
        Ok(self.selectors.clone())
    }

    /// For a command that is about no task.
    fn without_selectors(&self, command: &str) -> Result<()> {
        match self.selectors == Selectors::default() {
            true => Ok(()),
            false => Err(bad_input(
                format!("`{command}` has no tasks to select"),
                "leave out --split, --kind, --language, --cwe, --tests and --shard",
            )),
        }
    }

    /// A command line of ours for the user to copy, on the same gym.
    fn suggest(&self, subcommand: &str, rest: &str) -> String {
        let quoted = |word: &str| shell_words::quote(word).into_owned();
        let gym = if self.gym == Path::new("gym") {
            String::new()
        } else {
            format!(" --gym {}", quoted(&self.gym.to_string_lossy()))
        };
        format!(
            "{} {subcommand}{gym} {rest}",
            quoted(&std::env::args_os().next().unwrap_or_default().to_string_lossy())
        )
    }

    fn jobs(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// Prints a result as JSON, or else as text.
    fn print(&self, data: &impl serde::Serialize, text: impl FnOnce() -> String) {
        if self.json { print_json(data) } else { print_text(&text()) }
    }
}

fn print_json(data: &impl serde::Serialize) {
    progress::emit(&json_line(data));
}

fn print_text(text: &str) {
    progress::emit(&printable(text));
}

fn report(error: &anyhow::Error) -> u8 {
    progress::say(&format!("error: {}", describe(error)));
    if is_bad_input(error) { BAD_INPUT } else { FAILED }
}

fn definition() -> clap::Command {
    help::with_examples(Cli::command(), "")
}

pub fn main() -> ExitCode {
    let runs_a_command = std::env::args_os().nth(1).is_some_and(|name| name == "exec" || name == "shell");
    let parse = |line| definition().try_get_matches_from(line).and_then(|matches| Cli::from_arg_matches(&matches));
    let status = match config::with_defaults(&definition(), std::env::args_os().collect()).map(parse) {
        Ok(Ok(cli)) => {
            logging::start(cli.verbose);
            run(cli.command).map_err(|error| report(&error))
        }
        Ok(Err(usage)) => {
            usage.print().map_err(|_| FAILED).and(if usage.use_stderr() { Err(BAD_INPUT) } else { Ok(DONE) })
        }
        Err(error) => Err(report(&error)),
    };
    ExitCode::from(status.unwrap_or_else(|ours| if runs_a_command { FAILED_TO_RUN } else { ours }))
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Demo(common) => common.without_selectors("demo").and_then(|()| demo::run(&common)),
        Command::Forge(arguments) => forge::run(&arguments),
        Command::Mine(arguments) => mine::run(&arguments),
        Command::Import(arguments) => forge::import(&arguments),
        Command::Split(arguments) => split::run(&arguments),
        Command::List(common) => tasks::list(&common),
        Command::Show(arguments) => tasks::show(&arguments),
        Command::Checkout(arguments) => workspace::checkout(&arguments),
        Command::Exec(arguments) => workspace::exec(&arguments),
        Command::Shell(arguments) => workspace::shell(&arguments),
        Command::Grade(arguments) => grade::run(&arguments),
        Command::Solve(arguments) => solve::run(&arguments),
        Command::Trace(arguments) => review::trace::run(&arguments),
        Command::Judge(arguments) => review::judge::run(&arguments),
        Command::Audit(arguments) => audit::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Aura(command) => aura::run(&command),
        Command::Export(command) => export::run(&command),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Prompts(arguments) => solve::prompts(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Doctor(common) => common.without_selectors("doctor").and_then(|()| doctor::run(&common)),
        Command::Clean(arguments) => cache::clean(&arguments),
        Command::Bundle(arguments) => cache::bundle(&arguments),
        Command::Unbundle(arguments) => cache::unbundle(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "auraforge", &mut script);
            progress::emit(String::from_utf8_lossy(&script).trim_end());
            Ok(DONE)
        }
    }
}
