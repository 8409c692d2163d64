//! The commands that run a module's tests: ours, which reports events, and the plain one that a solver is told.

use std::collections::BTreeSet;

use serde_json::json;

use super::dependencies::package_pattern;
use super::install::RUNNER_MOUNT;
use crate::language::runner_rules::Invocation;
use crate::language::selection::Selection;
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT};
use crate::tree::{Tree, folder_of, join};

/// Runs the selected tests through the program in `harness/runner/`.
pub fn invocation(environment: &Environment, selection: &Selection) -> Invocation {
    let job = json!({"selection": selection, "events": EVENTS, "options": environment.runner_options});
    Invocation {
        command: vec![format!("{RUNNER_MOUNT}/run-tests"), format!("{INPUT}/job.json")],
        variables: Vec::new(),
        files: vec![("job.json".to_owned(), job.to_string().into_bytes())],
    }
}

/// Builds the driver as a program inside the module, so that it can import internal packages too.
pub fn driver_invocation(environment: &Environment, tree: &Tree, path: &str) -> Invocation {
    let folder = join(&environment.working_folder, "black_box_driver");
    let mut command = vec!["bash".to_owned(), format!("{INPUT}/serve-driver.sh"), format!("./{folder}")];
    command.extend_from_slice(&environment.runner_options);
    let files = vec![
        ("driver.go".to_owned(), tree.text(path).unwrap_or_default().as_bytes().to_vec()),
        ("serve.go".to_owned(), include_str!("harness/serve.go").into()),
        ("serve-driver.sh".to_owned(), include_str!("harness/serve-driver.sh").into()),
    ];
    Invocation { command, variables: Vec::new(), files }
}

/// What a developer would type to run these test files. Go runs whole packages.
pub fn test_command_hint(environment: &Environment, test_files: &[&str]) -> String {
    if let Some(command) = &environment.test_command {
        return command.clone();
    }
    let module_folder = &environment.working_folder;
    let mut words = vec!["go".to_owned(), "test".to_owned()];
    if !module_folder.is_empty() {
        words.extend(["-C".to_owned(), module_folder.clone()]);
    }
    words.extend_from_slice(&environment.runner_options);
    let folders: BTreeSet<&str> =
        test_files.iter().filter(|file| file.ends_with(".go")).map(|file| folder_of(file)).collect();
    words.extend(folders.iter().map(|folder| package_pattern(module_folder, folder)));
    shell_words::join(words)
}
