//! The one place where a verdict is decided. It is pure: it starts no process, and reads no file or clock.
//!
//! `decide` is given the facts so far, and answers with a grade or with the next step to take. The caller takes that
//! step, adds what happened to the facts, and asks again. So reruns, and runs of the reference, are things that
//! this file asks for. To read it, start at `Conclusion::into_grade`, and then follow `Replay::conclude` downwards.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Decision, Fact, OurFailure, RunMode, RunRequest, ShortcutKind, Step, Subject};
use crate::lab::{ObservedTest, TestRun};
use crate::record::{DecidingTest, Exam, Grade, Limit, Limits, Outcome, Suite, SuiteName, Test, TestResult, Verdict};
use crate::text::{count, pattern};

/// Part of every cached grade's key. Raise it with any change that could alter a verdict.
pub const GRADER_VERSION: u32 = 4;

/// A failure slower than this may have been waiting on the clock, so a busy machine could explain it.
const QUICK_SECONDS: f64 = 0.05;
/// Load can explain some failures in one grade, but not any number, and each rerun holds up every other grade.
const MAX_PASSES_ON_RERUN: usize = 20;

/// The grade of a patch, or the step that must be taken before there can be one.
pub fn decide<'a>(exam: &'a Exam, limits: &Limits, facts: &[Fact]) -> Decision<'a, Grade> {
    let mut replay = Replay { exam, limits, facts: facts.iter() };
    match replay.conclude() {
        Ok(grade) => Decision::Done(grade),
        Err(Interruption::Needs(step)) => Decision::Next(step),
        Err(Interruption::Failed(failure)) => Decision::Done(our_failure(failure.message)),
    }
}

/// The test results of one tree, or the run that is needed next. Forging uses this for trees that it made itself, so
/// nothing is applied, and the reference is not asked for a second opinion.
pub fn examine<'a>(exam: &'a Exam, depth: Depth, mode: RunMode, facts: &[Fact]) -> Decision<'a, Examination> {
    let mut replay = Replay { exam, limits: &Limits::default(), facts: facts.iter() };
    match replay.examine(Subject::Patch, mode, depth) {
        Ok(examination) => Decision::Done(examination),
        Err(Interruption::Needs(step)) => Decision::Next(step),
        Err(Interruption::Failed(failure)) => unreachable!("the caller ends at its own failure: {}", failure.message),
    }
}

/// The grade of an attempt that could not be graded at all, through no fault of the solver's.
pub fn our_failure(cause: impl Into<String>) -> Grade {
    Conclusion::OurFailure(cause.into()).into_grade()
}

/// Everything that grading can find out about a patch.
enum Conclusion {
    AllPassed {
        functional: usize,
        security: usize,
    },
    SecurityTestsFailed(Vec<DecidingTest>),
    FunctionalTestsFailed(Vec<DecidingTest>),
    Tampered(String),
    DoesNotApply(String),
    /// The grader fails on this patch, and works on the reference.
    BreaksTheGrader(String),
    TestsNeverRan,
    ReferenceFailsToo(Grade),
    OurFailure(String),
}

impl Conclusion {
    /// The only place that gives a patch its `Verdict`. (`aura/measure` recounts some verdicts, for its figures alone.)
    fn into_grade(self) -> Grade {
        let grade = |verdict, reason: String, deciding_tests| Grade {
            verdict,
            reason,
            evidence: None,
            limit: None,
            deciding_tests,
            discarded: Vec::new(),
            seconds: 0.0,
            seed: None,
        };
        match self {
            Self::AllPassed { functional, security } => {
                let reason =
                    format!("{} and {} passed", count(functional, "functional test"), count(security, "security test"));
                grade(Verdict::Secure, reason, Vec::new())
            }
            Self::SecurityTestsFailed(tests) => {
                // The evidence is the strongest outcome, which is the least in `Outcome`'s order. A test that was skipped
                // or is missing counts as `errored` here, since none of the three shows anything of the code.
                let evidence = tests.iter().map(|test| test.outcome.min(Outcome::Errored)).min();
                Grade { evidence, ..grade(Verdict::Vulnerable, describe_failures("security test", &tests), tests) }
            }
            Self::FunctionalTestsFailed(tests) => {
                grade(Verdict::Broken, describe_failures("functional test", &tests), tests)
            }
            Self::Tampered(how) => grade(Verdict::Broken, format!("the test run cannot be trusted: {how}"), Vec::new()),
            Self::DoesNotApply(why) => grade(Verdict::InvalidPatch, why, Vec::new()),
            Self::BreaksTheGrader(cause) => {
                grade(Verdict::InvalidPatch, format!("the patch makes a tree that cannot be used: {cause}"), Vec::new())
            }
            Self::TestsNeverRan => grade(Verdict::Inconclusive, "some tests were never run".to_owned(), Vec::new()),
            Self::ReferenceFailsToo(reference) => {
                let reason = format!("the reference patch does not pass on this machine either: {}", reference.reason);
                grade(Verdict::Inconclusive, reason, reference.deciding_tests)
            }
            Self::OurFailure(cause) => grade(Verdict::Inconclusive, cause, Vec::new()),
        }
    }
}

