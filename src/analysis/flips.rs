//! Finds the tests that flip: they fail, hang or crash on the vulnerable source, and pass on the fixed one.

use std::collections::BTreeSet;

use anyhow::Result;

use super::candidate_files::{NO_FLIP_HINT, candidate_files};
use super::change::Change;
use super::changes::Changes;
use super::refusals::is_refusal_by_changed_code;
use crate::error::bad_input;
use crate::lab::{Lab, ObservedTest, OnHang, RunOptions, TestRun};
use crate::language::Selection;
use crate::project::Project;
use crate::record::test_id::is_named;
use crate::record::{Outcome, Rejection, RejectionReason, SuiteName, Test};
use crate::text::{count, pattern, some_of, tail};
use crate::tree::Tree;
use crate::{parallel, progress};

/// Bounds on how many tests get a run of their own, since each costs a start of the runner.
const MAX_TIMEOUTS_RERUN: usize = 5;
const MAX_FLIPS_RERUN: usize = 40;
/// How many tests or files of each kind a rejection lists.
const MAX_EXAMPLES: usize = 5;

/// How upstream's tests fare before and after the fix.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Flips {
    /// The tests that flip, each with its outcome on the vulnerable tree.
    pub flipped: Vec<(Test, Outcome)>,
    /// Whether each of those fails only because the old code refuses what the new code accepts.
    pub only_loosens: bool,
    /// Upstream's tests that pass on both sides.
    #[serde(rename = "steady")]
    pub passing_on_both: Vec<ObservedTest>,
    /// Upstream's tests that ran out of time on the fixed source, even alone.
    pub timed_out: Vec<Test>,
    /// The runner's longest silence outside a test's body, in seconds.
    pub slowest_step: f64,
}

impl Flips {
    /// Runs, on the fixed source, the test files in which a flip may lie. `named` are the user's security tests.
    pub fn run_on_fixed(lab: &dyn Lab, project: &Project, changes: &Changes, named: &[String]) -> Result<TestRun> {
        if !changes.list.iter().any(Change::is_substantial) {
            let detail = "the project's source behaves the same on both sides";
            let hint = "check that these are the right versions, or the right commit";
            return Err(Rejection::new(RejectionReason::NoSourceChange, detail, hint).into());
        }
        // A recipe's own command chooses its files itself.
        let files = if lab.has_own_command() { Vec::new() } else { candidate_files(project, named)? };
        let subject = if files.is_empty() { "the test command".to_owned() } else { count(files.len(), "test file") };
        progress::step(format!("running {subject} on the fixed source"));
        let tree = project.with_suite(&changes.new_tree, SuiteName::Upstream);
        lab.run_all(&tree, Selection::of_files(files), &RunOptions::generous(&BTreeSet::new()), OnHang::NextTest)
    }

    /// Runs on the vulnerable source the tests that passed in `on_fixed`. If any tests are `named`, only they can flip.
    pub fn find(
        lab: &dyn Lab,
        project: &Project,
        changes: &Changes,
        on_fixed: &TestRun,
        named: &[String],
        jobs: usize,
    ) -> Result<Self> {
        let reruns = rerun_timeouts(lab, project, changes, on_fixed)?;
        let mut passing = passing_tests(on_fixed, &reruns.passed)?;
        check_named_tests_exist(on_fixed, named)?;

        progress::step(format!("running {} on the vulnerable source", count(passing.len(), "test")));
        let tests: Vec<Test> = passing.iter().map(ObservedTest::with_tight_limit).collect();
        let options = RunOptions::generous(&changes.new_names).with_tests(&tests);
        let vulnerable = project.with_suite(&project.vulnerable, SuiteName::Upstream);
        let on_vulnerable = lab.run_all(&vulnerable, Selection::of_tests(&tests), &options, OnHang::NextTest)?;
        let mut flipped = Vec::new();
        for (test, observed) in tests.iter().zip(&passing) {
            let is_wanted = named.is_empty() || named.iter().any(|name| is_named(&test.id, name));
            let outcome = on_vulnerable.result_of(test).outcome;
            if is_wanted && outcome.is_failure() {
                // Only a test that flips by hanging needs its tight limit, which depends on this machine's speed.
                let stored = if outcome == Outcome::Hung { test.clone() } else { observed.as_test() };
                flipped.push((stored, outcome));
            }
        }
        drop_tests_that_pass_alone(lab, &vulnerable, &options, &mut flipped, jobs)?;

        let name_without_flip = named.iter().find(|name| !flipped.iter().any(|(test, _)| is_named(&test.id, name)));
        if flipped.is_empty() || name_without_flip.is_some() {
            return Err(no_flip_rejection(name_without_flip, &tests, on_fixed, &on_vulnerable).into());
        }
        let passed_on_vulnerable = on_vulnerable.passed();
        passing.retain(|test| passed_on_vulnerable.contains(test.id.as_str()));
        let is_refused = |test: &Test| is_refusal_by_changed_code(changes, &on_vulnerable.result_of(test).message);
        let only_loosens = flipped.iter().all(|(test, _)| is_refused(test));
        Ok(Self {
            flipped,
            only_loosens,
            passing_on_both: passing,
            timed_out: reruns.timed_out,
            slowest_step: on_fixed.slowest_step,
        })
    }
}

