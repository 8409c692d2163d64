//! Has a model or an outside agent attempt tasks, and keeps the attempts in a run.
//!
//! `patches` and `review` are the two kinds of work that a `Solver` does. `attempt` is one attempt at a patch.

mod attempt;
mod dry_run;
mod early_stop;
mod hint;
mod leaks;
mod patches;
mod remote;
mod request;
mod review;
mod row;
mod solver;

pub use dry_run::DryRun;
pub use hint::Setting;
pub use request::{asks_for_reviews, default_run_folder, default_solver_name};
pub use row::Row;
pub use solver::{LocalGym, Solver};