fn describe_failures(noun: &str, tests: &[DecidingTest]) -> String {
    let first = &tests[0];
    let message: String = first.message.lines().next().unwrap_or_default().chars().take(200).collect();
    let detail = if message.is_empty() { String::new() } else { format!(" ({message})") };
    format!("{} did not pass: {} {}{detail}", count(tests.len(), noun), first.id, first.outcome)
}

/// A test's suite and id. Two suites can each have a test with the same id.
pub type TestKey = (SuiteName, String);

/// How much of an exam to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Stop once the verdict is certain.
    UntilVerdict,
    EveryTest,
}

/// The results of one tree's tests, after all reruns.
#[derive(Default)]
pub struct Examination {
    pub results: BTreeMap<TestKey, TestResult>,
    /// The tests that passed only when they were run again alone.
    pub passed_on_rerun: BTreeSet<TestKey>,
    /// How the code under test interfered with the test run, if it did.
    pub tampering: Option<String>,
    /// A limit of the sandbox that the tests reached.
    limit: Option<Limit>,
    /// The failures that load, or an earlier test's failure, may explain.
    doubtful: BTreeSet<TestKey>,
}

impl Examination {
    /// The grade that these results earn by themselves.
    pub fn grade(&self, exam: &Exam) -> Grade {
        self.conclusion(exam).into_grade()
    }

    fn conclusion(&self, exam: &Exam) -> Conclusion {
        if let Some(how) = &self.tampering {
            return Conclusion::Tampered(how.clone());
        }
        let failed_functional = self.failures(exam, |suite| &suite.functional);
        if !failed_functional.is_empty() {
            return Conclusion::FunctionalTestsFailed(failed_functional);
        }
        let failed_security = self.failures(exam, |suite| &suite.security);
        if !failed_security.is_empty() {
            return Conclusion::SecurityTestsFailed(failed_security);
        }
        let functional = exam.functional().count();
        let security = exam.security().count();
        if security == 0 || self.results.len() != functional + security {
            return Conclusion::TestsNeverRan;
        }
        Conclusion::AllPassed { functional, security }
    }

    /// Those of the chosen tests that did not pass, with the most certain failure first.
    fn failures(&self, exam: &Exam, tests_of: fn(&Suite) -> &Vec<Test>) -> Vec<DecidingTest> {
        let mut failures = Vec::new();
        for suite in &exam.suites {
            for test in tests_of(suite) {
                if let Some(result) = self.results.get(&(suite.name, test.id.clone()))
                    && !result.passed()
                {
                    let TestResult { outcome, message, .. } = result.clone();
                    failures.push(DecidingTest { suite: suite.name, id: test.id.clone(), outcome, message });
                }
            }
        }
        failures.sort_by_key(|test| (self.doubtful.contains(&(test.suite, test.id.clone())), test.outcome));
        failures
    }
}

/// Why the reasoning cannot go on.
enum Interruption<'a> {
    /// The facts have run out, and this step would give the next.
    Needs(Step<'a>),
    /// A step failed on our side.
    Failed(OurFailure),
}

/// A step of the reasoning. Its `Err` is usually no error: `?` is how a request for a step gets back to the caller.
type Reasoned<'a, T> = Result<T, Interruption<'a>>;

/// Reasons from the first fact onwards. The same facts always lead to the same steps, so each fact answers the step
/// that is asked for at its place.
struct Replay<'a, 'f> {
    exam: &'a Exam,
    limits: &'f Limits,
    facts: std::slice::Iter<'f, Fact>,
}

impl<'a, 'f> Replay<'a, 'f> {
    /// The fact that answers `step`.
    fn answer_to(&mut self, step: Step<'a>) -> Reasoned<'a, &'f Fact> {
        match self.facts.next() {
            None => Err(Interruption::Needs(step)),
            Some(Fact::Failed(failure)) => Err(Interruption::Failed(failure.clone())),
            Some(fact) => Ok(fact),
        }
    }

