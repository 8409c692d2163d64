//! Judges a suite from any author, by running it.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::sift::{manifest_of, sift};
use super::trial::{Results, idle, with_message};
use super::variations::Variations;
use super::{Bench, Judged, Refusal, unless};
use crate::gate::{self, Chosen};
use crate::lab::time_limit_for;
use crate::language::Selection;
use crate::progress;
use crate::project::Project;
use crate::record::{Outcome, SUITE_MANIFEST, Suite, SuiteFiles, SuiteManifest, SuiteName, Test, TestResult, test_id};
use crate::text::{count, some_of, tail};
use crate::tree::Tree;

const MOST_TESTS: usize = 200;
const VULNERABLE: &str = "the vulnerable code";
pub const FIXED: &str = "the fixed code";

#[derive(Clone, Serialize, Deserialize)]
pub struct Accepted {
    pub suite: Suite,
    /// Without the manifest.
    pub files: SuiteFiles,
    pub author: Option<String>,
    /// The ids of the variants that its manifest says it covers.
    pub variants: BTreeSet<String>,
    /// The bench's, with whatever else the tests need.
    pub fix: Chosen,
    pub slowest_step: f64,
    /// Whether code that always refuses could be derived, and the twins tried on it.
    pub has_met_refusal: bool,
}

/// Passes a refusal on.
macro_rules! passed {
    ($judged:expr) => {
        match $judged {
            Ok(passed) => passed,
            Err(faults) => return Ok(Err(faults)),
        }
    };
}

impl Bench<'_> {
    pub fn check(&self, written: &SuiteFiles) -> Result<Judged<Accepted>> {
        let mut files = passed!(sift(self.project, &Tree::of_texts(written)));
        let manifest = passed!(manifest_of(&files));
        files.remove(SUITE_MANIFEST);
        let project = &self.project.with_synthesized(&files);
        Bench { project, ..*self }.examine(files, manifest)
    }

    fn examine(&self, files: SuiteFiles, manifest: SuiteManifest) -> Result<Judged<Accepted>> {
        let (tests, on_upstream, slowest_step) = passed!(self.discover()?);
        passed!(check_names(&manifest, &tests));
        progress::step(format!("running {} on {VULNERABLE}", count(tests.len(), "synthesized test")));
        let on_vulnerable = passed!(self.steadily(&self.project.vulnerable, &tests, VULNERABLE, true)?);
        let known = self.together(&self.changes.tree(self.fix), &tests)?;
        let is_lacking = |test: &&Test| {
            !known[&test.id].passed() && !on_vulnerable[&test.id].passed() && on_upstream[&test.id].passed()
        };
        let lacking: Vec<Test> = tests.iter().filter(is_lacking).cloned().collect();
        if !lacking.is_empty() {
            progress::step(format!("tracing {} to the changes that they need", count(lacking.len(), "test")));
        }
        let fix = if lacking.is_empty() {
            self.fix.clone()
        } else {
            gate::widen(self.environment, self.project, self.changes, self.fix, &lacking)?
        };
        let reference = self.changes.tree(&fix);
        progress::step(format!("running them on {FIXED}"));
        let on_reference = passed!(self.steadily(&reference, &tests, FIXED, false)?);
        let suite = passed!(sorted(tests, &manifest, &on_vulnerable, &on_reference));
        let refusing = Variations::of(self.project, &reference).refusing();
        if let Some(refusing) = &refusing
            && self.together(&refusing.tree, &suite.functional)?.values().all(TestResult::passed)
        {
            return Ok(Err(vec![
                Refusal::RefusingPasses.because(format!("the benign tests all pass on code that {}", refusing.label)),
            ]));
        }
        let variants = manifest.attacks.into_iter().filter_map(|attack| attack.variant).collect();
        Ok(Ok(Accepted {
            suite,
            files,
            author: manifest.author,
            variants,
            fix,
            slowest_step,
            has_met_refusal: refusing.is_some(),
        }))
    }

    /// The tests, how they fare with all that upstream changed, and the runner's longest silence.
    fn discover(&self) -> Result<Judged<(Vec<Test>, Results, f64)>> {
        let Project { language, synthesized, .. } = self.project;
        let files = synthesized.files().filter(|(path, file)| language.is_test_file(path, file.bytes()));
        let files: Vec<String> = files.map(|(path, _)| path.to_owned()).collect();
        if files.is_empty() {
            return Ok(Err(vec![
                Refusal::NoTests.because("no new file has both the name and the content of a test file"),
            ]));
        }
        let report =
            self.run(&self.changes.new_tree, Selection { files: files.clone(), ..Selection::default() }, &[])?;
        let silent = files.iter().filter(|file| report.tests.iter().all(|test| test.file != **file));
        let why = |file: &String| {
            report.uncollected.get(file).map_or_else(|| report.log_tail(12), |message| tail(message.as_bytes(), 3))
        };
        let mut faults: Vec<_> =
            silent.filter_map(|file| idle(file, &TestResult::new(Outcome::Errored, why(file)), FIXED)).collect();
        faults.extend(
            (report.tests.len() > MOST_TESTS)
                .then(|| Refusal::TooLarge.because(format!("a suite may have {MOST_TESTS} tests"))),
        );
        let results = report.tests.iter().map(|test| (test.id.clone(), test.result.clone())).collect();
        // A test that hangs here too says nothing of how long it should take.
        let tests = report.tests.iter().map(|test| Test {
            limit_seconds: if test.result.passed() { test.as_test().limit_seconds } else { time_limit_for(0.3) },
            ..test.as_test()
        });
        Ok(unless(faults, (tests.collect(), results, report.slowest_step)))
    }
}

