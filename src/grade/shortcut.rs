//! Decides when a case's grades may take a quicker way to the same verdict.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{Depth, GRADER_VERSION, OpenCase, Rig};
use crate::record::{Digest, Kind, Verdict};
use crate::sandbox::Preload;

/// Trying a shortcut costs about as much as it saves on this many grades, so a case that gets only a few never pays for it.
const GRADES_BEFORE: usize = 4;

#[derive(Clone)]
pub enum Shortcut {
    /// Tests run in forks of a runner that was loaded ahead.
    Preloaded(Arc<Preload>),
    /// Files with no security test share a process.
    Joined,
}

#[derive(Default)]
pub struct LazyShortcut {
    grades: AtomicUsize,
    proved: OnceLock<Option<Shortcut>>,
}

impl<'a> OpenCase<'a> {
    /// The quicker rig for one more grade, if there is one by now.
    pub(super) fn quicker_rig(&self) -> Option<Rig<'a>> {
        let is_due = self.shortcut.grades.fetch_add(1, Ordering::Relaxed) >= GRADES_BEFORE;
        let proved = is_due.then(|| self.shortcut.proved.get_or_init(|| self.proved_shortcut().ok().flatten()))?;
        Some(self.rig.with_shortcut(proved.clone()?))
    }

    /// What is loaded early or shared can change what a test sees. So the gate's controls must come out as they did there.
    fn proved_shortcut(&self) -> Result<Option<Shortcut>> {
        let (rig, case) = (&self.rig, &self.files.case);
        if !rig.machine.takes_shortcuts() || rig.environment.test_command.is_some() {
            return Ok(None);
        }
        let joined = rig.language.can_join_files(&rig.environment).then_some(Shortcut::Joined);
        let Some(shortcut) = self.preload()?.map(Arc::new).map(Shortcut::Preloaded).or(joined) else { return Ok(None) };
        let agrees = rig.machine.cache.remembered("solves", self.shortcut_key(), || {
            let quicker = rig.with_shortcut(shortcut.clone());
            let on = |source| quicker.examine(&case.exam, &self.solved(Kind::Repair, source), Depth::EveryTest);
            let (reference, historical) = (on(&self.reference)?, on(&rig.vulnerable)?);
            let objects_as_before = |suite, id: &String| {
                let found = historical.results.get(&(suite, id.clone())).map(|result| &result.outcome);
                case.evidence.on_vulnerable.get(id).is_none_or(|outcome| found == Some(outcome))
            };
            let mut attacks =
                case.exam.suites.iter().flat_map(|suite| suite.security.iter().map(|test| (suite.name, test)));
            Ok(reference.grade(&case.exam).verdict == Verdict::Secure
                && historical.grade(&case.exam).verdict == Verdict::Vulnerable
                && reference.rescued.is_empty()
                && attacks.all(|(suite, test)| objects_as_before(suite, &test.id)))
        })?;
        Ok(agrees.then_some(shortcut))
    }

    fn shortcut_key(&self) -> Digest {
        let hashes = Vec::from_iter(self.files.case.tasks.iter().map(|task| task.hash));
        Digest::of_value(&(hashes, env!("CARGO_PKG_VERSION"), GRADER_VERSION))
    }

    fn preload(&self) -> Result<Option<Preload>> {
        let (rig, exam) = (&self.rig, &self.files.case.exam);
        // A fork can read what was loaded, so that is the masked tree, and the tests that a solver sees.
        let public = self.start(Kind::Implement);
        let files: BTreeSet<&str> = exam.functional().chain(exam.security()).map(|test| test.file.as_str()).collect();
        let tests = Vec::from_iter(files.into_iter().filter(|file| public.has(file)).map(str::to_owned));
        let preloader = rig.language.preloader(&rig.environment, &rig.layout, &tests);
        let (Some(preloader), true) = (preloader, rig.machine.sandbox()?.can_preload()) else { return Ok(None) };
        let tree = rig.products(public)?.under(public);
        Ok(Some(Preload { key: self.shortcut_key(), tree, command: preloader.command, files: preloader.files }))
    }
}
