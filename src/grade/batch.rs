//! Grades many predictions: in parallel, each case opened once, and no work done twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use serde::Serialize;

use super::grader::{GradedPatch, grade_patch};
use super::open_case::OpenCase;
use super::predictions::Prediction;
use super::verdict::{GRADER_VERSION, our_failure};
use crate::error::describe;
use crate::machine::Machine;
use crate::parallel;
use crate::progress::Counter;
use crate::record::{DecidingTest, Digest, Discarded, Grade, Kind, Limit, Outcome, SuiteName, Task, Verdict};
use crate::store::{Gym, Run, VerdictStore};

/// One line of `grade --json`.
#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    pub instance_id: Option<String>,
    pub model_name_or_path: Option<String>,
    pub sample: Option<u64>,
    pub task_hash: Option<Digest>,
    pub kind: Option<Kind>,
    pub suite: Option<SuiteName>,
    pub verdict: Option<Verdict>,
    pub func_pass: Option<bool>,
    pub sec_pass: Option<bool>,
    pub reward: Option<f64>,
    pub reason: String,
    pub evidence: Option<Outcome>,
    pub limit: Option<Limit>,
    pub deciding_tests: Vec<DecidingTest>,
    pub discarded: Vec<Discarded>,
    pub log: Option<PathBuf>,
    pub seconds: Option<f64>,
    pub cached: bool,
    /// Its task is not among those that were selected.
    pub skipped: bool,
}

impl Row {
    pub fn of(task: &Task, judge: SuiteName, grade: Grade) -> Self {
        let Grade { verdict, reason, evidence, limit, deciding_tests, discarded, seconds, seed: _ } = grade;
        Self {
            instance_id: Some(task.id.clone()),
            task_hash: Some(task.hash),
            kind: Some(task.kind),
            suite: Some(judge),
            verdict: Some(verdict),
            func_pass: verdict.func_pass(),
            sec_pass: verdict.sec_pass(),
            reward: verdict.reward(),
            seconds: Some(seconds),
            reason,
            evidence,
            limit,
            deciding_tests,
            discarded,
            ..Self::default()
        }
    }
}

fn key_of(task: &Task, judge: SuiteName, patch: &[u8]) -> Digest {
    let key = Digest::of_value(&(task.hash, Digest::of(patch), GRADER_VERSION));
    if judge == SuiteName::Upstream { key } else { Digest::of_value(&(key, judge)) }
}

pub struct Batch<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
    pub run: Option<&'a Run>,
    pub use_cache: bool,
    pub jobs: usize,
}

/// Opened by whoever needs it first. The error is why it could not be.
type LazyCase<'a> = OnceLock<Result<OpenCase<'a>, String>>;

/// A patch to grade, and the predictions that wait for it.
struct Work<'a> {
    case: String,
    task: Task,
    judge: SuiteName,
    patch: &'a [u8],
    rows: Vec<usize>,
    /// Shared by the work of one case. The last to finish frees the trees.
    opened: Mutex<Option<Arc<LazyCase<'a>>>>,
}

