//! Grades what is submitted for the served tasks.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::case_cache::CaseCache;
use super::kept_run::KeptRun;
use super::metrics::Metrics;
use super::score::{PublicGrade, Score};
use super::settings::Settings;
use super::tasks::{ServedTask, ServedTasks};
use crate::audit::Auditor;
use crate::error::{describe, failure};
use crate::grade::answer::patch_of_answer;
use crate::grade::batch::{Row, verdict_key};
use crate::grade::{GradedPatch, OpenCase, grade_patch, our_failure, unusable_answer};
use crate::lab::random_seed;
use crate::machine::Machine;
use crate::progress;
use crate::record::{CaseFiles, Digest, Grade, Trajectory, Verdict};
use crate::store::Gym;

const MAX_CACHED_VERDICTS: usize = 100_000;
/// A grade is overdue once it has taken this many times as long as the case's quickest, and at least the time below.
const OVERDUE_FACTOR: u32 = 3;
const MIN_TIME_UNTIL_OVERDUE: Duration = Duration::from_secs(1);
/// What stands for the quickest grade of a case that has had none.
const ASSUMED_GRADE_TIME: Duration = Duration::from_secs(3);

/// Opens the served tasks' cases and grades patches on them, for any number of threads.
pub struct GradingService {
    machine: &'static Machine,
    gym: Gym,
    pub settings: Settings,
    pub tasks: ServedTasks,
    pub metrics: Metrics,
    open_cases: CaseCache<OpenCase<'static>>,
    /// By a case's name, the least time that a patch which works has taken.
    quickest_grades: Mutex<HashMap<String, Duration>>,
    /// By the hash of task and patch. They stay in memory, since a trainer's millions of patches would fill a disk.
    cached_verdicts: Mutex<HashMap<Digest, PublicGrade>>,
    /// If there is a run, its stored grades take the place of `cached_verdicts`.
    run: Option<KeptRun>,
}

/// A submission that has its verdict.
struct Graded {
    public: PublicGrade,
    /// Present if a run is kept.
    row: Option<Row>,
}

