//! Finds the cases and tasks that the user names.

use std::collections::BTreeMap;

use anyhow::Result;

use super::root::Gym;
use super::task_index::TaskIndex;
use crate::error::bad_input;
use crate::record::{Case, Task, TaskKind};
use crate::text::some_of;

impl Gym {
    /// The case name and kind of the task with this id. Fails if the task is not selected.
    pub fn locate(&self, id: &str) -> Result<(String, TaskKind)> {
        let (name, kind) = self.locate_any(id)?;
        self.ensure_selected(&name, kind)?;
        Ok((name, kind))
    }

    fn ensure_selected(&self, name: &str, kind: TaskKind) -> Result<()> {
        if self.is_selected(name, kind)? {
            return Ok(());
        }
        Err(bad_input(
            format!("{name}.{kind} is not among the selected tasks"),
            "leave out --split, --kind, --language, --cwe, --security-suite or --shard",
        ))
    }

    /// The case name and kind of a task, selected or not. `id` is `CASE.KIND`, or the id that a task was imported with.
    pub fn locate_any(&self, id: &str) -> Result<(String, TaskKind)> {
        let id = id.trim().to_lowercase();
        let (name, kind) = id.rsplit_once('.').unwrap_or((&id, ""));
        if kind.starts_with("review") {
            return Err(bad_input(
                format!("`{id}` is no task that takes commands or patches"),
                "`auraforge list --kind review` shows the review tasks, and `auraforge solve --kind review` runs them",
            ));
        }
        // A case's name may hold dots, so the id may be a case's name without a kind.
        if self.has_case(&id) {
            return Err(no_such_task_in_case(&id, &self.case(&id)?));
        }
        if !self.has_case(name) {
            return self.locate_imported(&id);
        }
        let case = self.case(name)?;
        match case.tasks.iter().find(|task| task.kind.to_string() == kind) {
            Some(task) => Ok((name.to_owned(), task.kind)),
            None => Err(no_such_task_in_case(&id, &case)),
        }
    }

    fn locate_imported(&self, id: &str) -> Result<(String, TaskKind)> {
        let index = self.task_index.get_or_init(|| self.readable_cases().map(TaskIndex::of).unwrap_or_default());
        if let Some(task) = index.by_imported_id.get(id) {
            return Ok(task.clone());
        }
        // People know a case by its advisory or its package, and may have given that in place of an id.
        let hint = match index.by_advisory_or_package.get(id) {
            Some(ids) => format!("name one of its tasks: {}", some_of(ids, 4)),
            None => "`auraforge list` shows the tasks".to_owned(),
        };
        Err(bad_input(format!("there is no task `{id}` in {}", self.root.display()), hint))
    }

    /// The names of the cases that are given by name or by a task's id. With none given, every selected case.
    /// Fails if that leaves no case.
    pub fn cases_named(&self, names_or_ids: &[String]) -> Result<Vec<String>> {
        if !names_or_ids.is_empty() {
            return names_or_ids.iter().map(|name_or_id| self.case_name_of(name_or_id)).collect();
        }
        let names = self.case_names()?;
        if names.is_empty() {
            return Err(bad_input("the gym has no cases to work on", "`auraforge forge` adds some"));
        }
        Ok(names)
    }

    fn case_name_of(&self, name_or_id: &str) -> Result<String> {
        if self.has_case(name_or_id) {
            return Ok(name_or_id.to_owned());
        }
        let (name, _) = self.locate(name_or_id)?;
        Ok(name)
    }

    /// The tasks with these ids that are in the selected shard. With no ids given, every selected task.
    /// They are sorted by case and kind.
    pub fn tasks_named(&self, ids: &[String]) -> Result<Vec<(Case, Task)>> {
        let mut tasks = BTreeMap::new();
        if ids.is_empty() {
            for name in self.case_names()? {
                let case = self.case(&name)?;
                for task in self.selected_tasks(&case) {
                    tasks.insert((name.clone(), task.kind), (case.clone(), task.clone()));
                }
            }
        }
        for id in ids {
            let (name, kind) = self.locate_any(id)?;
            if !self.is_in_shard(&name) {
                continue;
            }
            self.ensure_selected(&name, kind)?;
            let case = self.case(&name)?;
            let task = case.task(kind).clone();
            tasks.insert((name, kind), (case, task));
        }
        Ok(tasks.into_values().collect())
    }
}

fn no_such_task_in_case(id: &str, case: &Case) -> anyhow::Error {
    let ids = some_of(case.tasks.iter().map(|task| &task.id), 3);
    bad_input(format!("there is no task `{id}`"), format!("that case has {ids}"))
}
