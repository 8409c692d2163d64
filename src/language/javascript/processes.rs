//! Plans a test run's processes: one for each file, so that nothing leaks between files, unless the runner sees to that
//! itself or the selection lets them share.

use super::runner::{imported_by, is_library};
use crate::language::Selection;
use crate::record::Environment;
use crate::sandbox::{INPUT, WORKSPACE};
use crate::text::pattern;
use crate::tree::Tree;

/// Harmless files can share a process of these.
pub const JOINING: [&str; 2] = ["tape", "mocha"];
const ISOLATING: [&str; 2] = ["jest", "vitest"];

struct Process<'a> {
    runner: &'a str,
    is_shared: bool,
    paths: Vec<String>,
}

/// Node's arguments for each.
pub fn plan(environment: &Environment, tree: &Tree, selection: &Selection) -> Vec<Vec<String>> {
    let mut processes: Vec<Process> = Vec::new();
    for file in selection.files.iter().filter(|file| !selection.skip_files.contains(file)) {
        let Some(code) = tree.text(file) else { continue };
        // A project on its way from one library to another uses both.
        let runner = imported_by(&code).filter(|runner| is_library(runner)).unwrap_or(&environment.runner);
        let is_shared = ISOLATING.contains(&runner) || (JOINING.contains(&runner) && selection.harmless.contains(file));
        let path = format!("{WORKSPACE}/{file}");
        match processes.iter_mut().find(|process| is_shared && process.is_shared && process.runner == runner) {
            Some(process) => process.paths.push(path),
            None => processes.push(Process { runner, is_shared, paths: vec![path] }),
        }
    }
    processes.into_iter().map(|process| [arguments(environment, process.runner), process.paths].concat()).collect()
}

fn arguments(environment: &Environment, runner: &str) -> Vec<String> {
    let options = &environment.runner_options;
    let (for_node, for_runner): (Vec<String>, Vec<String>) =
        options.iter().cloned().partition(|option| pattern!("^--(experimental-|expose-gc)").is_match(option));
    let words = |line: &str| Vec::from_iter(line.split_whitespace().map(str::to_owned));
    match runner {
        "mocha" => {
            // Only mocha's outer program would hand these on to Node.
            let joined = options.join(" ");
            let loaders = pattern!(r"--(import|loader)[ =]\S+").find_iter(&joined);
            let loaders = loaders.map(|option| option.as_str().replace(' ', "=")).collect();
            let serial = if can_run_in_parallel(environment) { "--no-parallel" } else { "" };
            let ours = words(&format!("{serial} --reporter {INPUT}/mocha.js"));
            [for_node, loaders, words("/node_modules/mocha/bin/_mocha"), for_runner, ours].concat()
        }
        "jest" => {
            let ours = words(&format!(
                "--runInBand --ci --coverage=false --bail=0 --watchman=false --forceExit --reporters=default \
                 --testRunner={INPUT}/jest.js --testSequencer={INPUT}/jest-order.js --runTestsByPath"
            ));
            [for_node, words("/node_modules/jest/bin/jest.js"), for_runner, ours].concat()
        }
        "vitest" => [for_node, words(&format!("{INPUT}/vitest.mjs"))].concat(),
        _ => {
            let options = if is_library(&environment.runner) { options.clone() } else { for_node };
            [options, vec![format!("{INPUT}/launch.js"), runner.to_owned()]].concat()
        }
    }
}

fn can_run_in_parallel(environment: &Environment) -> bool {
    let mut packages = environment.packages.iter();
    let mocha = packages.find(|package| package.path.as_ref().unwrap_or(&package.name) == "mocha");
    mocha.is_none_or(|mocha| !pattern!(r"^[0-7]\.").is_match(&mocha.version))
}
