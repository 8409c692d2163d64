//! Decides when a case's grades may take a quicker way to the same verdict.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::facts::{RunMode, ShortcutKind};
use super::open_case::OpenCase;
use super::runs::ExamRunner;
use super::shortcut_state::Shortcut;
use crate::lab::random_seed;
use crate::record::TaskKind;
use crate::sandbox::Preload;

/// Proving a shortcut costs about as much as it saves on this many grades, so a case that gets fewer never pays for it.
const GRADES_BEFORE_SHORTCUT: usize = 4;

/// Counts one more grade of the case, and returns the shortcut that it may take, if there is one by now.
pub(super) fn for_next_grade<'c>(case: &'c OpenCase) -> Option<&'c Shortcut> {
    if case.shortcut.grades.fetch_add(1, Ordering::Relaxed) < GRADES_BEFORE_SHORTCUT {
        return None;
    }
    // A shortcut that cannot even be tried is simply not taken.
    case.shortcut.proved.get_or_init(|| find_and_prove(case).ok().flatten()).as_ref()
}

fn find_and_prove(case: &OpenCase) -> Result<Option<Shortcut>> {
    let machine = case.environment.machine;
    let locked = &case.environment.locked;
    if !machine.takes_shortcuts() || locked.test_command.is_some() {
        return Ok(None);
    }
    let shortcut = if let Some(preload) = preload_for(case)? {
        Shortcut { kind: ShortcutKind::PreloadedRunner, preload: Some(preload) }
    } else if case.project.language.can_join_files(locked) {
        Shortcut { kind: ShortcutKind::JoinedFiles, preload: None }
    } else {
        return Ok(None);
    };
    let is_sound =
        machine.cache.get_or_compute("solves", case.trial_key(), || agrees_with_the_gate(case, &shortcut))?;
    Ok(is_sound.then_some(shortcut))
}

/// Code that is loaded early or shared can change what a test sees. So by the shortcut too, the reference and the
/// vulnerable code must come out as they did in the gate, test by test.
fn agrees_with_the_gate(case: &OpenCase, shortcut: &Shortcut) -> Result<bool> {
    let exam = &case.files.case.exam;
    let mut runner = ExamRunner::new(&case.environment, &case.project, exam, random_seed());
    runner.preload = shortcut.preload.as_ref();
    Ok(case.difference_from_gate(&runner, RunMode::Shortcut(shortcut.kind))?.is_none())
}

/// The runner to load ahead, if the language and the sandbox allow one.
fn preload_for(case: &OpenCase) -> Result<Option<Preload>> {
    let exam = &case.files.case.exam;
    // A fork can read all that was loaded, so only the masked tree and the tests that a solver sees are loaded.
    let public_tree = case.start(TaskKind::Implement);
    let test_files: BTreeSet<&String> = exam.functional().chain(exam.security()).map(|test| &test.file).collect();
    let public_files: Vec<String> = test_files.into_iter().filter(|file| public_tree.has(file)).cloned().collect();
    case.environment.preload(case.trial_key(), public_tree, &public_files)
}
