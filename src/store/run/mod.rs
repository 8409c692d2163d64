//! A run: a folder of attempts, their grades, and one row of results for each.
//!
//! `Run` reads such a folder. `RunWriter` holds its lock, and is the only way to change it. Rows are added or replaced
//! by their `AttemptId`, so no command drops the attempts of another. `index` notices results that were cut, and
//! `damage` notices an episode whose files have changed.

mod appender;
mod damage;
mod episode;
mod folder;
mod index;
mod rows;
mod settings;
#[cfg(test)]
mod tests;
mod writer;

pub use appender::RunAppender;
pub use damage::{Condition, EpisodeChecker};
pub use episode::{AGENT_LOG, EpisodeWriter, FINDINGS, PATCH, REVIEW, TRAJECTORY, is_finished, product_of};
pub use folder::{HistoryEntry, PREDICTIONS, RESULTS, Run};
pub use index::{read_results, visit_results};
pub use rows::{AttemptId, grade_key, is_settled};
pub use settings::differences;
pub use writer::RunWriter;