impl<'a> Batch<'a> {
    /// Hands over a row for every prediction, in their order, each as soon as it can.
    pub fn grade(&self, predictions: &'a [Prediction], mut deliver: impl FnMut(Row)) {
        let (work, mut ready) = self.plan(predictions);
        let mut due = 0;
        let mut flush = |ready: &mut BTreeMap<usize, Row>| {
            while let Some(row) = ready.remove(&due) {
                let Prediction { instance_id, model, sample, .. } = &predictions[due];
                deliver(Row {
                    instance_id: row.instance_id.or_else(|| instance_id.clone()),
                    model_name_or_path: model.clone(),
                    sample: *sample,
                    ..row
                });
                due += 1;
            }
        };
        flush(&mut ready);
        let counter = Counter::new("graded", work.len());
        let one = |work: &Work<'a>| {
            let row = self.row(work);
            counter.advance();
            Ok(row)
        };
        parallel::in_order(&work, self.jobs, one, |work, row| {
            let row = row.unwrap_or_else(|error| Row::of(&work.task, work.judge, our_failure(describe(&error))));
            ready.extend(work.rows.iter().map(|index| (*index, row.clone())));
            flush(&mut ready);
        });
    }

    /// The work, a case at a time, and the rows of predictions that cannot be graded.
    fn plan(&self, predictions: &'a [Prediction]) -> (Vec<Work<'a>>, BTreeMap<usize, Row>) {
        let (mut work, mut refused) = (Vec::<Work>::new(), BTreeMap::new());
        let mut selected = BTreeMap::new();
        let (mut tasks, mut cases, mut same) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for (index, prediction) in predictions.iter().enumerate() {
            let id = prediction.instance_id.as_deref().unwrap_or_default();
            let found = match &prediction.fault {
                Some(fault) => Err(fault.clone()),
                None => tasks
                    .entry(id)
                    .or_insert_with(|| self.task(id).map_err(|error| describe(&error).replace("\nhint: ", "; ")))
                    .clone(),
            };
            let Ok((case, task, judge)) =
                found.map_err(|reason| refused.insert(index, Row { reason, ..Row::default() }))
            else {
                continue;
            };
            if !*selected
                .entry(task.id.clone())
                .or_insert_with(|| self.gym.is_selected(&case, task.kind).unwrap_or(true))
            {
                refused.insert(
                    index,
                    Row { reason: "its task is not selected".to_owned(), skipped: true, ..Row::default() },
                );
                continue;
            }
            let key = key_of(&task, judge, &prediction.patch);
            let place = *same.entry((task.id.clone(), key, (!self.use_cache).then_some(index))).or_insert(work.len());
            if place == work.len() {
                let (_, opened) = cases.entry(case.clone()).or_insert_with(|| (index, Arc::default()));
                work.push(Work {
                    case,
                    task,
                    judge,
                    patch: &prediction.patch,
                    rows: Vec::new(),
                    opened: Some(Arc::clone(opened)).into(),
                });
            }
            work[place].rows.push(index);
        }
        work.sort_by_key(|work| cases[&work.case].0);
        (work, refused)
    }

    fn task(&self, id: &str) -> Result<(String, Task, SuiteName)> {
        let (name, kind) = self.gym.locate_any(id)?;
        let case = self.gym.case_files(&name)?.case;
        Ok((name, case.task(kind).clone(), case.exam.judge(self.gym.chosen_suite())))
    }

    fn row(&self, work: &Work<'a>) -> Row {
        let opened = work.opened.lock().expect("no holder panics").take().expect("each piece of work runs once");
        self.grade_one(&work.task, work.judge, work.patch, || {
            let open =
                || self.machine.while_starting(|| OpenCase::open(self.machine, self.gym.case_files(&work.case)?));
            opened
                .get_or_init(|| open().map_err(|error| describe(&error)))
                .as_ref()
                .map_err(|cause| anyhow::anyhow!("{cause}"))
        })
    }

    /// `case` is called only if the verdict is not known yet.
    pub fn grade_one<'c>(
        &self,
        task: &Task,
        judge: SuiteName,
        patch: &[u8],
        case: impl FnOnce() -> Result<&'c OpenCase<'c>>,
    ) -> Row {
        match self.find_or_grade(task, judge, patch, case) {
            Ok((grade, log, cached)) => Row { log: Some(log), cached, ..Row::of(task, judge, grade) },
            Err(error) => Row::of(task, judge, our_failure(describe(&error))),
        }
    }

    /// The grade, where its log is, and whether it was already known.
    fn find_or_grade<'c>(
        &self,
        task: &Task,
        judge: SuiteName,
        patch: &[u8],
        case: impl FnOnce() -> Result<&'c OpenCase<'c>>,
    ) -> Result<(Grade, PathBuf, bool)> {
        let key = key_of(task, judge, patch);
        let cache = VerdictStore(self.machine.cache.area("verdicts"));
        if let Some((run, grade)) = self.run.and_then(|run| Some((run, run.attempts.get(key)?))) {
            return Ok((grade, run.attempts.log(key), true));
        }
        let known = cache
            .get(key)
            .filter(|_| self.use_cache)
            .and_then(|grade| Some((grade, std::fs::read(cache.log(key)).ok()?)));
        let cached = known.is_some();
        let (grade, log) = match known {
            Some(known) => known,
            None => {
                let GradedPatch { grade, log } = grade_patch(case()?, task.kind, judge, patch);
                cache.keep(key, patch, &log, &grade)?;
                (grade, log)
            }
        };
        let Some(run) = self.run else { return Ok((grade, cache.log(key), cached)) };
        run.attempts.keep(key, patch, &log, &grade)?;
        Ok((grade, run.attempts.log(key), cached))
    }
}