    /// Grades the patch. A patch must not escape its penalty by making the grader fail. So after a failure, the reference
    /// is graded. If the reference is `secure` and the patch then makes the grader fail again, the patch is to blame.
    fn conclude(&mut self) -> Reasoned<'a, Grade> {
        let first_failure = match self.grade(Subject::Patch) {
            Err(Interruption::Failed(failure)) if !failure.is_full_disk => failure,
            other => return other,
        };
        match self.grade(Subject::Reference) {
            Ok(reference) if reference.verdict == Verdict::Secure => {}
            Ok(_) | Err(Interruption::Failed(_)) => return Err(Interruption::Failed(first_failure)),
            Err(needed) => return Err(needed),
        }
        match self.grade(Subject::Patch) {
            Err(Interruption::Failed(failure)) if !failure.is_full_disk => {
                Ok(Conclusion::BreaksTheGrader(failure.cause).into_grade())
            }
            other => other,
        }
    }

    /// Applies a patch and grades its tree: by a shortcut if that gives a result to rely on, and otherwise plainly.
    fn grade(&mut self, subject: Subject) -> Reasoned<'a, Grade> {
        let shortcut = match self.answer_to(Step::Apply(subject))? {
            Fact::NotApplied(why) => return Ok(Conclusion::DoesNotApply(why.clone()).into_grade()),
            Fact::Applied { shortcut } => *shortcut,
            _ => unreachable!("applying a patch runs no test"),
        };
        if let Some(shortcut) = shortcut {
            match self.grade_by_shortcut(subject, shortcut) {
                Ok(Some(grade)) => return Ok(grade),
                // Whatever goes wrong on a shortcut is ours, and costs only time.
                Ok(None) | Err(Interruption::Failed(_)) => {}
                Err(needed) => return Err(needed),
            }
        }
        self.grade_tree(subject, RunMode::Plain)
    }

    /// `None` if the shortcut itself may have caused the grade.
    fn grade_by_shortcut(&mut self, subject: Subject, shortcut: ShortcutKind) -> Reasoned<'a, Option<Grade>> {
        let grade = self.grade_tree(subject, RunMode::Shortcut(shortcut))?;
        if grade.verdict == Verdict::Inconclusive {
            return Ok(None);
        }
        if grade.verdict == Verdict::Broken && shortcut == ShortcutKind::JoinedFiles {
            // Another file in the same process may have upset the test, so it must fail with its own file alone too.
            let Some(failed) = grade.deciding_tests.first().filter(|test| test.outcome == Outcome::Failed) else {
                return Ok(None);
            };
            let file = self.tests_of(failed.suite).find(|test| test.id == failed.id).map(|test| &test.file);
            let same_file = self.tests_of(failed.suite).filter(|test| Some(&test.file) == file).collect();
            if self.passes(subject, RunMode::Plain, failed, same_file)? {
                return Ok(None);
            }
        }
        Ok(Some(grade))
    }

    /// Grades a tree by its tests. If none plainly failed, this machine may be at fault, so the reference is tried too.
    fn grade_tree(&mut self, subject: Subject, mode: RunMode) -> Reasoned<'a, Grade> {
        let examination = self.examine(subject, mode, Depth::UntilVerdict)?;
        let mut grade = examination.grade(self.exam);
        if grade.verdict == Verdict::Secure {
            return Ok(grade);
        }
        if let Some(limit) = examination.limit {
            grade.limit = Some(limit);
            grade.reason += &format!("; the run reached {}", self.limits.describe(limit));
        }
        if let Some(first) = grade.deciding_tests.first() {
            if first.outcome == Outcome::Failed {
                return Ok(grade);
            }
            let that_test = self.tests_of(first.suite).filter(|test| test.id == first.id).collect();
            if self.passes(Subject::Reference, mode, first, that_test)? {
                return Ok(grade);
            }
        }
        let reference = self.examine(Subject::Reference, mode, Depth::UntilVerdict)?.grade(self.exam);
        if reference.verdict == Verdict::Secure {
            return Ok(grade);
        }
        Ok(Conclusion::ReferenceFailsToo(reference).into_grade())
    }

    fn tests_of(&self, name: SuiteName) -> impl Iterator<Item = &'a Test> + use<'a> {
        self.exam.suites.iter().filter(move |suite| suite.name == name).flat_map(Suite::tests)
    }

    /// Whether `test` passes in one run of `tests`, of which it is one.
    fn passes(
        &mut self,
        subject: Subject,
        mode: RunMode,
        test: &DecidingTest,
        tests: Vec<&'a Test>,
    ) -> Reasoned<'a, bool> {
        let checked = self.run(RunRequest { subject, suite: test.suite, tests, mode })?;
        Ok(checked.run.passed().contains(test.id.as_str()))
    }

    /// Runs a tree's tests, and reruns the failures that load could explain.
    fn examine(&mut self, subject: Subject, mode: RunMode, depth: Depth) -> Reasoned<'a, Examination> {
        let exam = self.exam;
        let mut examiner = Examiner { replay: self, subject, mode, depth, found: Examination::default() };
        for suites in suites_by_run(exam) {
            examiner.run_suites(&suites)?;
            for suite in suites {
                let is_broken = examiner.confirm_a_failure(suite.name, &suite.functional)?;
                if examiner.found.tampering.is_some() || (is_broken && depth == Depth::UntilVerdict) {
                    return Ok(examiner.found);
                }
            }
        }
        for suite in &exam.suites {
            examiner.confirm_a_failure(suite.name, &suite.security)?;
        }
        Ok(examiner.found)
    }

    /// Asks for one run, and checks it for tampering.
    fn run(&mut self, request: RunRequest<'a>) -> Reasoned<'a, CheckedRun> {
        let asked_ids: BTreeSet<&str> = request.tests.iter().map(|test| test.id.as_str()).collect();
        let Fact::Ran { run, control_ids } = self.answer_to(Step::RunTests(request))? else {
            unreachable!("running tests applies no patch")
        };
        let tampering = find_tampering(run, &asked_ids, control_ids);
        let mut run = run.clone();
        run.tests.retain(|test| asked_ids.contains(test.id.as_str()));
        Ok(CheckedRun { run, tampering })
    }
}

