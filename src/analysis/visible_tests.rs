//! The vulnerable tree's own tests, which the solver sees: which of them pass, and which the mask breaks.
//!
//! They run once on the reference and once on the masked tree. Only those that may tell the reference from the
//! vulnerable tree run on that too, since the gate runs the rest there anyway.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::code::module_name;
use super::flips::Flips;
use super::mask::Mask;
use crate::lab::{Lab, ObservedTest, OnHang, RunOptions, SLOW_TEST_SECONDS, TestRun};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{FunctionalScope, Outcome, Test};
use crate::text::{count, some_of};
use crate::tree::{Tree, file_name};
use crate::{parallel, progress};

/// In the focused scope, how much test code is tried, beyond the files that hold security tests.
const MAX_TRIED_BYTES: usize = 256 << 10;
/// In the focused scope, how long one run of that code may take. Only a suite in which much hangs comes near it.
const MAX_FOCUSED_RUN_SECONDS: u64 = 180;

/// In the focused scope, how many files that hold no security test may count. Twice as many are tried.
pub fn max_added_files(project: &Project) -> usize {
    if project.language.compiles_each_test_file() { 3 } else { 12 }
}

/// What the runs of the visible tests showed.
#[derive(Default)]
pub struct VisibleTests {
    /// The tests that pass on the reference and, as far as is known, on the vulnerable tree. Those in the files of the
    /// security tests come first, then those likeliest to concern the feature.
    pub passing: Vec<ObservedTest>,
    /// The ids of those that do not pass on the masked tree.
    pub broken_by_mask: BTreeSet<String>,
    /// The tests that passed on the vulnerable tree, and not on the reference.
    pub failing_on_reference: Vec<ObservedTest>,
    /// The runner's longest silence outside a test's body, in seconds.
    pub slowest_step: f64,
    pub warnings: Vec<String>,
}

/// All that is needed to find the visible tests.
pub struct VisibleTestSearch<'a> {
    pub lab: &'a dyn Lab,
    pub project: &'a Project,
    pub reference: &'a Tree,
    pub mask: Option<&'a Mask>,
    pub flips: &'a Flips,
    pub scope: FunctionalScope,
    pub jobs: usize,
}

/// The files of one run, and its limits.
#[derive(Clone, Copy)]
struct TestFiles<'a> {
    paths: &'a [String],
    options: &'a RunOptions<'a>,
}

