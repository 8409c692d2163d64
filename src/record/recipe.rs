//! What a user pins or supplies, where forging would otherwise work it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SuiteScope {
    /// Test files that hold security tests or that the mask breaks
    #[default]
    Focused,
    /// Every test file
    Full,
}

/// `recipe.toml`. Command-line flags fill the same fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub format: u32,
    pub source: String,
    pub name: Option<String>,
    /// An OSV file in the recipe's folder, or an id.
    #[serde(skip_serializing)]
    pub advisory: Option<String>,
    #[serde(default)]
    pub tests: Vec<String>,
    #[serde(default)]
    pub symbols: Vec<String>,
    /// Further definitions to take out with the feature. They are no part of the fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mask: Vec<String>,
    /// Functional tests that should not count, by id, or by their file, class or suite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_tests: Vec<String>,
    #[serde(default)]
    pub suite: SuiteScope,
    /// Files and folders whose class is not the one that their paths suggest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub paths: BTreeMap<String, super::PathClass>,
    #[serde(default)]
    pub environment: EnvironmentRecipe,
    /// Who wrote the recipe's `request.md` and `description.md`.
    pub author: Option<String>,
    /// Who wrote `request.md`, where that was someone else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_author: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct EnvironmentRecipe {
    pub runtime: Option<String>,
    pub system_packages: Vec<String>,
    pub packages: Vec<String>,
    /// Packages that only tests of no concern to the case import.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leave_out: Vec<String>,
    pub build: Option<String>,
    pub runner: Option<String>,
    pub runner_options: Option<Vec<String>>,
    pub test_command: Option<String>,
    pub report: Option<super::ReportForm>,
    pub limits: super::Limits,
}
