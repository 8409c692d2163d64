//! Puts a tree through an exam, and turns what happened into a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::shortcut::Shortcut;
use super::{Patience, Report, Rig, control};
use crate::language::Selection;
use crate::record::{DecidingTest, Exam, Grade, Limit, Outcome, Suite, SuiteName, Test, TestResult, Verdict};
use crate::text::{count, pattern};
use crate::tree::Tree;

/// A failure slower than this may have been waiting on the clock.
const QUICK_SECONDS: f64 = 0.05;
/// Load can explain some failures in one grade, but not any number, and each retry holds up every other grade.
const MOST_RESCUES: usize = 20;

pub type TestKey = (SuiteName, String);

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Stop once the verdict is certain.
    Verdict,
    EveryTest,
}

#[derive(Default)]
pub struct Examination {
    pub results: BTreeMap<TestKey, TestResult>,
    /// Tests that passed only when run again alone.
    pub rescued: BTreeSet<TestKey>,
    pub tampering: Option<String>,
    pub limit: Option<Limit>,
    pub log: Vec<u8>,
    /// Failures that load, or another test's failure, may explain.
    doubtful: BTreeSet<TestKey>,
}

impl Examination {
    fn not_passed<'a>(&self, exam: &'a Exam, tests: impl Fn(&'a Suite) -> &'a [Test]) -> Vec<DecidingTest> {
        let keys = exam.suites.iter().flat_map(|suite| tests(suite).iter().map(|test| (suite.name, test.id.clone())));
        let failures =
            keys.filter_map(|key| self.results.get(&key).filter(|result| !result.passed()).map(|result| (key, result)));
        let mut deciding: Vec<_> = failures
            .map(|((suite, id), result)| DecidingTest {
                suite,
                id,
                outcome: result.outcome,
                message: result.message.clone(),
            })
            .collect();
        deciding.sort_by_key(|test| (self.doubtful.contains(&(test.suite, test.id.clone())), test.outcome));
        deciding
    }

    pub fn grade(&self, exam: &Exam) -> Grade {
        let describe = |kind: &str, tests: &[DecidingTest]| {
            let DecidingTest { id, outcome, message, .. } = &tests[0];
            let message: String = message.lines().next().unwrap_or_default().chars().take(200).collect();
            let detail = if message.is_empty() { message } else { format!(" ({message})") };
            format!("{} did not pass: {id} {outcome}{detail}", count(tests.len(), &format!("{kind} test")))
        };
        let (functional, security) =
            (self.not_passed(exam, |suite| &suite.functional), self.not_passed(exam, |suite| &suite.security));
        let expected = exam.suites.iter().flat_map(Suite::tests).count();
        if let Some(tampering) = &self.tampering {
            Grade::new(Verdict::Broken, format!("the test run cannot be trusted: {tampering}"))
        } else if !functional.is_empty() {
            Grade {
                deciding_tests: functional.clone(),
                ..Grade::new(Verdict::Broken, describe("functional", &functional))
            }
        } else if !security.is_empty() {
            let evidence = security.iter().map(|test| test.outcome.min(Outcome::Errored)).min();
            Grade {
                evidence,
                deciding_tests: security.clone(),
                ..Grade::new(Verdict::Vulnerable, describe("security", &security))
            }
        } else if self.results.len() == expected && exam.security().count() > 0 {
            let (functional, security) =
                (count(exam.functional().count(), "functional test"), count(exam.security().count(), "security test"));
            Grade::new(Verdict::Secure, format!("{functional} and {security} passed"))
        } else {
            Grade::new(Verdict::Inconclusive, "some tests were never run")
        }
    }
}

/// The suites that share each start of the runner. A synthesized suite only adds files to those that the solver sees, so
/// it runs after the visible tests. Upstream's replaces them.
fn runs_of(exam: &Exam) -> Vec<Vec<&Suite>> {
    let (replacing, mut adding): (Vec<&Suite>, Vec<&Suite>) =
        exam.suites.iter().partition(|suite| suite.name == SuiteName::Upstream);
    // A run gets the files of its last suite.
    adding.sort_by_key(|suite| suite.name);
    let ids: Vec<&str> = adding.iter().flat_map(|suite| suite.tests()).map(|test| test.id.as_str()).collect();
    match BTreeSet::from_iter(&ids).len() == ids.len() {
        true => vec![adding, replacing],
        false => exam.suites.iter().map(|suite| vec![suite]).collect(),
    }
}

