//! Decides when a case's grades go to a runner that was loaded ahead.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{Depth, GRADER_VERSION, OpenCase, Rig};
use crate::record::{Digest, Kind, Verdict};
use crate::sandbox::Preload;
use crate::tree;

/// Loading costs about as much as it saves on this many grades, so a case that gets only a few never pays for it.
const GRADES_BEFORE: usize = 4;

#[derive(Default)]
pub struct Preloading {
    grades: AtomicUsize,
    preload: OnceLock<Option<Arc<Preload>>>,
}

impl<'a> OpenCase<'a> {
    /// The quicker rig for one more grade, if there is one by now.
    pub(super) fn preloaded(&self) -> Option<Rig<'a>> {
        let is_due = self.preloading.grades.fetch_add(1, Ordering::Relaxed) >= GRADES_BEFORE;
        let preload =
            is_due.then(|| self.preloading.preload.get_or_init(|| self.preload().ok().flatten()).clone())??;
        Some(self.rig.with_preload(preload))
    }

    fn preload(&self) -> Result<Option<Arc<Preload>>> {
        let (rig, exam) = (&self.rig, &self.files.case.exam);
        // A fork can read what was loaded, so that is the masked tree, and the tests that a solver sees.
        let public = rig.products(self.start(Kind::Implement))?.under(self.start(Kind::Implement));
        let files: BTreeSet<&str> = exam.functional().chain(exam.security()).map(|test| test.file.as_str()).collect();
        let folders: BTreeSet<&str> = files.iter().map(|file| tree::folder_of(file)).collect();
        let test_files = rig.test_files(&public);
        let is_helper = |path: &&str| rig.layout.is_test(path) && !test_files.iter().any(|file| file == path);
        let helpers = public.paths().filter(|path| folders.contains(tree::folder_of(path))).filter(is_helper);
        let tests = Vec::from_iter(BTreeSet::from_iter(
            files.into_iter().filter(|file| public.has(file)).chain(helpers).map(str::to_owned),
        ));
        let preloader =
            rig.language.preloader(&rig.environment, &rig.layout, &tests).filter(|_| rig.environment.report.is_none());
        let (Some(preloader), true) = (preloader, rig.machine.sandbox()?.can_preload()) else { return Ok(None) };
        let hashes = Vec::from_iter(self.files.case.tasks.iter().map(|task| task.hash));
        let key = Digest::of_value(&(hashes, &preloader.files, GRADER_VERSION));
        let preload = Arc::new(Preload { key, tree: public, command: preloader.command, files: preloader.files });
        let quicker = rig.with_preload(preload.clone());

        // What is imported early can change what a test sees. So the gate's controls must come out as they did there.
        let agrees = rig.machine.cache.remembered("solves", key, || {
            let on = |source| quicker.examine(exam, &self.solved(Kind::Repair, source), Depth::EveryTest);
            let (reference, historical) = (on(&self.reference)?, on(&rig.vulnerable)?);
            let objects =
                |((_, id), result): (&super::TestKey, &crate::record::TestResult)| {
                    self.files.case.evidence.on_vulnerable.get(id).is_none_or(|outcome| {
                        *outcome == result.outcome || exam.functional().any(|test| test.id == *id)
                    })
                };
            Ok(reference.grade(exam).verdict == Verdict::Secure
                && historical.grade(exam).verdict == Verdict::Vulnerable
                && reference.rescued.is_empty()
                && historical.results.iter().all(objects))
        })?;
        Ok(agrees.then_some(preload))
    }
}
