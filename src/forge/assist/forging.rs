//! Forges with a model's help, and withdraws any help that made the case worse.

use super::assistant::Assistant;
use crate::forge::draft::Draft;
use crate::forge::stage::StageError;
use crate::record::TaskKind;
use crate::source::Fetched;
use crate::source::recipe::ForgeInput;

impl Assistant<'_> {
    /// Runs `forge` until it gives a case, or until the model can do no more. The gate is the final check of every
    /// answer: if a wider mask or a file's class fails it, forging is repeated without that answer.
    pub fn forge(
        &self,
        fetched: &Fetched,
        forge: impl Fn(&ForgeInput) -> Result<Draft, StageError>,
    ) -> Result<Draft, StageError> {
        let original = self.input();
        let forge_once = || {
            // A request that the model wrote earlier may describe another mask.
            self.input.borrow_mut().request = original.request.clone();
            forge(&self.input())
        };
        let mut result = self.repair_environment(fetched, forge_once(), &forge_once);

        let was_mask_widened = self.input().recipe.mask != original.recipe.mask;
        if was_mask_widened && lacks_implement_task(&result) {
            self.warn("the model's wider mask did not pass the gate".to_owned());
            self.input.borrow_mut().recipe.mask = original.recipe.mask.clone();
            result = forge_once();
        }
        let were_files_classified = self.input().recipe.paths != original.recipe.paths;
        if were_files_classified && matches!(result, Err(StageError::Rejected(_))) {
            self.warn("the model's classes of files did not pass the gate".to_owned());
            self.input.borrow_mut().recipe.paths = original.recipe.paths.clone();
            result = forge_once();
        }
        let mut draft = result?;
        draft.files.case.evidence.warnings.extend(self.warnings.take());
        Ok(draft)
    }
}

/// Whether forging came to a decision, and that decision has no implement task.
fn lacks_implement_task(result: &Result<Draft, StageError>) -> bool {
    match result {
        Ok(draft) => !draft.has_task(TaskKind::Implement),
        Err(error) => matches!(error, StageError::Rejected(_)),
    }
}
