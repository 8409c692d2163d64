//! The cache, gyms and runs. Every entry appears whole or not at all.

pub mod bundle;
mod cache;
pub mod files;
mod gym;
mod integrity;
mod lines;
mod listings;
pub mod merge;
pub mod run;
mod shared_files;
mod shared_lock;
mod usage;
mod verdicts;

pub use cache::Cache;
pub use gym::{Gym, is_case_name};
pub use integrity::content_hash;
pub use lines::JsonLinesWriter;
pub use run::{AttemptId, Run, RunWriter, differences};
pub use shared_lock::SharedLock;
pub use usage::Usage;
pub use verdicts::VerdictStore;
