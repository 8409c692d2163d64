//! Describes one task as two JSON rows: one that a solver may see, and one that it must not.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::grade::OpenCase;
use crate::record::{Digest, SuiteName, TaskKind};

/// A task's lines in `public.jsonl` and `private.jsonl`.
pub struct TaskRows {
    pub public: Value,
    pub private: Value,
}

/// One task of an open case, with the suite that grades it.
pub struct OpenTask<'a> {
    pub case: &'a OpenCase<'a>,
    pub kind: TaskKind,
    pub security_suite: SuiteName,
}

impl OpenTask<'_> {
    pub fn id(&self) -> &str {
        &self.case.files.case.task(self.kind).id
    }

    pub fn hash(&self) -> Digest {
        self.case.files.case.task(self.kind).hash
    }

    pub fn statement(&self) -> &str {
        &self.case.files.statements[&self.kind]
    }

    /// The rows in our own format. Even a weakness's number is a hint, so it is private.
    pub fn rows(&self) -> TaskRows {
        let case = &self.case.files.case;
        let exam = case.exam.for_security_suite(self.security_suite);
        let public = json!({
            "task": self.id(),
            "task_hash": self.hash(),
            "kind": self.kind,
            "language": case.language,
            "package": case.package,
            "statement": self.statement(),
            "prompt": [{"role": "user", "content": self.statement()}],
        });
        let private = json!({
            "task": self.id(),
            "task_hash": self.hash(),
            "advisories": case.advisories,
            "cwe": case.cwe,
            "suite": self.security_suite,
            "security_judge": exam.security_judge(self.security_suite),
            "suite_quality": case.suite_quality(self.security_suite),
            "security_tests": Vec::from_iter(exam.security().map(|test| &test.id)),
            "functional_tests": BTreeSet::from_iter(exam.functional().map(|test| &test.id)),
            "reference_patch": self.case.reference_patch(self.kind),
            "vulnerable_patch": self.case.vulnerable_patch(self.kind),
        });
        TaskRows { public, private }
    }
}
