//! What the rest of the program may ask of a lab.

use std::time::Instant;

use anyhow::Result;

use super::run_options::RunOptions;
use super::test_run::TestRun;
use crate::language::Selection;
use crate::tree::Tree;

/// Where to go on after a test has hung or crashed.
#[derive(Clone, Copy, PartialEq)]
pub enum OnHang {
    NextTest,
    NextFile,
}

/// Something that can run a project's tests on any variant of its tree.
pub trait Lab: Sync {
    /// Starts the test runner once. The run ends at the first test that hangs or crashes.
    ///
    /// An error is a failure on our side. Whatever the tree does wrong is a fact in the `TestRun`.
    fn run(&self, tree: &Tree, selection: &Selection, options: &RunOptions) -> Result<TestRun>;

    /// Whether the recipe gives a test command of its own. That command then chooses which files run.
    fn has_own_command(&self) -> bool;

    /// Runs every selected test, starting the runner again after each hang or crash.
    fn run_all(&self, tree: &Tree, mut selection: Selection, options: &RunOptions, on_hang: OnHang) -> Result<TestRun> {
        let started = Instant::now();
        let mut whole = TestRun::default();
        loop {
            let time_left = options.total.saturating_sub(started.elapsed());
            let run = self.run(tree, &selection, &RunOptions { total: time_left, ..options.clone() })?;
            let fatal_file = run.fatal_test().map(|test| test.file.clone());
            selection.skip.extend(run.tests.iter().map(|test| test.id.clone()));
            whole.tests.extend(run.tests);
            whole.uncollected.extend(run.uncollected);
            whole.reaching.extend(run.reaching);
            whole.log.extend(run.log);
            whole.slowest_step = whole.slowest_step.max(run.slowest_step);
            whole.cut_short = run.cut_short;
            whole.build_failed = run.build_failed;
            whole.ran_out_of_time = run.ran_out_of_time;

            let Some(fatal_file) = fatal_file else { return Ok(whole) };
            if on_hang == OnHang::NextFile {
                selection.skip_files.push(fatal_file);
            }
            let no_file_is_left =
                !selection.files.is_empty() && selection.files.iter().all(|file| selection.skip_files.contains(file));
            let no_test_is_left = selection.only.as_ref().is_some_and(|only| only.len() <= selection.skip.len());
            if no_file_is_left || no_test_is_left {
                return Ok(whole);
            }
        }
    }
}
