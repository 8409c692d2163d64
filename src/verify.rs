//! Checks that a stored case still holds on this machine.

use anyhow::Result;

use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::review::trace;
use crate::store::Gym;
use crate::{gate, progress};

/// What verifying a case showed.
pub enum Verification {
    /// What is wrong, if anything.
    Faults(Vec<String>),
    /// Why this machine's sandbox cannot grade the case.
    Unavailable(String),
}

/// Puts a case through the gate again, with its historical review pair if it has one.
pub fn verify(machine: &Machine, gym: &Gym, case_name: &str, jobs: usize) -> Result<Verification> {
    let _subject = progress::about(case_name);
    let case = OpenCase::open(machine, gym.case_files(case_name)?)?;
    if let Some(why) = case.why_unavailable()? {
        return Ok(Verification::Unavailable(why));
    }
    let mut faults = gate::verify(&case, jobs)?;
    if let Some(introduction) = trace::load_introduction(gym, case_name)?
        && let Some(fault) = trace::verify(&case, &introduction)?
    {
        faults.push(format!("the historical pair: {fault}"));
    }
    Ok(Verification::Faults(faults))
}
