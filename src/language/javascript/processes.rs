//! Plans the processes of a test run. Each file gets its own, so that nothing leaks between files, unless the runner
//! isolates files itself or the selection lets them share.

use super::install::install_path;
use super::jasmine::HELPER_OPTION;
use super::runner::{is_library, runner_to_start};
use super::transforms;
use crate::language::Selection;
use crate::record::Environment;
use crate::sandbox::{INPUT, WORKSPACE};
use crate::text::pattern;
use crate::tree::Tree;

/// One start of Node.
struct Process<'a> {
    runner: &'a str,
    /// Whether more files may join it.
    is_shared: bool,
    paths: Vec<String>,
}

/// Whether files without a security test can share one process of this runner.
pub fn can_share_process(runner: &str) -> bool {
    matches!(runner, "tape" | "mocha")
}

fn isolates_files_itself(runner: &str) -> bool {
    matches!(runner, "jest" | "vitest")
}

/// The selection's files, less those that it skips.
pub fn selected_files(selection: &Selection) -> impl Iterator<Item = &String> {
    selection.files.iter().filter(|file| !selection.skip_files.contains(file))
}

/// Node's arguments for each process.
pub fn plan(environment: &Environment, tree: &Tree, selection: &Selection) -> Vec<Vec<String>> {
    let mut processes: Vec<Process> = Vec::new();
    for file in selected_files(selection) {
        let Some(code) = tree.text(file) else { continue };
        // A project on its way from one library to another uses both, so each file says which it needs.
        let runner = runner_to_start(&code, &environment.runner);
        let may_share =
            isolates_files_itself(runner) || (can_share_process(runner) && selection.harmless.contains(file));
        let path = format!("{WORKSPACE}/{file}");
        if may_share
            && let Some(shared) = processes.iter_mut().find(|process| process.is_shared && process.runner == runner)
        {
            shared.paths.push(path);
        } else {
            processes.push(Process { runner, is_shared: may_share, paths: vec![path] });
        }
    }
    let stored_transforms = Vec::from_iter(transforms::node_option(environment));
    let command = |process: Process| {
        [stored_transforms.clone(), node_arguments(environment, process.runner), process.paths].concat()
    };
    processes.into_iter().map(command).collect()
}

/// The arguments that come before the test files.
fn node_arguments(environment: &Environment, runner: &str) -> Vec<String> {
    let options = &environment.runner_options;
    let node_option = pattern!("^--(experimental-|expose-gc)");
    let (for_node, for_runner): (Vec<String>, Vec<String>) =
        options.iter().cloned().partition(|option| node_option.is_match(option));

    let mut arguments = for_node;
    match runner {
        "mocha" => {
            arguments.extend(loader_options(options));
            arguments.push("/node_modules/mocha/bin/_mocha".to_owned());
            arguments.extend(for_runner);
            if mocha_has_parallel_mode(environment) {
                arguments.push("--no-parallel".to_owned());
            }
            arguments.push("--reporter".to_owned());
            arguments.push(format!("{INPUT}/mocha.js"));
        }
        "jest" => {
            let our_options = format!(
                "--runInBand --ci --coverage=false --bail=0 --watchman=false --forceExit --reporters=default \
                 --testRunner={INPUT}/jest.js --testSequencer={INPUT}/jest-order.js --runTestsByPath"
            );
            arguments.push("/node_modules/jest/bin/jest.js".to_owned());
            arguments.extend(for_runner);
            arguments.extend(our_options.split_whitespace().map(str::to_owned));
        }
        "vitest" => arguments.push(format!("{INPUT}/vitest.mjs")),
        library => {
            // If the project's main runner is a library too, all its options are meant for Node.
            if is_library(&environment.runner) {
                arguments = options.clone();
                arguments.retain(|option| !option.starts_with(HELPER_OPTION));
            }
            arguments.push(format!("{INPUT}/launch.js"));
            arguments.push(library.to_owned());
        }
    }
    arguments
}

/// Mocha's `--import` and `--loader` options, each as one word. Its outer program would hand them on to Node, but we
/// start the inner one, `_mocha`.
fn loader_options(options: &[String]) -> Vec<String> {
    let line = options.join(" ");
    pattern!(r"--(import|loader)[ =]\S+").find_iter(&line).map(|option| option.as_str().replace(' ', "=")).collect()
}

/// Parallel mode came with mocha 8.
fn mocha_has_parallel_mode(environment: &Environment) -> bool {
    let mocha = environment.packages.iter().find(|package| install_path(package) == "mocha");
    mocha.is_none_or(|mocha| !pattern!(r"^[0-7]\.").is_match(&mocha.version))
}
