//! Who makes the attempts, and with which settings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::hint::Setting;
use crate::agent::{Budget, InstalledAgent};
use crate::grade::GRADER_VERSION;
use crate::machine::Machine;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::record::{Digest, FORMAT, SuiteName, Trajectory};
use crate::store::Gym;

/// A gym on this machine, whose tasks run in its sandboxes.
pub struct LocalGym<'a> {
    pub machine: &'a Machine,
    pub gym: &'a Gym,
}

/// Where the tasks come from, and where they run and are graded.
pub trait Place {
    /// The suite that the user chose, if any.
    fn chosen_suite(&self) -> Option<SuiteName>;
    fn grader_version(&self) -> u32;
}

impl Place for LocalGym<'_> {
    fn chosen_suite(&self) -> Option<SuiteName> {
        self.gym.chosen_suite()
    }

    fn grader_version(&self) -> u32 {
        GRADER_VERSION
    }
}

/// The built-in agent with a model, or an outside agent, set up to attempt tasks.
pub struct Solver<'a, P = LocalGym<'a>> {
    pub place: P,
    /// What the attempts are credited to.
    pub name: String,
    pub model: Option<&'a Model>,
    pub outside_agent: Option<InstalledAgent>,
    pub prompts: &'a Prompts,
    pub setting: Setting,
    pub budget: Budget,
    /// How many attempts each task gets.
    pub samples: u64,
    pub jobs: usize,
}

impl<P: Place> Solver<'_, P> {
    /// All that has to stay the same for attempts to be comparable, as `run.json` records it.
    /// `task_templates` is how the names of the templates for this kind of task begin.
    pub(super) fn run_settings(&self, tasks: BTreeMap<String, Digest>, task_templates: &str) -> Value {
        let agent = self.outside_agent.as_ref().map(InstalledAgent::settings);
        let mut templates = vec![task_templates];
        if agent.is_none() {
            templates.push("agent-");
        }
        json!({
            "name": self.name,
            "model": self.model.map(|model| &model.settings),
            "agent": agent,
            "prompt": self.setting,
            "prompts": self.prompts.digest(&templates),
            "limits": self.budget,
            "tests": self.place.chosen_suite(),
            "grader": self.place.grader_version(),
            "tasks": tasks,
        })
    }

    pub(super) fn new_trajectory(&self, task: &str, task_hash: Digest, sample: u64) -> Trajectory {
        let agent = self.outside_agent.as_ref();
        Trajectory {
            format: FORMAT,
            task: task.to_owned(),
            task_hash: Some(task_hash),
            sample,
            model: self.name.clone(),
            agent: agent.map(|agent| agent.command.clone()),
            agent_name: agent.and_then(|agent| agent.name.clone()),
            agent_version: agent.and_then(|agent| agent.version.clone()),
            ..Trajectory::default()
        }
    }
}
