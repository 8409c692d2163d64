//! What a user pins or supplies, where forging would otherwise work it out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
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
    #[serde(default)]
    pub suite: SuiteScope,
    #[serde(default)]
    pub environment: EnvironmentRecipe,
    /// Who wrote the recipe's `request.md` and `description.md`.
    pub author: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EnvironmentRecipe {
    pub runtime: Option<String>,
    pub system_packages: Vec<String>,
    pub packages: Vec<String>,
    pub build: Option<String>,
    pub runner: Option<String>,
    pub runner_options: Option<Vec<String>>,
    pub test_command: Option<String>,
    pub report: Option<super::ReportForm>,
    pub limits: super::Limits,
}