impl VisibleTestSearch<'_> {
    pub fn find(&self, security_files: &BTreeSet<&str>) -> Result<VisibleTests> {
        progress::step("running the vulnerable tree's own tests on the reference and on the masked tree");
        let no_names = BTreeSet::new();
        let generous = RunOptions::generous(&no_names);
        if self.lab.has_own_command() {
            return self.run_files(TestFiles { paths: &[], options: &generous }, &[]);
        }
        let mut other_files = self.project.test_files(&self.project.vulnerable);
        let with_security_tests: Vec<String> =
            other_files.extract_if(.., |file| security_files.contains(file.as_str())).collect();
        let run_security_files = || {
            if with_security_tests.is_empty() {
                return Ok(VisibleTests::default());
            }
            self.run_files(TestFiles { paths: &with_security_tests, options: &generous }, &[])
        };
        let run_other_files = || self.run_other_files(other_files, !with_security_tests.is_empty());
        let (found, in_other_files) = parallel::join(self.jobs, run_security_files, run_other_files);
        let mut found = found?;
        found.append(in_other_files?);
        Ok(found)
    }

    /// Runs the files that hold no security test: all of them, or in the focused scope those that the mask breaks.
    fn run_other_files(&self, mut paths: Vec<String>, has_security_files: bool) -> Result<VisibleTests> {
        let mut found = VisibleTests::default();
        if paths.is_empty() {
            return Ok(found);
        }
        if let Some(mask) = self.mask {
            paths.sort_by_cached_key(|file| Reverse(relevance(self.project, file, mask)));
        }
        let no_names = BTreeSet::new();
        let mut options = RunOptions::generous(&no_names);
        let mut on_mask = Vec::new();
        if self.scope == FunctionalScope::Focused {
            options.total = Duration::from_secs(MAX_FOCUSED_RUN_SECONDS);
            options.other_test_seconds = 2 * SLOW_TEST_SECONDS;
            found.drop_files_over_the_bounds(self.project, &mut paths);
        }
        if let (FunctionalScope::Focused, Some(mask)) = (self.scope, self.mask) {
            let run = self.lab.run_all(&mask.tree, Selection::of_files(paths.clone()), &options, OnHang::NextFile)?;
            found.warn_if_out_of_time(&paths, &run);
            // If none is broken and there is no other file to run, all of them stay.
            if has_security_files || paths.iter().any(|file| is_broken_in(&run, file)) {
                paths.retain(|file| is_broken_in(&run, file));
            }
            // A test that hung here had a shorter limit than it will get.
            on_mask = run.tests.into_iter().filter(|test| !test.result.outcome.ends_the_run()).collect();
        }
        if !paths.is_empty() {
            found.append(self.run_files(TestFiles { paths: &paths, options: &options }, &on_mask)?);
        }
        Ok(found)
    }

    /// `on_mask` is what is already known of these files' tests on the masked tree.
    fn run_files(&self, files: TestFiles, on_mask: &[ObservedTest]) -> Result<VisibleTests> {
        let selection = Selection::of_files(files.paths.to_vec());
        let on_reference = self.lab.run_all(self.reference, selection, files.options, OnHang::NextTest)?;
        let mut found = VisibleTests { slowest_step: on_reference.slowest_step, ..VisibleTests::default() };
        found.warn_if_out_of_time(files.paths, &on_reference);
        let has_failed_to_load = on_reference.cut_short.is_some() || !on_reference.uncollected.is_empty();
        if on_reference.tests.is_empty() && has_failed_to_load && !files.paths.is_empty() {
            // One file's set-up can keep a runner from starting on any of them.
            let paths = some_of(files.paths, 3);
            found.warnings.push(format!("no test ran in {paths}; if one is no test file, class it under [paths]"));
        }

        let passing_on_vulnerable = self.doubtful_tests_that_pass_on_vulnerable(&on_reference, files)?;
        let passes_on_vulnerable =
            |test: &ObservedTest| !self.has_flipped(test) || passing_on_vulnerable.iter().any(|one| one.id == test.id);
        found.passing = on_reference.tests.clone();
        found.passing.retain(|test| test.result.passed() && passes_on_vulnerable(test));
        let passed_on_reference = on_reference.passed();
        found.failing_on_reference = passing_on_vulnerable;
        found.failing_on_reference.retain(|test| !passed_on_reference.contains(test.id.as_str()));

        if let Some(mask) = self.mask {
            // Slow tests run too, though they will not count. Their wait is often an earlier test's doing, and would
            // otherwise fall to a later one.
            found.broken_by_mask = ids_that_do_not_pass(self.lab, &mask.tree, &found.passing, on_mask)?;
        }
        Ok(found)
    }

    fn has_flipped(&self, test: &ObservedTest) -> bool {
        self.flips.flipped.iter().any(|(flipped, _)| flipped.id == test.id)
    }

    /// Runs on the vulnerable tree what may differ there: the tests that did not pass on the reference, the files that
    /// did not load, and the older form of each test that flips.
    fn doubtful_tests_that_pass_on_vulnerable(
        &self,
        on_reference: &TestRun,
        files: TestFiles,
    ) -> Result<Vec<ObservedTest>> {
        let run = |selection: Selection| {
            let options = RunOptions { other_test_seconds: 2 * SLOW_TEST_SECONDS, ..files.options.clone() };
            self.lab.run_all(&self.project.vulnerable, selection, &options, OnHang::NextTest)
        };
        let is_doubtful = |test: &&ObservedTest| {
            self.has_flipped(test) || !matches!(test.result.outcome, Outcome::Passed | Outcome::Skipped)
        };
        let doubtful: Vec<Test> = on_reference.tests.iter().filter(is_doubtful).map(ObservedTest::as_test).collect();
        let mut tests = run(Selection::of_tests(&doubtful))?.tests;

        let mut unloaded = files.paths.to_vec();
        unloaded.retain(|file| on_reference.tests.iter().all(|test| test.file != *file));
        // A recipe's own command chooses its files itself, so it runs them all again.
        let has_unloaded_files =
            !unloaded.is_empty() || (files.paths.is_empty() && !on_reference.uncollected.is_empty());
        if has_unloaded_files && !on_reference.ran_out_of_time {
            let skip = on_reference.tests.iter().map(|test| test.id.clone()).collect();
            tests.extend(run(Selection { skip, ..Selection::of_files(unloaded) })?.tests);
        }
        tests.retain(|test| test.result.passed());
        Ok(tests)
    }
}

