//! A locked environment. It holds names and hashes, and never an address.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::limits::Limits;
use super::recipe::{EnvironmentRecipe, ReportFormat};

/// All that a case's tests need in order to run, locked by hash. It is stored as `environment.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Environment {
    /// Nothing published after this day was considered.
    pub as_of: jiff::civil::Date,
    /// The shell and its tools.
    pub base: Vec<SystemPackage>,
    /// The version of the interpreter or compiler.
    pub runtime_version: String,
    /// The interpreter, its libraries and the recipe's system packages.
    pub runtime: Vec<SystemPackage>,
    /// The packages from the language's own registry.
    pub packages: Vec<LockedPackage>,
    /// What the language's adapter has to remember about the project, besides its code.
    #[serde(rename = "project_metadata")]
    pub adapter_data: AdapterData,
    /// Files that the project's build writes into its tree, such as a version module.
    pub generated_files: BTreeMap<String, String>,
    /// The command that builds the project before its tests run, if it needs one.
    pub build_command: Option<String>,
    /// The test runner's name, such as `pytest`.
    pub runner: String,
    /// What the runner is told besides which tests to run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runner_options: Vec<String>,
    /// Environment variables without which the tests do not load. A solver's commands get them too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// Where in the tree the runner starts.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub working_folder: String,
    /// The recipe's own command for running the tests, if it has one.
    pub test_command: Option<String>,
    /// The form in which the test command reports, when it is not one of our runners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<ReportFormat>,
    pub limits: Limits,
    /// Files of the sandbox that hold a copy of the answer, and so appear empty.
    pub hidden: Vec<String>,
}

impl Environment {
    /// What a recipe settles in any language, with no packages yet.
    pub fn of_recipe(recipe: &EnvironmentRecipe, as_of: jiff::civil::Date, base: Vec<SystemPackage>) -> Self {
        Self {
            as_of,
            base,
            runtime_version: String::new(),
            runtime: Vec::new(),
            packages: Vec::new(),
            adapter_data: AdapterData::default(),
            generated_files: BTreeMap::new(),
            build_command: recipe.build.clone(),
            runner: String::new(),
            runner_options: Vec::new(),
            variables: BTreeMap::new(),
            working_folder: String::new(),
            test_command: recipe.test_command.clone(),
            report: recipe.report,
            limits: recipe.limits,
            hidden: Vec::new(),
        }
    }
}

/// The stored form of a type that belongs to one language adapter. Only that adapter can read it, as its own type.
/// The stored format allows an object whose values are all text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent)]
pub struct AdapterData(pub BTreeMap<String, String>);

impl AdapterData {
    pub fn of(data: &impl Serialize) -> Self {
        let object = serde_json::to_value(data).and_then(serde_json::from_value);
        Self(object.expect("an adapter's data is an object of texts"))
    }

    /// The data as the adapter's own type.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::to_value(&self.0).and_then(serde_json::from_value).map_err(|error| {
            let cause = format!("the `project_metadata` of an environment.json is damaged: {error}");
            crate::error::bad_input(cause, "restore the file, or forge the case again")
        })
    }
}

/// A conda-forge package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SystemPackage {
    /// `SUBDIR/FILE` within the channel.
    pub file: String,
    pub sha256: Digest,
}

/// One version of a package from a language's registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// The hashes of the files that may be installed; for a package built from source, that of its one archive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sha256: Vec<Digest>,
    /// The package's hash as a Subresource Integrity value, where the registry states no SHA-256.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub integrity: Option<String>,
    /// Where the package is installed, in a language that lets versions nest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Present when the package is built from source: what the build needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_with: Option<Vec<LockedPackage>>,
}