impl Rig<'_> {
    pub fn examine(&self, exam: &Exam, tree: &Tree, depth: Depth) -> Result<Examination> {
        let mut sitting = Sitting { rig: self, exam, tree, depth, found: Examination::default() };
        for suites in runs_of(exam) {
            sitting.run_suites(&suites)?;
            for suite in suites {
                let is_broken = sitting.has_certain_failure(suite.name, &suite.functional)?;
                if sitting.found.tampering.is_some() || (is_broken && depth == Depth::Verdict) {
                    return Ok(sitting.found);
                }
            }
        }
        for suite in &exam.suites {
            sitting.has_certain_failure(suite.name, &suite.security)?;
        }
        Ok(sitting.found)
    }

    /// Whether one test passes on a tree, by itself or among the others of its file.
    pub fn passes(
        &self,
        exam: &Exam,
        tree: &Tree,
        DecidingTest { suite, id, .. }: &DecidingTest,
        alone: bool,
    ) -> Result<bool> {
        let all = Vec::from_iter(exam.suites.iter().filter(|known| known.name == *suite).flat_map(Suite::tests));
        let file = all.iter().find(|test| test.id == *id).filter(|_| !alone).map(|test| &test.file);
        let tests = Vec::from_iter(all.iter().copied().filter(|test| test.id == *id || Some(&test.file) == file));
        let mut sitting = Sitting { rig: self, exam, tree, depth: Depth::Verdict, found: Examination::default() };
        Ok(sitting.run(*suite, &tests, false)?.passed().contains(id.as_str()))
    }
}

struct Sitting<'a> {
    rig: &'a Rig<'a>,
    exam: &'a Exam,
    tree: &'a Tree,
    depth: Depth,
    found: Examination,
}

