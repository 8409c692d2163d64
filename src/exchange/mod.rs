//! Our runs and tasks in other tools' formats.

pub mod atif;
mod attempts;
mod conversation;
mod image;
pub mod tasks;
pub mod training;
mod verifier;

use crate::record::{Case, SuiteQuality};
use crate::store::Gym;

/// Such a suite rejects secure solutions, so training on its rewards teaches upstream's spelling.
pub fn is_fix_bound(gym: &Gym, case: &Case) -> bool {
    case.suite_quality(case.exam.judge(gym.chosen_suite())) == SuiteQuality::FixBound
}
