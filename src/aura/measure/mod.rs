//! How often each suite is right about a pool of solutions.

mod pool;
mod rates;
mod solution;

pub use pool::Pool;
pub use rates::{Measure, WHOLE_POOL};
pub use solution::Solution;
