//! Exports our runs and tasks in other tools' formats.

pub mod atif;
mod attempts;
mod conversation;
mod harbor;
mod image;
mod swebench;
mod task_rows;
pub mod tasks;
pub mod training;
mod verifier;

use crate::record::{Case, SuiteQuality};
use crate::store::Gym;

/// Whether the suite that grades this case rejects secure solutions that differ from upstream's fix.
/// Training on its rewards would teach upstream's spelling.
pub fn is_fix_bound(gym: &Gym, case: &Case) -> bool {
    let suite = case.exam.security_suite(gym.chosen_suite());
    case.suite_quality(suite) == SuiteQuality::FixBound
}
