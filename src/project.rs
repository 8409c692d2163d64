//! A project's files on both sides of a fix. This is plain data: nothing here runs a command.

use crate::language::{self, Language};
use crate::record::{BLACK_BOX_FOLDER, Layout, SuiteName};
use crate::tree::Tree;

/// A project before and after a fix, with the rules that tell its source from its tests.
#[derive(Clone)]
pub struct Project {
    pub language: &'static dyn Language,
    pub layout: Layout,
    pub vulnerable: Tree,
    /// The release or commit with the fix. It may hold other changes too.
    pub upstream_fixed: Tree,
    /// The test files of the synthesized suite. It is empty if there is no such suite.
    pub synthesized: Tree,
}

impl Project {
    /// The same project with these files as its synthesized suite.
    pub fn with_synthesized(&self, files: &crate::record::SuiteFiles) -> Self {
        Self { synthesized: Tree::of_texts(files), ..self.clone() }
    }

    /// `tree` with the test files of a suite. They go in last and whole, so a patch cannot have changed them.
    pub fn with_suite(&self, tree: &Tree, suite: SuiteName) -> Tree {
        match suite {
            SuiteName::Visible => tree.clone(),
            // Whatever is in the black-box folder runs on the trusted side, so nothing of a patch may stay there.
            SuiteName::Synthesized => {
                tree.filtered(|path| !path.starts_with(BLACK_BOX_FOLDER)).overlaid_with(&self.synthesized)
            }
            SuiteName::Upstream => {
                let with_test_files = tree.with_paths_from(&self.upstream_fixed, |path| self.layout.is_test(path));
                self.with_tests_of(with_test_files, &self.upstream_fixed)
            }
        }
    }

    /// `tree`, with the tests inside its source files as they are in `other`. Only some languages have such tests.
    pub fn with_tests_of(&self, tree: Tree, other: &Tree) -> Tree {
        language::with_embedded_tests_of(self.language, &self.layout, tree, other)
    }

    /// Whether a file at this path could define tests.
    pub fn may_hold_tests(&self, path: &str) -> bool {
        self.layout.is_test(path) || (self.language.embeds_tests() && self.layout.is_source(path))
    }

    /// The paths of the files in `tree` that define tests.
    pub fn test_files(&self, tree: &Tree) -> Vec<String> {
        let tests = tree
            .files()
            .filter(|(path, file)| self.may_hold_tests(path) && self.language.is_test_file(path, file.bytes()));
        tests.map(|(path, _)| path.to_owned()).collect()
    }

    /// `tree` without the compiled output that it was published with, which any patch makes stale.
    pub fn without_build_output(&self, tree: &Tree) -> Tree {
        tree.filtered(|path| !self.layout.is_built(path))
    }
}
