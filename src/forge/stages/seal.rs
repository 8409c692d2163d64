//! Puts every copy of the answer out of the solver's reach. It removes or hides the copy, or else gives up the task.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use crate::forge::draft::Draft;
use crate::forge::installed_fix::InstalledFix;
use crate::forge::stage::{Resources, Stage, StageError};
use crate::grade::{Depth, OpenCase};
use crate::lab::TestEnvironment;
use crate::progress;
use crate::record::{CaseFiles, Rejection, RejectionReason, SuiteName, TaskKind, Verdict};
use crate::seal::{Leak, LeakLocation, LeakSweep};
use crate::store::files;
use crate::text::some_of;
use crate::tree::{diff, folder_of};

/// The inputs of the `seal` stage.
#[derive(Serialize)]
pub struct SealStage<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub draft: &'a Draft,
    /// Never read. It is an input so that a new grader does not reuse this stage's stored results.
    pub grader_version: u32,
}

impl Stage for SealStage<'_> {
    const NAME: &'static str = "seal";
    const VERSION: u32 = 3;
    type Output = Draft;

    fn run(&self, _: Resources) -> Result<Draft, StageError> {
        let mut draft = self.draft.clone();
        let case = draft.open(self.installed)?;
        let (mut leaks_by_task, blind_spots) = LeakSweep::search_case(&case)?;

        let tolerable = leaks_by_task.values().flatten().filter(|leak| leak.is_tolerable());
        for leak in describe_once(tolerable) {
            draft.warn(format!("the runtime shares code with the vulnerable version: {leak}"));
        }
        draft.files.case.evidence.warnings.extend(blind_spots);
        for leaks in leaks_by_task.values_mut() {
            leaks.retain(|leak| !leak.is_tolerable());
        }

        let mut unsealed = drop_tasks_with_immovable_copies(&case, &mut draft, &mut leaks_by_task);
        // If the tests need a file that holds a copy, a task is given up and the rest are tried again. `implement` has
        // the most to hide, so it goes first.
        for kind in [TaskKind::Implement, TaskKind::Repair] {
            if !leaks_by_task.contains_key(&kind) {
                continue;
            }
            if let Some(sealed) = self.put_out_of_reach(&case, &draft, &leaks_by_task)? {
                return Ok(sealed);
            }
            let leaks = leaks_by_task.remove(&kind).unwrap_or_default();
            unsealed.extend(drop_task(&mut draft, kind, &leaks));
        }
        // The draft had no task to begin with, which the gate reports.
        if unsealed.is_empty() {
            return Ok(draft);
        }
        unsealed.dedup();
        let detail = "the solver could read the answer, in a place that can be neither removed nor hidden";
        let hint = "in a recipe, pin `packages` or `runtime` to a release without the copy";
        Err(Rejection::new(RejectionReason::AnswerInReach, detail, hint).with_evidence(unsealed).into())
    }
}

type LeaksByTask = BTreeMap<TaskKind, Vec<Leak>>;

impl SealStage<'_> {
    /// The draft with all these copies removed or hidden. `None` if the reference no longer passes without them.
    fn put_out_of_reach(&self, case: &OpenCase, draft: &Draft, leaks_by_task: &LeaksByTask) -> Result<Option<Draft>> {
        let leaks: Vec<&Leak> = leaks_by_task.values().flatten().collect();
        if leaks.is_empty() {
            return Ok(Some(draft.clone()));
        }
        progress::step(format!("putting copies out of reach: {}", some_of(describe_once(leaks.clone()), 3)));
        let sealed = Draft { files: without_copies(case, &draft.files, &leaks)?, ..draft.clone() };
        Ok(reference_passes(&sealed.open(self.installed)?)?.then_some(sealed))
    }
}

