//! Remembers the last step of recent episodes, so that a client which lost its connection can submit again.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::episode::StepResult;

const MAX_EPISODES: usize = 16_384;
const MAX_TOTAL_BYTES: usize = 256 << 20;

struct FinishedEpisode {
    id: String,
    last_step: StepResult,
    bytes: usize,
}

#[derive(Default)]
pub struct FinishedEpisodes {
    /// The oldest comes first.
    episodes: Mutex<VecDeque<FinishedEpisode>>,
}

impl FinishedEpisodes {
    fn episodes(&self) -> MutexGuard<'_, VecDeque<FinishedEpisode>> {
        self.episodes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, id: &str, last_step: &StepResult) {
        let bytes = serde_json::to_vec(last_step).map_or(0, |json| json.len());
        let mut episodes = self.episodes();
        episodes.push_back(FinishedEpisode { id: id.to_owned(), last_step: last_step.clone(), bytes });
        while episodes.len() > MAX_EPISODES
            || episodes.iter().map(|episode| episode.bytes).sum::<usize>() > MAX_TOTAL_BYTES
        {
            episodes.pop_front();
        }
    }

    pub fn last_step_of(&self, id: &str) -> Option<StepResult> {
        self.episodes().iter().rfind(|episode| episode.id == id).map(|episode| episode.last_step.clone())
    }

    /// For an id that a new episode takes.
    pub fn forget(&self, id: &str) {
        self.episodes().retain(|episode| episode.id != id);
    }
}