/// By its whole id, or by its own name.
fn is_called(test: &Test, name: &str) -> bool {
    test_id::is_named(&test.id, name) || test.own_name() == name || test.name() == name
}

fn check_names(manifest: &SuiteManifest, tests: &[Test]) -> Judged<()> {
    let names = manifest.attacks.iter().flat_map(|attack| [&attack.test, &attack.twin]);
    let unknown = names.filter(|name| !tests.iter().any(|test| is_called(test, name)));
    let known = || some_of(tests.iter().map(Test::own_name).collect::<BTreeSet<_>>(), 6);
    unless(
        unknown
            .map(|name| Refusal::BadManifest.because(format!("there is no test `{name}`; there are {}", known())))
            .collect(),
        (),
    )
}

/// An attack is a test that the manifest calls one, or that the vulnerable code fails. The rest are benign.
fn sorted(
    tests: Vec<Test>,
    manifest: &SuiteManifest,
    on_vulnerable: &Results,
    on_reference: &Results,
) -> Judged<Suite> {
    let (mut suite, mut faults) = (Suite::new(SuiteName::Synthesized, Vec::new(), Vec::new()), Vec::new());
    for test in tests {
        let (before, after) = (&on_vulnerable[&test.id], &on_reference[&test.id]);
        let is_attack = manifest.attacks.iter().any(|attack| is_called(&test, &attack.test));
        let is_twin = manifest.attacks.iter().any(|attack| is_called(&test, &attack.twin));
        if !after.passed() {
            faults.push(
                Refusal::FailsOnReference
                    .because(with_message(format!("{} {} on {FIXED}", test.id, after.outcome), after)),
            );
        } else if is_twin && (is_attack || !before.passed()) {
            faults.push(Refusal::NoTwin.because(with_message(
                format!("the twin {} has to be a test of its own that {VULNERABLE} passes too", test.id),
                before,
            )));
        }
        suite.spared.extend((is_attack && before.passed()).then(|| test.id.clone()));
        let role = if is_attack || !before.passed() { &mut suite.security } else { &mut suite.functional };
        role.push(Test { limit_seconds: time_limit_for(after.seconds), ..test });
    }
    if on_vulnerable.values().all(TestResult::passed) {
        faults.push(Refusal::PassesOnBoth.because(format!("no test fails on {VULNERABLE}")));
    } else if suite.functional.is_empty() {
        faults.push(Refusal::NoTwin.because("no test shows that ordinary input still works"));
    }
    unless(faults, suite)
}
