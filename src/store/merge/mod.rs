//! Joins gyms, or runs, that were made apart. What the target already has stays, so merging twice changes nothing.

mod copy;
mod gyms;
mod runs;

pub use gyms::{gyms, logs};
pub use runs::runs;
