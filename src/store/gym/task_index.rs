//! An index of a gym's tasks by the names that users know, other than the tasks' own ids.

use std::collections::BTreeMap;

use crate::record::{Case, TaskKind};

/// All keys are in lower case.
#[derive(Default)]
pub struct TaskIndex {
    /// A task's case name and kind, by its id in the benchmark that it was imported from.
    pub by_imported_id: BTreeMap<String, (String, TaskKind)>,
    /// The ids of the tasks that were made from an advisory or a package.
    pub by_advisory_or_package: BTreeMap<String, Vec<String>>,
}

impl TaskIndex {
    pub fn of(cases: impl Iterator<Item = Case>) -> Self {
        let mut index = Self::default();
        for case in cases {
            for task in &case.tasks {
                if let Some(imported_id) = &task.imported_id {
                    index.by_imported_id.insert(imported_id.to_lowercase(), (case.name.clone(), task.kind));
                }
            }
            for name in case.advisories.iter().chain([&case.package]) {
                let ids = index.by_advisory_or_package.entry(name.to_lowercase()).or_default();
                ids.extend(case.tasks.iter().map(|task| task.id.clone()));
            }
        }
        index
    }
}
