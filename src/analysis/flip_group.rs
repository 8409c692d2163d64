//! Flipped tests, grouped by the changes that they need.

use super::changes::ChangeSet;
use crate::record::Test;

/// Flipped tests, and the changes without which they fail.
pub struct FlipGroup {
    /// The tests of each part pass with one set of changes. Parts whose sets overlap make a group.
    pub parts: Vec<Vec<Test>>,
    pub needs: ChangeSet,
}

impl FlipGroup {
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.parts.iter().flatten()
    }
}
