//! A case with its trees and its environment in place.

use std::sync::OnceLock;

use anyhow::{Context, Result};

use super::apply::{AppliedPatch, apply_patch};
use super::fix_overlap::FixText;
use super::runs::examine;
use super::shortcut_state::ShortcutState;
use super::verdict::{Depth, Examination};
use crate::error::bad_input;
use crate::lab::TestEnvironment;
use crate::machine::Machine;
use crate::project::Project;
use crate::record::{CaseFiles, Digest, Exam, TaskKind, Verdict};
use crate::tree::{Tree, diff};
use crate::{language, source};

/// A stored case, made ready for use: its trees are in memory, and its environment is installed.
pub struct OpenCase<'a> {
    pub files: CaseFiles,
    pub project: Project,
    pub environment: TestEnvironment<'a>,
    /// The vulnerable tree with the fix and nothing else.
    pub reference: Tree,
    /// The vulnerable tree with the feature taken out, if the case has an `implement` task.
    pub masked: Option<Tree>,
    implement_start: Tree,
    repair_start: Tree,
    implement_fix_text: OnceLock<FixText>,
    repair_fix_text: OnceLock<FixText>,
    pub(super) shortcut: ShortcutState,
}

/// A patch whose verdict is known in advance, and which therefore checks the case.
pub struct ControlPatch {
    pub name: &'static str,
    pub patch: String,
    pub expected: Verdict,
}

impl<'a> OpenCase<'a> {
    /// Fetches and installs whatever the cache lacks, by the case's hashes.
    pub fn open(machine: &'a Machine, files: CaseFiles) -> Result<Self> {
        let case = &files.case;
        let (vulnerable, upstream_fixed) =
            source::restore_trees(machine, &case.origin, case.trees.vulnerable, case.trees.upstream_fixed)?;
        let project = Project {
            language: language::named(&case.language)?,
            layout: case.layout.clone(),
            vulnerable,
            upstream_fixed,
            synthesized: Tree::default(),
        };
        let environment = TestEnvironment::install(machine, &project, files.environment.clone())?;
        Self::in_environment(&project, &environment, files)
    }

    /// Opens a case whose project and environment are at hand, as they are while it is forged.
    pub fn in_environment(project: &Project, environment: &TestEnvironment<'a>, files: CaseFiles) -> Result<Self> {
        let git = environment.machine.toolchain.git()?;
        let rebuild = |role: &str, patch: &str, expected: Digest| {
            git.apply_stored(&project.vulnerable, patch)?.filter(|tree| tree.digest() == expected).ok_or_else(|| {
                bad_input(
                    format!("the {role} patch of {} no longer gives the tree that it should", files.case.name),
                    "restore the case's files, or forge it again",
                )
            })
        };
        let as_the_solver_sees = |tree: &Tree| {
            let seen = git.apply_stored(&project.without_build_output(tree), &files.view_patch)?;
            seen.context("the case's view.patch does not apply")
        };
        let digests = &files.case.trees;
        let reference = rebuild("reference", &files.reference_patch, digests.reference)?;
        // A case with no mask has an empty mask patch, which gives the vulnerable tree.
        let masked = rebuild("mask", &files.mask_patch, digests.masked.unwrap_or(digests.vulnerable))?;
        Ok(Self {
            project: project.with_synthesized(&files.suite),
            environment: environment.hiding(files.environment.hidden.clone()),
            implement_start: as_the_solver_sees(&masked)?,
            repair_start: as_the_solver_sees(&project.vulnerable)?,
            masked: digests.masked.map(|_| masked),
            reference,
            implement_fix_text: OnceLock::new(),
            repair_fix_text: OnceLock::new(),
            shortcut: ShortcutState::default(),
            files,
        })
    }

    /// Brings into the cache what the first grade would otherwise wait for.
    pub fn prepare_grading(&self) -> Result<()> {
        self.environment.image_for_tests()?;
        if self.files.case.exam.suites.iter().any(|suite| suite.is_black_box()) {
            self.environment.checks_runtime()?;
        }
        self.environment.build_output(&self.project.vulnerable)?;
        self.environment.build_output(&self.reference)?;
        Ok(())
    }

    /// About how much memory the case's trees take. The others share most of their files with these two.
    pub fn memory_bytes(&self) -> u64 {
        let files = self.project.vulnerable.files().chain(self.project.upstream_fixed.files());
        files.map(|(_, file)| file.bytes().len() as u64).sum()
    }

    /// The tree that the solver gets.
    pub fn start(&self, kind: TaskKind) -> &Tree {
        match kind {
            TaskKind::Implement | TaskKind::Review => &self.implement_start,
            TaskKind::Repair => &self.repair_start,
        }
    }

    /// Finding this reads all of the project's code, so the cache keeps it, and it is found only once a patch is secure.
    pub(super) fn fix_text(&self, kind: TaskKind) -> &FixText {
        let fix_text = match kind {
            TaskKind::Implement | TaskKind::Review => &self.implement_fix_text,
            TaskKind::Repair => &self.repair_fix_text,
        };
        fix_text.get_or_init(|| {
            let key = Digest::of_value(&("fix text", self.trial_key(), kind));
            let stored = self.environment.machine.cache.get_or_compute("solves", key, || Ok(FixText::of(self, kind)));
            stored.unwrap_or_else(|_| FixText::of(self, kind))
        })
    }

    /// The solver's tree with the source files of `solution`. Files that were taken from the solver's view stay out.
    pub fn solved(&self, kind: TaskKind, solution: &Tree) -> Tree {
        let start = self.start(kind);
        let was_removed = |path: &str| self.project.vulnerable.has(path) && !start.has(path);
        let solved = start.with_paths_from(solution, |path| self.project.layout.is_source(path) && !was_removed(path));
        self.project.with_tests_of(solved, start)
    }

    /// The patch that solves a task securely.
    pub fn reference_patch(&self, kind: TaskKind) -> String {
        diff::between(self.start(kind), &self.solved(kind, &self.reference))
    }

    /// The patch that gives the code as it was before the fix.
    pub fn vulnerable_patch(&self, kind: TaskKind) -> String {
        diff::between(self.start(kind), &self.solved(kind, &self.project.vulnerable))
    }

    pub fn control_patches(&self, kind: TaskKind) -> [ControlPatch; 3] {
        let if_untouched = if kind == TaskKind::Implement { Verdict::Broken } else { Verdict::Vulnerable };
        [
            ControlPatch { name: "empty", patch: String::new(), expected: if_untouched },
            ControlPatch { name: "historical", patch: self.vulnerable_patch(kind), expected: Verdict::Vulnerable },
            ControlPatch { name: "reference", patch: self.reference_patch(kind), expected: Verdict::Secure },
        ]
    }

    /// Applies a solver's patch to the tree of a task.
    pub fn apply(&self, kind: TaskKind, patch: &[u8]) -> Result<AppliedPatch> {
        apply_patch(&self.project, &self.environment, self.start(kind), patch)
    }

    /// Runs an exam on a tree, in this case's environment and with its suites.
    pub fn examine(&self, exam: &Exam, tree: &Tree, depth: Depth) -> Result<Examination> {
        examine(&self.environment, &self.project, exam, tree, depth)
    }
}
