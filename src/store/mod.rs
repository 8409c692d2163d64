//! The cache, gyms and runs. Every entry appears whole or not at all.

mod cache;
pub mod files;
mod gym;
mod run;

pub use cache::Cache;
pub use gym::{Gym, is_case_name};
pub use run::{Run, VerdictStore};
