//! Security suites that test an attack's effect, and the measure of any suite.
//!
//! A suite is made in four steps. `identify` says what is at stake, from the advisory alone. `synth` has an agent write
//! tests. `check` runs them with and without the fix, and accepts or refuses them. `probe` runs them on `variations` of
//! the fix, to learn what they demand and what they miss. Apart from these, `derive` tries to make a suite with no model,
//! and `measure` rates suites on real solutions.

mod brief;
mod check;
mod checker;
mod classify;
mod derive;
mod feedback;
mod identify;
pub mod measure;
mod pages;
mod probe;
mod problem;
mod stability;
mod suite_files;
mod synth;
mod variations;

pub use brief::FlawDescription;
pub use check::AcceptedSuite;
pub use checker::{Side, SuiteChecker, release_changes_and_fix};
pub use identify::FlawIdentifier;
pub use probe::probe;
pub use problem::CheckResult;
pub use suite_files::extract_suite_files;
pub use synth::{Synthesis, Synthesizer, next_attempt_folder};
