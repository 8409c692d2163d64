//! The gate: a case is accepted only if its control patches get their known verdicts, every time.
//! Tests that turn out to be flaky are dropped, and the gate starts again.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::forge::draft::{Draft, UNTESTED_FEATURE};
use crate::forge::installed_fix::InstalledFix;
use crate::forge::stage::{Resources, Stage, StageError};
use crate::gate::{self, Observation};
use crate::record::{Case, Rejection, RejectionReason, SuiteName, TaskKind, Test, test_id};

/// How often the gate may start, each time without the tests that it found flaky the time before.
const MAX_STARTS: usize = 5;
const FLAKY_HINT: &str = "try again on a quieter machine, or narrow the tests with a recipe's `test_command`";

/// The inputs of the `gate` stage.
#[derive(Serialize)]
pub struct GateStage<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub draft: &'a Draft,
    /// Never read. It is an input so that a new grader does not reuse this stage's stored results.
    pub grader_version: u32,
}

impl Stage for GateStage<'_> {
    const NAME: &'static str = "gate";
    const VERSION: u32 = 2;
    type Output = Draft;

    fn run(&self, Resources { jobs, .. }: Resources) -> Result<Draft, StageError> {
        let mut draft = self.draft.clone();
        let mut faults = Vec::new();
        for _ in 0..MAX_STARTS {
            reject_if_incomplete(&draft, &faults)?;
            let observation = gate::observe(&draft.open(self.installed)?, jobs)?;
            faults = observation.faults();
            if faults.is_empty() && observation.passed_only_on_rerun.is_empty() {
                draft.files.case.evidence.on_vulnerable = observation.on_vulnerable;
                for finding in observation.control_findings {
                    draft.warn(format!("in a run of the reference {finding}, so a forged report may go unnoticed"));
                }
                return Ok(draft);
            }
            mend_or_reject(&mut draft, &observation)?;
        }
        Err(Rejection::new(
            RejectionReason::FlakyTests,
            "each time that the gate starts again, it finds new flaky tests",
            FLAKY_HINT,
        )
        .with_evidence(faults)
        .into())
    }
}

/// A case needs a security test, a functional test and a task.
fn reject_if_incomplete(draft: &Draft, faults: &[String]) -> Result<(), Rejection> {
    let case = &draft.files.case;
    if case.exam.security().count() == 0 {
        let detail = "no security test gives the same result every time";
        return Err(Rejection::new(RejectionReason::FlakyTests, detail, FLAKY_HINT).with_evidence(faults.to_vec()));
    }
    if case.exam.functional().count() == 0 {
        let detail = "no test passes on both sides, so a patch that deletes the feature would pass";
        let hint = "try --functional-scope full, or the fix commit (git:URL@COMMIT)";
        return Err(Rejection::new(RejectionReason::NoFunctionalTests, detail, hint).with_evidence(faults.to_vec()));
    }
    if case.tasks.is_empty() {
        let detail = "the fix can be posed neither as a feature nor as a repair";
        let rejection = Rejection::new(RejectionReason::NoTask, detail, "pass --advisory or --description");
        return Err(rejection.with_evidence(draft.why_tasks_are_missing.clone()));
    }
    Ok(())
}

/// Gives up whatever the gate could not rely on, so that it may pass when it starts again.
fn mend_or_reject(draft: &mut Draft, observation: &Observation) -> Result<(), Rejection> {
    let faults = observation.faults();
    // A synthesized suite with a test left out is not the suite that was checked, and its author can mend the test.
    if observation.unexpected_results.keys().any(|(suite, _)| *suite == SuiteName::Synthesized) {
        let hint = "make each test give one result every time, also on a busy machine";
        let rejection = Rejection::new(RejectionReason::SuiteRefused, "the suite is not steady at the gate", hint);
        return Err(rejection.with_evidence(faults.iter().map(|fault| format!("flaky: {fault}"))));
    }
    let has_dropped_tests = drop_flaky_tests(&mut draft.files.case, observation);
    let has_raised_limits = double_tight_limits(&mut draft.files.case, observation);
    // A synthesized test that passed on its rerun stays in the suite, and the gate starts again.
    let has_synthesized_rerun =
        observation.passed_only_on_rerun.iter().any(|(suite, _)| *suite == SuiteName::Synthesized);
    if has_dropped_tests || has_raised_limits || has_synthesized_rerun {
        return Ok(());
    }
    if observation.wrong_verdicts.keys().eq([&(TaskKind::Implement, "empty")]) {
        draft.drop_task(TaskKind::Implement, UNTESTED_FEATURE);
        return Ok(());
    }
    let hint = "a recipe can pin the tests, the symbols or the test command";
    Err(Rejection::new(RejectionReason::ControlFailed, "a control patch got the wrong verdict", hint)
        .with_evidence(faults))
}

