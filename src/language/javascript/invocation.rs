//! The commands that run tests, with our reporter inside the runner, and that start a black-box suite's driver.

use serde_json::json;

use super::processes;
use crate::language::{Invocation, Selection};
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT, WORKSPACE};
use crate::tree::Tree;

macro_rules! harness_files {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("harness/", $name)))),+] };
}

/// The name and text of each script that goes into the sandbox.
const HARNESS_FILES: &[(&str, &str)] = harness_files!(
    "drive.sh",
    "launch.js",
    "report.js",
    "transforms.js",
    "tape.js",
    "tap.js",
    "node-test.js",
    "uvu.js",
    "in-turn.js",
    "ava.js",
    "ava-assertions.js",
    "jasmine.js",
    "lab.js",
    "qunit.js",
    "nodeunit.js",
    "vows.js",
    "script.js",
    "mocha.js",
    "jest.js",
    "jest-order.js",
    "vitest.mjs",
    "vitest-runner.mjs"
);

/// Runs `drive.sh`, which starts Node once for each entry of the file `runs`. The reporters read `job.json`.
pub fn invocation(environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
    let test_files: Vec<&String> = processes::selected_files(selection).collect();
    let job = json!({
        "events": EVENTS,
        "root": WORKSPACE,
        "options": environment.runner_options,
        "files": test_files,
        "selection": selection,
    });
    let mut runs = String::new();
    for arguments in processes::plan(environment, tree, selection) {
        runs.push_str(&shell_words::join(arguments));
        runs.push('\0');
    }

    let mut files = Vec::new();
    for (name, text) in HARNESS_FILES {
        files.push((name.to_string(), text.as_bytes().to_vec()));
    }
    files.push(("job.json".to_owned(), job.to_string().into_bytes()));
    files.push(("runs".to_owned(), runs.into_bytes()));

    let folder = format!("{WORKSPACE}/{}", environment.working_folder);
    Invocation {
        command: vec![
            "bash".to_owned(),
            format!("{INPUT}/drive.sh"),
            folder,
            EVENTS.to_owned(),
            selection.stops_at_failure.to_string(),
        ],
        variables: vec![ts_node_ignore()],
        files,
    }
}

/// In a project that allows JavaScript, ts-node would try to compile our scripts. The first pattern is its default.
pub fn ts_node_ignore() -> (String, String) {
    ("TS_NODE_IGNORE".to_owned(), format!("(?:^|/)node_modules/,{INPUT}/"))
}

pub fn driver_invocation(path: &str) -> Invocation {
    let scripts: &[(&str, &str)] = harness_files!("serve-driver.js", "shared-objects.js", "load-typescript.js");
    Invocation {
        command: vec!["node".to_owned(), format!("{INPUT}/serve-driver.js"), format!("{WORKSPACE}/{path}")],
        variables: Vec::new(),
        files: scripts.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec())).collect(),
    }
}
