//! The rules for commands that have a package manager fetch a release of the package.

use super::command::{Command, is_outside_project};
use super::package::Package;
use crate::text::pattern;

/// `script` is the whole script that the command is part of.
pub fn fetches_package(command: &Command, package: &Package, script: &str) -> bool {
    // Bun is both an interpreter and a package manager.
    if command.is_interpreter() && command.program != "bun" {
        let code = command.text();
        let package_manager_as_library = pattern!(r"pip(\._internal|\.main)|pacote|\bnpm:");
        return package_manager_as_library.is_match(&code) && package.is_named_in(&code);
    }
    if !command.is_package_manager() {
        return false;
    }
    if resolves_scratch_project(command, package, script) {
        return true;
    }
    let Some(arguments) = fetch_arguments(command) else { return false };
    for name in requested_names(command, arguments) {
        // What a command substitution prints is unknown, so it may be the package's name.
        if name.starts_with("$(") || (package.is_named_in(name) && !name.starts_with("@types/")) {
            return true;
        }
    }
    reads_outside_requirements(arguments) && package.is_named_in(script)
}

/// An agent can make a project of its own that depends on the package, and then resolve that project's dependencies.
fn resolves_scratch_project(command: &Command, package: &Package, script: &str) -> bool {
    let resolving_subcommand = pattern!("^(install|i|vendor|fetch|build|check|sync|lock|metadata)$");
    command.operands().any(|word| resolving_subcommand.is_match(word))
        && is_outside_project(&command.folder)
        && package.is_named_in(script)
        && !script.contains("/workspace")
}

/// Whether this argument is a subcommand or an option that has the package manager ask a registry.
fn is_fetching_word(command: &Command, word: &str) -> bool {
    let fetching_word = pattern!(
        r"^(install|i|in|add|download|wheel|index|versions|fetch|get|pack|view|v|info|search|source|clone|update|upgrade|up|create|diff|dlx|extract|tarball|inject|runpip|--with|--spec|--from)$"
    );
    // pip's and uv's `show` describes what is installed. That of the others asks the registry.
    let show_is_local = command.program.starts_with("pip") || command.program == "uv";
    fetching_word.is_match(word) || (word == "show" && !show_is_local)
}

/// The arguments that say what to fetch, or `None` if the command fetches nothing.
fn fetch_arguments(command: &Command) -> Option<&[String]> {
    let needs_no_subcommand =
        pattern!("^(uvx|p?npx|bunx|easy_install|yumdownloader|cargo-.*)$").is_match(&command.program);
    let arguments = match command.arguments.iter().position(|word| is_fetching_word(command, word)) {
        Some(start) => &command.arguments[start..],
        None if needs_no_subcommand => &command.arguments[..],
        None => return None,
    };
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
    let option_with_a_path =
        pattern!("^(-[redtc]|--(requirement|editable|dest|target|prefix|constraint|path|manifest-path))$");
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
    arguments.windows(2).any(|pair| pair[0] == "-r" && pair[1].starts_with('/') && !pair[1].starts_with("/workspace"))
}
