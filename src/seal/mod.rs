//! What a solver gets to see, and what it must not.

mod index;
mod needle;
mod sweep;
mod tokens;
pub mod view;

use anyhow::Result;

pub use needle::Answer;
pub use sweep::{Leak, Place, Sweep};

use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::store::Gym;

/// Brings into the cache all that solving and grading a gym's tasks needs.
pub fn gather(machine: &Machine, gym: &Gym) -> Result<()> {
    machine.toolchain.tool(crate::sandbox::BUBBLEWRAP)?;
    for name in gym.case_names()? {
        let case = OpenCase::open(machine, gym.case_files(&name)?)?;
        case.environment.image_for_tests()?;
        case.environment.build_output(&case.project.vulnerable)?;
        case.environment.build_output(&case.reference)?;
    }
    Ok(())
}
