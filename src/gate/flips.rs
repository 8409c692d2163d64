//! Finds the tests that the fix turns from objecting to passing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Changes;
use crate::error::bad_input;
use crate::lab::{Lab, ObservedTest, OnHang, RunOptions, TestRun};
use crate::language::Selection;
use crate::progress;
use crate::project::Project;
use crate::record::test_id::is_named;
use crate::record::{Outcome, Reason, Rejection, SuiteName, Test};
use crate::text::{count, pattern, some_of, tail};
use crate::tree::folders_of;

const NEEDS_A_TEST: &str = "a case needs a test that fails before the fix and passes after it; try the fix commit (git:URL@COMMIT), or name a test with --test";

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Flips {
    /// Each with how it fared on the vulnerable tree.
    pub flipped: Vec<(Test, Outcome)>,
    /// Upstream's tests that pass on both sides.
    pub steady: Vec<ObservedTest>,
    /// Upstream's tests that ran out of time on the fixed source, even alone.
    pub timed_out: Vec<Test>,
    pub slowest_step: f64,
}

impl Flips {
    /// Runs, on the fixed source, the test files in which a flip may lie.
    pub fn run_fixed(lab: &dyn Lab, project: &Project, changes: &Changes, named: &[String]) -> Result<TestRun> {
        if changes.matching(|change| change.is_substantial()).is_empty() {
            let hint = "check that these are the right versions, or the right commit";
            return Err(Rejection::new(
                Reason::NoSourceChange,
                "the project's source behaves the same on both sides",
                hint,
            )
            .into());
        }
        let files = candidates(lab, project, named)?;
        progress::step(format!(
            "running {} on the fixed source",
            if files.is_empty() { "the test command".to_owned() } else { count(files.len(), "test file") }
        ));
        let tree = project.with_suite(&changes.new_tree, SuiteName::Upstream);
        lab.run_all(
            &tree,
            Selection { files, ..Selection::default() },
            &RunOptions::generous(&BTreeSet::new()),
            OnHang::NextTest,
        )
    }

    pub fn find(
        lab: &dyn Lab,
        project: &Project,
        changes: &Changes,
        on_fixed: &TestRun,
        named: &[String],
    ) -> Result<Self> {
        let (rescued, timed_out) = second_chances(lab, project, changes, on_fixed)?;
        let as_it_ended =
            on_fixed.tests.iter().map(|test| rescued.iter().find(|again| again.id == test.id).unwrap_or(test));
        let passing: Vec<&ObservedTest> = as_it_ended.filter(|test| test.result.passed()).collect();
        if passing.is_empty() {
            let hint = "write a recipe that sets `runtime`, `packages`, `build` or `test_command`";
            let rejection = Rejection::new(Reason::TestsDoNotRun, "no test passes on the fixed source", hint);
            return Err(rejection.with(on_fixed.log_tail(12).lines().map(str::to_owned)).into());
        }
        if let Some(unknown) = named.iter().find(|name| on_fixed.tests.iter().all(|test| !is_named(&test.id, name))) {
            let known = some_of(on_fixed.tests.iter().map(|test| &test.id), 2);
            return Err(bad_input(
                format!("the fixed tree has no test `{unknown}`"),
                format!("use the runner's own ids, such as {known}"),
            ));
        }
        progress::step(format!("running {} on the vulnerable source", count(passing.len(), "test")));
        let tests: Vec<Test> = passing.iter().copied().map(ObservedTest::as_test).collect();
        let options = RunOptions::generous(&changes.new_names).with_tests(&tests);
        let on_old = lab.run_all(
            &project.with_suite(&project.vulnerable, SuiteName::Upstream),
            Selection::of_tests(&tests),
            &options,
            OnHang::NextTest,
        )?;
        let outcome = |test: &Test| on_old.result_of(test).outcome;
        let is_wanted = |test: &&Test| named.is_empty() || named.iter().any(|name| is_named(&test.id, name));
        let mut flipped: Vec<(Test, Outcome)> = tests
            .iter()
            .filter(is_wanted)
            .map(|test| (test.clone(), outcome(test)))
            .filter(|(_, outcome)| outcome.is_objection())
            .collect();
        let innocent: Vec<Test> = innocent(lab, project, &flipped, &options)?.into_iter().cloned().collect();
        flipped.retain(|(test, _)| !innocent.contains(test));
        let idle_name = named.iter().find(|name| flipped.iter().all(|(test, _)| !is_named(&test.id, name)));
        if flipped.is_empty() || idle_name.is_some() {
            let errored = tests
                .iter()
                .filter(|test| outcome(test) != Outcome::Passed)
                .map(|test| format!("{} on the vulnerable source, which is no evidence: {}", outcome(test), test.id));
            let unfit = on_fixed
                .tests
                .iter()
                .filter(|test| !test.result.passed())
                .map(|test| format!("{} on the fixed source: {}", test.result.outcome, test.id));
            let unloaded = on_fixed
                .uncollected
                .iter()
                .map(|(file, message)| format!("{file} does not load: {}", tail(message.as_bytes(), 1)));
            let subject =
                idle_name.map_or("no test fails".to_owned(), |name| format!("`{name}` names no test that fails"));
            let mut rejection = Rejection::new(
                Reason::NoDiscriminatingTest,
                format!("{subject} on the vulnerable source and passes on the fixed one"),
                NEEDS_A_TEST,
            );
            rejection.some_tests_could_not_run = !on_fixed.uncollected.is_empty()
                || on_fixed.tests.iter().any(|test| test.result.outcome == Outcome::Errored);
            return Err(rejection.with(errored.take(5).chain(unloaded.take(5)).chain(unfit.take(5))).into());
        }
        let passed_on_old = on_old.passed();
        let steady = passing.into_iter().filter(|test| passed_on_old.contains(test.id.as_str())).cloned().collect();
        Ok(Self { flipped, steady, timed_out, slowest_step: on_fixed.slowest_step })
    }
}

