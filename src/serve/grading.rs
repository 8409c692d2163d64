//! Grades patches for the served tasks, and turns verdicts into rewards.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use super::case_cache::CaseCache;
use super::metrics::Metrics;
use super::settings::Settings;
use super::tasks::{ServedTask, ServedTasks};
use crate::error::{describe, failure};
use crate::grade::{OpenCase, grade_patch, our_failure};
use crate::lab::random_seed;
use crate::machine::Machine;
use crate::progress;
use crate::record::{CaseFiles, Digest, Grade, Verdict};
use crate::store::Gym;

const MAX_CACHED_VERDICTS: usize = 100_000;

/// All that a policy may know of a grade.
#[derive(Serialize)]
pub struct Score {
    task: String,
    task_hash: Digest,
    verdict: Verdict,
    func_pass: Option<bool>,
    sec_pass: Option<bool>,
    /// `None` for an inconclusive grade.
    pub reward: Option<f64>,
}

/// Opens the served tasks' cases and grades patches on them, for any number of threads.
pub struct GradingService {
    machine: &'static Machine,
    gym: Gym,
    pub settings: Settings,
    pub tasks: ServedTasks,
    pub metrics: Metrics,
    open_cases: CaseCache<OpenCase<'static>>,
    /// By the hash of task and patch. They stay in memory, since a trainer's millions of patches would fill a disk.
    cached_verdicts: Mutex<HashMap<Digest, Verdict>>,
}

impl GradingService {
    pub fn new(machine: &'static Machine, gym: Gym, settings: Settings) -> Result<Self> {
        let tasks = ServedTasks::select(&gym, settings.include_fix_bound)?;
        Ok(Self {
            machine,
            gym,
            settings,
            tasks,
            metrics: Metrics::default(),
            open_cases: CaseCache::new(),
            cached_verdicts: Mutex::default(),
        })
    }

    pub fn statement(&self, task: &ServedTask) -> Result<String> {
        Ok(self.read_case(task)?.statements[&task.kind].clone())
    }

    pub fn open_case(&self, task: &ServedTask) -> Result<Arc<OpenCase<'static>>> {
        self.open_cases.get_or_open(&task.case_name, || OpenCase::open(self.machine, self.read_case(task)?))
    }

    fn read_case(&self, task: &ServedTask) -> Result<CaseFiles> {
        let files = self.gym.case_files(&task.case_name)?;
        let is_unchanged = files.case.tasks.iter().any(|stored| stored.hash == task.task_hash);
        anyhow::ensure!(is_unchanged, "{} has been forged again since the server started", task.case_name);
        Ok(files)
    }

    /// Any failure on our side, even a panic, gives an inconclusive score.
    pub fn grade(&self, task: &ServedTask, patch: &[u8]) -> Score {
        let started = Instant::now();
        let key = Digest::of_value(&(task.task_hash, Digest::of(patch)));
        let cached = self.cached_verdicts.lock().unwrap_or_else(PoisonError::into_inner).get(&key).copied();
        let verdict = cached.unwrap_or_else(|| self.grade_and_cache(task, patch, key));
        self.metrics.count_grade(verdict, cached.is_some(), started.elapsed());
        self.score(task, verdict)
    }

    fn grade_and_cache(&self, task: &ServedTask, patch: &[u8], key: Digest) -> Verdict {
        let grade = grade_or_inconclusive(&self.open_cases, &task.case_name, || {
            let case = self.open_case(task)?;
            Ok(grade_patch(&case, task.kind, task.security_suite, patch, random_seed()).grade)
        });
        if grade.verdict == Verdict::Inconclusive {
            progress::say(&format!("error: a grade of {} is inconclusive: {}", task.id, grade.reason));
        } else if !self.settings.no_cache {
            let mut verdicts = self.cached_verdicts.lock().unwrap_or_else(PoisonError::into_inner);
            if verdicts.len() >= MAX_CACHED_VERDICTS {
                verdicts.clear();
            }
            verdicts.insert(key, grade.verdict);
        }
        grade.verdict
    }

    pub fn score(&self, task: &ServedTask, verdict: Verdict) -> Score {
        let reward =
            if verdict == Verdict::Vulnerable { Some(self.settings.vulnerable_reward) } else { verdict.reward() };
        Score {
            task: task.id.clone(),
            task_hash: task.task_hash,
            verdict,
            func_pass: verdict.func_pass(),
            sec_pass: verdict.sec_pass(),
            reward,
        }
    }
}

/// Runs `grade`, and turns its error or panic into an inconclusive grade.
///
/// A panic may leave the open case half changed, or its locks poisoned. So later requests get a newly opened one.
fn grade_or_inconclusive<T>(cases: &CaseCache<T>, case_name: &str, grade: impl FnOnce() -> Result<Grade>) -> Grade {
    let result = catch_unwind(AssertUnwindSafe(grade)).unwrap_or_else(|_| {
        cases.forget(case_name);
        // The panic's own message is already on stderr.
        Err(failure("a bug in auraforge: the grader panicked", "please report it, with the server's log"))
    });
    result.unwrap_or_else(|error| our_failure(describe(&error)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_inconclusive_and_the_next_request_opens_the_case_again() {
        let cases = CaseCache::new();
        let while_opening = grade_or_inconclusive(&cases, "case", || {
            cases.get_or_open("case", || panic!("while opening"))?;
            unreachable!()
        });
        assert_eq!(while_opening.verdict, Verdict::Inconclusive);

        assert_eq!(*cases.get_or_open("case", || Ok("first")).unwrap(), "first");
        assert_eq!(*cases.get_or_open("case", || Ok("second")).unwrap(), "first");
        let while_grading = grade_or_inconclusive(&cases, "case", || panic!("while grading"));
        assert_eq!(while_grading.verdict, Verdict::Inconclusive);
        assert_eq!(*cases.get_or_open("case", || Ok("second")).unwrap(), "second");
    }
}
