//! Stops a run whose further attempts would only fail.

use std::sync::{Mutex, MutexGuard};

use anyhow::Result;

use crate::agent::Episode;
use crate::error::{describe, is_bad_input};
use crate::record::Ending;

/// After this many attempts in a row have failed on the provider's side or ours, the rest would fail too.
const MAX_FAILURES_IN_A_ROW: usize = 5;

/// Watches how attempts end, and tells when no further one should begin.
#[derive(Default)]
pub struct EarlyStop(Mutex<Failures>);

#[derive(Default)]
struct Failures {
    in_a_row: usize,
    /// The first error that only the user can mend, such as a wrong key.
    denial: Option<anyhow::Error>,
}

impl EarlyStop {
    fn failures(&self) -> MutexGuard<'_, Failures> {
        self.0.lock().expect("no holder panics")
    }

    pub fn should_stop(&self) -> bool {
        let failures = self.failures();
        failures.denial.is_some() || failures.in_a_row >= MAX_FAILURES_IN_A_ROW
    }

    /// Saves an episode for the last time, notes how it ended, and returns its product.
    /// An error in `work` is ours, and ends the episode as inconclusive.
    pub fn end_episode<T>(&self, episode: &mut Episode, is_retry: bool, work: Result<Option<T>>) -> Result<Option<T>> {
        let product = match work {
            Ok(product) => product,
            Err(error) => {
                episode.trajectory.ending = Some(Ending::Failure);
                episode.trajectory.detail = describe(&error);
                if episode.fatal_error.is_none() && is_bad_input(&error) {
                    episode.fatal_error = Some(error);
                }
                None
            }
        };
        // Attempts that always fail must not keep a resumed run from those after them.
        let counts_as_failure = !is_retry && episode.trajectory.ending.is_some_and(Ending::is_inconclusive);
        self.note(counts_as_failure, episode.fatal_error.take());
        episode.save()?;
        Ok(product)
    }

    fn note(&self, is_failure: bool, denial: Option<anyhow::Error>) {
        let mut failures = self.failures();
        failures.in_a_row = if is_failure { failures.in_a_row + 1 } else { 0 };
        if failures.denial.is_none() {
            failures.denial = denial;
        }
    }

    pub fn into_denial(self) -> Option<anyhow::Error> {
        self.failures().denial.take()
    }
}