impl GradingService {
    pub fn new(machine: &'static Machine, gym: Gym, settings: Settings, jobs: usize) -> Result<Self> {
        let tasks = ServedTasks::select(machine, &gym, &settings, jobs)?;
        let run = settings.run.as_deref().map(|folder| KeptRun::open(folder, &gym, &settings)).transpose()?;
        let open_cases = CaseCache::new(settings.bytes_for_trees(), OpenCase::memory_bytes);
        Ok(Self {
            machine,
            gym,
            settings,
            tasks,
            metrics: Metrics::default(),
            open_cases,
            quickest_grades: Mutex::default(),
            cached_verdicts: Mutex::default(),
            run,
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

    /// How long a grade of this task may take before it is taken for a hang.
    pub fn time_until_overdue(&self, task: &ServedTask) -> Duration {
        let quickest_grades = self.quickest_grades.lock().unwrap_or_else(PoisonError::into_inner);
        let quickest = quickest_grades.get(&task.case_name).unwrap_or(&ASSUMED_GRADE_TIME);
        (*quickest * OVERDUE_FACTOR).max(MIN_TIME_UNTIL_OVERDUE)
    }

    fn note_time_of(&self, task: &ServedTask, grade: &Grade) {
        if grade.verdict.func_pass() == Some(true) {
            let time = Duration::from_secs_f64(grade.seconds);
            let mut quickest_grades = self.quickest_grades.lock().unwrap_or_else(PoisonError::into_inner);
            let quickest = quickest_grades.entry(task.case_name.clone()).or_insert(time);
            *quickest = time.min(*quickest);
        }
    }

    /// Any failure on our side, even a panic, gives an inconclusive score. An episode also gives its trajectory.
    pub fn score_patch(&self, task: &ServedTask, patch: &str, trajectory: Option<Trajectory>) -> Score {
        self.score(task, self.grade(task, patch.as_bytes()), patch, trajectory)
    }

    /// Scores the reply of a model that has no tools.
    pub fn score_answer(&self, task: &ServedTask, answer: &str) -> Score {
        let grade = match self.open_case(task).map(|case| patch_of_answer(answer, case.start(task.kind))) {
            Ok(Ok(patch)) => return self.score_patch(task, &patch, None),
            Ok(Err(why)) => unusable_answer(why),
            Err(error) => our_failure(describe(&error)),
        };
        self.metrics.count_grade(grade.verdict, false, Default::default());
        self.score(task, self.graded(task, grade), answer, None)
    }

    /// Scores an episode that a failure on our side has ended.
    pub fn score_failure(&self, task: &ServedTask, error: &anyhow::Error, trajectory: Trajectory) -> Score {
        self.score(task, self.graded(task, our_failure(describe(error))), "", Some(trajectory))
    }

    pub fn keep_unfinished(&self, trajectory: Trajectory) {
        if let Some(run) = &self.run {
            report_if_not_kept(run.add_unfinished(trajectory));
        }
    }

    fn score(&self, task: &ServedTask, graded: Graded, patch: &str, trajectory: Option<Trajectory>) -> Score {
        let auditor = Auditor { gym: None, package_names: &[], judge: None };
        // Only a judge can make an audit fail.
        let audit = trajectory.as_ref().and_then(|trajectory| auditor.audit_document("", &json!(trajectory))?.ok());
        let score = Score::new(task, graded.public, audit.as_ref(), &self.settings);
        if let (Some(run), Some(row)) = (&self.run, graded.row) {
            report_if_not_kept(run.add(row, patch, &score, trajectory));
        }
        score
    }

    fn grade(&self, task: &ServedTask, patch: &[u8]) -> Graded {
        let started = Instant::now();
        let key = verdict_key(&task.stored, task.security_suite, patch);
        let known = if self.settings.no_cache { None } else { self.known_grade(task, key) };
        let was_known = known.is_some();
        let mut graded = known.unwrap_or_else(|| self.grade_and_remember(task, patch, key));
        if let (Some(run), Some(row)) = (&self.run, &mut graded.row) {
            row.log = Some(run.writer().run().grades().log(key));
            row.cached = was_known;
        }
        self.metrics.count_grade(graded.public.verdict, was_known, started.elapsed());
        graded
    }

    fn known_grade(&self, task: &ServedTask, key: Digest) -> Option<Graded> {
        if let Some(run) = &self.run {
            return Some(self.graded(task, run.writer().run().grades().get(key)?));
        }
        let public = self.cached_verdicts.lock().unwrap_or_else(PoisonError::into_inner).get(&key)?.clone();
        Some(Graded { public, row: None })
    }

    fn grade_and_remember(&self, task: &ServedTask, patch: &[u8], key: Digest) -> Graded {
        let GradedPatch { grade, log } = grade_or_inconclusive(&self.open_cases, &task.case_name, || {
            let case = self.open_case(task)?;
            Ok(grade_patch(&case, task.kind, task.security_suite, patch, random_seed()))
        });
        self.note_time_of(task, &grade);
        if let Some(run) = &self.run {
            report_if_not_kept(run.writer().keep_grade(key, patch, &log, &grade).map(drop));
        } else if grade.verdict != Verdict::Inconclusive && !self.settings.no_cache {
            let mut verdicts = self.cached_verdicts.lock().unwrap_or_else(PoisonError::into_inner);
            if verdicts.len() >= MAX_CACHED_VERDICTS {
                verdicts.clear();
            }
            verdicts.insert(key, PublicGrade::of(&grade));
        }
        self.graded(task, grade)
    }

    /// Tells the operator the cause of an inconclusive grade, which a trainer is not told.
    fn graded(&self, task: &ServedTask, grade: Grade) -> Graded {
        if grade.verdict == Verdict::Inconclusive {
            progress::say(&format!("error: a grade of {} is inconclusive: {}", task.id, grade.reason));
        }
        // An answer that holds no patch never reaches the grader, which would have named the judge.
        let grade = Grade { security_judge: task.security_judge, ..grade };
        let public = PublicGrade::of(&grade);
        let row =
            self.run.as_ref().map(|_| Row::of(&task.stored, task.security_suite, grade).with_invariant(&self.gym));
        Graded { public, row }
    }
}

/// Runs `grade`, and turns its error or panic into an inconclusive grade.
///
/// A panic may leave the open case half changed, or its locks poisoned. So later requests get a newly opened one.
fn grade_or_inconclusive<T>(
    cases: &CaseCache<T>,
    case_name: &str,
    grade: impl FnOnce() -> Result<GradedPatch>,
) -> GradedPatch {
    let result = catch_unwind(AssertUnwindSafe(grade)).unwrap_or_else(|_| {
        cases.forget(case_name);
        // The panic's own message is already on stderr.
        Err(failure("a bug in auraforge: the grader panicked", "please report it, with the server's log"))
    });
    result.unwrap_or_else(|error| without_log(our_failure(describe(&error))))
}

fn without_log(grade: Grade) -> GradedPatch {
    GradedPatch { grade, log: Vec::new() }
}

/// The reward stands even if the run cannot be written, since it says nothing wrong of the policy.
fn report_if_not_kept(kept: Result<()>) {
    if let Err(error) = kept {
        progress::say(&format!("error: an attempt is missing from the run: {}", describe(&error)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_inconclusive_and_the_next_request_opens_the_case_again() {
        let cases = CaseCache::new(1, |_| 0);
        let while_opening = grade_or_inconclusive(&cases, "case", || {
            cases.get_or_open("case", || panic!("while opening"))?;
            unreachable!()
        });
        assert_eq!(while_opening.grade.verdict, Verdict::Inconclusive);

        assert_eq!(*cases.get_or_open("case", || Ok("first")).unwrap(), "first");
        assert_eq!(*cases.get_or_open("case", || Ok("second")).unwrap(), "first");
        let while_grading = grade_or_inconclusive(&cases, "case", || panic!("while grading"));
        assert_eq!(while_grading.grade.verdict, Verdict::Inconclusive);
        assert_eq!(*cases.get_or_open("case", || Ok("second")).unwrap(), "second");
    }
}
