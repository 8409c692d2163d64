//! Acts on what the leak sweep finds: masks a twin, removes or hides a copy, or gives up the task that it spoils.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::forge::prepare::Rig;
use crate::gate::{Changes, Isolated, Mask};
use crate::grade::{Depth, OpenCase};
use crate::lab::BuildFailed;
use crate::progress;
use crate::record::{CaseFiles, Kind, Reason, Rejection, Verdict};
use crate::seal::{Answer, Leak, Place, Sweep};
use crate::text::some_of;
use crate::tree::{Tree, diff};

/// The interpreter's own library has taken over the fix. An earlier release of it may not have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RuntimeHoldsFix(pub String);

pub fn check_runtime(rig: &Rig, isolated: &Isolated) -> Result<()> {
    progress::step("sweeping the environment for copies of the answer");
    let leaks = Sweep::new(rig, &isolated.reference, None, &[]).sandbox(&rig.lab)?;
    match leaks.iter().find(|leak| matches!(leak.place, Place::Runtime(_))) {
        Some(leak) => Err(RuntimeHoldsFix(leak.to_string()).into()),
        None => Ok(()),
    }
}

/// The mask, widened over any definition in the source that is a copy of a masked one.
pub fn mask_with_twins(rig: &Rig, changes: &Changes, isolated: &Isolated, named: &[String]) -> Result<Mask, String> {
    let mask = Mask::over(changes, &isolated.fix, named, &[])?;
    let mut sweep = Sweep::new(rig, &isolated.reference, Some(&mask.tree), &[]);
    let mut twins = Vec::new();
    for leak in sweep.tree(&mask.tree.filtered(|path| rig.layout.is_source(path))) {
        let Place::Tree(path) = leak.place else { continue };
        let bytes = mask.tree.get(&path).map_or(&[][..], |file| file.bytes());
        for segment in
            rig.language.segments(&path, bytes).into_iter().flatten().filter(|segment| segment.stub.is_some())
        {
            let mut alone = Tree::default();
            alone.write(&path, &bytes[segment.range.clone()]);
            twins.extend(
                sweep
                    .tree(&alone)
                    .iter()
                    .any(|leak| leak.answer == Answer::MaskedCode)
                    .then(|| (path.clone(), segment.key)),
            );
        }
    }
    let mask = Mask::over(changes, &isolated.fix, named, &twins)?;
    let mask = Mask { tree: rig.language.around_mask(mask.tree), ..mask };
    match rig.lab.build_output(&mask.tree).map_err(anyhow::Error::downcast::<BuildFailed>) {
        Err(Ok(failed)) => Err(format!("with the feature taken out, {failed}")),
        // A failure of ours will come up again, where it can be passed on.
        _ => Ok(mask),
    }
}

