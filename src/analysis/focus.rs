//! Narrows the functional tests to those that concern the feature and run quickly, since every grade pays for them.
//! The bounds are counts, so that a busy machine chooses the same tests as an idle one.

use std::collections::BTreeSet;

use crate::lab::ObservedTest;
use crate::record::test_id;
use crate::text::some_of;

/// How many tests the files that hold no security test may have together.
const MAX_ADDED_TESTS: usize = 400;
/// How many tests one file may have, even if it holds a security test.
const MAX_TESTS_IN_FILE: usize = 400;

/// The tests of one suite that may become functional tests.
pub struct Candidates {
    /// The tests, in the order in which they ran.
    pub tests: Vec<ObservedTest>,
    /// The ids of those that do not pass on the masked tree, and so exercise the feature.
    pub broken_by_mask: BTreeSet<String>,
}

impl Candidates {
    pub fn is_broken_by_mask(&self, test: &ObservedTest) -> bool {
        self.broken_by_mask.contains(&test.id)
    }

    fn any_is_broken_by_mask(&self, tests: &[ObservedTest]) -> bool {
        tests.iter().any(|test| self.is_broken_by_mask(test))
    }

    /// Cuts each very large file down, and keeps the tests that exercise the feature first. Returns the files that were cut.
    fn cut_large_files(&mut self) -> Vec<String> {
        let mut cut_files = Vec::new();
        let mut dropped_ids = BTreeSet::new();
        for tests in
            self.tests.chunk_by(|one, next| one.file == next.file).filter(|tests| tests.len() > MAX_TESTS_IN_FILE)
        {
            let (broken, others): (Vec<&ObservedTest>, Vec<&ObservedTest>) =
                tests.iter().partition(|test| self.is_broken_by_mask(test));
            // Evenly spaced, since neighbours are often one test with other parameters.
            let step = broken.len().div_ceil(MAX_TESTS_IN_FILE).max(1);
            let kept: BTreeSet<&str> = broken
                .iter()
                .step_by(step)
                .chain(&others)
                .take(MAX_TESTS_IN_FILE)
                .map(|test| test.id.as_str())
                .collect();
            dropped_ids
                .extend(tests.iter().filter(|test| !kept.contains(test.id.as_str())).map(|test| test.id.clone()));
            cut_files.push(tests[0].file.clone());
        }
        self.tests.retain(|test| !dropped_ids.contains(&test.id));
        cut_files
    }

    /// The ids of slow tests, and of the rest of their class unless it concerns the feature or is half the suite.
    /// One test's wait is often another's doing, as when a test gives up on a server that is then still busy.
    fn slow_ids(&self) -> BTreeSet<String> {
        let mut ids = BTreeSet::new();
        for class in self.tests.chunk_by(|one, next| class_of(one) == class_of(next)) {
            let drops_whole_class = class.iter().any(ObservedTest::is_slow)
                && !self.any_is_broken_by_mask(class)
                && class.len() * 2 < self.tests.len();
            for test in class {
                if drops_whole_class || test.is_slow() {
                    ids.insert(test.id.clone());
                }
            }
        }
        ids
    }
}

fn class_of(test: &ObservedTest) -> &str {
    let (scope, _) = test_id::scope_and_name(&test.id);
    scope
}

/// Keeps the files that hold security tests, and up to `max_added_files` of those that the mask breaks.
/// Returns warnings about what was left out.
pub fn focus(
    visible: &mut Candidates,
    hidden: &mut Candidates,
    security_files: &BTreeSet<&str>,
    max_added_files: usize,
) -> Vec<String> {
    let mut budget = Budget {
        security_files,
        files_left: max_added_files,
        tests_left: MAX_ADDED_TESTS,
        has_kept_a_broken_test: false,
        files_over_budget: BTreeSet::new(),
        slow_ids: Vec::new(),
    };

    budget.drop_slow_tests(visible);
    let files = budget.choose_files(visible);
    // With nothing else to go by, any test that passes is better than none.
    if !files.is_empty() {
        visible.tests.retain(|test| files.contains(&test.file));
    }

    budget.drop_slow_tests(hidden);
    let files = budget.choose_files(hidden);
    hidden.tests.retain(|test| files.contains(&test.file));

    let mut warnings = budget.warnings();
    let cut_files = [visible.cut_large_files(), hidden.cut_large_files()].concat();
    if !cut_files.is_empty() {
        let files = some_of(cut_files, 3);
        warnings.push(format!("cut to {MAX_TESTS_IN_FILE} tests each (see --functional-scope full): {files}"));
    }
    warnings
}

