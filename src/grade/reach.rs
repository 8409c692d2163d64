//! Finds the functional tests that never call the functions which a task is about. A patch that changes nothing but the
//! bodies of those functions cannot make such a test fail.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::facts::TestKey;
use super::open_case::OpenCase;
use crate::lab::{Lab, OnHang, RunOptions};
use crate::language::{Language, Segment, SegmentKind, Selection, line_start};
use crate::record::{Exam, Suite, TaskKind};
use crate::tree::Tree;

/// Tests that wait for an answer from a stub could take long to fail. Those that have not run by then count as reaching.
const SEARCH_TIME_LIMIT: Duration = Duration::from_secs(120);

/// The functions that the mask or the fix changes, as the keys of their segments in each file of the vulnerable tree.
#[derive(Default)]
pub(super) struct Scope(BTreeMap<String, BTreeSet<String>>);

impl Scope {
    pub fn of(case: &OpenCase) -> Self {
        let language = case.project.language;
        let vulnerable = &case.project.vulnerable;
        let mut scope = Self::default();
        for changed in [&case.reference].into_iter().chain(&case.masked) {
            for path in vulnerable.changed_paths(changed) {
                let after = segments_in(language, changed, path).unwrap_or_default();
                for segment in segments_in(language, vulnerable, path).unwrap_or_default() {
                    let is_same =
                        |other: &Segment| other.key == segment.key && other.behaviour_hash == segment.behaviour_hash;
                    if segment.kind == SegmentKind::Function && segment.stub.is_some() && !after.iter().any(is_same) {
                        scope.0.entry(path.to_owned()).or_default().insert(segment.key);
                    }
                }
            }
        }
        scope
    }

    /// Whether a patched tree is the vulnerable code but for the bodies of these functions, and for new helpers of theirs.
    pub fn holds_all_changes(&self, case: &OpenCase, kind: TaskKind, patched: &Tree) -> bool {
        let language = case.project.language;
        let vulnerable = case.solved(kind, &case.project.vulnerable);
        vulnerable.changed_paths(patched).into_iter().all(|path| {
            let (Some(functions), Some(before), Some(after)) =
                (self.0.get(path), vulnerable.get(path), patched.get(path))
            else {
                return false;
            };
            before.mode == after.mode && differs_only_in(language, path, functions, before.bytes(), after.bytes())
        })
    }

    /// `tree` with a stub for each of these functions that says when it is called. `None` if the language has none.
    fn with_reporting_stubs(&self, language: &dyn Language, tree: &Tree) -> Option<Tree> {
        let mut stubbed = tree.clone();
        for (path, functions) in &self.0 {
            let mut bytes = tree.get(path)?.bytes().to_vec();
            // From the end of the file, so that earlier offsets stay valid.
            for segment in language.segments(path, &bytes)?.iter().rev() {
                if let Some(stub) = segment.stub.as_ref().filter(|_| functions.contains(&segment.key)) {
                    bytes.splice(stub.range.clone(), language.reporting_stub(stub)?);
                }
            }
            stubbed.write(path, bytes);
        }
        Some(stubbed)
    }
}

/// The functional tests that pass with stubs for the scope's functions, and call none of those. Passing alone would not
/// do, since a test may expect an error. Nor would calling none, since a test may use what a shared fixture's call gave.
pub(super) fn unreached_tests(case: &OpenCase, exam: &Exam, scope: &Scope) -> Result<BTreeSet<TestKey>> {
    let vulnerable = case.solved(TaskKind::Repair, &case.project.vulnerable);
    let Some(stubbed) = scope.with_reporting_stubs(case.project.language, &vulnerable) else {
        return Ok(BTreeSet::new());
    };
    let mut unreached = BTreeSet::new();
    let mut has_any_report = false;
    for Suite { name, functional, .. } in exam.suites.iter().filter(|suite| !suite.is_black_box()) {
        let options = RunOptions { total: SEARCH_TIME_LIMIT, ..RunOptions::generous(&exam.fix_only_names) };
        let tree = case.project.with_suite(&stubbed, *name);
        let selection = Selection::of_tests(functional);
        let run = case.environment.run_all(&tree, selection, &options.with_tests(functional), OnHang::NextFile)?;
        if run.reaching.contains(&None) {
            // The project calls the code as it loads, so any test may depend on it.
            return Ok(BTreeSet::new());
        }
        has_any_report |= !run.reaching.is_empty();
        for id in run.passed().into_iter().map(str::to_owned) {
            if !run.reaching.contains(&Some(id.clone())) {
                unreached.insert((*name, id));
            }
        }
    }
    // With no report at all, the stubs may be unable to send one.
    Ok(if has_any_report { unreached } else { BTreeSet::new() })
}

