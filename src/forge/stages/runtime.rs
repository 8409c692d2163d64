//! Looks for a copy of the fix in the runtime's own library, as when an interpreter ships the fixed package.

use serde::Serialize;

use crate::forge::installed_fix::InstalledFix;
use crate::forge::stage::{Resources, Stage, StageError};
use crate::forge::tree_edits::TreeEdits;
use crate::progress;
use crate::seal::{LeakLocation, LeakSweep};

/// The inputs of the `runtime` stage.
#[derive(Serialize)]
pub struct RuntimeStage<'a> {
    pub installed: &'a InstalledFix<'a>,
    pub reference: &'a TreeEdits,
}

impl Stage for RuntimeStage<'_> {
    const NAME: &'static str = "runtime";
    const VERSION: u32 = 1;
    /// A description of the copy, if there is one.
    type Output = Option<String>;

    fn run(&self, _: Resources) -> Result<Option<String>, StageError> {
        progress::step("sweeping the environment for copies of the answer");
        let InstalledFix { project, environment, .. } = self.installed;
        let reference = self.reference.applied_to(&project.vulnerable);
        let leaks = LeakSweep::new(project, &reference, None, &[]).search_sandbox(environment)?;
        Ok(leaks.iter().find(|leak| matches!(leak.place, LeakLocation::Runtime(_))).map(ToString::to_string))
    }
}
