//! The commands that run a module's tests: ours, which reports events, and the plain one that a solver is told.

use std::collections::BTreeSet;

use serde_json::json;

use super::adapter_data::JavaData;
use crate::language::runner_rules::Invocation;
use crate::language::selection::Selection;
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT, WORKSPACE};
use crate::tree::{file_name, folder_of};

/// Runs the selected tests through `harness/java/RunTests.java`.
pub fn invocation(selection: &Selection) -> Invocation {
    let job = json!({"selection": selection, "events": EVENTS});
    Invocation {
        command: vec!["run-harness".to_owned(), "RunTests".to_owned(), format!("{INPUT}/job.json")],
        variables: Vec::new(),
        files: vec![("job.json".to_owned(), job.to_string().into_bytes())],
    }
}

pub fn driver_invocation(path: &str) -> Invocation {
    // Java cannot open a descriptor by its number, so the two of the protocol become the standard ones.
    let script = "exec run-harness ServeDriver \"$0\" <&3 >&4 3<&- 4>&-";
    let command = vec!["bash".to_owned(), "-c".to_owned(), script.to_owned(), format!("{WORKSPACE}/{path}")];
    Invocation { command, variables: Vec::new(), files: Vec::new() }
}

/// What a developer would type to run these test files.
pub fn test_command_hint(environment: &Environment, test_files: &[&str]) -> String {
    let classes = test_files.iter().filter_map(|file| file_name(file).strip_suffix(".java"));
    maven_command(environment, classes.map(str::to_owned).collect())
}

/// The command for all the tests in the packages of these files.
pub fn wider_test_command_hint(environment: &Environment, test_files: &[&str]) -> String {
    let data = JavaData::of(environment);
    let root = data.test_sources.lines().next().unwrap_or_default();
    let mut patterns = BTreeSet::new();
    for inner in test_files.iter().filter_map(|file| file.strip_prefix(root)) {
        patterns.insert(format!("{}/*", folder_of(inner)).trim_start_matches('/').to_owned());
    }
    maven_command(environment, patterns)
}

fn maven_command(environment: &Environment, patterns: BTreeSet<String>) -> String {
    if let Some(command) = &environment.test_command {
        return command.clone();
    }
    if patterns.is_empty() {
        return "mvn test".to_owned();
    }
    format!("mvn test -Dtest='{}'", Vec::from_iter(patterns).join(",").replace('\'', ""))
}
