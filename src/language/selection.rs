//! Which of a project's tests a run is to execute.

use serde::Serialize;

use crate::record::Test;

/// Which tests to run. Harness scripts read this as JSON, so they depend on the names of its fields.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Selection {
    /// The test files to run. If this is empty, every file that a recipe's command reaches is run.
    pub files: Vec<String>,
    /// The ids of the tests to run. If this is absent, every test in `files` is run.
    pub only: Option<Vec<String>>,
    /// The ids of tests to leave out.
    pub skip: Vec<String>,
    /// Files whose tests are all left out.
    pub skip_files: Vec<String>,
    /// Files with no security test. A runner may save time on these, by one process for all or by plainer messages.
    pub harmless: Vec<String>,
    /// Whether the runner may leave out the tests that follow the first failure.
    pub stops_at_failure: bool,
}

impl Selection {
    /// Exactly these tests.
    pub fn of_tests<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Self {
        let mut files = Vec::new();
        let mut ids = Vec::new();
        for test in tests {
            if !files.contains(&test.file) {
                files.push(test.file.clone());
            }
            ids.push(test.id.clone());
        }
        Self { files, only: Some(ids), ..Self::default() }
    }

    /// Every test in these files.
    pub fn of_files(files: Vec<String>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Whether no test at all is selected.
    pub fn is_empty(&self) -> bool {
        self.only.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether the test with this id, in this file, is selected.
    pub fn includes(&self, id: &String, file: &String) -> bool {
        let is_chosen = match &self.only {
            Some(only) => only.contains(id),
            None => self.files.is_empty() || self.files.contains(file),
        };
        is_chosen && !self.skip.contains(id) && !self.skip_files.contains(file)
    }
}