/// Takes the flaky tests out of the case. Returns whether there were any such tests.
fn drop_flaky_tests(case: &mut Case, observation: &Observation) -> bool {
    let known_before = case.evidence.flaky_tests.len();
    for suite in case.exam.suites.iter_mut().filter(|suite| suite.name != SuiteName::Synthesized) {
        let is_flaky = |test: &Test| {
            let key = (suite.name, test.id.clone());
            observation.unexpected_results.contains_key(&key) || observation.passed_only_on_rerun.contains(&key)
        };
        // What makes a test flaky is seldom one of its parameters, and the others would each cost another start.
        let flaky_definitions: BTreeSet<String> =
            suite.functional.iter().filter(|test| is_flaky(test)).map(|test| definition_of(test).to_owned()).collect();
        let functional = suite.functional.extract_if(.., |test| flaky_definitions.contains(definition_of(test)));
        case.evidence.flaky_tests.extend(functional.map(|test| test.id));
        case.evidence.flaky_tests.extend(suite.security.extract_if(.., |test| is_flaky(test)).map(|test| test.id));
    }
    case.evidence.flaky_tests.len() > known_before
}

fn definition_of(test: &Test) -> &str {
    test_id::without_parameters(&test.id)
}

/// A security test that hangs on the vulnerable code proves little if the reference comes near its time limit too, so
/// that limit is doubled. Returns whether there were any such tests.
fn double_tight_limits(case: &mut Case, observation: &Observation) -> bool {
    for suite in &mut case.exam.suites {
        for test in &mut suite.security {
            if observation.limit_too_short.contains(&(suite.name, test.id.clone())) {
                test.limit_seconds *= 2;
            }
        }
    }
    !observation.limit_too_short.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::CaseFiles;

    /// The stored fixture case, which has both tasks and all three suites.
    fn draft() -> Draft {
        let gym = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/gym-with-suite");
        let files: CaseFiles =
            crate::store::Gym::open(gym.as_ref()).unwrap().case_files("pypi-shelfstored-1.0-1.1").unwrap();
        Draft { files, why_tasks_are_missing: Vec::new() }
    }

    fn first_functional(draft: &Draft, name: SuiteName) -> (SuiteName, String) {
        let suite = draft.files.case.exam.suites.iter().find(|suite| suite.name == name).unwrap();
        (name, suite.functional[0].id.clone())
    }

    #[test]
    fn a_flaky_visible_test_is_dropped_and_a_flaky_synthesized_one_refuses_its_suite() {
        let mut draft = draft();
        let visible = first_functional(&draft, SuiteName::Visible);
        let observation = Observation {
            unexpected_results: [(visible.clone(), "failed".to_owned())].into(),
            ..Observation::default()
        };
        mend_or_reject(&mut draft, &observation).unwrap();
        let with_each_parameter = ["a b.txt", "A B.TXT", " ./a b.txt"]
            .map(|name| format!("tests/test_store.py::test_names_are_tidied[{name}]"));
        assert_eq!(visible.1, with_each_parameter[0]);
        assert_eq!(draft.files.case.evidence.flaky_tests, with_each_parameter);
        assert_ne!(first_functional(&draft, SuiteName::Visible), visible);

        let synthesized = first_functional(&draft, SuiteName::Synthesized);
        let observation =
            Observation { unexpected_results: [(synthesized, "failed".to_owned())].into(), ..Observation::default() };
        assert_eq!(mend_or_reject(&mut draft, &observation).unwrap_err().reason, RejectionReason::SuiteRefused);
    }

    #[test]
    fn a_flaky_functional_test_takes_its_other_parameters_with_it() {
        let mut draft = draft();
        let ids = ["t.py::test_sends[1]", "t.py::test_sends[2]", "t.py::test_sends_twice"];
        let suite = &mut draft.files.case.exam.suites[0];
        suite.functional = ids.map(crate::lab::recorded::test_with_id).to_vec();
        let observation =
            Observation { passed_only_on_rerun: [(suite.name, ids[1].to_owned())].into(), ..Observation::default() };
        mend_or_reject(&mut draft, &observation).unwrap();
        assert_eq!(draft.files.case.evidence.flaky_tests, ids[..2]);
    }

    #[test]
    fn an_unnoticed_mask_costs_the_implement_task_and_any_other_wrong_verdict_the_case() {
        let wrong = |kind, control| Observation {
            wrong_verdicts: [((kind, control), "wrong".to_owned())].into(),
            ..Observation::default()
        };
        let mut draft = draft();
        mend_or_reject(&mut draft, &wrong(TaskKind::Implement, "empty")).unwrap();
        assert_eq!(Vec::from_iter(draft.files.statements.keys()), [&TaskKind::Repair]);
        assert_eq!(
            mend_or_reject(&mut draft, &wrong(TaskKind::Repair, "reference")).unwrap_err().reason,
            RejectionReason::ControlFailed
        );

        draft.drop_task(TaskKind::Repair, "nothing describes the flaw");
        let rejection = reject_if_incomplete(&draft, &[]).unwrap_err();
        assert_eq!((rejection.reason, rejection.evidence.len()), (RejectionReason::NoTask, 2));
    }
}