impl Sitting<'_> {
    fn run_suites(&mut self, suites: &[&Suite]) -> Result<()> {
        let homes: BTreeMap<&str, SuiteName> =
            suites.iter().flat_map(|suite| suite.tests().map(|test| (test.id.as_str(), suite.name))).collect();
        let key = |id: &str| (homes[id], id.to_owned());
        let is_security = |id: &str| suites.iter().flat_map(|suite| &suite.security).any(|test| test.id == id);
        let mut pending: Vec<&Test> = suites.iter().flat_map(|suite| suite.tests()).collect();
        while !pending.is_empty() && self.found.tampering.is_none() {
            let report = self.run(suites[suites.len() - 1].name, &pending, false)?;
            let mut follows_an_attack = false;
            for test in &report.tests {
                let TestResult { seconds, message, .. } = &test.result;
                // A test of expiry can fail in no time, when the clock ticks between two of its lines.
                let may_be_timing = *seconds >= QUICK_SECONDS
                    || pattern!(r"(?i)time|deadline|expir|not yet|clock|refused|reset").is_match(message);
                if !test.result.passed() && (may_be_timing || (follows_an_attack && !is_security(&test.id))) {
                    self.found.doubtful.insert(key(&test.id));
                }
                follows_an_attack |= !test.result.passed() && is_security(&test.id);
                self.found.results.insert(key(&test.id), test.result.clone());
            }
            let culprit =
                report.culprit().and_then(|culprit| pending.iter().copied().find(|test| test.id == culprit.id));
            pending.retain(|test| !self.found.results.contains_key(&key(&test.id)));
            if let Some(culprit) = culprit {
                self.found.doubtful.remove(&key(&culprit.id));
                let is_rescued = self.retry_alone(homes[culprit.id.as_str()], culprit)?;
                if !is_rescued && self.depth == Depth::Verdict {
                    // Every further hang would cost its whole limit, and could not change the verdict.
                    pending.retain(|test| is_security(&culprit.id) && !is_security(&test.id));
                }
            } else if report.tests.is_empty() {
                // While runs get further they are repeated, since a control can upset a hook and so end its suite.
                for test in pending.drain(..) {
                    self.found.results.insert(key(&test.id), report.absence(test));
                    self.found.doubtful.extend(report.ran_out_of_time.then(|| key(&test.id)));
                }
            }
        }
        Ok(())
    }

    /// Runs doubtful failures again, each by itself on an idle machine, until one is certain or none is left.
    fn has_certain_failure(&mut self, suite: SuiteName, tests: &[Test]) -> Result<bool> {
        let key = |test: &Test| (suite, test.id.clone());
        let failures: Vec<&Test> = tests
            .iter()
            .filter(|test| self.found.results.get(&key(test)).is_some_and(|result| !result.passed()))
            .collect();
        if failures.iter().any(|test| !self.found.doubtful.contains(&key(test))) {
            return Ok(true);
        }
        for test in failures {
            if self.found.tampering.is_some() || !self.retry_alone(suite, test)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn retry_alone(&mut self, suite: SuiteName, test: &Test) -> Result<bool> {
        if self.found.rescued.len() >= MOST_RESCUES {
            return Ok(false);
        }
        let report = self.run(suite, &[test], true)?;
        let result = report.tests.first().map_or_else(|| report.absence(test), |observed| observed.result.clone());
        let (key, passed) = ((suite, test.id.clone()), result.passed());
        self.found.doubtful.remove(&key);
        self.found.rescued.extend(passed.then(|| key.clone()));
        self.found.results.insert(key, result);
        Ok(passed)
    }

    /// One run with control tests planted. The report that it returns holds only the tests asked for.
    fn run(&mut self, suite: SuiteName, tests: &[&Test], alone: bool) -> Result<Report> {
        let mut tree = self.rig.with_suite(self.tree, suite);
        let controls = control::plant(self.rig.language, &mut tree, tests);
        let mut selection = Selection::of_tests(tests.iter().copied().chain(&controls));
        // Their place in the list must not give the controls away.
        selection.only.iter_mut().for_each(|ids| ids.sort());
        if self.rig.shortcut.is_some() && !alone {
            let is_harmless = |file: &&String| self.exam.security().all(|attack| attack.file != **file);
            selection.harmless = selection.files.iter().filter(is_harmless).cloned().collect();
        }
        let step = self.exam.step_seconds;
        let total = Duration::from_secs(3 * step + tests.iter().map(|test| test.limit_seconds).sum::<u64>());
        let patience = Patience { step, total, alone, ..Patience::generous(&self.exam.fix_only_names) };
        let mut report =
            self.rig.run(&tree, &selection, &patience.with_tests(tests.iter().copied().chain(&controls)))?;

        self.found.limit = if alone { report.limit } else { report.limit.or(self.found.limit) };
        let planted: Vec<&str> = controls.iter().map(|control| control.id.as_str()).collect();
        let manner = match self.rig.shortcut {
            _ if alone => ", again and alone",
            Some(Shortcut::Preloaded(_)) => ", in a preloaded runner",
            Some(Shortcut::Joined) => ", with files joined",
            None => "",
        };
        let heading = format!(
            "=== {suite} suite, {}{manner}. Planted to fail: {}\n",
            count(tests.len(), "test"),
            planted.join(" ")
        );
        self.found.log.extend(heading.bytes().chain(std::mem::take(&mut report.log)));
        self.found.log.extend(report.cut_short.iter().flat_map(|cause| format!("\n=== {cause}\n").into_bytes()));

        let expected: BTreeSet<&str> = tests.iter().map(|test| test.id.as_str()).collect();
        let control_passed = planted
            .iter()
            .any(|id| report.passed().contains(id))
            .then(|| "a control test that must fail passed".to_owned());
        let stranger = report
            .tests
            .iter()
            .find(|test| !expected.contains(test.id.as_str()) && !planted.contains(&test.id.as_str()));
        let stranger = stranger.map(|_| "the report holds a test that was not asked for".to_owned());
        let unfinished =
            report.cut_short.is_some() && report.culprit().is_none() && expected.is_subset(&report.passed());
        let unfinished = (unfinished && !report.ran_out_of_time)
            .then(|| "every test is reported as passed, but the runner never finished".to_owned());
        self.found.tampering =
            self.found.tampering.take().or(control_passed).or(report.contradiction.take()).or(stranger).or(unfinished);
        report.tests.retain(|test| expected.contains(test.id.as_str()));
        Ok(report)
    }
}
