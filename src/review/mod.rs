//! The review track: did a reviewer find a flaw's cause, and does it report the flaw again once it is repaired?
//!
//! A `Pair` is one change in two versions, flawed and repaired, and `OpenPair` shows either to a reviewer. Pairs are
//! constructed from a case, found in its history (`trace`), or imported (`roster`). `findings` reads what the reviewer
//! reported, `judge` says whether each finding describes the flaw, and `score` turns that into rows and rates.

pub mod calibration;
mod change;
pub mod findings;
mod flaw_description;
pub mod judge;
mod open_pair;
mod pair;
pub mod roster;
mod roster_task;
mod sarif;
pub mod score;
pub mod trace;

pub use open_pair::OpenPair;
pub use pair::{Pair, is_review_id};
