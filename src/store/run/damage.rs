//! Notices that a finished episode's files have changed, and looks for a sound copy of its patch.

use anyhow::Result;

use super::episode::{Checksums, PATCH, REVIEW, TRAJECTORY, read_checksums, read_if_present};
use super::folder::{PREDICTIONS, RESULTS, Run};
use super::rows::{AttemptId, RowSet, grade_key, is_settled};
use crate::record::{Digest, Review, Trajectory};

/// The state in which an episode's files are found.
#[derive(Debug, PartialEq)]
pub enum Condition {
    /// The episode was never begun, or was cut short.
    Unfinished,
    Sound,
    Damaged {
        /// Names the file, and says what is wrong with it.
        description: String,
        /// Present if only the patch is damaged, and the run holds a copy of it.
        sound_patch: Option<Vec<u8>>,
    },
}

/// Checks the episodes of one run against their checksums, or in an older run against the copies of their patches.
pub struct EpisodeChecker<'a> {
    run: &'a Run,
    solver: Option<String>,
    pub(super) product_name: &'static str,
    results: RowSet,
    predictions: RowSet,
}

impl<'a> EpisodeChecker<'a> {
    pub fn new(run: &'a Run) -> Result<Self> {
        Ok(Self {
            run,
            solver: run.recorded("solve")?["name"].as_str().map(str::to_owned),
            product_name: if run.holds_reviews()? { REVIEW } else { PATCH },
            results: RowSet::read(run, RESULTS)?,
            predictions: RowSet::read(run, PREDICTIONS)?,
        })
    }

    pub(super) fn attempt(&self, task: &str, sample: u64) -> AttemptId {
        AttemptId { task: task.to_owned(), model: self.solver.clone(), sample }
    }

    pub fn check(&self, task: &str, sample: u64) -> Result<Condition> {
        let attempt = self.attempt(task, sample);
        let folder = self.run.episode(task, sample);
        let damaged = |name: &str, fault: &str, sound_patch| Condition::Damaged {
            description: format!("{} {fault}", folder.join(name).display()),
            sound_patch,
        };

        let product = read_if_present(&folder.join(self.product_name))?;
        let checksums = read_checksums(&folder);
        if product.is_none() && !self.was_finished(&attempt) {
            return Ok(Condition::Unfinished);
        }
        if product.is_none() && checksums.is_none() {
            // Nothing ties the trajectory to an earlier patch, so restoring one could join two different tries.
            return Ok(damaged(self.product_name, "is missing", None));
        }

        let Some(trajectory) = read_if_present(&folder.join(TRAJECTORY))? else {
            return Ok(damaged(TRAJECTORY, "is missing", None));
        };
        if !is_sound_json::<Trajectory>(TRAJECTORY, &trajectory, checksums.as_ref()) {
            return Ok(damaged(TRAJECTORY, "is damaged", None));
        }

        let fault = if product.is_some() { "is damaged" } else { "is missing" };
        if self.product_name == REVIEW {
            let is_sound = product.is_some_and(|review| is_sound_json::<Review>(REVIEW, &review, checksums.as_ref()));
            return Ok(if is_sound { Condition::Sound } else { damaged(REVIEW, fault, None) });
        }
        let expected = self.patch_hash(&attempt)?;
        if product.is_some_and(|patch| Some(Digest::of(&patch)) == expected) {
            return Ok(Condition::Sound);
        }
        let mut copies = [self.predicted_patch(&attempt), self.graded_patch(&attempt)].into_iter().flatten();
        Ok(damaged(PATCH, fault, copies.find(|copy| Some(Digest::of(copy)) == expected)))
    }

    /// The hash of the patch that the run's solver made in this attempt, if it made one.
    pub fn patch_hash(&self, attempt: &AttemptId) -> Result<Option<Digest>> {
        if attempt.model != self.solver {
            return Ok(None);
        }
        let folder = self.run.episode(&attempt.task, attempt.sample);
        if let Some(checksums) = read_checksums(&folder) {
            return Ok(checksums.get(PATCH).copied());
        }
        let predicted = self.predicted_patch(attempt);
        let patch = match read_if_present(&folder.join(PATCH))? {
            Some(own) => Some(most_trusted(own, predicted, self.graded_patch(attempt))),
            None => predicted,
        };
        Ok(patch.map(|patch| Digest::of(&patch)))
    }

    fn was_finished(&self, attempt: &AttemptId) -> bool {
        self.predictions.get(attempt).is_some() || self.results.get(attempt).is_some_and(|row| is_settled(&row))
    }

    fn predicted_patch(&self, attempt: &AttemptId) -> Option<Vec<u8>> {
        Some(self.predictions.get(attempt)?["model_patch"].as_str()?.into())
    }

    fn graded_patch(&self, attempt: &AttemptId) -> Option<Vec<u8>> {
        // An older release let `grade` put rows of other patches into the run. Only a row of `solve` has an ending.
        let row = self.results.get(attempt).filter(|row| row.get("ending").is_some())?;
        fs_err::read(self.run.graded_patch(grade_key(&row)?)).ok()
    }
}

/// Without a checksum, a JSON file is taken to be sound if it can be parsed.
fn is_sound_json<T: serde::de::DeserializeOwned>(name: &str, content: &[u8], checksums: Option<&Checksums>) -> bool {
    match checksums {
        Some(checksums) => checksums.get(name) == Some(&Digest::of(content)),
        None => serde_json::from_slice::<T>(content).is_ok(),
    }
}

/// Chooses among the copies of a patch that has no checksum: the episode's own, the one among the predictions, and
/// the one beside its grade. A line of JSON cannot be cut unnoticed, so the prediction is trusted most.
fn most_trusted(own: Vec<u8>, predicted: Option<Vec<u8>>, graded: Option<Vec<u8>>) -> Vec<u8> {
    match (predicted, graded) {
        // The two plain files agree and are not merely cut short, so the prediction was edited.
        (Some(predicted), Some(graded)) if graded == own && !predicted.starts_with(&own) => own,
        (Some(predicted), _) => predicted,
        (None, Some(graded)) if !own.starts_with(&graded) => graded,
        (None, _) => own,
    }
}