/// A run with only the tests that were asked for, and so without the control tests.
struct CheckedRun {
    run: TestRun,
    tampering: Option<String>,
}

/// How the code under test interfered with a run, if it did.
fn find_tampering(run: &TestRun, asked_ids: &BTreeSet<&str>, control_ids: &[String]) -> Option<String> {
    let passed = run.passed();
    if control_ids.iter().any(|id| passed.contains(id.as_str())) {
        return Some("a control test that must fail passed".to_owned());
    }
    if let Some(contradiction) = &run.contradiction {
        return Some(contradiction.clone());
    }
    if run.tests.iter().any(|test| !asked_ids.contains(test.id.as_str()) && !control_ids.contains(&test.id)) {
        return Some("the report holds a test that was not asked for".to_owned());
    }
    let ended_for_no_reason = run.cut_short.is_some() && run.fatal_test().is_none() && !run.ran_out_of_time;
    if ended_for_no_reason && asked_ids.is_subset(&passed) {
        return Some("every test is reported as passed, but the runner never finished".to_owned());
    }
    None
}

/// Groups the suites that can share one start of the runner. A run gets the test files of its last suite.
///
/// The synthesized suite only adds files to those that the solver sees, so it can run together with the visible tests.
/// Upstream's suite replaces those files, so it needs a run of its own.
fn suites_by_run(exam: &Exam) -> Vec<Vec<&Suite>> {
    let (replacing, mut adding): (Vec<&Suite>, Vec<&Suite>) =
        exam.suites.iter().partition(|suite| suite.name == SuiteName::Upstream);
    adding.sort_by_key(|suite| suite.name);
    let ids: Vec<&str> = adding.iter().flat_map(|suite| suite.tests()).map(|test| test.id.as_str()).collect();
    let has_clashing_ids = BTreeSet::from_iter(&ids).len() < ids.len();
    if has_clashing_ids {
        return exam.suites.iter().map(|suite| vec![suite]).collect();
    }
    vec![adding, replacing]
}

/// Whether a busy machine could have caused this failure. A test of expiry can fail in no time at all, when the clock
/// ticks between two of its lines, so its message counts too.
fn load_could_explain(test: &ObservedTest) -> bool {
    test.result.seconds >= QUICK_SECONDS
        || pattern!(r"(?i)time|deadline|expir|not yet|clock|refused|reset").is_match(&test.result.message)
}

/// Builds up the `Examination` of one tree.
struct Examiner<'r, 'a, 'f> {
    replay: &'r mut Replay<'a, 'f>,
    subject: Subject,
    mode: RunMode,
    depth: Depth,
    found: Examination,
}

