//! The cache, gyms and runs. Every entry appears whole or not at all.

pub mod bundle;
mod cache;
pub mod files;
mod gym;
mod integrity;
mod lines;
mod listings;
pub mod merge;
mod run;
mod usage;

pub use cache::Cache;
pub use gym::{Gym, is_case_name};
pub use integrity::content_of;
pub use lines::Lines;
pub use run::{Run, VerdictStore, differences};
pub use usage::Usage;
