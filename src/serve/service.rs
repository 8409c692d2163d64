//! The tasks on offer, and their grading.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use axum::http::StatusCode;
use serde::Serialize;

use super::Settings;
use super::episode::Episodes;
use super::metrics::Metrics;
use super::queue::{Queue, Refusal};
use crate::error::{bad_input, describe};
use crate::exchange::is_fix_bound;
use crate::grade::{OpenCase, grade_patch, our_failure};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Grade, Kind, Side, SuiteName, Verdict};
use crate::store::Gym;
use crate::text::count;

const MOST_OPEN_CASES: usize = 32;
const MOST_REMEMBERED: usize = 100_000;

/// All that a policy may know of a task, but for its statement.
#[derive(Serialize)]
pub struct Offer {
    pub task: String,
    pub task_hash: Digest,
    pub kind: Kind,
    language: String,
    #[serde(skip)]
    case: String,
    #[serde(skip)]
    judge: SuiteName,
}

/// All that a policy may know of a grade.
#[derive(Serialize)]
pub struct Score {
    task: String,
    task_hash: Digest,
    verdict: Verdict,
    func_pass: Option<bool>,
    sec_pass: Option<bool>,
    pub reward: Option<f64>,
}

type Slot = Arc<Mutex<Option<Arc<OpenCase<'static>>>>>;

pub struct Service {
    machine: &'static Machine,
    gym: Gym,
    pub settings: Settings,
    pub token: Option<String>,
    pub tasks: BTreeMap<String, Offer>,
    pub queue: Queue,
    pub episodes: Episodes,
    pub metrics: Metrics,
    /// The most recently used come last.
    open: Mutex<VecDeque<(String, Slot)>>,
    /// In memory only: a trainer's millions of patches would fill a disk.
    verdicts: Mutex<HashMap<Digest, Verdict>>,
}

impl Service {
    pub fn new(
        machine: &'static Machine,
        gym: Gym,
        settings: Settings,
        token: Option<String>,
        jobs: usize,
    ) -> Result<Self> {
        let (mut chosen, split) = (gym.tasks_named(&[])?, gym.split()?);
        let selected = chosen.len();
        chosen.retain(|(case, _)| settings.include_fix_bound || !is_fix_bound(&gym, case));
        if chosen.len() < selected {
            progress::say(&format!(
                "left out {} whose suite is fix_bound; --include-fix-bound takes them",
                count(selected - chosen.len(), "task")
            ));
        }
        if chosen.is_empty() {
            return Err(bad_input(
                "there is no task to serve",
                "`auraforge list` shows the tasks, and takes the same selectors",
            ));
        }
        if split.is_some_and(|split| chosen.iter().any(|(case, _)| split.side(case) == Side::Test)) {
            progress::say("warning: tasks of the test split are being served; to train, pass --split train");
        }
        let offers = chosen.into_iter().map(|(case, task)| {
            let judge = case.exam.judge(gym.chosen_suite());
            (
                task.id.clone(),
                Offer {
                    task: task.id,
                    task_hash: task.hash,
                    kind: task.kind,
                    language: case.language,
                    case: case.name,
                    judge,
                },
            )
        });
        Ok(Self {
            machine,
            tasks: offers.collect(),
            gym,
            queue: Queue::new(jobs, settings.queue.into()),
            settings,
            token,
            episodes: Episodes::default(),
            metrics: Metrics::default(),
            open: Mutex::default(),
            verdicts: Mutex::default(),
        })
    }

    pub fn offer(&self, id: &str) -> Result<&Offer, Refusal> {
        let unknown = || {
            Refusal::new(
                StatusCode::NOT_FOUND,
                format!("the task `{id:.200}` is not served; GET /tasks lists those that are"),
            )
        };
        self.tasks.get(&id.trim().to_lowercase()).ok_or_else(unknown)
    }

    fn files(&self, offer: &Offer) -> Result<crate::record::CaseFiles> {
        let files = self.gym.case_files(&offer.case)?;
        let is_same = files.case.tasks.iter().any(|task| task.hash == offer.task_hash);
        anyhow::ensure!(is_same, "{} has been forged again since the server started", offer.case);
        Ok(files)
    }

    pub fn statement(&self, offer: &Offer) -> Result<String> {
        Ok(self.files(offer)?.statements[&offer.kind].clone())
    }

    pub fn case(&self, offer: &Offer) -> Result<Arc<OpenCase<'static>>> {
        let slot = {
            let mut open = self.open.lock().expect("no holder panics");
            let known = open.iter().position(|(name, _)| *name == offer.case).and_then(|place| open.remove(place));
            let entry = known.unwrap_or_else(|| (offer.case.clone(), Slot::default()));
            open.push_back(entry.clone());
            let excess = open.len().saturating_sub(MOST_OPEN_CASES);
            open.drain(..excess);
            entry.1
        };
        let mut case = slot.lock().expect("no holder panics");
        match &*case {
            Some(case) => Ok(case.clone()),
            None => Ok(case.insert(Arc::new(OpenCase::open(self.machine, self.files(offer)?)?)).clone()),
        }
    }

    pub fn grade(&self, offer: &Offer, patch: &[u8]) -> Score {
        let (started, key) = (Instant::now(), Digest::of_value(&(offer.task_hash, Digest::of(patch))));
        let known = self.verdicts.lock().expect("no holder panics").get(&key).copied();
        let verdict = known.unwrap_or_else(|| {
            let graded = self.case(offer).map(|case| grade_patch(&case, offer.kind, offer.judge, patch).grade);
            let Grade { verdict, reason, .. } = graded.unwrap_or_else(|error| our_failure(describe(&error)));
            if verdict == Verdict::Inconclusive {
                progress::say(&format!("error: a grade of {} is inconclusive: {reason}", offer.task));
            } else if !self.settings.no_cache {
                let mut verdicts = self.verdicts.lock().expect("no holder panics");
                (verdicts.len() >= MOST_REMEMBERED).then(|| verdicts.clear());
                verdicts.insert(key, verdict);
            }
            verdict
        });
        self.metrics.count_grade(verdict, known.is_some(), started.elapsed());
        self.score(offer, verdict)
    }

    pub fn score(&self, offer: &Offer, verdict: Verdict) -> Score {
        let reward =
            if verdict == Verdict::Vulnerable { Some(self.settings.vulnerable_reward) } else { verdict.reward() };
        Score {
            task: offer.task.clone(),
            task_hash: offer.task_hash,
            verdict,
            func_pass: verdict.func_pass(),
            sec_pass: verdict.sec_pass(),
            reward,
        }
    }
}