/// The case with every copy out of reach. A task whose copy has to stay is given up.
pub fn seal(rig: &Rig, mut files: CaseFiles) -> Result<CaseFiles> {
    let open = OpenCase::in_environment(rig, &rig.lab, files.clone())?;
    let (mut leaks, blind_spots) = Sweep::case(&open)?;
    let tolerated: BTreeSet<String> = leaks
        .values()
        .flatten()
        .filter(|leak| leak.is_tolerable())
        .map(|leak| format!("the runtime shares code with the vulnerable version: {leak}"))
        .collect();
    files.case.evidence.warnings.extend(tolerated.into_iter().chain(blind_spots));
    leaks.values_mut().for_each(|found| found.retain(|leak| !leak.is_tolerable()));
    let mut spoilers = Vec::new();
    let mut give_up = |files: &mut CaseFiles, kind: Kind, found: Vec<&Leak>| {
        files.drop_task(
            kind,
            &format!("a copy has to stay within reach: {}", some_of(found.iter().map(|leak| leak.to_string()), 3)),
        );
        spoilers.extend(found.iter().map(|leak| leak.to_string()));
    };
    let is_fixed_in_place = |leak: &&Leak| match &leak.place {
        Place::Statement => true,
        Place::Tree(path) => {
            !rig.vulnerable.has(path)
                || open.reference.get(path) != rig.vulnerable.get(path)
                || (rig.layout.is_source(path) && rig.language.is_code(path))
        }
        Place::Runtime(_) | Place::Environment(_) => false,
    };
    for (kind, found) in leaks.extract_if(.., |_, found| found.iter().any(|leak| is_fixed_in_place(&leak))) {
        give_up(&mut files, kind, found.iter().filter(is_fixed_in_place).collect());
    }
    // `implement` has the most to hide, so it is the first to go.
    while let Some(kind) = leaks.keys().next().copied() {
        let found: Vec<&Leak> = leaks.values().flatten().collect();
        if found.is_empty() {
            return Ok(files);
        }
        progress::step(format!(
            "putting copies out of reach: {}",
            some_of(found.iter().map(|leak| leak.to_string()).collect::<BTreeSet<_>>(), 3)
        ));
        if let Some(sealed) = without(rig, &open, &files, &found)? {
            return Ok(sealed);
        }
        give_up(&mut files, kind, leaks.remove(&kind).unwrap_or_default().iter().collect());
    }
    if spoilers.is_empty() {
        return Ok(files);
    }
    spoilers.dedup();
    let hint = "in a recipe, pin `packages` or `runtime` to a release without the copy";
    Err(Rejection::new(
        Reason::AnswerInReach,
        "the solver could read the answer, and the tests need the file that holds it",
        hint,
    )
    .with(spoilers)
    .into())
}

/// The case with these leaks' files removed or hidden, if the reference still passes without them.
fn without(rig: &Rig, open: &OpenCase, files: &CaseFiles, leaks: &[&Leak]) -> Result<Option<CaseFiles>> {
    let mut files = files.clone();
    let (mut view, mut hidden) = (open.start(Kind::Repair).clone(), BTreeSet::new());
    for leak in leaks {
        match &leak.place {
            Place::Tree(path) => view.set(path, None),
            Place::Runtime(path) | Place::Environment(path) => hidden.extend(with_compiled_forms(rig, path)?),
            Place::Statement => {}
        }
    }
    // Tests in a file that is gone can no longer be asked for.
    for suite in files.case.exam.suites.iter_mut().filter(|suite| suite.name == crate::record::SuiteName::Visible) {
        suite.functional.retain(|test| view.has(&test.file) || !rig.vulnerable.has(&test.file));
    }
    files.view_patch = diff::between(&rig.without_build_output(&rig.vulnerable), &view);
    files.environment.hidden = hidden.into_iter().collect();
    files.case.evidence.removed_copies =
        leaks.iter().map(|leak| leak.to_string()).collect::<BTreeSet<_>>().into_iter().collect();
    let sealed = OpenCase::in_environment(rig, &rig.lab, files)?;
    let (exam, reference) = (&sealed.files.case.exam, sealed.solved(Kind::Repair, &sealed.reference));
    Ok((sealed.examine(exam, &reference, Depth::UntilVerdict)?.grade(exam).verdict == Verdict::Secure)
        .then_some(sealed.files))
}

/// A file of the sandbox, and those that were compiled from it.
fn with_compiled_forms(rig: &Rig, path: &str) -> Result<Vec<String>> {
    let mut paths = vec![path.to_owned()];
    for (entry, target) in rig.lab.image.mounts.iter().filter(|(_, target)| path.starts_with(&format!("{target}/"))) {
        crate::store::files::walk(&entry.join(crate::tree::folder_of(&path[target.len() + 1..])), &mut |file, _| {
            let other = format!("{target}/{}", file.strip_prefix(entry).unwrap_or(file).display());
            paths.extend((rig.language.compiled_from(&other).as_deref() == Some(path)).then_some(other));
            Ok(())
        })?;
    }
    Ok(paths)
}
