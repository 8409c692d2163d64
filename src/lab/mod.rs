//! The lab runs tests on a tree, and says what happened. It decides nothing.
//!
//! `Lab` is the interface. `TestEnvironment` implements it with real sandboxes, and `RecordedLab` with given outcomes,
//! for unit tests of the code that decides.

pub mod black_box;
mod black_box_run;
mod build;
mod environment;
mod interface;
mod listener;
mod own_command;
mod preloading;
#[cfg(test)]
pub mod recorded;
mod run_options;
mod test_run;
mod time_limits;

pub use environment::TestEnvironment;
pub use interface::{Lab, OnHang};
pub use preloading::{KnownResults, PreloadingLab};
pub use run_options::{BlackBoxPreloads, RunOptions, random_seed};
pub use test_run::{ObservedTest, TestRun};
pub use time_limits::{SLOW_TEST_SECONDS, USUAL_TEST_SECONDS, step_limit_for, tight_time_limit_for, time_limit_for};

pub use self::build::BuildFailed;
