//! A lab for searches, which make many short runs of a few tests. Most of such a run is the runner's start.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::environment::TestEnvironment;
use super::interface::Lab;
use super::run_options::RunOptions;
use super::test_run::TestRun;
use crate::language::Selection;
use crate::record::{Digest, Test};
use crate::sandbox::Preload;
use crate::tree::Tree;

/// Loading a runner and trying it costs about this many plain runs, so a shorter search never pays for it.
const RUNS_BEFORE_PRELOADING: usize = 4;

/// Results that plain runs have given. A preloaded runner is used only if it gives them too.
pub struct KnownResults {
    pub tests: Vec<Test>,
    /// A tree, with its test files, on which all the tests pass.
    pub passing_tree: Tree,
    /// One on which none does.
    pub failing_tree: Tree,
}

/// Runs tests in forks of one loaded runner, where the language and the sandbox allow that, and otherwise plainly.
pub struct PreloadingLab<'a> {
    environment: &'a TestEnvironment<'a>,
    known: KnownResults,
    runs: AtomicUsize,
    /// Set once the runner has been tried: to `None` if there is none to rely on.
    preload: OnceLock<Option<Preload>>,
}

impl<'a> PreloadingLab<'a> {
    pub fn new(environment: &'a TestEnvironment<'a>, known: KnownResults) -> Self {
        Self { environment, known, runs: AtomicUsize::new(0), preload: OnceLock::new() }
    }

    fn preload_for_next_run(&self) -> Option<&Preload> {
        if self.runs.fetch_add(1, Ordering::Relaxed) < RUNS_BEFORE_PRELOADING {
            return None;
        }
        // A runner that cannot even be tried is simply not used.
        self.preload.get_or_init(|| self.load_and_try().ok().flatten()).as_ref()
    }

    fn load_and_try(&self) -> Result<Option<Preload>> {
        let KnownResults { tests, passing_tree, failing_tree } = &self.known;
        if tests.is_empty() || tests.iter().any(Test::is_black_box) {
            return Ok(None);
        }
        let selection = Selection::of_tests(tests);
        let key = Digest::of_value(&rand::random::<u64>());
        let Some(preload) = self.environment.preload(key, failing_tree, &selection.files)? else { return Ok(None) };

        let no_names = BTreeSet::new();
        let options = RunOptions::generous(&no_names).with_tests(tests);
        let passes_on = |tree: &Tree| -> Result<usize> {
            Ok(self.run_in_fork(&preload, tree, &selection, &options)?.passed().len())
        };
        if passes_on(passing_tree)? == tests.len() && passes_on(failing_tree)? == 0 {
            return Ok(Some(preload));
        }
        self.environment.machine.sandbox()?.end_preloaded_runners(&preload);
        Ok(None)
    }

    fn run_in_fork(
        &self,
        preload: &Preload,
        tree: &Tree,
        selection: &Selection,
        options: &RunOptions,
    ) -> Result<TestRun> {
        // A search reads outcomes and no messages, so every file may have the plainer ones.
        let selection = Selection { harmless: selection.files.clone(), ..selection.clone() };
        self.environment.run(tree, &selection, &RunOptions { preload: Some(preload), ..options.clone() })
    }
}

impl Lab for PreloadingLab<'_> {
    fn run(&self, tree: &Tree, selection: &Selection, options: &RunOptions) -> Result<TestRun> {
        // Whatever goes wrong in a fork is ours, and costs only time.
        if !selection.is_empty()
            && let Some(preload) = self.preload_for_next_run()
            && let Ok(run) = self.run_in_fork(preload, tree, selection, options)
        {
            return Ok(run);
        }
        self.environment.run(tree, selection, options)
    }

    fn has_own_command(&self) -> bool {
        self.environment.has_own_command()
    }
}

impl Drop for PreloadingLab<'_> {
    fn drop(&mut self) {
        if let Some(Some(preload)) = self.preload.get()
            && let Ok(sandbox) = self.environment.machine.sandbox()
        {
            sandbox.end_preloaded_runners(preload);
        }
    }
}
