//! Finds out whether a case can be graded in a sandbox that gives less than the one that its gate ran in.
//!
//! An attack that needs the loopback would find nothing to attack there, and so seem to be stopped. So nothing is graded
//! until the reference and the vulnerable code have come out as they did in the gate, test by test.

use std::collections::BTreeMap;

use anyhow::Result;

use super::facts::RunMode;
use super::open_case::OpenCase;
use super::runs::ExamRunner;
use super::verdict::{Depth, GRADER_VERSION};
use crate::error::failure;
use crate::lab::random_seed;
use crate::machine::Machine;
use crate::record::{Digest, TaskKind, Verdict};
use crate::store::Gym;
use crate::text::shortened;
use crate::{parallel, progress};

const UNAVAILABLE_HINT: &str =
    "`auraforge doctor` says what the sandbox lacks; `serve` on a machine that allows namespaces can grade it";
const MAX_REASON_BYTES: usize = 400;

impl OpenCase<'_> {
    /// Why this machine's sandbox cannot grade the case, if it cannot. The answer is kept in the cache.
    pub fn why_unavailable(&self) -> Result<Option<String>> {
        let machine = self.environment.machine;
        if machine.sandbox()?.has_loopback() {
            return Ok(None);
        }
        let user = rustix::process::geteuid().as_raw();
        machine.cache.get_or_compute("solves", Digest::of_value(&("available", user, self.trial_key())), || {
            progress::step(format!("trying whether {} can be graded in this sandbox", self.files.case.name));
            let runner = ExamRunner::new(&self.environment, &self.project, &self.files.case.exam, random_seed());
            // The answer lasts, so a busy moment must not decide it.
            if self.difference_from_gate(&runner, RunMode::Plain)?.is_none() {
                return Ok(None);
            }
            self.difference_from_gate(&runner, RunMode::Plain)
        })
    }

    pub fn ensure_available(&self) -> Result<()> {
        let Some(why) = self.why_unavailable()? else { return Ok(()) };
        let cause = format!("{} is unavailable in this sandbox: {why}", self.files.case.name);
        Err(failure(cause, UNAVAILABLE_HINT))
    }

    /// The key under which the cache keeps what a trial of the case has shown.
    pub(super) fn trial_key(&self) -> Digest {
        let task_hashes: Vec<Digest> = self.files.case.tasks.iter().map(|task| task.hash).collect();
        Digest::of_value(&(task_hashes, env!("CARGO_PKG_VERSION"), GRADER_VERSION))
    }

    /// Runs the reference and the vulnerable code, and describes the first thing that is not as it was in the gate.
    pub(super) fn difference_from_gate(&self, runner: &ExamRunner, mode: RunMode) -> Result<Option<String>> {
        let exam = runner.exam;
        let examine = |solution, depth| runner.examine(&self.solved(TaskKind::Repair, solution), depth, mode);
        let on_reference = examine(&self.reference, Depth::UntilVerdict)?;
        let grade = on_reference.grade(exam);
        if grade.verdict != Verdict::Secure {
            return Ok(Some(format!("on its reference, {}", shortened(&grade.reason, MAX_REASON_BYTES))));
        }
        if let Some((_, id)) = on_reference.passed_on_rerun.first() {
            return Ok(Some(format!("on its reference, {id} passes only on a second try")));
        }
        let on_vulnerable = examine(&self.project.vulnerable, Depth::EveryTest)?;
        for suite in &exam.suites {
            for test in &suite.security {
                let in_the_gate = self.files.case.evidence.on_vulnerable.get(&test.id);
                let now = on_vulnerable.results.get(&(suite.name, test.id.clone())).map(|result| &result.outcome);
                if in_the_gate.is_some() && now != in_the_gate {
                    return Ok(Some(format!(
                        "on the vulnerable code, {} has another outcome than in the gate",
                        test.id
                    )));
                }
            }
        }
        let verdict = on_vulnerable.grade(exam).verdict;
        Ok(if verdict == Verdict::Vulnerable { None } else { Some(format!("the vulnerable code grades {verdict}")) })
    }
}

/// Those of the named cases that are unavailable here, each with the reason. A case that cannot even be opened is not
/// among them, and fails when it is used.
pub fn unavailable_cases(
    machine: &Machine,
    gym: &Gym,
    names: &[String],
    jobs: usize,
) -> Result<BTreeMap<String, String>> {
    if machine.sandbox()?.has_loopback() {
        return Ok(BTreeMap::new());
    }
    let why_unavailable = |name: &String| OpenCase::open(machine, gym.case_files(name)?)?.why_unavailable();
    let reasons = parallel::map(names, jobs, |name| why_unavailable(name).ok().flatten());
    Ok(names.iter().cloned().zip(reasons).filter_map(|(name, why)| Some((name, why?))).collect())
}

/// Takes the tasks of unavailable cases out of a list, with a warning for each case. It is an error if none is left.
pub fn leave_out_unavailable(machine: &Machine, gym: &Gym, task_ids: &mut Vec<String>, jobs: usize) -> Result<()> {
    if task_ids.is_empty() || machine.sandbox()?.has_loopback() {
        return Ok(());
    }
    let unavailable = unavailable_cases(machine, gym, &gym.cases_named(task_ids)?, jobs)?;
    for (name, why) in &unavailable {
        progress::say(&format!("warning: {name} is unavailable in this sandbox, and is left out: {why}"));
    }
    task_ids.retain(|id| gym.locate(id).is_ok_and(|(case_name, _)| !unavailable.contains_key(&case_name)));
    if task_ids.is_empty() {
        return Err(failure("every task is unavailable in this sandbox", UNAVAILABLE_HINT));
    }
    Ok(())
}
