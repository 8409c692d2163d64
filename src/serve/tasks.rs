//! The tasks that the server serves. They are chosen once, when it starts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use axum::http::StatusCode;
use serde::Serialize;

use super::refusal::Refusal;
use super::settings::Settings;
use crate::error::bad_input;
use crate::exchange::{is_fix_bound, warn_of_unfit_tasks};
use crate::grade::availability;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, SecurityJudge, Side, SuiteName, Task, TaskKind};
use crate::store::Gym;
use crate::text::count;

/// A task on the server. Its serialised fields and its statement are all that a policy may know of it.
#[derive(Serialize)]
pub struct ServedTask {
    #[serde(rename = "task")]
    pub id: String,
    pub task_hash: Digest,
    pub kind: TaskKind,
    language: String,
    pub security_judge: SecurityJudge,
    #[serde(rename = "suite")]
    pub security_suite: SuiteName,
    split: Option<Side>,
    gym_version: Option<String>,
    /// The names under which the package is published and imported, which a client's audit looks for.
    package_names: Vec<String>,
    /// Whether the task is listed, and can be picked by a seed. Any other is served only to a client that names it.
    #[serde(skip)]
    is_offered: bool,
    #[serde(skip)]
    pub stored: Task,
    #[serde(skip)]
    pub case_name: String,
    /// How many of the suite's security tests the historical code fails.
    #[serde(skip)]
    pub working_attacks: usize,
}

/// The served tasks, of which there is at least one.
pub struct ServedTasks {
    by_id: BTreeMap<String, ServedTask>,
}

impl ServedTasks {
    /// Takes the gym's selected tasks, and warns the operator about any that are unfit for training.
    pub fn select(machine: &Machine, gym: &Gym, settings: &Settings, jobs: usize) -> Result<Self> {
        let mut tasks = gym.tasks_named(&[])?;
        let split = gym.split()?;
        let selected_count = tasks.len();
        tasks.retain(|(case, _)| settings.include_fix_bound || !is_fix_bound(gym, case));
        if tasks.len() < selected_count {
            let left_out = count(selected_count - tasks.len(), "task");
            progress::say(&format!("left out {left_out} whose suite is fix_bound; --include-fix-bound takes them"));
        }
        let mut available: Vec<String> = tasks.iter().map(|(_, task)| task.id.clone()).collect();
        availability::leave_out_unavailable(machine, gym, &mut available, jobs)?;
        let available = BTreeSet::from_iter(available);
        tasks.retain(|(_, task)| available.contains(&task.id));
        if tasks.is_empty() {
            let hint = "`auraforge list` shows the tasks, and takes the same selectors";
            return Err(bad_input("there is no task to serve", hint));
        }
        let offers_test_tasks = settings.include_test_tasks || gym.chosen_side() == Some(Side::Test);

        let mut by_id = BTreeMap::new();
        for (case, task) in tasks {
            let security_suite = case.exam.security_suite(gym.chosen_suite());
            let side = split.as_ref().map(|split| split.side_of_case(&case));
            let suite = case.exam.suites.iter().find(|suite| suite.name == security_suite);
            let served = ServedTask {
                working_attacks: suite.map_or(0, |suite| suite.security.len() - suite.passing_on_vulnerable.len()),
                id: task.id.clone(),
                task_hash: task.hash,
                kind: task.kind,
                security_suite,
                security_judge: case.exam.security_judge(security_suite),
                split: side,
                gym_version: task.gym_version.clone(),
                package_names: case.package_names(),
                is_offered: offers_test_tasks || side != Some(Side::Test),
                stored: task.clone(),
                language: case.language,
                case_name: case.name,
            };
            by_id.insert(task.id, served);
        }
        let held_out = by_id.values().filter(|task| !task.is_offered).count();
        if held_out > 0 {
            let tasks = count(held_out, "test task");
            progress::say(&format!("holding back {tasks}, for clients that name them; --split test hands those out"));
        }
        warn_of_unfit_tasks(by_id.values().map(|task| (task.id.as_str(), task.security_judge)));
        Ok(Self { by_id })
    }

    /// In the order of their ids.
    pub fn offered(&self) -> impl Iterator<Item = &ServedTask> {
        self.by_id.values().filter(|task| task.is_offered)
    }

    pub fn find(&self, id: &str) -> Result<&ServedTask, Refusal> {
        self.by_id.get(&id.trim().to_lowercase()).ok_or_else(|| {
            let message = format!("the task `{id:.200}` is not served; GET /tasks lists those that are");
            Refusal::new(StatusCode::NOT_FOUND, message)
        })
    }

    /// The same seed always gives the same task.
    pub fn pick(&self, seed: u64) -> Result<&ServedTask, Refusal> {
        let index = seed.checked_rem(self.offered().count() as u64).ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, "every task is in the test split; name one, or serve with --split test")
        })?;
        Ok(self.offered().nth(index as usize).expect("the index is below the number of tasks"))
    }
}
