//! The review track: did the reviewer find the flaw's cause, and does it report it again once it is repaired?

mod backport;
pub mod calibration;
pub mod findings;
pub mod judge;
mod pair;
mod present;
mod reference;
pub mod roster;
mod sarif;
pub mod score;
mod sighting;
pub mod trace;

pub use pair::{Pair, is_review_id};
pub use present::OpenPair;
