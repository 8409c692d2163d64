//! Turns reviews and their judgements into rows and rates. Whether a finding matches the flaw, and whether the flaw
//! is there, are kept apart.

mod rates;
mod row;
mod run;
mod scorer;

pub use rates::{Rates, rates};
pub use row::{Row, Status};
pub use run::{reviewed_pairs, score_run};
