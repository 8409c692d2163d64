//! Grades one patch, by taking each step that the verdict asks for until it has decided.

use std::time::Instant;

use anyhow::Result;

use super::facts::{Decision, Fact, OurFailure, Step, Subject};
use super::open_case::OpenCase;
use super::runs::ExamRunner;
use super::{shortcut, verdict};
use crate::error::{cause_and_hint, describe, is_storage_full};
use crate::record::{DecidingTest, Discarded, Grade, SuiteName, TaskKind, Verdict};
use crate::text::shortened;
use crate::tree::Tree;

const MAX_TEST_CODE_BYTES: usize = 1500;

/// A patch's grade, and the output of its tests.
pub struct GradedPatch {
    pub grade: Grade,
    pub log: Vec<u8>,
}

/// Grades a patch for one of the case's tasks, with the security tests of `security_suite`.
/// This cannot fail: a failure on our side is a grade too, `inconclusive`.
pub fn grade_patch(case: &OpenCase, kind: TaskKind, security_suite: SuiteName, patch: &[u8], seed: u64) -> GradedPatch {
    let started = Instant::now();
    if let Err(error) = case.ensure_available() {
        return GradedPatch { grade: verdict::our_failure(describe(&error)), log: Vec::new() };
    }
    let exam = case.files.case.exam.for_security_suite(security_suite);
    let mut grader = Grader {
        case,
        kind,
        patch,
        security_suite,
        runner: ExamRunner::new(&case.environment, &case.project, &exam, seed),
        patched_tree: Tree::default(),
        discarded: Vec::new(),
        log: Vec::new(),
    };
    let mut facts = Vec::new();
    let mut grade = loop {
        match verdict::decide(&exam, &case.environment.locked.limits, &facts) {
            Decision::Done(grade) => break grade,
            Decision::Next(step) => facts.push(grader.take(&step).unwrap_or_else(|error| failed(&error, case))),
        }
    };
    if !grader.discarded.is_empty() && grader.patched_tree == *case.start(kind) {
        grade.reason = format!("none of the patch's changes was kept; {}", grade.reason);
    }
    if grade.verdict == Verdict::Secure {
        grade.fix_overlap = case.fix_text(kind).overlap(case.start(kind), &grader.patched_tree);
    }
    if grade.verdict == Verdict::Vulnerable {
        grade.failed_test_code = grade.deciding_tests.first().and_then(|failed| code_of(case, failed));
    }
    let grade = Grade {
        discarded: grader.discarded,
        seconds: started.elapsed().as_millis() as f64 / 1000.0,
        seed: Some(seed),
        security_judge: exam.security_judge(security_suite),
        ..grade
    };
    GradedPatch { grade, log: grader.log }
}

/// The definition of an in-process test. A black-box check needs none, since its message gives the input.
fn code_of(case: &OpenCase, failed: &DecidingTest) -> Option<String> {
    let test = case.files.case.exam.security().find(|test| test.id == failed.id && !test.is_black_box())?;
    let tree = case.project.with_suite(&case.reference, failed.suite);
    let bytes = tree.get(&test.file)?.bytes();
    let definition = &bytes[case.project.language.test_definition(bytes, &test.id)?];
    Some(shortened(String::from_utf8_lossy(definition).trim_matches(['\n', '\r']), MAX_TEST_CODE_BYTES))
}

fn failed(error: &anyhow::Error, case: &OpenCase) -> Fact {
    let (cause, _) = cause_and_hint(error);
    // A program's message may quote a file's name, which the patch chooses. So only the system's own word counts.
    let is_full_disk = is_storage_full(error) || case.environment.machine.cache.is_disk_full();
    Fact::Failed(OurFailure { cause, message: describe(error), is_full_disk })
}

struct Grader<'a> {
    case: &'a OpenCase<'a>,
    kind: TaskKind,
    patch: &'a [u8],
    security_suite: SuiteName,
    runner: ExamRunner<'a>,
    /// Empty until the patch has been applied.
    patched_tree: Tree,
    discarded: Vec<Discarded>,
    /// The output of the patch's own runs. The reference's is left out, since a traceback would show the fix.
    log: Vec<u8>,
}

impl Grader<'_> {
    fn take(&mut self, step: &Step) -> Result<Fact> {
        match step {
            Step::Apply(Subject::Patch) => {
                let applied = self.case.apply(self.kind, self.patch)?;
                self.discarded = applied.discarded;
                self.patched_tree = match applied.tree {
                    Ok(tree) => tree,
                    Err(why) => return Ok(Fact::NotApplied(why)),
                };
                let shortcut = shortcut::for_next_grade(self.case, self.kind, self.security_suite, &self.patched_tree);
                self.runner.preloads = self.case.shortcut.preloads.get();
                Ok(Fact::Applied { shortcut })
            }
            // The reference's tree is known already. Its patch is applied to show that applying works on this machine.
            Step::Apply(Subject::Reference) => {
                match self.case.apply(self.kind, self.case.reference_patch(self.kind).as_bytes())?.tree {
                    Ok(_) => Ok(Fact::Applied { shortcut: None }),
                    Err(why) => Ok(Fact::NotApplied(why)),
                }
            }
            Step::RunTests(request) if request.subject == Subject::Patch => {
                let finished = self.runner.run(&self.patched_tree, request)?;
                self.log.extend(finished.log);
                Ok(finished.fact)
            }
            Step::RunTests(request) => {
                let reference = self.case.solved(self.kind, &self.case.reference);
                Ok(self.runner.run(&reference, request)?.fact)
            }
        }
    }
}
