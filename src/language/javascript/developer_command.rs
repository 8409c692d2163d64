//! The commands that a developer would type to run tests. Task statements show them.

use super::jasmine::HELPER_OPTION;
use super::paths::is_code;
use super::runner::is_library;
use crate::language::test_places;
use crate::record::Environment;
use crate::tree::join;

/// Runs these test files. With none, the command has a placeholder.
pub fn for_files(environment: &Environment, files: &[&str]) -> String {
    let mut files = within_working_folder(environment, files);
    if own_program(&environment.runner).is_none() {
        // Plain `node` runs one file at a time.
        files.truncate(1);
    }
    let tests = if files.is_empty() { "TEST_FILE".to_owned() } else { shell_words::join(files) };
    complete(environment, &runner_with(environment, &tests))
}

/// Runs these test files and their neighbours.
pub fn around_files(environment: &Environment, files: &[&str]) -> String {
    let files = within_working_folder(environment, files);
    let patterns = test_places::patterns(&files);
    let command = match environment.runner.as_str() {
        // These two look for test files themselves, and take their arguments as filters.
        "jest" | "vitest" => runner_with(environment, &test_places::top_folders(&files)),
        runner if own_program(runner).is_some() => runner_with(environment, &patterns),
        _ => format!("for file in {patterns}; do {}; done", runner_with(environment, "\"$file\"")),
    };
    complete(environment, &command)
}

fn within_working_folder<'a>(environment: &Environment, files: &[&'a str]) -> Vec<&'a str> {
    let prefix = join(&environment.working_folder, "");
    files.iter().filter(|file| is_code(file)).filter_map(|file| file.strip_prefix(&prefix)).collect()
}

/// The program that a developer starts a runner with. `None` if its test files run under plain `node`.
fn own_program(runner: &str) -> Option<String> {
    match runner {
        "jest" => Some("npx jest --coverage=false".to_owned()),
        "vitest" => Some("npx vitest run --coverage.enabled=false".to_owned()),
        "mocha" | "ava" | "jasmine" | "lab" | "qunit" | "nodeunit" => Some(format!("npx {runner}")),
        _ => None,
    }
}

/// `tests` is already quoted for a shell.
fn runner_with(environment: &Environment, tests: &str) -> String {
    let own_program = own_program(&environment.runner);
    let mut options = environment.runner_options.clone();
    if own_program.is_some() && is_library(&environment.runner) {
        // A library's options are Node's, and its own program reads its settings instead.
        options.retain(|option| option.starts_with(HELPER_OPTION));
    }
    let program = own_program.unwrap_or_else(|| "node".to_owned());
    if options.is_empty() {
        return format!("{program} {tests}");
    }
    format!("{program} {} {tests}", shell_words::join(options))
}

/// The recipe's own command if it has one, or else `command` in the right folder.
fn complete(environment: &Environment, command: &str) -> String {
    if let Some(own_command) = &environment.test_command {
        return own_command.clone();
    }
    if environment.working_folder.is_empty() {
        return command.to_owned();
    }
    format!("cd {} && {command}", shell_words::quote(&environment.working_folder))
}