/// The bounds that the visible and the hidden tests share, and what was left out to stay within them.
struct Budget<'a> {
    security_files: &'a BTreeSet<&'a str>,
    files_left: usize,
    tests_left: usize,
    has_kept_a_broken_test: bool,
    files_over_budget: BTreeSet<String>,
    /// The tests that were dropped as slow, though they concern the feature.
    slow_ids: Vec<String>,
}

impl Budget<'_> {
    fn drop_slow_tests(&mut self, candidates: &mut Candidates) {
        let slow_ids = candidates.slow_ids();
        let dropped: Vec<ObservedTest> = candidates.tests.extract_if(.., |test| slow_ids.contains(&test.id)).collect();
        for test in dropped {
            if self.security_files.contains(test.file.as_str()) || candidates.is_broken_by_mask(&test) {
                self.slow_ids.push(test.id);
            }
        }
    }

    fn choose_files(&mut self, candidates: &Candidates) -> BTreeSet<String> {
        let mut chosen = BTreeSet::new();
        for tests in candidates.tests.chunk_by(|one, next| one.file == next.file) {
            let path = tests[0].file.clone();
            let is_broken = candidates.any_is_broken_by_mask(tests);
            if self.security_files.contains(path.as_str()) {
                self.has_kept_a_broken_test |= is_broken;
                chosen.insert(path);
                continue;
            }
            if !is_broken {
                continue;
            }
            let fits = self.files_left > 0 && tests.len() <= self.tests_left;
            if fits || !self.has_kept_a_broken_test {
                self.files_left = self.files_left.saturating_sub(1);
                self.tests_left = self.tests_left.saturating_sub(tests.len());
                self.has_kept_a_broken_test = true;
                chosen.insert(path);
            } else {
                self.files_over_budget.insert(path);
            }
        }
        chosen
    }

    fn warnings(self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.files_over_budget.is_empty() {
            warnings.push(format!(
                "left out to keep a grade quick, though the mask breaks them (see --functional-scope full): {}",
                some_of(self.files_over_budget, 5)
            ));
        }
        if !self.slow_ids.is_empty() {
            warnings.push(format!(
                "left out as slow, which a faster machine may keep (see `skip_tests`): {}",
                some_of(self.slow_ids, 3)
            ));
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::recorded::{observed, test_with_id};
    use crate::record::Outcome;

    /// The files that are kept, of files with so many tests each. The mask breaks every test.
    fn kept_files(test_counts: &[usize], seconds_each: f64, max_added_files: usize) -> Vec<String> {
        let mut visible = Candidates { tests: Vec::new(), broken_by_mask: BTreeSet::new() };
        for (file, test_count) in test_counts.iter().enumerate() {
            for index in 0..*test_count {
                let mut test = observed(&test_with_id(&format!("{file}.py::test_{index}")), Outcome::Passed);
                test.result.seconds = seconds_each;
                visible.broken_by_mask.insert(test.id.clone());
                visible.tests.push(test);
            }
        }
        let mut hidden = Candidates { tests: Vec::new(), broken_by_mask: BTreeSet::new() };
        focus(&mut visible, &mut hidden, &BTreeSet::new(), max_added_files);
        Vec::from_iter(BTreeSet::from_iter(visible.tests.into_iter().map(|test| test.file)))
    }

    #[test]
    fn a_very_large_file_keeps_the_tests_that_exercise_the_feature() {
        let test = |index| observed(&test_with_id(&format!("a.py::test_{index}")), Outcome::Passed);
        let tests = (0..1000).map(test).collect();
        let mut candidates = Candidates { tests, broken_by_mask: BTreeSet::from([test(999).id]) };
        assert_eq!(candidates.cut_large_files(), ["a.py"]);
        assert_eq!(candidates.tests.len(), MAX_TESTS_IN_FILE);
        assert_eq!(candidates.tests.last().unwrap().id, "a.py::test_999");
    }

    #[test]
    fn files_are_chosen_by_counts_whatever_time_their_tests_take() {
        for seconds_each in [0.001, 2.0] {
            assert_eq!(kept_files(&[1, 1, 1], seconds_each, 2), ["0.py", "1.py"]);
            assert_eq!(kept_files(&[300, 101, 100], seconds_each, 12), ["0.py", "2.py"]);
            assert_eq!(kept_files(&[401, 1], seconds_each, 12), ["0.py"]);
        }
    }
}
