//! Grading: a patch goes in, and a verdict comes out.
//!
//! `verdict.rs` decides, and does nothing else. `grader.rs` takes the steps that it asks for, with `apply.rs` and
//! `runs.rs`. `batch.rs` does that for a whole file of predictions.

pub mod answer;
mod apply;
pub mod availability;
pub mod batch;
pub mod control_tests;
mod facts;
mod fix_overlap;
mod grader;
mod open_case;
pub mod predictions;
mod reach;
mod runs;
mod shortcut;
mod shortcut_state;
pub mod tally;
mod tampering;
mod verdict;

pub use facts::TestKey;
pub use grader::{GradedPatch, grade_patch};
pub use open_case::{ControlPatch, OpenCase};
pub use runs::examine;
pub use verdict::{Depth, Examination, GRADER_VERSION, load_could_explain, our_failure, unusable_answer};
