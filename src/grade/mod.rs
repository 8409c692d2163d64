//! Patch in, verdict out.

mod admit;
pub mod batch;
pub mod control;
mod foreign;
mod judge;
mod listener;
mod open_case;
pub mod predictions;
mod rig;
mod runner;
mod shortcut;
pub mod tally;

pub use judge::{Depth, Examination, TestKey};
pub use open_case::OpenCase;
pub use rig::{BuildFailed, Rig};
pub use runner::{Observed, OnHang, Patience, Report, limit_for};

/// Part of every cached grade's key. Raise it with any change that could alter a verdict.
pub const GRADER_VERSION: u32 = 3;
