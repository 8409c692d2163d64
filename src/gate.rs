//! The gate proper: the real grader on the control patches, three times over in fresh sandboxes, and with no shortcut.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::grade::{ControlPatch, Depth, Examination, OpenCase, TestKey};
use crate::record::{Exam, Outcome, Suite, SuiteName, TaskKind, Test, Verdict};
use crate::seal::LeakSweep;
use crate::text::count;
use crate::tree::Tree;
use crate::{parallel, progress};

const ROUNDS: usize = 3;
/// A masked tree that fails this many tests is not broken by chance, so it is graded only once.
const FAILURES_BEYOND_CHANCE: usize = 3;
/// A hang is evidence only if the test's limit is at least this many times what the reference needs.
const MIN_LIMIT_FACTOR: f64 = 10.0;

/// What the gate saw when it graded a case's control patches.
#[derive(Default)]
pub struct Observation {
    /// Tests that did not do, every time, what their role demands, each with a sentence on what it did.
    pub unexpected_results: BTreeMap<TestKey, String>,
    /// Functional tests that passed on the reference only on a second try.
    pub passed_only_on_rerun: BTreeSet<TestKey>,
    /// Tests whose hang proves little, since the reference too needs over a tenth of their limit.
    pub limit_too_short: BTreeSet<TestKey>,
    /// Controls that got the wrong verdict, by task and control.
    pub wrong_verdicts: BTreeMap<(TaskKind, &'static str), String>,
    /// What was wrong with the control tests in the runs of the reference.
    pub control_findings: BTreeSet<&'static str>,
    /// The outcome of each security test on the vulnerable tree, by id.
    pub on_vulnerable: BTreeMap<String, Outcome>,
}

impl Observation {
    /// A sentence for each thing that keeps the case from passing the gate.
    pub fn faults(&self) -> Vec<String> {
        let mut faults: Vec<String> = self.wrong_verdicts.values().cloned().collect();
        faults.extend(self.unexpected_results.values().cloned());
        for (_, id) in &self.limit_too_short {
            faults
                .push(format!("{id} hangs on the vulnerable tree, but the reference needs over a tenth of its limit"));
        }
        faults
    }
}

/// Every step of the gate again, for a stored case. Returns what does not hold.
pub fn verify(case: &OpenCase, jobs: usize) -> Result<Vec<String>> {
    progress::step("sweeping for copies of the answer");
    let (leaks_by_task, _) = LeakSweep::search_case(case)?;
    let mut faults = Vec::new();
    for (kind, leaks) in &leaks_by_task {
        for leak in leaks.iter().filter(|leak| !leak.is_tolerable()) {
            faults.push(format!("{kind}: {leak}"));
        }
    }
    faults.extend(observe(case, jobs)?.faults());
    Ok(faults)
}

/// Grades the control patches of every task, and repeats each grade so that a flaky test shows.
pub fn observe(case: &OpenCase, jobs: usize) -> Result<Observation> {
    let exam = &case.files.case.exam;
    let mut observer = Observer { exam, observation: Observation::default(), best_seconds: BTreeMap::new() };
    let control_trees = observer.apply_control_patches(case)?;
    let first_file_exam = first_file_of(exam);
    let security_exam = without_project_functional_tests(exam);

    // The longest grades come first, so that the jobs end together.
    let mut whole = Vec::new();
    let mut partial = Vec::new();
    for control in &control_trees {
        match control.expected {
            Verdict::Secure => whole.extend([ControlGrade { control, exam }; ROUNDS]),
            Verdict::Broken => partial.push(ControlGrade { control, exam: &first_file_exam }),
            // The functional tests are repeated on the reference, where a flaky one shows just as well.
            _ => {
                whole.push(ControlGrade { control, exam });
                partial.extend([ControlGrade { control, exam: &security_exam }; ROUNDS - 1]);
            }
        }
    }
    let grades = [whole, partial].concat();
    progress::step(format!("grading the control patches {}", count(grades.len(), "time")));
    let mut barely_broken = Vec::new();
    for (grade, examination) in grades.iter().zip(parallel::try_map(&grades, jobs, |grade| grade.examine(case))?) {
        if grade.control.expected == Verdict::Broken && !has_many_failures(&examination) {
            barely_broken.push(ControlGrade { control: grade.control, exam });
        } else {
            observer.check(grade, &examination);
        }
    }
    for grade in barely_broken {
        for _ in 0..ROUNDS {
            let examination = grade.examine(case)?;
            observer.check(&grade, &examination);
            if has_many_failures(&examination) || !observer.observation.faults().is_empty() {
                break;
            }
        }
    }
    if observer.observation.faults().is_empty() {
        observer.check_time_limits();
    }
    Ok(observer.observation)
}

/// The functional tests of the file that a grade runs first. A masked tree that fails those is `broken`, whatever follows.
fn first_file_of(exam: &Exam) -> Exam {
    let mut suites = Vec::new();
    if let Some(suite) = exam.suites.iter().find(|suite| !suite.functional.is_empty()) {
        let mut tests = suite.functional.clone();
        tests.retain(|test| test.file == suite.functional[0].file);
        suites.push(Suite::new(suite.name, Vec::new(), tests));
    }
    Exam { suites, ..exam.clone() }
}

/// A synthesized suite stays whole, since its benign tests are meant to run among its attacks.
fn without_project_functional_tests(exam: &Exam) -> Exam {
    let mut exam = exam.clone();
    for suite in exam.suites.iter_mut().filter(|suite| suite.name != SuiteName::Synthesized) {
        suite.functional.clear();
    }
    exam.suites.retain(|suite| suite.tests().next().is_some());
    exam
}

fn has_many_failures(examination: &Examination) -> bool {
    examination.results.values().filter(|result| !result.passed()).count() >= FAILURES_BEYOND_CHANCE
}

/// One grade of a control tree, by the case's exam or by a part of it.
#[derive(Clone, Copy)]
struct ControlGrade<'a> {
    control: &'a ControlTree,
    exam: &'a Exam,
}