impl VisibleTests {
    fn append(&mut self, other: Self) {
        self.passing.extend(other.passing);
        self.broken_by_mask.extend(other.broken_by_mask);
        self.failing_on_reference.extend(other.failing_on_reference);
        self.slowest_step = self.slowest_step.max(other.slowest_step);
        self.warnings.extend(other.warnings);
    }

    /// The first file always stays. A file that is too large is passed over, and leaves room for later ones.
    fn drop_files_over_the_bounds(&mut self, project: &Project, files: &mut Vec<String>) {
        let mut kept_files = 0;
        let mut kept_bytes = 0;
        let mut untried = Vec::new();
        for path in std::mem::take(files) {
            let bytes = project.vulnerable.get(&path).map_or(0, |file| file.bytes().len());
            let fits = kept_files < 2 * max_added_files(project) && kept_bytes + bytes <= MAX_TRIED_BYTES;
            if fits || kept_files == 0 {
                kept_files += 1;
                kept_bytes += bytes;
                files.push(path);
            } else {
                untried.push(path);
            }
        }
        self.warn_of_untried_files(&untried);
    }

    fn warn_if_out_of_time(&mut self, files: &[String], run: &TestRun) {
        if run.ran_out_of_time {
            let mut untried = files.to_vec();
            untried.retain(|file| run.tests.iter().all(|test| test.file != *file));
            self.warn_of_untried_files(&untried);
        }
    }

    fn warn_of_untried_files(&mut self, untried: &[String]) {
        if !untried.is_empty() {
            let files = count(untried.len(), "test file");
            self.warnings.push(format!("{files} not tried (see --functional-scope full): {}", some_of(untried, 3)));
        }
    }
}

/// The ids of those `tests` that do not pass on a masked tree. The ones with a `known` result are not run again.
pub fn ids_that_do_not_pass(
    lab: &dyn Lab,
    masked: &Tree,
    tests: &[ObservedTest],
    known: &[ObservedTest],
) -> Result<BTreeSet<String>> {
    let known_ids: BTreeSet<&str> = known.iter().map(|test| test.id.as_str()).collect();
    let unknown = tests.iter().filter(|test| !known_ids.contains(test.id.as_str()));
    let unknown: Vec<Test> = unknown.map(ObservedTest::as_test).collect();
    let no_names = BTreeSet::new();
    let options = RunOptions::generous(&no_names).with_tests(&unknown);
    let mut run = lab.run_all(masked, Selection::of_tests(&unknown), &options, OnHang::NextFile)?;
    run.tests.extend_from_slice(known);
    let passed = run.passed();
    Ok(tests.iter().filter(|test| !passed.contains(test.id.as_str())).map(|test| test.id.clone()).collect())
}

/// Whether a test file did not load in a run, or has a test that neither passed nor was skipped.
fn is_broken_in(run: &TestRun, file: &str) -> bool {
    let tests: Vec<&ObservedTest> = run.tests.iter().filter(|test| test.file == file).collect();
    if tests.is_empty() {
        // A run that ran out of time may just not have reached the file.
        return !run.ran_out_of_time || run.uncollected.contains_key(file);
    }
    tests.iter().any(|test| !matches!(test.result.outcome, Outcome::Passed | Outcome::Skipped))
}

/// A guess, from names alone, at how much a test file has to do with the masked code. Higher is likelier.
fn relevance(project: &Project, path: &str, mask: &Mask) -> usize {
    let text = project.vulnerable.text(path).unwrap_or_default();
    let mut best = 0;
    for masked in &mask.symbols {
        let module = module_name(&masked.path).trim_matches('_');
        let is_named_after_module = file_name(path).contains(module);
        let names_mentioned = masked.symbol().split('.').filter(|name| text.contains(name.trim_matches('_'))).count();
        let score = 4 * usize::from(is_named_after_module) + 2 * names_mentioned + usize::from(text.contains(module));
        best = best.max(score);
    }
    best
}

/// The code that defines a test in a tree, if it has a definition of its own there.
pub fn test_definition<'a>(project: &Project, tree: &'a Tree, file: &str, id: &str) -> Option<&'a [u8]> {
    let bytes = tree.get(file)?.bytes();
    Some(&bytes[project.language.test_definition(bytes, id)?])
}
