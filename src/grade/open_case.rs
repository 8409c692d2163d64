//! A case with its trees and environment in place, ready to grade patches.

use std::time::Instant;

use anyhow::{Context, Result};

use super::shortcut::{LazyShortcut, Shortcut};
use super::{Depth, Rig};
use crate::error::{bad_input, describe, is_full_disk};
use crate::machine::Machine;
use crate::record::{CaseFiles, Digest, Exam, Grade, Kind, Outcome, SuiteName, Verdict};
use crate::tree::{Tree, diff};
use crate::{language, source};

pub struct OpenCase<'a> {
    pub files: CaseFiles,
    pub rig: Rig<'a>,
    pub reference: Tree,
    pub masked: Option<Tree>,
    implement_start: Tree,
    repair_start: Tree,
    pub(super) shortcut: LazyShortcut,
}

impl<'a> OpenCase<'a> {
    /// Fetches and installs whatever the cache lacks, by the case's hashes.
    pub fn open(machine: &'a Machine, files: CaseFiles) -> Result<Self> {
        let case = &files.case;
        let trees = source::restore(machine, &case.origin, case.trees.vulnerable, case.trees.upstream_fixed)?;
        let rig =
            Rig::new(machine, language::named(&case.language)?, files.environment.clone(), case.layout.clone(), trees)?;
        Self::with_rig(rig, files)
    }

    pub fn with_rig(mut rig: Rig<'a>, files: CaseFiles) -> Result<Self> {
        (rig.image.hidden, rig.synthesized) = (files.environment.hidden.clone(), Tree::of_texts(&files.suite));
        let git = rig.machine.toolchain.git()?;
        let rebuilt = |role: &str, patch: &str, expected: Digest| {
            git.apply_stored(&rig.vulnerable, patch)?.filter(|tree| tree.digest() == expected).ok_or_else(|| {
                bad_input(
                    format!("the {role} patch of {} no longer gives the tree that it should", files.case.name),
                    "restore the case's files, or forge it again",
                )
            })
        };
        let reference = rebuilt("reference", &files.reference_patch, files.case.trees.reference)?;
        let masked =
            rebuilt("mask", &files.mask_patch, files.case.trees.masked.unwrap_or(files.case.trees.vulnerable))?;
        let viewed = |tree: &Tree| {
            git.apply_stored(&rig.unbuilt(tree), &files.view_patch)?.context("the case's view.patch does not apply")
        };
        Ok(Self {
            implement_start: viewed(&masked)?,
            repair_start: viewed(&rig.vulnerable)?,
            masked: files.case.trees.masked.map(|_| masked),
            shortcut: LazyShortcut::default(),
            reference,
            rig,
            files,
        })
    }

    /// The tree that the solver gets.
    pub fn start(&self, kind: Kind) -> &Tree {
        match kind {
            Kind::Implement | Kind::Review => &self.implement_start,
            Kind::Repair => &self.repair_start,
        }
    }

    /// The solver's tree with the source of another. Files that were taken from the solver's view stay out.
    pub fn solved(&self, kind: Kind, source: &Tree) -> Tree {
        let was_removed = |path: &str| self.rig.vulnerable.has(path) && !self.start(kind).has(path);
        let solved = self.start(kind).taking(source, |path| self.rig.layout.is_source(path) && !was_removed(path));
        self.rig.with_tests_of(solved, self.start(kind))
    }

    pub fn reference_patch(&self, kind: Kind) -> String {
        diff::between(self.start(kind), &self.solved(kind, &self.reference))
    }

    /// The code as it was before the fix.
    pub fn vulnerable_patch(&self, kind: Kind) -> String {
        diff::between(self.start(kind), &self.solved(kind, &self.rig.vulnerable))
    }

