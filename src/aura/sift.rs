//! Takes from an author's files those that may be a suite: new text files, and never a change to the code being graded.

use super::{Judged, Refusal, unless};
use crate::project::Project;
use crate::record::{FORMAT, SUITE_MANIFEST, SuiteFiles, SuiteManifest};
use crate::text::{pattern, toml_complaint};
use crate::tree::{Tree, folders_of};

const MOST_FILES: usize = 50;
const MOST_BYTES: usize = 1 << 20;

/// `written` may be a whole checkout, or the new files alone.
pub fn sift(project: &Project, written: &Tree) -> Judged<SuiteFiles> {
    let (mut files, mut faults) = (SuiteFiles::new(), Vec::new());
    let is_new = |path: &str| {
        !project.language.is_litter(path)
            && !project.layout.is_built(path)
            && written.get(path) != project.vulnerable.get(path)
    };
    for (path, file) in written.files().filter(|(path, _)| is_new(path)) {
        let is_test = project.language.is_test_file(path, file.bytes());
        let is_in_the_way = folders_of(path).any(|folder| project.vulnerable.has(folder))
            || project.vulnerable.paths().any(|own| folders_of(own).any(|folder| folder == path));
        let may_change_the_code = project.layout.is_source(path) && (!is_test || project.language.embeds_tests());
        match file.plain_text() {
            _ if project.vulnerable.has(path) || is_in_the_way => faults.push(
                Refusal::EditsSource
                    .because(format!("{path} is the project's own, and is changed; a suite may only add files")),
            ),
            _ if may_change_the_code => {
                faults.push(Refusal::EditsSource.because(format!("{path} would become part of the code being graded")))
            }
            None => faults.push(Refusal::NotText.because(format!("{path} is not UTF-8 text; have the test make it"))),
            Some(text) => _ = files.insert(path.to_owned(), text.to_owned()),
        }
    }
    if files.len() > MOST_FILES || files.values().map(String::len).sum::<usize>() > MOST_BYTES {
        faults.push(
            Refusal::TooLarge
                .because(format!("a suite may have {MOST_FILES} files, and {} KiB in all", MOST_BYTES >> 10)),
        );
    }
    unless(faults, files)
}

/// A suite that has none has an empty one.
pub fn manifest_of(files: &SuiteFiles) -> Judged<SuiteManifest> {
    let Some(text) = files.get(SUITE_MANIFEST).map(|text| text.trim_start_matches('\u{feff}')) else {
        return Ok(SuiteManifest::default());
    };
    let fault = |detail: String| vec![Refusal::BadManifest.because(format!("{SUITE_MANIFEST}{detail}"))];
    if let Some(other) =
        pattern!(r"(?m)^format *= *(\d+)").captures(text).filter(|found| found[1] != FORMAT.to_string())
    {
        return Err(fault(format!(" has format {}, and this release reads format {FORMAT}", &other[1])));
    }
    toml::from_str(text).map_err(|error| fault(format!(", {}", toml_complaint(text, &error))))
}
