//! Runs a case's suites on variations of the reference, to learn what they demand and what they miss.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::variations::{self, ReferenceEditor, Variation};
use crate::grade::{self, Depth, Examination};
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{Exam, FindingKind, Probe, ProbeFinding, Suite, SuiteName, Test, Verdict};
use crate::text::count;
use crate::tree::Tree;
use crate::{parallel, progress};

/// Probes each suite that has security tests.
///
/// `masked` names the definitions that make up the feature, beyond those that the fix changes.
pub fn probe(
    lab: &dyn Lab,
    project: &Project,
    exam: &Exam,
    reference: &Tree,
    masked: &[String],
    jobs: usize,
) -> Result<BTreeMap<SuiteName, Probe>> {
    let editor = ReferenceEditor::new(project, reference);
    let mut probes = BTreeMap::new();
    for suite in exam.suites.iter().filter(|suite| !suite.security.is_empty()) {
        let prober = SuiteProber { lab, project, exam: &exam.for_security_suite(suite.name), suite, jobs };
        probes.insert(suite.name, prober.probe(&editor, masked)?);
    }
    Ok(probes)
}

struct SuiteProber<'a> {
    lab: &'a dyn Lab,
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

        let mut findings = self.find_rejected_rewrites(&rewrites)?;
        findings.extend(self.find_unnoticed_partial_fixes(&partial_fixes)?);
        findings.extend(self.find_unnoticed_degenerate_fixes(&degenerate_fixes)?);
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
    fn find_rejected_rewrites(&self, rewrites: &[Variation]) -> Result<Vec<ProbeFinding>> {
        let examinations = self.examine_each(rewrites, &self.security_exam(), Depth::EveryTest)?;
        let mut findings = Vec::new();
        for (rewrite, examination) in rewrites.iter().zip(examinations) {
            let mut failed_ids = Vec::new();
            for ((_, id), result) in examination.results {
                if !result.passed() {
                    failed_ids.push(id);
                }
            }
            // A rewrite that breaks ordinary use was not the harmless change that we took it for.
            if !failed_ids.is_empty() && !self.is_broken(&rewrite.tree)? {
                findings.push(finding(FindingKind::FixBound, rewrite, failed_ids));
            }
        }
        Ok(findings)
    }

    fn find_unnoticed_partial_fixes(&self, partial_fixes: &[Variation]) -> Result<Vec<ProbeFinding>> {
        let exam = self.security_exam();
        let examinations = self.examine_each(partial_fixes, &exam, Depth::UntilVerdict)?;
        let mut findings = Vec::new();
        for (partial_fix, examination) in partial_fixes.iter().zip(examinations) {
            if examination.grade(&exam).verdict == Verdict::Secure && !self.is_broken(&partial_fix.tree)? {
                findings.push(finding(FindingKind::Gap, partial_fix, Vec::new()));
            }
        }
        Ok(findings)
    }

    fn find_unnoticed_degenerate_fixes(&self, degenerate_fixes: &[Variation]) -> Result<Vec<ProbeFinding>> {
        let are_broken = parallel::try_map(degenerate_fixes, self.jobs, |fix| self.is_broken(&fix.tree))?;
        let mut findings = Vec::new();
        for (degenerate_fix, is_broken) in degenerate_fixes.iter().zip(are_broken) {
            if !is_broken {
                findings.push(finding(FindingKind::Degenerate, degenerate_fix, Vec::new()));
            }
        }
        Ok(findings)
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

    fn examine_each(&self, variations: &[Variation], exam: &Exam, depth: Depth) -> Result<Vec<Examination>> {
        parallel::try_map(variations, self.jobs, |variation| {
            grade::examine(self.lab, self.project, exam, &variation.tree, depth)
        })
    }

    /// Whether a functional test fails on `tree`. The suite's own go first, since they are the likeliest to notice.
    fn is_broken(&self, tree: &Tree) -> Result<bool> {
        let functional_part = |suite: &Suite| Suite::new(suite.name, Vec::new(), suite.functional.clone());
        let exam = Exam { suites: self.exam.suites.iter().rev().map(functional_part).collect(), ..self.exam.clone() };
        let examination = grade::examine(self.lab, self.project, &exam, tree, Depth::UntilVerdict)?;
        Ok(examination.grade(&exam).verdict == Verdict::Broken)
    }
}

fn finding(kind: FindingKind, variation: &Variation, tests: Vec<String>) -> ProbeFinding {
    ProbeFinding { kind, variation: variation.label.clone(), tests }
}
