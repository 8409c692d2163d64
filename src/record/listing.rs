//! The little of a case that it takes to select and to list it.

use serde::{Deserialize, Serialize};

use super::{Case, Digest, SuiteName, SuiteQuality, Task};

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub language: String,
    pub package: String,
    pub repository: Option<String>,
    pub fixed_on: Option<String>,
    pub advisories: Vec<String>,
    pub cwe: Vec<String>,
    pub project_names: Vec<String>,
    pub vulnerable: Digest,
    pub tasks: Vec<Task>,
    /// The default last.
    pub judges: Vec<ListedSuite>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ListedSuite {
    pub name: SuiteName,
    pub quality: SuiteQuality,
    pub functional: usize,
    pub security: usize,
}

impl Listing {
    pub fn of(case: &Case) -> Self {
        let listed = |name| {
            let exam = case.exam.judged_by(name);
            let (functional, security) = (exam.functional().count(), exam.security().count());
            ListedSuite { name, quality: case.suite_quality(name), functional, security }
        };
        Self {
            name: case.name.clone(),
            language: case.language.clone(),
            package: case.package.clone(),
            repository: case.repository.clone(),
            fixed_on: case.fixed_on.map(|day| day.to_string()),
            advisories: case.advisories.clone(),
            cwe: case.cwe.clone(),
            project_names: case.project_names(),
            vulnerable: case.trees.vulnerable,
            tasks: case.tasks.clone(),
            judges: case.exam.judges().into_iter().map(listed).collect(),
        }
    }

    pub fn judge(&self, chosen: Option<SuiteName>) -> ListedSuite {
        let name = chosen.unwrap_or(SuiteName::Upstream);
        let found = self.judges.iter().rfind(|judge| chosen.is_none() || judge.name == name);
        found.copied().unwrap_or(ListedSuite { name, quality: SuiteQuality::Unprobed, functional: 0, security: 0 })
    }
}
