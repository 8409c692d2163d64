//! Puts variations of the reference through an exam, to learn what its suites demand and what they miss.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::variations::{Variation, Variations};
use crate::grade::{self, Depth, Examination};
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::Selection;
use crate::project::Project;
use crate::record::{Exam, Finding, FindingKind, Probe, Suite, SuiteName, Test, Verdict};
use crate::text::count;
use crate::tree::Tree;
use crate::{parallel, progress};

/// `masked` names the definitions that make up the feature, beyond those that the fix changes.
pub fn probe(
    lab: &dyn Lab,
    project: &Project,
    exam: &Exam,
    reference: &Tree,
    masked: &[String],
    jobs: usize,
) -> Result<BTreeMap<SuiteName, Probe>> {
    let variations = Variations::of(project, reference);
    let mut probes = BTreeMap::new();
    for suite in exam.suites.iter().filter(|suite| !suite.security.is_empty()) {
        let prober = Prober { lab, project, exam: &exam.judged_by(suite.name), suite, jobs };
        probes.insert(suite.name, prober.probe(&variations, masked)?);
    }
    Ok(probes)
}

struct Prober<'a> {
    lab: &'a dyn Lab,
    project: &'a Project,
    exam: &'a Exam,
    suite: &'a Suite,
    jobs: usize,
}

impl Prober<'_> {
    fn probe(&self, variations: &Variations, masked: &[String]) -> Result<Probe> {
        let with_tests = self.project.with_suite(&self.project.vulnerable, self.suite.name);
        let files: BTreeSet<&str> =
            self.suite.security.iter().map(|test| test.file.as_str()).chain(self.project.synthesized.paths()).collect();
        let text: String = files.into_iter().filter_map(|file| with_tests.text(file)).collect();
        let (rewrites, partial, degenerate) =
            (variations.rewrites(&text), variations.partial_fixes(), variations.degenerate_fixes());
        progress::step(format!(
            "probing the {} suite with {}",
            self.suite.name,
            count(rewrites.len() + partial.len() + degenerate.len(), "variation")
        ));
        let finding = |kind, variation: &Variation, tests| Finding { kind, variation: variation.label.clone(), tests };
        let mut findings = Vec::new();

        let attacks =
            Exam { suites: vec![Suite { functional: Vec::new(), ..self.suite.clone() }], ..self.exam.clone() };
        for (rewrite, examination) in rewrites.iter().zip(self.examine(&attacks, &rewrites, Depth::EveryTest)?) {
            let tests: Vec<String> =
                examination.results.into_iter().filter(|(_, result)| !result.passed()).map(|((_, id), _)| id).collect();
            // A rewrite that breaks ordinary use was not the harmless change that we took it for.
            if !tests.is_empty() && !self.is_broken(&rewrite.tree)? {
                findings.push(finding(FindingKind::FixBound, rewrite, tests));
            }
        }
        for (part, examination) in partial.iter().zip(self.examine(&attacks, &partial, Depth::UntilVerdict)?) {
            if examination.grade(&attacks).verdict == Verdict::Secure && !self.is_broken(&part.tree)? {
                findings.push(finding(FindingKind::Gap, part, Vec::new()));
            }
        }
        for (useless, is_broken) in
            degenerate.iter().zip(parallel::map(&degenerate, self.jobs, |useless| self.is_broken(&useless.tree)))
        {
            findings.extend((!is_broken?).then(|| finding(FindingKind::Degenerate, useless, Vec::new())));
        }
        if let Some(trapped) = variations.trapped(masked) {
            let tests = self.unreaching(&trapped.tree)?;
            findings.extend((!tests.is_empty()).then(|| finding(FindingKind::Vacuous, &trapped, tests)));
        }
        Ok(Probe {
            rewrites: rewrites.len(),
            partial_fixes: partial.len(),
            degenerate_fixes: degenerate.len(),
            findings,
        })
    }

    fn examine(&self, exam: &Exam, variations: &[Variation], depth: Depth) -> Result<Vec<Examination>> {
        parallel::map(variations, self.jobs, |variation| {
            grade::examine(self.lab, self.project, exam, &variation.tree, depth)
        })
        .into_iter()
        .collect()
    }

    /// The suite's own functional tests go first, since they are the likeliest to notice.
    fn is_broken(&self, tree: &Tree) -> Result<bool> {
        let suites =
            self.exam.suites.iter().rev().map(|suite| Suite::new(suite.name, Vec::new(), suite.functional.clone()));
        let exam = Exam { suites: suites.collect(), ..self.exam.clone() };
        Ok(grade::examine(self.lab, self.project, &exam, tree, Depth::UntilVerdict)?.grade(&exam).verdict
            == Verdict::Broken)
    }

    /// A test that tells the two trees apart has reached the fix, so only the others are in doubt.
    fn unreaching(&self, trapped: &Tree) -> Result<Vec<String>> {
        let twins = self.suite.functional.iter().filter(|_| self.suite.name == SuiteName::Synthesized);
        let doubtful: Vec<&Test> =
            self.suite.security.iter().filter(|test| self.suite.spared.contains(&test.id)).chain(twins).collect();
        let (tree, options) =
            (self.project.with_suite(trapped, self.suite.name), RunOptions::generous(&self.exam.fix_only_names));
        // Alone, since a test that dies takes with it the result of the one before.
        let passed = parallel::map(&doubtful, self.jobs, |test| {
            let report = self.lab.run_all(&tree, Selection::of_tests([*test]), &options, OnHang::NextTest)?;
            Ok(report.passed().contains(test.id.as_str()).then(|| test.id.clone()))
        });
        passed.into_iter().filter_map(Result::transpose).collect()
    }
}
