//! Historical pairs: the commit that brought a case's flaw in, and that commit with the fix carried back to it.
//!
//! `search` finds the commit, `backport` proposes repairs of it, `flaw_detector` runs the case's tests on old trees,
//! and `historical_pair` stores and restores the result.

mod backport;
mod flaw_detector;
mod historical_pair;
mod search;

use anyhow::Result;

pub use historical_pair::{cache_trees, load_introduction, restore_trees, task_ids, verify};
pub use search::TraceOutcome;

use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::progress;
use crate::store::Gym;

/// How `trace_case` goes about its work.
pub struct TraceOptions<'a> {
    /// Overrides the repository that the case names.
    pub repository: Option<&'a str>,
    /// Searches again even if the case has a historical pair.
    pub force: bool,
}

/// Searches for the commit that brought a case's flaw in, and updates the case's historical pair in the gym.
pub fn trace_case(machine: &Machine, gym: &Gym, name: &str, options: &TraceOptions) -> Result<TraceOutcome> {
    if !options.force
        && let Some(introduction) = load_introduction(gym, name)?
    {
        return Ok(TraceOutcome::Confirmed(Box::new(introduction)));
    }
    let _subject = progress::about(name);
    let case = OpenCase::open(machine, gym.case_files(name)?)?;
    let suite = case.files.case.exam.security_suite(gym.chosen_suite());
    let outcome = search::find_introduction(&case, options.repository, suite)?;
    match &outcome {
        TraceOutcome::Confirmed(introduction) => historical_pair::store(gym, introduction)?,
        // An earlier pair must not go on passing for confirmed.
        TraceOutcome::Unconfirmed(_) => historical_pair::remove(gym, name)?,
    }
    Ok(outcome)
}
