//! The version number that stored files carry.

/// The version of every stored format: gyms, cases, rejections, runs, trajectories, recipes, suites, leads, splits,
/// pairs and reviews.
pub const FORMAT: u32 = 1;
