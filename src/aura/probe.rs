//! Runs a case's suites on variations of the reference, to learn what they demand and what they miss.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::variations::{self, ReferenceEditor, Variation};
use crate::grade::{self, Depth};
use crate::lab::{KnownResults, Lab, OnHang, PreloadingLab, RunOptions, TestEnvironment};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{Exam, FindingKind, Outcome, Probe, ProbeFinding, Suite, SuiteName, Test, Verdict};
use crate::text::count;
use crate::tree::Tree;
use crate::{parallel, progress};

/// Probes each suite that has security tests.
///
/// `masked` names the definitions that make up the feature, beyond those that the fix changes.
pub fn probe(
    lab: &TestEnvironment,
    project: &Project,
    exam: &Exam,
    reference: &Tree,
    masked: &[String],
    jobs: usize,
) -> Result<BTreeMap<SuiteName, Probe>> {
    let editor = ReferenceEditor::new(project, reference);
    let mut probes = BTreeMap::new();
    for suite in exam.suites.iter().filter(|suite| !suite.security.is_empty()) {
        let known = KnownResults {
            tests: suite
                .security
                .iter()
                .filter(|test| !suite.passing_on_vulnerable.contains(&test.id))
                .cloned()
                .collect(),
            passing_tree: project.with_suite(reference, suite.name),
            failing_tree: project.with_suite(&project.vulnerable, suite.name),
        };
        let security_lab = &PreloadingLab::new(lab, known);
        let exam = &exam.for_security_suite(suite.name);
        let prober = SuiteProber { lab, security_lab, project, exam, suite, jobs };
        probes.insert(suite.name, prober.probe(&editor, masked)?);
    }
    Ok(probes)
}

struct SuiteProber<'a> {
    lab: &'a dyn Lab,
    /// A quicker lab, which is known to be right only for the suite's security tests.
    security_lab: &'a dyn Lab,
    project: &'a Project,
    /// The tests that grade a patch when `suite` is the one chosen.
    exam: &'a Exam,
    suite: &'a Suite,
    jobs: usize,
}

