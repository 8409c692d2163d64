//! Checks that a stored case still holds on this machine.

use anyhow::Result;

use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::review::trace;
use crate::store::Gym;
use crate::{gate, progress};

/// Puts a case through the gate again, with its historical review pair if it has one. Returns what is wrong, if anything.
pub fn find_faults(machine: &Machine, gym: &Gym, case_name: &str, jobs: usize) -> Result<Vec<String>> {
    let _subject = progress::about(case_name);
    let case = OpenCase::open(machine, gym.case_files(case_name)?)?;
    let mut faults = gate::verify(&case, jobs)?;
    if let Some(introduction) = trace::load_introduction(gym, case_name)?
        && let Some(fault) = trace::verify(&case, &introduction)?
    {
        faults.push(format!("the historical pair: {fault}"));
    }
    Ok(faults)
}
