//! What a solver gets to see, and what it must not.

pub mod view;

/// Brings all that a gym's cases need into the cache.
pub fn gather(machine: &crate::machine::Machine, gym: &crate::store::Gym) -> anyhow::Result<()> { Ok(()) }