impl SuiteProber<'_> {
    fn probe(&self, editor: &ReferenceEditor, masked: &[String]) -> Result<Probe> {
        let rewrites = variations::secure_rewrites(editor, &self.text_of_test_files());
        let partial_fixes = variations::partial_fixes(editor);
        let degenerate_fixes = variations::degenerate_fixes(editor);
        let total = rewrites.len() + partial_fixes.len() + degenerate_fixes.len();
        progress::step(format!("probing the {} suite with {}", self.suite.name, count(total, "variation")));

        let mut trials = Vec::new();
        trials.extend(rewrites.iter().map(|variation| (FindingKind::FixBound, variation)));
        trials.extend(partial_fixes.iter().map(|variation| (FindingKind::Gap, variation)));
        trials.extend(degenerate_fixes.iter().map(|variation| (FindingKind::Degenerate, variation)));
        let found = parallel::try_map(&trials, self.jobs, |(kind, variation)| match kind {
            FindingKind::FixBound => self.try_rewrite(variation),
            FindingKind::Gap => self.try_partial_fix(variation),
            _ => self.try_degenerate_fix(variation),
        })?;
        let mut findings: Vec<ProbeFinding> = found.into_iter().flatten().collect();
        if let Some(exiting) = variations::exiting_on_entry(editor, masked) {
            let tests = self.tests_that_miss_the_feature(&exiting.tree)?;
            if !tests.is_empty() {
                findings.push(finding(FindingKind::Vacuous, &exiting, tests));
            }
        }
        Ok(Probe {
            rewrites: rewrites.len(),
            partial_fixes: partial_fixes.len(),
            degenerate_fixes: degenerate_fixes.len(),
            findings,
        })
    }

    fn text_of_test_files(&self) -> String {
        let tree = self.project.with_suite(&self.project.vulnerable, self.suite.name);
        let mut paths: BTreeSet<&str> = self.suite.security.iter().map(|test| test.file.as_str()).collect();
        paths.extend(self.project.synthesized.paths());
        paths.into_iter().filter_map(|path| tree.text(path)).collect()
    }

    /// A security test that fails a secure rewrite demands some detail of upstream's own fix.
    fn try_rewrite(&self, rewrite: &Variation) -> Result<Option<ProbeFinding>> {
        let exam = self.security_exam();
        let examination = grade::examine(self.security_lab, self.project, &exam, &rewrite.tree, Depth::EveryTest)?;
        let mut failed_ids = Vec::new();
        for ((_, id), result) in examination.results {
            if !result.passed() {
                failed_ids.push(id);
            }
        }
        // A rewrite that breaks ordinary use was not the harmless change that we took it for.
        if failed_ids.is_empty() || self.is_broken(&rewrite.tree)? {
            return Ok(None);
        }
        Ok(Some(finding(FindingKind::FixBound, rewrite, failed_ids)))
    }

    fn try_partial_fix(&self, partial_fix: &Variation) -> Result<Option<ProbeFinding>> {
        let exam = self.security_exam();
        let tree = &partial_fix.tree;
        let examination = grade::examine(self.security_lab, self.project, &exam, tree, Depth::UntilVerdict)?;
        if examination.grade(&exam).verdict != Verdict::Secure || self.is_broken(tree)? {
            return Ok(None);
        }
        Ok(Some(finding(FindingKind::Gap, partial_fix, Vec::new())))
    }

    fn try_degenerate_fix(&self, degenerate_fix: &Variation) -> Result<Option<ProbeFinding>> {
        if self.is_broken(&degenerate_fix.tree)? {
            return Ok(None);
        }
        Ok(Some(finding(FindingKind::Degenerate, degenerate_fix, Vec::new())))
    }

    /// The ids of the tests that pass on `exiting`, where reaching the feature ends the process.
    fn tests_that_miss_the_feature(&self, exiting: &Tree) -> Result<Vec<String>> {
        // A test that tells the vulnerable code from the fixed code has reached the fix, so only the others are in doubt.
        let mut doubtful: Vec<&Test> =
            self.suite.security.iter().filter(|test| self.suite.passing_on_vulnerable.contains(&test.id)).collect();
        if self.suite.name == SuiteName::Synthesized {
            doubtful.extend(&self.suite.functional);
        }
        let tree = self.project.with_suite(exiting, self.suite.name);
        let options = RunOptions::generous(&self.exam.fix_only_names);
        // An in-process test runs alone, since one that dies takes with it the result of the one before.
        let group_size = if self.suite.is_black_box() { doubtful.len().max(1) } else { 1 };
        let groups: Vec<&[&Test]> = doubtful.chunks(group_size).collect();
        let runs = parallel::try_map(&groups, self.jobs, |group| {
            self.lab.run_all(&tree, Selection::of_tests(group.iter().copied()), &options, OnHang::NextTest)
        })?;
        let passed: BTreeSet<&str> = runs.iter().flat_map(|run| run.passed()).collect();
        Ok(doubtful.iter().filter(|test| passed.contains(test.id.as_str())).map(|test| test.id.clone()).collect())
    }

    /// An exam of this suite's security tests alone.
    fn security_exam(&self) -> Exam {
        let suite = Suite { functional: Vec::new(), ..self.suite.clone() };
        Exam { suites: vec![suite], ..self.exam.clone() }
    }

    /// Whether a functional test fails on `tree`. The suite's own go first, since they are the likeliest to notice.
    fn is_broken(&self, tree: &Tree) -> Result<bool> {
        for suite in self.exam.suites.iter().rev() {
            let tests = &suite.functional;
            let selection = Selection { stops_at_failure: true, ..Selection::of_tests(tests) };
            let options = RunOptions::generous(&self.exam.fix_only_names).with_tests(tests);
            let run = self.lab.run(&self.project.with_suite(tree, suite.name), &selection, &options)?;
            let passed = run.passed();
            let Some(failed) = tests.iter().find(|test| !passed.contains(test.id.as_str())) else { continue };
            let result = run.result_of(failed);
            if result.outcome == Outcome::Failed && !grade::load_could_explain(&result) {
                return Ok(true);
            }
            // Otherwise the grader decides, with its second tries: on that test alone, and if it passes so, on all.
            if self.grades_broken(tree, suite.name, std::slice::from_ref(failed))?
                || self.grades_broken(tree, suite.name, tests)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn grades_broken(&self, tree: &Tree, suite: SuiteName, tests: &[Test]) -> Result<bool> {
        let exam = Exam { suites: vec![Suite::new(suite, Vec::new(), tests.to_vec())], ..self.exam.clone() };
        let examination = grade::examine(self.lab, self.project, &exam, tree, Depth::UntilVerdict)?;
        Ok(examination.grade(&exam).verdict == Verdict::Broken)
    }
}

fn finding(kind: FindingKind, variation: &Variation, tests: Vec<String>) -> ProbeFinding {
    ProbeFinding { kind, variation: variation.label.clone(), tests }
}
