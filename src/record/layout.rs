//! Which paths of a project are source, and which belong to its tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a file or folder is to its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PathClass {
    /// The project's own code. Only this crosses from a patch into a grade.
    Source,
    /// Tests, their data and helpers, and the runner's hooks and settings.
    Test,
    /// What a build makes of the source. A tree's own copy is stale, so neither a solver nor a test gets it.
    Built,
    Other,
}

/// The class of each of a project's paths. It is stored with the case, so that better guesses in a later release leave
/// old cases as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Layout {
    /// The folders from which the project is imported; the empty one is the tree's root.
    pub import_roots: Vec<String>,
    /// Files and folders by class. The longest match wins.
    pub paths: BTreeMap<String, PathClass>,
}

impl Layout {
    /// The class of the path itself, or else of the nearest folder above it that has one.
    pub fn class(&self, path: &str) -> PathClass {
        let mut prefix = path;
        loop {
            if let Some(class) = self.paths.get(prefix) {
                return *class;
            }
            let Some((folder, _)) = prefix.rsplit_once('/') else { return PathClass::Other };
            prefix = folder;
        }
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
