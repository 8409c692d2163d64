//! The commands that run a crate's tests: ours, which reports events, and the plain one that a solver is told.

use super::adapter_data::RustData;
use super::harness_files::{self, PRECOMPILED_MOUNT, json_escaped};
use crate::language::runner_rules::Invocation;
use crate::language::selection::Selection;
use crate::record::Environment;
use crate::sandbox::{EVENTS, INPUT};
use crate::tree::{Tree, join};

/// Runs the selected tests through `harness/drive.sh`.
pub fn invocation(environment: &Environment, tree: &Tree, selection: &Selection) -> Invocation {
    let mut test_files = selection.files.clone();
    test_files.retain(|file| !selection.skip_files.contains(file));

    let mut files = harness_files::for_building(environment, tree, &test_files);
    files.push(("drive.sh".to_owned(), include_str!("harness/drive.sh").into()));
    files.push(("report.awk".to_owned(), include_str!("harness/report.awk").into()));
    files.push(("skip".to_owned(), one_id_per_line(&selection.skip)));
    if let Some(only) = &selection.only {
        files.push(("only".to_owned(), one_id_per_line(only)));
    }

    let mut variables = harness_files::variables(PRECOMPILED_MOUNT);
    variables.push(("EVENTS".to_owned(), EVENTS.to_owned()));
    Invocation { command: vec!["bash".to_owned(), format!("{INPUT}/drive.sh")], variables, files }
}

/// Builds the driver as an integration test of the package, whose one test serves it.
pub fn driver_invocation(environment: &Environment, tree: &Tree, path: &str) -> Invocation {
    let code = format!("{}\n{}", tree.text(path).unwrap_or_default(), include_str!("harness/serve_driver.rs.txt"));
    let test_file = join(&environment.working_folder, "tests/black_box_driver.rs");
    let mut with_driver = tree.clone();
    with_driver.write(&test_file, code.as_str());

    let mut files = harness_files::for_building(environment, &with_driver, std::slice::from_ref(&test_file));
    files.push(("driver.rs".to_owned(), code.into_bytes()));
    files.push(("serve-driver.sh".to_owned(), include_str!("harness/serve-driver.sh").into()));
    Invocation {
        command: vec!["bash".to_owned(), format!("{INPUT}/serve-driver.sh"), test_file],
        variables: harness_files::variables(PRECOMPILED_MOUNT),
        files,
    }
}

fn one_id_per_line(ids: &[String]) -> Vec<u8> {
    let lines: String = ids.iter().map(|id| json_escaped(id) + "\n").collect();
    lines.into_bytes()
}

/// What a developer would type to run these test files.
pub fn test_command_hint(environment: &Environment, test_files: &[&str]) -> String {
    if let Some(command) = &environment.test_command {
        return command.clone();
    }
    let data = RustData::of(environment);
    let mut words = vec!["cargo test".to_owned()];
    if let Some(package) = &data.package
        && !environment.working_folder.is_empty()
    {
        words.push(format!("--package={package}"));
    }
    // The targets are named, since a release may leave out a file without which another of them does not compile.
    for file in test_files.iter().filter(|file| file.ends_with(".rs")) {
        if let Some(flags) = data.target_flags.get(*file) {
            words.push(flags.clone());
        }
    }
    for option in &environment.runner_options {
        words.push(shell_words::quote(option).into_owned());
    }
    words.join(" ")
}
