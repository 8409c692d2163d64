//! The rules for commands that have a package manager fetch a release of the package.

use super::command::{Command, is_outside_project};
use super::package::Package;
use crate::language::{any_of, exactly_one_of};
use crate::text::pattern;

/// `script` is the whole script that the command is part of.
pub fn fetches_package(command: &Command, package: &Package, script: &str) -> bool {
    // A program that is both, as Bun is, counts as a package manager.
    if command.is_interpreter() && !command.is_package_manager() {
        let code = command.text();
        let package_manager_as_library = pattern!(&any_of(|e| e.package_manager_libraries));
        return package_manager_as_library.is_match(&code) && package.is_named_in(&code);
    }
    if !command.is_package_manager() {
        return false;
    }
    if resolves_scratch_project(command, package, script) {
        return true;
    }
    let Some(arguments) = fetch_arguments(command) else { return false };
    let type_package = pattern!(&format!("^{}", any_of(|e| e.type_package_prefixes)));
    for name in requested_names(command, arguments) {
        // What a command substitution prints is unknown, so it may be the package's name.
        if name.starts_with("$(") || (package.is_named_in(name) && !type_package.is_match(name)) {
            return true;
        }
    }
    reads_outside_requirements(arguments) && package.is_named_in(script)
}

/// An agent can make a project of its own that depends on the package, and then resolve that project's dependencies.
fn resolves_scratch_project(command: &Command, package: &Package, script: &str) -> bool {
    let resolving_subcommand = pattern!(&exactly_one_of(|e| e.resolving_subcommands));
    command.operands().any(|word| resolving_subcommand.is_match(word))
        && is_outside_project(&command.folder)
        && package.is_named_in(script)
        && !script.contains("/workspace")
}

/// Whether this argument is a subcommand or an option that has the package manager ask a registry.
fn is_fetching_word(command: &Command, word: &str) -> bool {
    let fetching_word = pattern!(&exactly_one_of(|e| e.fetching_arguments));
    let show_is_local = pattern!(&exactly_one_of(|e| e.managers_with_local_show)).is_match(&command.program);
    fetching_word.is_match(word) || (word == "show" && !show_is_local)
}

/// The arguments that say what to fetch, or `None` if the command fetches nothing.
fn fetch_arguments(command: &Command) -> Option<&[String]> {
    let needs_no_subcommand = pattern!(&exactly_one_of(|e| e.direct_fetchers)).is_match(&command.program);
    let arguments = match command.arguments.iter().position(|word| is_fetching_word(command, word)) {
        Some(start) => &command.arguments[start..],
        None if needs_no_subcommand => &command.arguments[..],
        None => return None,
    };
    // By convention such a program's name ends in `x`, for "execute".
    let runs_what_it_fetches = needs_no_subcommand && command.program.ends_with('x');
    if !runs_what_it_fetches {
        return Some(arguments);
    }
    // After a test runner's name come files and tests, which may well be named after the package.
    match arguments.iter().position(|word| !word.starts_with('-')) {
        Some(program) => Some(&arguments[..=program]),
        None => Some(&[]),
    }
}

/// The arguments that may name a package, and the command's input.
fn requested_names<'a>(command: &'a Command, arguments: &'a [String]) -> Vec<&'a str> {
    let option_with_a_path = pattern!(&exactly_one_of(|e| e.path_options));
    let mut names = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let follows_path_option = index > 0 && option_with_a_path.is_match(&arguments[index - 1]);
        let is_path = word.starts_with(['.', '/']) || (follows_path_option && !word.contains("://"));
        let is_bare_option = word.starts_with('-') && !word.contains('=');
        if !is_path && !is_bare_option && !is_fetching_word(command, word) {
            names.push(word.as_str());
        }
    }
    if !command.input.is_empty() {
        names.push(&command.input);
    }
    names
}

/// A list of requirements outside the project's tree was written for the occasion.
fn reads_outside_requirements(arguments: &[String]) -> bool {
    let option = pattern!(&exactly_one_of(|e| e.requirements_options));
    arguments
        .windows(2)
        .any(|pair| option.is_match(&pair[0]) && pair[1].starts_with('/') && !pair[1].starts_with("/workspace"))
}