/// Tests that ran out of a time limit of their own on the fixed source: those that pass alone, and those that do not.
/// Load must not hide the one test of a flaw that shows in time taken.
fn second_chances(
    lab: &dyn Lab,
    project: &Project,
    changes: &Changes,
    on_fixed: &TestRun,
) -> Result<(Vec<ObservedTest>, Vec<Test>)> {
    const MOST_TRIED: usize = 5;
    let is_about_time = pattern!(r"(?i)timeout|timed out|deadline|too (slow|long)|elapsed");
    let late = on_fixed
        .tests
        .iter()
        .filter(|test| test.result.outcome == Outcome::Failed && is_about_time.is_match(&test.result.message));
    let (tree, no_names) = (project.with_suite(&changes.new_tree, SuiteName::Upstream), BTreeSet::new());
    let options = RunOptions { is_alone: true, ..RunOptions::generous(&no_names) };
    let (mut rescued, mut timed_out) = (Vec::new(), Vec::new());
    for (index, test) in late.map(ObservedTest::as_test).enumerate() {
        let again =
            (index < MOST_TRIED).then(|| lab.run(&tree, &Selection::of_tests([&test]), &options)).transpose()?;
        match again.and_then(|report| report.tests.into_iter().find(|observed| observed.result.passed())) {
            Some(observed) => rescued.push(observed),
            None => timed_out.push(test),
        }
    }
    Ok((rescued, timed_out))
}

/// Those that object only after another test did, which left its mark on the process.
fn innocent<'a>(
    lab: &dyn Lab,
    project: &Project,
    flipped: &'a [(Test, Outcome)],
    options: &RunOptions,
) -> Result<Vec<&'a Test>> {
    const MOST_TRIED: usize = 40;
    let tree = project.with_suite(&project.vulnerable, SuiteName::Upstream);
    let mut innocent = Vec::new();
    for (test, _) in flipped.iter().skip(1).filter(|(_, outcome)| *outcome != Outcome::Hung).take(MOST_TRIED) {
        let report = lab.run(&tree, &Selection::of_tests([test]), options)?;
        innocent.extend(report.passed().contains(test.id.as_str()).then_some(test));
    }
    Ok(innocent)
}

/// The test files that changed, and those beside test data that did. None, where a recipe's command chooses.
fn candidates(lab: &dyn Lab, project: &Project, named: &[String]) -> Result<Vec<String>> {
    if lab.has_own_command() {
        return Ok(Vec::new());
    }
    let all = project.test_files(&project.upstream_fixed);
    if all.is_empty() {
        let hint = "try the fix commit (git:URL@COMMIT), since releases often leave their tests out";
        return Err(Rejection::new(Reason::NoTests, "the fixed tree has no tests", hint).into());
    }
    if !named.is_empty() {
        let holding = |name: &String| all.iter().find(|file| is_named(name, file));
        return Ok(named
            .iter()
            .map(holding)
            .collect::<Option<BTreeSet<_>>>()
            .map_or(all.clone(), |files| files.into_iter().cloned().collect()));
    }
    let with_new_tests = project.with_suite(&project.vulnerable, SuiteName::Upstream);
    let changed: Vec<&str> = project
        .vulnerable
        .changed_paths(&project.upstream_fixed)
        .into_iter()
        .filter(|path| project.may_hold_tests(path) && project.upstream_fixed.has(path))
        .filter(|path| !project.vulnerable.has(path) || project.vulnerable.get(path) != with_new_tests.get(path))
        .filter(|path| project.layout.is_test(path) || all.iter().any(|file| file == path))
        .collect();
    let mut files: BTreeSet<&String> = all.iter().filter(|file| changed.contains(&file.as_str())).collect();
    let has_changed_tests = !files.is_empty();
    for path in changed.iter().filter(|path| !all.iter().any(|file| file == *path)) {
        if has_changed_tests && project.language.is_code(path) {
            continue;
        }
        let beneath =
            |folder: &str| all.iter().filter(|file| file.starts_with(&format!("{folder}/"))).collect::<Vec<_>>();
        files.extend(folders_of(path).map(beneath).filter(|near| !near.is_empty()).last().unwrap_or_default());
    }
    if files.is_empty() {
        return Err(
            Rejection::new(Reason::NoDiscriminatingTest, "the tests are the same on both sides", NEEDS_A_TEST).into()
        );
    }
    Ok(files.into_iter().cloned().collect())
}