fn segments_in(language: &dyn Language, tree: &Tree, path: &str) -> Option<Vec<Segment>> {
    language.segments(path, tree.get(path)?.bytes())
}

/// Whether two versions of a file are the same, apart from the bodies of `functions` and what only those can use.
fn differs_only_in(
    language: &dyn Language,
    path: &str,
    functions: &BTreeSet<String>,
    before: &[u8],
    after: &[u8],
) -> bool {
    let (Some(old), Some(mut new)) = (language.segments(path, before), language.segments(path, after)) else {
        return false;
    };
    let old_words: BTreeSet<&[u8]> = before.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').collect();
    new.retain(|segment| old.iter().any(|known| known.key == segment.key) || !is_new_helper(segment, &old_words));
    let outside_of_bodies = |bytes: &[u8], segments: &[Segment]| -> Vec<Vec<u8>> {
        let mut texts = Vec::new();
        for segment in segments {
            let mut text = bytes[segment.range.clone()].to_vec();
            if let Some(stub) = segment.stub.as_ref().filter(|_| functions.contains(&segment.key)) {
                text.drain(stub.range.start - segment.range.start..stub.range.end - segment.range.start);
            }
            // Only blank lines may come and go between segments. Within one, they may be part of a text.
            let first_line = text.iter().position(|byte| !byte.is_ascii_whitespace()).map(|at| line_start(&text, at));
            texts.extend(first_line.map(|start| text[start..].trim_ascii_end().to_vec()));
        }
        texts
    };
    outside_of_bodies(before, &old) == outside_of_bodies(after, &new)
}

/// Whether a new segment only gives a meaning to names that the file has never used. A public method does not count,
/// since it may override one that a library calls, and a decorator may register its function anywhere.
fn is_new_helper(segment: &Segment, old_words: &BTreeSet<&[u8]>) -> bool {
    let has_only_new_names =
        !segment.defines.is_empty() && segment.defines.iter().all(|name| !old_words.contains(name.as_bytes()));
    let is_decorated = segment.stub.as_ref().is_some_and(|stub| stub.interface.starts_with('@'));
    let is_definition = matches!(segment.kind, SegmentKind::Function | SegmentKind::Constant);
    let is_helper = is_definition && !is_decorated && (segment.is_private || !segment.is_member());
    has_only_new_names && (is_helper || segment.kind == SegmentKind::Import)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "import os\n\nLIMIT = 1\n\nclass A:\n    def f(self, x=1):\n        return len(x)\n\n    def g(self):\n        return 2\n";

    fn is_within_scope(old: &str, new: &str) -> bool {
        assert!(BEFORE.contains(old));
        let python = crate::language::named("python").unwrap();
        let segments = python.segments("a.py", BEFORE.as_bytes()).unwrap();
        let functions = segments.into_iter().filter(|segment| segment.name() == Some("f")).map(|segment| segment.key);
        differs_only_in(python, "a.py", &functions.collect(), BEFORE.as_bytes(), BEFORE.replace(old, new).as_bytes())
    }

    #[test]
    fn a_new_body_with_its_imports_and_helpers_is_within_scope() {
        assert!(is_within_scope("return len(x)", "check(x)\n        return 3"));
        assert!(is_within_scope("import os\n", "import os\nimport re\n\nWORD = re.compile('a')\ndef check(x): pass\n"));
        assert!(is_within_scope("    def g", "    def _helper(self): pass\n\n\n    def g"));
    }

    #[test]
    fn whatever_other_code_could_notice_is_not() {
        for (old, new) in [
            ("return 2", "return 3"),
            ("LIMIT = 1", "LIMIT = 2"),
            ("x=1", "x=2"),
            ("import os\n", ""),
            ("import os\n", "import os\nos.sep = '|'\n"),
            ("import os\n", "import os\ndef len(x): return 0\n"),
            ("import os\n", "import os\nfrom a import *\n"),
            ("import os\n", "import os\n@register\ndef hook(): pass\n"),
            ("    def g", "    def __eq__(self, other): return True\n    def g"),
            ("    def g", "    def visit_Call(self): pass\n    def g"),
            ("return len(x)", "return ("),
        ] {
            assert!(!is_within_scope(old, new), "{new}");
        }
    }
}