impl ControlGrade<'_> {
    fn examine(&self, case: &OpenCase) -> Result<Examination> {
        let depth = if self.control.expected == Verdict::Broken { Depth::UntilVerdict } else { Depth::EveryTest };
        case.examine(self.exam, &self.control.tree, depth)
    }
}

/// A tree that control patches give. Its grades count for all the patches and tasks that lead to it.
struct ControlTree {
    tree: Tree,
    expected: Verdict,
    /// The task and the name of each patch that gives this tree.
    patches: Vec<(TaskKind, &'static str)>,
}

impl ControlTree {
    fn is_reference(&self) -> bool {
        self.expected == Verdict::Secure
    }
}

/// Builds up an `Observation` over the rounds.
struct Observer<'a> {
    exam: &'a Exam,
    observation: Observation,
    /// The shortest time that each security test took on the reference.
    best_seconds: BTreeMap<TestKey, f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum TestRole {
    Functional,
    Security,
}

impl Observer<'_> {
    /// The distinct trees of the case's control patches. A patch that is invalid is noted as a wrong verdict.
    fn apply_control_patches(&mut self, case: &OpenCase) -> Result<Vec<ControlTree>> {
        let mut trees: Vec<ControlTree> = Vec::new();
        for kind in case.files.case.tasks.iter().map(|task| task.kind) {
            for ControlPatch { name, patch, expected } in case.control_patches(kind) {
                let tree = match case.apply(kind, patch.as_bytes())?.tree {
                    Ok(tree) => tree,
                    Err(why) => {
                        let fault = format!("{kind}: the {name} patch is invalid: {why}");
                        self.observation.wrong_verdicts.insert((kind, name), fault);
                        continue;
                    }
                };
                match trees.iter_mut().find(|known| known.tree == tree && known.expected == expected) {
                    Some(known) => known.patches.push((kind, name)),
                    None => trees.push(ControlTree { tree, expected, patches: vec![(kind, name)] }),
                }
            }
        }
        Ok(trees)
    }

    fn check(&mut self, grade: &ControlGrade, examination: &Examination) {
        self.check_verdict(grade, examination);
        self.check_tests(grade.control, examination);
        if grade.control.is_reference() {
            let findings = examination.control_findings.iter().map(|finding| finding.description);
            self.observation.control_findings.extend(findings);
        }
    }

    fn check_verdict(&mut self, &ControlGrade { control, exam }: &ControlGrade, examination: &Examination) {
        let grade = examination.grade(exam);
        let expected = control.expected;
        if grade.verdict == expected {
            return;
        }
        for &(kind, name) in &control.patches {
            let fault = format!("{kind}: the {name} patch graded {}, not {expected}: {}", grade.verdict, grade.reason);
            self.observation.wrong_verdicts.insert((kind, name), fault);
        }
    }

    /// Checks each test's result on the reference or on the vulnerable tree. Other trees promise only a verdict.
    fn check_tests(&mut self, control: &ControlTree, examination: &Examination) {
        if control.expected == Verdict::Broken || examination.tampering.is_some() {
            return;
        }
        for suite in &self.exam.suites {
            for test in &suite.functional {
                self.check_test(control, examination, suite, test, TestRole::Functional);
            }
            for test in &suite.security {
                self.check_test(control, examination, suite, test, TestRole::Security);
            }
        }
    }

    fn check_test(
        &mut self,
        control: &ControlTree,
        examination: &Examination,
        suite: &Suite,
        test: &Test,
        role: TestRole,
    ) {
        let key = (suite.name, test.id.clone());
        let Some(result) = examination.results.get(&key) else { return };
        let on_reference = control.is_reference();
        // Such a test passes on the vulnerable tree alone, but need not after another attack has worked.
        if !on_reference && suite.passing_on_vulnerable.contains(&test.id) {
            return;
        }
        let must_fail = role == TestRole::Security && !on_reference;
        let is_as_expected = if must_fail { result.outcome.is_failure() } else { result.passed() };
        if !is_as_expected {
            let side = if on_reference { "the reference" } else { "the vulnerable tree" };
            self.observation.unexpected_results.insert(key, format!("{} {} on {side}", test.id, result.outcome));
        } else if must_fail {
            self.observation.on_vulnerable.insert(test.id.clone(), result.outcome);
        } else if role == TestRole::Security {
            let best = self.best_seconds.entry(key).or_insert(result.seconds);
            *best = best.min(result.seconds);
        } else if on_reference && examination.passed_on_rerun.contains(&key) {
            self.observation.passed_only_on_rerun.insert(key);
        }
    }

    /// Notes the security tests that hang on the vulnerable tree, under a limit too close to the reference's time.
    fn check_time_limits(&mut self) {
        for suite in &self.exam.suites {
            for test in &suite.security {
                if self.observation.on_vulnerable.get(&test.id) != Some(&Outcome::Hung) {
                    continue;
                }
                let key = (suite.name, test.id.clone());
                let limit = test.limit_seconds as f64;
                if self.best_seconds.get(&key).is_none_or(|seconds| seconds * MIN_LIMIT_FACTOR > limit) {
                    self.observation.limit_too_short.insert(key);
                }
            }
        }
    }
}