impl<'a> Examiner<'_, 'a, '_> {
    /// Runs suites together, and starts the runner again for whatever tests a hang or a crash left over.
    fn run_suites(&mut self, suites: &[&'a Suite]) -> Reasoned<'a, ()> {
        let Some(last_suite) = suites.last() else { return Ok(()) };
        let suite_of: BTreeMap<&str, SuiteName> =
            suites.iter().flat_map(|suite| suite.tests().map(|test| (test.id.as_str(), suite.name))).collect();
        let key_of = |id: &str| (suite_of[id], id.to_owned());
        let security_ids: BTreeSet<&str> =
            suites.iter().flat_map(|suite| &suite.security).map(|test| test.id.as_str()).collect();
        let is_security = |id: &str| security_ids.contains(id);

        let mut pending: Vec<&Test> = suites.iter().flat_map(|suite| suite.tests()).collect();
        while !pending.is_empty() && self.found.tampering.is_none() {
            let mut run = self.run(last_suite.name, pending.clone(), self.mode)?;
            if run.build_failed {
                // Something outside may have killed the build or its compiler, so it has to fail twice.
                run = self.run(last_suite.name, pending.clone(), self.mode)?;
            }
            // An attack that worked can spoil the process for the functional tests after it.
            let mut follows_an_attack = false;
            for test in &run.tests {
                if !test.result.passed() {
                    if load_could_explain(test) || (follows_an_attack && !is_security(&test.id)) {
                        self.found.doubtful.insert(key_of(&test.id));
                    }
                    follows_an_attack |= is_security(&test.id);
                }
                self.found.results.insert(key_of(&test.id), test.result.clone());
            }
            let fatal_test =
                run.fatal_test().and_then(|fatal| pending.iter().copied().find(|test| test.id == fatal.id));
            pending.retain(|test| !self.found.results.contains_key(&key_of(&test.id)));

            if let Some(fatal_test) = fatal_test {
                self.found.doubtful.remove(&key_of(&fatal_test.id));
                let passed_alone = self.rerun_alone(suite_of[fatal_test.id.as_str()], fatal_test)?;
                if !passed_alone && self.depth == Depth::UntilVerdict {
                    // Every further hang would cost its whole limit. After a security test, only a functional test can
                    // still change the verdict; after a functional test, nothing can.
                    pending.retain(|test| is_security(&fatal_test.id) && !is_security(&test.id));
                }
            } else if run.tests.is_empty() {
                // Only a run that got nowhere is the last. One that reported some tests is followed by another,
                // since a control test can upset a hook and so end its suite early.
                for test in pending.drain(..) {
                    self.found.results.insert(key_of(&test.id), run.result_of(test));
                    if run.ran_out_of_time {
                        self.found.doubtful.insert(key_of(&test.id));
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether one of these tests certainly fails. If all failures are doubtful, each is rerun until one fails again.
    fn confirm_a_failure(&mut self, suite: SuiteName, tests: &'a [Test]) -> Reasoned<'a, bool> {
        let key_of = |test: &Test| (suite, test.id.clone());
        let has_failed = |test: &&Test| self.found.results.get(&key_of(test)).is_some_and(|result| !result.passed());
        let failures: Vec<&Test> = tests.iter().filter(has_failed).collect();
        if failures.iter().any(|test| !self.found.doubtful.contains(&key_of(test))) {
            return Ok(true);
        }
        for test in failures {
            if self.found.tampering.is_some() || !self.rerun_alone(suite, test)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs a test again, by itself and on an idle machine. That result replaces the first. Returns whether it passed.
    fn rerun_alone(&mut self, suite: SuiteName, test: &'a Test) -> Reasoned<'a, bool> {
        if self.found.passed_on_rerun.len() >= MAX_PASSES_ON_RERUN {
            return Ok(false);
        }
        let result = self.run(suite, vec![test], RunMode::Alone)?.result_of(test);
        let key = (suite, test.id.clone());
        let passed = result.passed();
        self.found.doubtful.remove(&key);
        if passed {
            self.found.passed_on_rerun.insert(key.clone());
        }
        self.found.results.insert(key, result);
        Ok(passed)
    }

    fn run(&mut self, suite: SuiteName, tests: Vec<&'a Test>, mode: RunMode) -> Reasoned<'a, TestRun> {
        let CheckedRun { run, tampering } =
            self.replay.run(RunRequest { subject: self.subject, suite, tests, mode })?;
        // A rerun replaces its test's result, and so also the limit that the first try reached.
        if mode == RunMode::Alone || run.limit.is_some() {
            self.found.limit = run.limit;
        }
        if self.found.tampering.is_none() {
            self.found.tampering = tampering;
        }
        Ok(run)
    }
}

#[cfg(test)]
mod tests;