/// Gives up each task whose answer is in a place that must stay, and returns those leaks in words.
fn drop_tasks_with_immovable_copies(
    case: &OpenCase,
    draft: &mut Draft,
    leaks_by_task: &mut LeaksByTask,
) -> Vec<String> {
    let mut described = Vec::new();
    for (kind, mut leaks) in leaks_by_task.clone() {
        leaks.retain(|leak| must_stay(case, leak));
        if !leaks.is_empty() {
            leaks_by_task.remove(&kind);
            described.extend(drop_task(draft, kind, &leaks));
        }
    }
    described
}

/// Gives up a task because of these leaks, and returns them in words.
fn drop_task(draft: &mut Draft, kind: TaskKind, leaks: &[Leak]) -> Vec<String> {
    let described: Vec<String> = leaks.iter().map(ToString::to_string).collect();
    draft.drop_task(kind, &format!("a copy has to stay within reach: {}", some_of(&described, 3)));
    described
}

fn describe_once<'a>(leaks: impl IntoIterator<Item = &'a Leak>) -> BTreeSet<String> {
    leaks.into_iter().map(ToString::to_string).collect()
}

/// Whether a copy is in a place that can be neither removed nor hidden.
fn must_stay(case: &OpenCase, leak: &Leak) -> bool {
    let project = &case.project;
    match &leak.place {
        LeakLocation::Statement => true,
        LeakLocation::Tree(path) => {
            let is_made_by_the_build = !project.vulnerable.has(path);
            let is_changed_by_the_fix = case.reference.get(path) != project.vulnerable.get(path);
            let is_source_code = project.layout.is_source(path) && project.language.is_code(path);
            is_made_by_the_build || is_changed_by_the_fix || is_source_code
        }
        LeakLocation::Runtime(_) | LeakLocation::Environment(_) => false,
    }
}

/// The case with these leaks' files removed from the solver's tree, or hidden in the sandbox.
fn without_copies(case: &OpenCase, files: &CaseFiles, leaks: &[&Leak]) -> Result<CaseFiles> {
    let project = &case.project;
    let mut solver_view = case.start(TaskKind::Repair).clone();
    let mut hidden = BTreeSet::new();
    for leak in leaks {
        match &leak.place {
            LeakLocation::Tree(path) => solver_view.set(path, None),
            LeakLocation::Runtime(path) | LeakLocation::Environment(path) => {
                hidden.extend(with_compiled_forms(&case.environment, path)?)
            }
            LeakLocation::Statement => {}
        }
    }
    let mut files = files.clone();
    // The tests in a file that is gone can no longer be asked for.
    for suite in files.case.exam.suites.iter_mut().filter(|suite| suite.name == SuiteName::Visible) {
        suite.functional.retain(|test| solver_view.has(&test.file) || !project.vulnerable.has(&test.file));
    }
    files.view_patch = diff::between(&project.without_build_output(&project.vulnerable), &solver_view);
    files.environment.hidden = hidden.into_iter().collect();
    files.case.evidence.removed_copies = describe_once(leaks.iter().copied()).into_iter().collect();
    Ok(files)
}

fn reference_passes(case: &OpenCase) -> Result<bool> {
    let exam = &case.files.case.exam;
    let examination = case.examine(exam, &case.solved(TaskKind::Repair, &case.reference), Depth::UntilVerdict)?;
    Ok(examination.grade(exam).verdict == Verdict::Secure)
}

/// A file's path in the sandbox, and the paths of the files that were compiled from it.
fn with_compiled_forms(environment: &TestEnvironment, path: &str) -> Result<Vec<String>> {
    let mut paths = vec![path.to_owned()];
    for (folder, mount_point) in &environment.image.mounts {
        let Some(path_in_mount) = path.strip_prefix(&format!("{mount_point}/")) else { continue };
        files::walk(&folder.join(folder_of(path_in_mount)), &mut |file, _| {
            let other = format!("{mount_point}/{}", file.strip_prefix(folder).unwrap_or(file).display());
            if environment.language().source_of_compiled_file(&other).as_deref() == Some(path) {
                paths.push(other);
            }
            Ok(())
        })?;
    }
    Ok(paths)
}
