//! Takes a case through the gate, giving up whatever turns out not to be steady.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::forge::prepare::Rig;
use crate::gate::{self, Observation};
use crate::grade::OpenCase;
use crate::record::{Case, CaseFiles, Kind, Reason, Rejection, SuiteName, Test};

/// Each attempt drops what the last one found flaky.
const MOST_ATTEMPTS: usize = 5;

pub const UNTESTED_FEATURE: &str = "no functional test notices when the feature is taken out";

pub fn through_the_gate(rig: &Rig, mut files: CaseFiles, jobs: usize) -> Result<CaseFiles> {
    let mut faults = Vec::new();
    for _ in 0..MOST_ATTEMPTS {
        check_complete(&files.case, &faults)?;
        let observation = gate::observe(&OpenCase::in_environment(rig, &rig.lab, files.clone())?, jobs)?;
        faults = observation.faults();
        if faults.is_empty() && observation.shaky.is_empty() {
            files.case.evidence.on_vulnerable = observation.on_vulnerable;
            files.rehash();
            return Ok(files);
        }
        // Its author can mend a synthesized test, and a suite with one left out is not the one that was checked.
        if observation.unsteady.keys().any(|(suite, _)| *suite == SuiteName::Synthesized) {
            let hint = "make each test give one result every time, also on a busy machine";
            return Err(Rejection::new(Reason::SuiteRefused, "the suite is not steady at the gate", hint)
                .with(faults.iter().map(|fault| format!("flaky: {fault}")))
                .into());
        }
        if !mend(&mut files, &observation) {
            let hint = "a recipe can pin the tests, the symbols or the test command";
            return Err(Rejection::new(Reason::ControlFailed, "a control patch got the wrong verdict", hint)
                .with(faults)
                .into());
        }
    }
    Err(Rejection::new(Reason::FlakyTests, "other tests fail on every attempt", FLAKY_HINT).with(faults).into())
}

const FLAKY_HINT: &str = "try again on a quieter machine, or narrow the tests with a recipe's `test_command`";

fn check_complete(case: &Case, faults: &[String]) -> Result<(), Rejection> {
    if case.exam.security().count() == 0 {
        Err(Rejection::new(Reason::FlakyTests, "no security test gives the same result every time", FLAKY_HINT)
            .with(faults.to_vec()))
    } else if case.exam.functional().count() == 0 {
        let detail = "no test passes on both sides, so a patch that deletes the feature would pass";
        Err(Rejection::new(Reason::NoFunctionalTests, detail, "try --suite full, or the fix commit (git:URL@COMMIT)")
            .with(faults.to_vec()))
    } else if case.tasks.is_empty() {
        let rejection = Rejection::new(
            Reason::NoTask,
            "the fix can be posed neither as a feature nor as a repair",
            "pass --advisory or --description",
        );
        Err(rejection.with(case.evidence.warnings.iter().filter(|warning| warning.starts_with("no ")).cloned()))
    } else {
        Ok(())
    }
}

/// Gives up whatever the gate could not rely on. Returns whether that changed anything.
fn mend(files: &mut CaseFiles, observation: &Observation) -> bool {
    let Case { exam, evidence, .. } = &mut files.case;
    // A synthesized test that needed a second try stays, and the rounds start again.
    let (kept, shaky): (BTreeSet<_>, BTreeSet<_>) =
        observation.shaky.iter().partition(|(suite, _)| *suite == SuiteName::Synthesized);
    let mut changed = !observation.tight.is_empty() || !kept.is_empty();
    for suite in &mut exam.suites {
        let key = |test: &Test| (suite.name, test.id.clone());
        for tests in [&mut suite.functional, &mut suite.security] {
            for test in
                tests.extract_if(.., |test| observation.unsteady.contains_key(&key(test)) || shaky.contains(&key(test)))
            {
                evidence.flaky_tests.push(test.id);
                changed = true;
            }
        }
        suite
            .security
            .iter_mut()
            .filter(|test| observation.tight.contains(&key(test)))
            .for_each(|test| test.limit_seconds *= 2);
    }
    if !changed && observation.wrong_verdicts.keys().eq([&(Kind::Implement, "empty")]) {
        files.drop_task(Kind::Implement, UNTESTED_FEATURE);
        changed = true;
    }
    changed
}
