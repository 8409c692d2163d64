//! Which paths of a project are source, and which belong to its tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PathClass {
    Source,
    /// Tests, their data and helpers, and the runner's hooks and settings.
    Test,
    /// What a build makes of the source. A tree's own copy is stale, so neither a solver nor a test gets it.
    Built,
    Other,
}

/// Stored with the case, so that better guesses in a later release leave old cases as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Layout {
    /// The folders from which the project is imported; the empty one is the tree's root.
    pub import_roots: Vec<String>,
    /// Files and folders by class. The longest match wins.
    pub paths: BTreeMap<String, PathClass>,
}

impl Layout {
    pub fn class(&self, path: &str) -> PathClass {
        std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder))
            .find_map(|prefix| self.paths.get(prefix).copied())
            .unwrap_or(PathClass::Other)
    }

    pub fn is_source(&self, path: &str) -> bool {
        self.class(path) == PathClass::Source
    }

    pub fn is_built(&self, path: &str) -> bool {
        self.class(path) == PathClass::Built
    }

    pub fn is_test(&self, path: &str) -> bool {
        self.class(path) == PathClass::Test
    }
}
