//! Takes a suite's files out of what its author wrote. A suite is new text files, and never changes the graded code.

use super::problem::{CheckResult, ProblemKind, SuiteProblem, ok_if_no_problems};
use crate::lab::black_box;
use crate::project::Project;
use crate::record::{BLACK_BOX_FOLDER, FORMAT, SUITE_MANIFEST, SuiteFiles, SuiteManifest};
use crate::text::{describe_toml_error, pattern};
use crate::tree::{Tree, folders_of};

const MAX_FILES: usize = 50;
const MAX_TOTAL_BYTES: usize = 1 << 20;

/// The files that an author added. `written` may be a whole checkout, or the new files alone.
pub fn extract_suite_files(project: &Project, written: &Tree) -> CheckResult<SuiteFiles> {
    let mut files = SuiteFiles::new();
    let mut problems = Vec::new();
    for (path, file) in written.files() {
        let is_generated = project.language.is_ignored(path) || project.layout.is_built(path);
        let is_our_family =
            black_box::families().any(|family| family.path() == path && family.code.as_bytes() == file.bytes());
        if is_generated || is_our_family || written.get(path) == project.vulnerable.get(path) {
            continue;
        }
        if collides_with(&project.vulnerable, path) {
            let detail = format!("{path} is the project's own, and is changed; a suite may only add files");
            problems.push(SuiteProblem::new(ProblemKind::EditsSource, detail));
        } else if would_be_source(project, path, file.bytes()) {
            let detail = format!("{path} would become part of the code being graded");
            problems.push(SuiteProblem::new(ProblemKind::EditsSource, detail));
        } else if let Some(text) = file.plain_text() {
            files.insert(path.to_owned(), text.to_owned());
        } else {
            let detail = format!("{path} is not UTF-8 text; have the test make it");
            problems.push(SuiteProblem::new(ProblemKind::NotText, detail));
        }
    }
    let total_bytes: usize = files.values().map(String::len).sum();
    if files.len() > MAX_FILES || total_bytes > MAX_TOTAL_BYTES {
        let detail = format!("a suite may have {MAX_FILES} files, and {} KiB in all", MAX_TOTAL_BYTES >> 10);
        problems.push(SuiteProblem::new(ProblemKind::TooLarge, detail));
    }
    ok_if_no_problems(files, problems)
}

/// Whether a file at `path` would replace a file or a folder of the tree, or needs a folder where the tree has a file.
fn collides_with(tree: &Tree, path: &str) -> bool {
    tree.has(path)
        || folders_of(path).any(|folder| tree.has(folder))
        || tree.paths().flat_map(folders_of).any(|folder| folder == path)
}

/// Among the source, only a test file is harmless, and only if the language keeps tests and code in separate files.
fn would_be_source(project: &Project, path: &str, bytes: &[u8]) -> bool {
    !path.starts_with(BLACK_BOX_FOLDER)
        && project.layout.is_source(path)
        && (!project.language.is_test_file(path, bytes) || project.language.embeds_tests())
}

/// The suite's manifest, which is empty if the suite has no such file.
pub fn read_manifest(files: &SuiteFiles) -> CheckResult<SuiteManifest> {
    let Some(text) = files.get(SUITE_MANIFEST) else {
        return Ok(SuiteManifest::default());
    };
    let text = text.trim_start_matches('\u{feff}');
    let bad_manifest = |detail: String| vec![SuiteProblem::new(ProblemKind::BadManifest, detail)];
    // A line such as `format = 2` is read first, since a manifest of another format may not parse as ours.
    if let Some(found) = pattern!(r"(?m)^format *= *(\d+)").captures(text)
        && found[1] != FORMAT.to_string()
    {
        let format = &found[1];
        return Err(bad_manifest(format!(
            "{SUITE_MANIFEST} has format {format}, and this release reads format {FORMAT}"
        )));
    }
    toml::from_str(text)
        .map_err(|error| bad_manifest(format!("{SUITE_MANIFEST}, {}", describe_toml_error(text, &error))))
}
