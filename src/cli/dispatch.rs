//! Parses the command line, runs the chosen command, and turns its result into an exit status.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::FromArgMatches;

use super::definition::{Cli, Command, definition};
use super::exit_status::{BAD_INPUT, DONE, FAILED, FAILED_TO_RUN};
use super::{
    audit, aura, cache, demo, doctor, export, forge, grade, merge, mine, output, report, review, serve, solve, split,
    tasks, verify, workspace,
};
use crate::{config, logging, progress};

/// How the program ended, with the exit status that this calls for.
enum Exit {
    /// The command ran to its end, or help was printed.
    Completed(u8),
    /// An error stopped the program, and has been printed.
    Aborted(u8),
}

/// Runs the program on the process's own arguments.
pub fn main() -> ExitCode {
    let command_line: Vec<OsString> = std::env::args_os().collect();
    let passes_on_status = is_exec_or_shell(&command_line);
    let status = match parse_and_run(command_line) {
        Exit::Completed(status) => status,
        Exit::Aborted(_) if passes_on_status => FAILED_TO_RUN,
        Exit::Aborted(status) => status,
    };
    ExitCode::from(status)
}

/// Looks at the raw words, because the answer is also needed for a command line that does not parse.
fn is_exec_or_shell(command_line: &[OsString]) -> bool {
    let command = command_line.iter().skip(1).find(|word| *word != "-v" && *word != "--verbose");
    command.is_some_and(|name| name == "exec" || name == "shell")
}

fn parse_and_run(command_line: Vec<OsString>) -> Exit {
    let command_line = match config::with_defaults(&definition(), command_line) {
        Ok(command_line) => command_line,
        Err(error) => return Exit::Aborted(output::report_error(&error)),
    };
    let cli = match parse(command_line) {
        Ok(cli) => cli,
        Err(usage) => return print_usage(&usage),
    };
    logging::start(cli.verbose);
    match run(cli.command) {
        Ok(status) => Exit::Completed(status),
        Err(error) => Exit::Aborted(output::report_error(&error)),
    }
}

fn parse(command_line: Vec<OsString>) -> Result<Cli, clap::Error> {
    let matches = definition().try_get_matches_from(command_line)?;
    Cli::from_arg_matches(&matches)
}

/// Prints what clap has to say. It returns `--help` and `--version` as errors too, but sends those to stdout.
fn print_usage(usage: &clap::Error) -> Exit {
    if usage.print().is_err() {
        return Exit::Aborted(FAILED);
    }
    if usage.use_stderr() { Exit::Aborted(BAD_INPUT) } else { Exit::Completed(DONE) }
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Demo(common) => demo::run(&common),
        Command::Forge(arguments) => forge::run(&arguments),
        Command::Mine(arguments) => mine::run(&arguments),
        Command::Import(arguments) => forge::import(&arguments),
        Command::Split(arguments) => split::run(&arguments),
        Command::List(tasks::List { unavailable: true, common, .. }) => tasks::list_unavailable(&common),
        Command::List(tasks::List { candidates: true, common, .. }) => super::candidates::list(&common),
        Command::List(tasks::List { common, .. }) => tasks::list(&common),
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
        Command::Doctor(common) => doctor::run(&common),
        Command::Clean(arguments) => cache::clean(&arguments),
        Command::Bundle(arguments) => cache::bundle(&arguments),
        Command::Unbundle(arguments) => cache::unbundle(&arguments),
        Command::Completions { shell } => {
            print_completions(shell);
            Ok(DONE)
        }
    }
}

fn print_completions(shell: clap_complete::Shell) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "auraforge", &mut script);
    progress::emit(String::from_utf8_lossy(&script).trim_end());
}
