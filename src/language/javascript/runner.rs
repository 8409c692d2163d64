//! Works out which runner a project's tests use, and starts it with our reporter inside.

use serde_json::json;

use super::manifest::Package;
use super::{Node, imports, processes};
use crate::language::{Invocation, Results, Selection};
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT, WORKSPACE};
use crate::text::pattern;
use crate::tree::{Tree, file_name};

pub const NODE_TEST: &str = "node:test";
/// Each but the first is also the name of its package.
pub const RUNNERS: [&str; 7] = [NODE_TEST, "tap", "tape", "uvu", "mocha", "jest", "vitest"];

/// Whether its test files run under plain `node`.
pub fn is_library(runner: &str) -> bool {
    RUNNERS[..4].contains(&runner)
}

pub fn imported_by(code: &str) -> Option<&'static str> {
    imports::specifiers(code).find_map(|specifier| match specifier {
        "@jest/globals" => Some("jest"),
        _ => RUNNERS.into_iter().find(|runner| *runner == specifier),
    })
}

/// The runner that a package's scripts start, and those of its options without which tests do not load.
pub fn of_scripts(package: &Package) -> Option<(&'static str, Vec<String>)> {
    let others = super::manifest::pairs(&package.fields["scripts"]).map(|(name, _)| name);
    let scripts = ["test"].into_iter().chain(others.filter(|name| name.starts_with("test") || name.contains("unit")));
    scripts.flat_map(|script| package.commands(script)).find_map(|words| {
        let runner =
            words.iter().find_map(|word| match file_name(word).trim_start_matches('_').trim_end_matches(".js") {
                "--test" | "borp" => Some(NODE_TEST),
                program => RUNNERS.into_iter().find(|runner| *runner == program),
            })?;
        Some((runner, loading_options(runner, &words)))
    })
}

fn loading_options(runner: &str, words: &[String]) -> Vec<String> {
    let valued = match runner {
        "jest" => "--config -c --env --testEnvironment --rootDir --preset --testTimeout",
        "vitest" => "--config -c --environment",
        "mocha" => "--config --require -r --import --loader --ui -u --compilers --file --timeout -t --opts",
        _ => "--require -r --import --loader --experimental-loader --conditions",
    };
    let is_flag =
        pattern!(r"^--(expose-gc|globals|experimental-(vm-modules|strip-types|transform-types|test-module-mocks))$");
    // Options for Node come in a variable too, and tap hands them on.
    let handed_on = pattern!(r"^(NODE_OPTIONS|--node-arg)=");
    let mut words = words.iter().flat_map(|word| match handed_on.is_match(word) {
        true => handed_on.replace(word, "").split(' ').map(str::to_owned).collect(),
        false => vec![word.clone()],
    });
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if valued.split(' ').any(|option| word.split('=').next() == Some(option)) {
            let value = if word.contains('=') { None } else { words.next() };
            kept.extend([word].into_iter().chain(value));
        } else if is_flag.is_match(&word) {
            kept.push(word);
        } else if word == "tsx" && is_library(runner) {
            kept.extend(["--import".to_owned(), word]);
        }
    }
    kept
}

macro_rules! harness {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("harness/", $name)))),+] };
}

impl Results for Node {
    fn invocation(&self, environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
        let files = selection.files.iter().filter(|file| !selection.skip_files.contains(file));
        let job = json!({
            "events": EVENTS,
            "root": WORKSPACE,
            "options": environment.runner_options,
            "files": files.collect::<Vec<_>>(),
            "selection": selection,
        });
        let runs =
            processes::plan(environment, tree, selection).into_iter().map(|words| shell_words::join(words) + "\0");
        let planned = [("job.json", job.to_string()), ("runs", runs.collect())];
        let harness = harness!(
            "drive.sh",
            "launch.js",
            "report.js",
            "tape.js",
            "tap.js",
            "node-test.js",
            "uvu.js",
            "mocha.js",
            "jest.js",
            "jest-order.js",
            "vitest.mjs",
            "vitest-runner.mjs"
        );
        let files = harness.map(|(name, text)| (name, text.to_owned())).into_iter().chain(planned);
        let folder = format!("{WORKSPACE}/{}", environment.working_folder);
        Invocation {
            command: vec!["bash".to_owned(), format!("{INPUT}/drive.sh"), folder, EVENTS.to_owned()],
            variables: Vec::new(),
            files: files.map(|(name, text)| (name.to_owned(), text.into_bytes())).collect(),
        }
    }

    fn can_join_files(&self, environment: &Environment) -> bool {
        processes::JOINING.contains(&environment.runner.as_str())
    }

    fn test_hint(&self, environment: &Environment, files: &[&str]) -> String {
        let Environment { runner, runner_options, working_folder, .. } = environment;
        let within = crate::tree::join(working_folder, "");
        let files = files.iter().filter(|file| super::is_code(file)).filter_map(|file| file.strip_prefix(&within));
        let files: Vec<&str> = files.take(if is_library(runner) { 1 } else { usize::MAX }).collect();
        let program = match runner.as_str() {
            "jest" => "npx jest --coverage=false",
            "vitest" => "npx vitest run --coverage.enabled=false",
            "mocha" => "npx mocha",
            _ => "node",
        };
        let files = if files.is_empty() { "TEST_FILE".to_owned() } else { shell_words::join(files) };
        let change =
            if within.is_empty() { String::new() } else { format!("cd {} &&", shell_words::quote(working_folder)) };
        let parts = [change, program.to_owned(), shell_words::join(runner_options), files];
        let standard = || parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        environment.test_command.clone().unwrap_or_else(standard)
    }
}
