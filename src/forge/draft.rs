//! A case while it is being forged, when it can still lose a task or a suite.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::installed_fix::InstalledFix;
use crate::grade::OpenCase;
use crate::record::{CaseFiles, SuiteName, TaskKind};

pub const UNTESTED_FEATURE: &str = "no functional test notices when the feature is taken out";

/// A case that is not finished. Its task hashes are filled in last, once nothing else can change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub files: CaseFiles,
    /// For each kind of task that the case lacks, the reason. These are the evidence if it is rejected for that.
    pub why_tasks_are_missing: Vec<String>,
}

impl Draft {
    pub fn open<'a>(&self, installed: &InstalledFix<'a>) -> Result<OpenCase<'a>> {
        OpenCase::in_environment(&installed.project, &installed.environment, self.files.clone())
    }

    pub fn warn(&mut self, warning: String) {
        self.files.case.evidence.warnings.push(warning);
    }

    pub fn has_task(&self, kind: TaskKind) -> bool {
        self.files.statements.contains_key(&kind)
    }

    /// Records why the case has no task of this kind, and removes the task if it was there.
    pub fn drop_task(&mut self, kind: TaskKind, why: &str) {
        let explanation = format!("no {kind} task: {why}");
        self.warn(explanation.clone());
        self.why_tasks_are_missing.push(explanation);
        let files = &mut self.files;
        files.case.tasks.retain(|task| task.kind != kind);
        files.statements.remove(&kind);
        if kind == TaskKind::Implement {
            files.case.evidence.masked_symbols.clear();
            files.case.trees.masked = None;
            files.mask_patch.clear();
        }
    }

    /// Takes upstream's security tests away, so that only the synthesized suite can decide a verdict.
    pub fn drop_upstream_suite(&mut self, why: &str) {
        let upstream = self.files.case.exam.suites.iter_mut().find(|suite| suite.name == SuiteName::Upstream);
        if let Some(suite) = upstream.filter(|suite| !suite.security.is_empty()) {
            suite.security.clear();
            self.warn(format!("there is no upstream suite: {why}"));
        }
    }
}
