//! A server's tasks, and its grades.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::connection::{Connection, Repeat};
use crate::error::bad_input;
use crate::grade::batch::Row;
use crate::record::{Digest, SecurityJudge, Selectors, Side, SuiteName, Task, TaskKind, Verdict};

/// A task as a server describes it.
#[derive(Clone, Deserialize)]
pub struct RemoteTask {
    #[serde(rename = "task")]
    pub id: String,
    task_hash: Digest,
    pub kind: TaskKind,
    language: String,
    split: Option<Side>,
    pub suite: SuiteName,
    security_judge: SecurityJudge,
    gym_version: Option<String>,
    pub package_names: Vec<String>,
}

/// What a server tells of a grade. It names no hidden test.
#[derive(Clone, Deserialize)]
pub struct Score {
    verdict: Verdict,
    reason: String,
}

impl RemoteTask {
    pub fn case_name(&self) -> &str {
        self.id.rsplit_once('.').map_or(&self.id, |(case, _kind)| case)
    }

    /// The task as a gym would hold it, as far as a client may know it.
    pub fn as_task(&self) -> Task {
        Task {
            id: self.id.clone(),
            kind: self.kind,
            hash: self.task_hash,
            statement_author: String::new(),
            imported_id: None,
            gym_version: self.gym_version.clone(),
        }
    }

    pub fn is_selected(&self, selectors: &Selectors) -> bool {
        (selectors.kinds.is_empty() || selectors.kinds.contains(&self.kind))
            && selectors.selects_language(&self.language)
            && selectors.is_in_shard(self.case_name())
            && (selectors.split.is_none() || selectors.split == self.split)
    }

    /// The row of a grade. Its reward is that of any other row, whatever rewards the server gives to trainers.
    pub fn row(&self, score: Score) -> Row {
        let Score { verdict, reason } = score;
        Row {
            instance_id: Some(self.id.clone()),
            task_hash: Some(self.task_hash),
            gym_version: self.gym_version.clone(),
            kind: Some(self.kind),
            suite: Some(self.suite),
            security_judge: if verdict == Verdict::Inconclusive { None } else { Some(self.security_judge) },
            verdict: Some(verdict),
            func_pass: verdict.func_pass(),
            sec_pass: verdict.sec_pass(),
            reward: verdict.reward(),
            reason,
            ..Row::default()
        }
    }
}

pub struct Server {
    pub(super) connection: Connection,
    /// The version of the server's rules for verdicts.
    pub grader_version: u32,
    /// The tasks that the server lists. It holds test tasks back, for clients that name them.
    listed_tasks: Vec<RemoteTask>,
}

impl Server {
    pub fn connect(url: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Listing {
            tasks: Vec<RemoteTask>,
            grader: u32,
        }
        let connection = Connection::new(url)?;
        let listing: Listing = connection.get(&["tasks"])?;
        Ok(Self { connection, grader_version: listing.grader, listed_tasks: listing.tasks })
    }

    pub fn task(&self, id: &str) -> Result<RemoteTask> {
        match self.listed_tasks.iter().find(|task| task.id == id) {
            Some(task) => Ok(task.clone()),
            None => self.connection.get(&["tasks", id]),
        }
    }

    /// The selected ones among the named tasks, or with no names among the listed ones. They come in the order of ids.
    pub fn selected_tasks(&self, ids: &[String], selectors: &Selectors) -> Result<Vec<RemoteTask>> {
        if !selectors.cwes.is_empty() || selectors.suite.is_some() {
            let cause = "a server tells neither a task's weakness nor its other suites";
            return Err(bad_input(cause, "give --cwe and --security-suite to `auraforge serve`"));
        }
        let mut tasks = self.listed_tasks.clone();
        if !ids.is_empty() {
            tasks = ids.iter().map(|id| self.task(id)).collect::<Result<_>>()?;
        }
        tasks.retain(|task| task.is_selected(selectors));
        tasks.sort_by(|one, other| one.id.cmp(&other.id));
        tasks.dedup_by(|one, other| one.id == other.id);
        Ok(tasks)
    }

    pub fn grade(&self, task: &RemoteTask, patch: &str) -> Result<Score> {
        self.connection.post("grade", &json!({"task": task.id, "patch": patch}), Repeat::Safe)
    }
}
