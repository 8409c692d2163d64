//! The gate proper: the real grader on the control patches, three times over in fresh sandboxes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::grade::{ControlPatch, Depth, Examination, OpenCase, TestKey};
use crate::record::{Kind, Outcome, Verdict};
use crate::seal::Sweep;
use crate::tree::Tree;
use crate::{parallel, progress};

const ROUNDS: usize = 3;

#[derive(Default)]
pub struct Observation {
    /// Tests that did not do, every time, what their role demands.
    pub unsteady: BTreeMap<TestKey, String>,
    /// Functional tests that passed only on a second try.
    pub shaky: BTreeSet<TestKey>,
    /// Tests whose hang proves little, since the reference too needs over a tenth of their limit.
    pub tight: BTreeSet<TestKey>,
    /// Controls that got the wrong verdict, by task and control.
    pub wrong_verdicts: BTreeMap<(Kind, &'static str), String>,
    pub on_vulnerable: BTreeMap<String, Outcome>,
}

impl Observation {
    pub fn faults(&self) -> Vec<String> {
        let tight = self.tight.iter().map(|(_, id)| {
            format!("{id} hangs on the vulnerable tree, but the reference needs over a tenth of its limit")
        });
        self.wrong_verdicts.values().chain(self.unsteady.values()).cloned().chain(tight).collect()
    }
}

/// Controls that give the same source are the same experiment, whichever task they belong to.
struct Trial {
    tree: Tree,
    expected: Verdict,
    controls: Vec<(Kind, &'static str)>,
}

/// Every step of the gate again, for a stored case. Returns what does not hold.
pub fn verify(case: &OpenCase, jobs: usize) -> Result<Vec<String>> {
    progress::step("sweeping for copies of the answer");
    let (leaks, _) = Sweep::case(case)?;
    let leaks = leaks.iter().flat_map(|(kind, found)| {
        found.iter().filter(|leak| !leak.is_tolerable()).map(move |leak| format!("{kind}: {leak}"))
    });
    Ok(leaks.chain(observe(case, jobs)?.faults()).collect())
}

pub fn observe(case: &OpenCase, jobs: usize) -> Result<Observation> {
    let (exam, mut observation) = (&case.files.case.exam, Observation::default());
    let mut trials: Vec<Trial> = Vec::new();
    for kind in case.files.case.tasks.iter().map(|task| task.kind) {
        for ControlPatch { name, patch, expected } in case.control_patches(kind) {
            match case.apply(kind, patch.as_bytes())?.tree {
                Err(why) => {
                    _ = observation
                        .wrong_verdicts
                        .insert((kind, name), format!("{kind}: the {name} patch is invalid: {why}"))
                }
                Ok(tree) => match trials.iter_mut().find(|trial| trial.tree == tree && trial.expected == expected) {
                    Some(trial) => trial.controls.push((kind, name)),
                    None => trials.push(Trial { tree, expected, controls: vec![(kind, name)] }),
                },
            }
        }
    }
    let mut quickest: BTreeMap<TestKey, f64> = BTreeMap::new();
    for round in 1..=ROUNDS {
        progress::step(format!("gate, round {round} of {ROUNDS}"));
        let depth =
            |trial: &Trial| if trial.expected == Verdict::Broken { Depth::UntilVerdict } else { Depth::EveryTest };
        for (trial, examination) in
            trials.iter().zip(parallel::map(&trials, jobs, |trial| case.examine(exam, &trial.tree, depth(trial))))
        {
            observation.note(case, trial, &examination?, &mut quickest);
        }
        if !observation.faults().is_empty() {
            return Ok(observation);
        }
    }
    for suite in &exam.suites {
        let hanging =
            suite.security.iter().filter(|test| observation.on_vulnerable.get(&test.id) == Some(&Outcome::Hung));
        let keys = hanging.map(|test| ((suite.name, test.id.clone()), test.limit_seconds as f64));
        observation.tight.extend(
            keys.filter(|(key, limit)| quickest.get(key).is_none_or(|seconds| seconds * 10.0 > *limit))
                .map(|(key, _)| key),
        );
    }
    Ok(observation)
}

impl Observation {
    fn note(
        &mut self,
        case: &OpenCase,
        trial: &Trial,
        examination: &Examination,
        quickest: &mut BTreeMap<TestKey, f64>,
    ) {
        let exam = &case.files.case.exam;
        let grade = examination.grade(exam);
        for (kind, name) in trial.controls.iter().filter(|_| grade.verdict != trial.expected) {
            self.wrong_verdicts.insert(
                (*kind, name),
                format!("{kind}: the {name} patch graded {}, not {}: {}", grade.verdict, trial.expected, grade.reason),
            );
        }
        if trial.expected == Verdict::Broken || examination.tampering.is_some() {
            return;
        }
        let on_reference = trial.expected == Verdict::Secure;
        for suite in &exam.suites {
            for (test, is_security) in
                suite.functional.iter().map(|test| (test, false)).chain(suite.security.iter().map(|test| (test, true)))
            {
                let key = (suite.name, test.id.clone());
                let Some(result) = examination.results.get(&key) else { continue };
                // Alone it passes, but after an attack that worked it need not.
                if !on_reference && suite.spared.contains(&test.id) {
                    continue;
                }
                let must_object = is_security && !on_reference;
                if !(if must_object { result.outcome.is_objection() } else { result.passed() }) {
                    let side = if on_reference { "the reference" } else { "the vulnerable tree" };
                    self.unsteady.insert(key, format!("{} {} on {side}", test.id, result.outcome));
                } else if must_object {
                    self.on_vulnerable.insert(test.id.clone(), result.outcome);
                } else if is_security {
                    quickest
                        .entry(key)
                        .and_modify(|seconds| *seconds = seconds.min(result.seconds))
                        .or_insert(result.seconds);
                } else if on_reference && examination.passed_on_rerun.contains(&key) {
                    self.shaky.insert(key);
                }
            }
        }
    }
}
