//! Chooses the test files in which a flip may lie, so that a project's other tests need not run.

use std::collections::BTreeSet;

use crate::project::Project;
use crate::record::test_id::is_named;
use crate::record::{Rejection, RejectionReason, SuiteName};
use crate::tree::{file_name, folder_of, folders_of};

/// How many test files are run for the sake of one changed file of data.
const MAX_READERS: usize = 12;

/// The hint of a rejection for want of a flipped test.
pub const NO_FLIP_HINT: &str = "a case needs a test that fails before the fix and passes after it; try the fix commit (git:URL@COMMIT), or name a test with --security-test";

/// The files of the `named` tests. With none named, the test files that changed, and those beside test data that did.
pub fn candidate_files(project: &Project, named: &[String]) -> Result<Vec<String>, Rejection> {
    let test_files = project.test_files(&project.upstream_fixed);
    if test_files.is_empty() {
        let hint = "try the fix commit (git:URL@COMMIT), since releases often leave their tests out";
        return Err(Rejection::new(RejectionReason::NoTests, "the fixed tree has no tests", hint));
    }
    if !named.is_empty() {
        return Ok(files_of_named_tests(&test_files, named));
    }

    let changed = changed_test_paths(project, &test_files);
    let mut files: BTreeSet<&String> = test_files.iter().filter(|file| changed.contains(&file.as_str())).collect();
    let has_changed_tests = !files.is_empty();
    for path in changed {
        let is_test_file = test_files.iter().any(|file| file == path);
        // Changed helper code most likely serves the tests that changed with it.
        if is_test_file || (has_changed_tests && project.language.is_code(path)) {
            continue;
        }
        files.extend(likeliest_readers(project, nearest_test_files(&test_files, path), path));
    }
    if files.is_empty() {
        return Err(Rejection::new(
            RejectionReason::NoDiscriminatingTest,
            "the fix adds or changes no test file, so there was no test to run",
            NO_FLIP_HINT,
        ));
    }
    Ok(files.into_iter().cloned().collect())
}

/// If any name does not start with its file's path, that test could be in any file.
fn files_of_named_tests(test_files: &[String], named: &[String]) -> Vec<String> {
    let mut files = BTreeSet::new();
    for name in named {
        let Some(file) = test_files.iter().find(|file| is_named(name, file)) else { return test_files.to_vec() };
        files.insert(file.clone());
    }
    files.into_iter().collect()
}

/// The paths of the tests, test helpers and test data that the fixed tree adds or changes.
fn changed_test_paths<'a>(project: &'a Project, test_files: &[String]) -> Vec<&'a str> {
    let with_new_tests = project.with_suite(&project.vulnerable, SuiteName::Upstream);
    let mut paths = Vec::new();
    for path in project.vulnerable.changed_paths(&project.upstream_fixed) {
        if !project.may_hold_tests(path) || !project.upstream_fixed.has(path) {
            continue;
        }
        // A source file with tests inside it may have changed in its source alone.
        let has_other_tests = !project.vulnerable.has(path) || project.vulnerable.get(path) != with_new_tests.get(path);
        let belongs_to_tests = project.layout.is_test(path) || test_files.iter().any(|file| file == path);
        if has_other_tests && belongs_to_tests {
            paths.push(path);
        }
    }
    paths
}

/// Of many test files, the few that are likeliest to read a file of data: those that name it, or else its folder.
fn likeliest_readers<'a>(project: &Project, mut test_files: Vec<&'a String>, data_path: &str) -> Vec<&'a String> {
    if test_files.len() <= MAX_READERS {
        return test_files;
    }
    let stem = file_name(data_path).split('.').next().unwrap_or_default();
    let names: Vec<&str> = [stem].into_iter().chain(folder_of(data_path).rsplit('/')).collect();
    test_files.sort_by_cached_key(|file| {
        let code = project.upstream_fixed.text(file).unwrap_or_default();
        names.iter().position(|name| !name.is_empty() && code.contains(name)).unwrap_or(names.len())
    });
    test_files.truncate(MAX_READERS);
    test_files
}

/// The test files beneath the innermost folder of `path` that has any.
fn nearest_test_files<'a>(test_files: &'a [String], path: &str) -> Vec<&'a String> {
    let mut nearest = Vec::new();
    for folder in folders_of(path) {
        let prefix = format!("{folder}/");
        let beneath: Vec<&String> = test_files.iter().filter(|file| file.starts_with(&prefix)).collect();
        if !beneath.is_empty() {
            nearest = beneath;
        }
    }
    nearest
}