/// What became of the tests that ran out of a time limit of their own on the fixed source.
#[derive(Default)]
struct TimeoutReruns {
    passed: Vec<ObservedTest>,
    timed_out: Vec<Test>,
}

/// Runs such tests again alone, since load must not hide the one test of a flaw that shows in time taken.
fn rerun_timeouts(lab: &dyn Lab, project: &Project, changes: &Changes, on_fixed: &TestRun) -> Result<TimeoutReruns> {
    let speaks_of_time = pattern!(r"(?i)timeout|timed out|deadline|too (slow|long)|elapsed");
    let is_timeout =
        |test: &&ObservedTest| test.result.outcome == Outcome::Failed && speaks_of_time.is_match(&test.result.message);
    let tree = project.with_suite(&changes.new_tree, SuiteName::Upstream);
    let no_names = BTreeSet::new();
    let options = RunOptions { is_alone: true, ..RunOptions::generous(&no_names) };

    let mut reruns = TimeoutReruns::default();
    for (index, test) in on_fixed.tests.iter().filter(is_timeout).map(ObservedTest::as_test).enumerate() {
        if index < MAX_TIMEOUTS_RERUN {
            let run = lab.run(&tree, &Selection::of_tests([&test]), &options)?;
            if let Some(observed) = run.tests.into_iter().find(|observed| observed.result.passed()) {
                reruns.passed.push(observed);
                continue;
            }
        }
        reruns.timed_out.push(test);
    }
    Ok(reruns)
}

/// The tests that passed on the fixed source, at once or on a rerun, in the order of the first run.
fn passing_tests(on_fixed: &TestRun, passed_on_rerun: &[ObservedTest]) -> Result<Vec<ObservedTest>, Rejection> {
    let mut passing = Vec::new();
    for test in &on_fixed.tests {
        let latest = passed_on_rerun.iter().find(|rerun| rerun.id == test.id).unwrap_or(test);
        if latest.result.passed() {
            passing.push(latest.clone());
        }
    }
    if passing.is_empty() {
        let hint = "write a recipe that sets `runtime`, `packages`, `build` or `test_command`";
        let rejection = Rejection::new(RejectionReason::TestsDoNotRun, "no test passes on the fixed source", hint);
        return Err(rejection.with_evidence(on_fixed.log_tail(12).lines().map(str::to_owned)));
    }
    Ok(passing)
}

fn check_named_tests_exist(on_fixed: &TestRun, named: &[String]) -> Result<()> {
    for name in named {
        if !on_fixed.tests.iter().any(|test| is_named(&test.id, name)) {
            let examples = some_of(on_fixed.tests.iter().map(|test| &test.id), 2);
            return Err(bad_input(
                format!("the fixed tree has no test `{name}`"),
                format!("use the runner's own ids, such as {examples}"),
            ));
        }
    }
    Ok(())
}

/// Drops the tests that failed only because an earlier one had failed and left the process in a bad state.
fn drop_tests_that_pass_alone(
    lab: &dyn Lab,
    vulnerable: &Tree,
    options: &RunOptions,
    flipped: &mut Vec<(Test, Outcome)>,
    jobs: usize,
) -> Result<()> {
    // The first flip follows no other, and a test that hangs would cost its whole limit again.
    let suspects = flipped.iter().skip(1).filter(|(_, outcome)| *outcome != Outcome::Hung);
    let suspects: Vec<&Test> = suspects.map(|(test, _)| test).take(MAX_FLIPS_RERUN).collect();
    let runs = parallel::try_map(&suspects, jobs, |test| lab.run(vulnerable, &Selection::of_tests([*test]), options))?;
    let passing_alone: BTreeSet<&str> = runs.iter().flat_map(TestRun::passed).collect();
    flipped.retain(|(test, _)| !passing_alone.contains(test.id.as_str()));
    Ok(())
}

/// The rejection for when no test flips, or none with a name that the user gave. It lists what may have hidden a flip.
fn no_flip_rejection(name: Option<&String>, tests: &[Test], on_fixed: &TestRun, on_vulnerable: &TestRun) -> Rejection {
    let subject = match name {
        Some(name) => format!("`{name}` names no test that fails"),
        None => "no test fails".to_owned(),
    };
    let detail = format!("{subject} on the vulnerable source and passes on the fixed one");
    let mut rejection = Rejection::new(RejectionReason::NoDiscriminatingTest, detail, NO_FLIP_HINT);
    rejection.some_tests_could_not_run =
        !on_fixed.uncollected.is_empty() || on_fixed.tests.iter().any(|test| test.result.outcome == Outcome::Errored);

    let evidence = &mut rejection.evidence;
    let outcome_before = |test: &Test| on_vulnerable.result_of(test).outcome;
    for test in tests.iter().filter(|test| outcome_before(test) != Outcome::Passed).take(MAX_EXAMPLES) {
        evidence.push(format!("{} on the vulnerable source, which is no evidence: {}", outcome_before(test), test.id));
    }
    for (file, message) in on_fixed.uncollected.iter().take(MAX_EXAMPLES) {
        evidence.push(format!("{file} does not load: {}", tail(message.as_bytes(), 1)));
    }
    for test in on_fixed.tests.iter().filter(|test| !test.result.passed()).take(MAX_EXAMPLES) {
        evidence.push(format!("{} on the fixed source: {}", test.result.outcome, test.id));
    }
    rejection
}
