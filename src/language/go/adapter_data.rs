//! What the Go adapter keeps in `Environment::adapter_data`.

use serde::{Deserialize, Serialize};

use crate::record::Environment;

/// What has to be remembered about a Go project, besides its code.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GoData {
    /// The go.mod that stands in for the project's own. It points each dependency at a folder of the sandbox.
    pub module_file: String,
    /// The import paths of the installed packages, one a line.
    pub dependencies: String,
    /// The project's packages whose dependencies are installed, as `./FOLDER` from the module's root, one a line.
    pub own_packages: String,
}

impl GoData {
    pub fn of(environment: &Environment) -> Self {
        environment.adapter_data.read().expect("every map of texts is a valid stored form")
    }
}
