//! What the Java adapter keeps in `Environment::adapter_data`.

use serde::{Deserialize, Serialize};

use crate::record::Environment;

/// What has to be remembered about a Java project, besides its code. `harness/java/Settings.java` reads it too.
/// Each list of folders has one a line, from the tree's root, with those of the fix's own module first.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JavaData {
    pub sources: String,
    pub resources: String,
    pub test_sources: String,
    pub test_resources: String,
    /// The encoding of the source files.
    pub encoding: String,
}

impl JavaData {
    pub fn of(environment: &Environment) -> Self {
        environment.adapter_data.read().expect("every map of texts is a valid stored form")
    }
}