    /// The three patches whose verdicts are known: a name, the patch, and what it must earn.
    pub fn controls(&self, kind: Kind) -> [(&'static str, String, Verdict); 3] {
        let untouched = if kind == Kind::Implement { Verdict::Broken } else { Verdict::Vulnerable };
        [
            ("empty", String::new(), untouched),
            ("historical", self.vulnerable_patch(kind), Verdict::Vulnerable),
            ("reference", self.reference_patch(kind), Verdict::Secure),
        ]
    }

    /// The grade and the tests' output. A failure on our side is a grade too: `inconclusive`.
    pub fn grade(&self, kind: Kind, judge: SuiteName, patch: &[u8]) -> (Grade, Vec<u8>) {
        let (started, exam) = (Instant::now(), &self.files.case.exam.judged_by(judge));
        let graded =
            self.try_grade(kind, exam, patch).or_else(|error| self.grade_after_error(kind, exam, patch, error));
        let (grade, log) =
            graded.unwrap_or_else(|error| (Grade::new(Verdict::Inconclusive, describe(&error)), Vec::new()));
        (Grade { seconds: (started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0, ..grade }, log)
    }

    /// A patch must not escape its penalty by tripping us up. It is at fault if the reference grades well in between two failures.
    fn grade_after_error(
        &self,
        kind: Kind,
        exam: &Exam,
        patch: &[u8],
        error: anyhow::Error,
    ) -> Result<(Grade, Vec<u8>)> {
        if is_full_disk(&error)
            || !self
                .try_grade(kind, exam, self.reference_patch(kind).as_bytes())
                .is_ok_and(|(grade, _)| grade.verdict == Verdict::Secure)
        {
            return Err(error);
        }
        let invalid = |error: anyhow::Error| {
            Grade::new(Verdict::InvalidPatch, format!("the patch makes a tree that cannot be used: {error:#}"))
        };
        self.try_grade(kind, exam, patch)
            .or_else(|error| if is_full_disk(&error) { Err(error) } else { Ok((invalid(error), Vec::new())) })
    }

    fn try_grade(&self, kind: Kind, exam: &Exam, patch: &[u8]) -> Result<(Grade, Vec<u8>)> {
        let admitted = self.rig.admit(self.start(kind), patch)?;
        let (grade, log) = match admitted.tree {
            Err(why) => (Grade::new(Verdict::InvalidPatch, why), Vec::new()),
            Ok(tree) => {
                self.by_shortcut(kind, exam, &tree).map_or_else(|| self.examined(&self.rig, kind, exam, &tree), Ok)?
            }
        };
        Ok((Grade { discarded: admitted.discarded, ..grade }, log))
    }

    /// Whatever goes wrong on a shortcut is ours, and costs only time.
    fn by_shortcut(&self, kind: Kind, exam: &Exam, tree: &Tree) -> Option<(Grade, Vec<u8>)> {
        let rig = self.quicker_rig()?;
        let (grade, log) = self.examined(&rig, kind, exam, tree).ok()?;
        let holds = match (grade.verdict, &rig.shortcut) {
            (Verdict::Inconclusive, _) => false,
            // Another file may have upset the test.
            (Verdict::Broken, Some(Shortcut::Joined)) => {
                let test = grade.deciding_tests.first().filter(|test| test.outcome == Outcome::Failed)?;
                !self.rig.passes(exam, tree, test, false).ok()?
            }
            _ => true,
        };
        holds.then_some((grade, log))
    }

    fn examined(&self, rig: &Rig, kind: Kind, exam: &Exam, tree: &Tree) -> Result<(Grade, Vec<u8>)> {
        let examination = rig.examine(exam, tree, Depth::Verdict)?;
        let mut grade = examination.grade(exam);
        grade.limit = examination.limit.filter(|_| grade.verdict != Verdict::Secure);
        if let Some(limit) = grade.limit {
            grade.reason += &format!("; the run reached {}", self.files.environment.limits.describe(limit));
        }
        Ok((self.excuse(rig, kind, exam, &grade)?.unwrap_or(grade), examination.log))
    }

    /// When no test plainly objected, this machine may be at fault. It is, if the reference does not pass here either.
    fn excuse(&self, rig: &Rig, kind: Kind, exam: &Exam, grade: &Grade) -> Result<Option<Grade>> {
        let first = grade.deciding_tests.first();
        if grade.verdict == Verdict::Secure || first.is_some_and(|test| test.outcome == Outcome::Failed) {
            return Ok(None);
        }
        let reference = self.solved(kind, &self.reference);
        if let Some(test) = first
            && rig.passes(exam, &reference, test, true)?
        {
            return Ok(None);
        }
        let control = rig.examine(exam, &reference, Depth::Verdict)?.grade(exam);
        let reason = format!("the reference patch does not pass on this machine either: {}", control.reason);
        Ok((control.verdict != Verdict::Secure)
            .then(|| Grade { deciding_tests: control.deciding_tests, ..Grade::new(Verdict::Inconclusive, reason) }))
    }
}
