//! The part of an adapter that works out, locks and installs what a project's tests need.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::need::Need;
use crate::machine::Machine;
use crate::record::{Environment, EnvironmentRecipe, Layout};
use crate::sandbox::Image;
use crate::tree::Tree;

/// What an adapter plans an environment from: both sides of a fix, and the recipe's wishes.
pub struct PlanInput<'a> {
    pub vulnerable: &'a Tree,
    /// The fixed tree as upstream published it, with any unrelated changes.
    pub upstream_fixed: &'a Tree,
    /// The day of the fix. Dependencies are resolved as of this day.
    pub date: Date,
    pub recipe: &'a EnvironmentRecipe,
}

/// What an adapter has worked out about a project. Nothing is installed yet.
#[derive(Clone)]
pub struct EnvironmentPlan {
    /// The name of the project's own package.
    pub package: String,
    pub layout: Layout,
    pub environment: Environment,
    pub warnings: Vec<String>,
}

/// How to lock and install a language's runtime and packages.
pub trait EnvironmentRules {
    /// Classifies the project's paths, and locks a runtime and packages.
    /// `needs` holds all that the method of that name found after earlier plans.
    fn plan(&self, machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan>;

    /// What a plan lacks, going by the error messages of a test run. Usually these are undeclared packages.
    fn needs(&self, plan: &EnvironmentPlan, error_messages: &str) -> Vec<Need>;

    /// A value for a recipe's `runtime` that gives the first release of the same series.
    fn earliest_runtime(&self, environment: &Environment) -> String {
        environment.runtime_version.clone()
    }

    /// Installs a locked environment into the cache, and says how a sandbox mounts it.
    fn install(&self, machine: &Machine, environment: &Environment, layout: &Layout) -> Result<Image>;

    /// Makes folders that speed up test runs, and returns each with its place in the sandbox.
    ///
    /// `suites` holds the vulnerable tree as each suite sees it. The folders may hold that tree's compiled code, so a
    /// solver never gets them.
    fn precompile(
        &self,
        _machine: &Machine,
        _environment: &Environment,
        _image: &Image,
        _suites: &[Tree; 2],
    ) -> Result<Vec<(PathBuf, String)>> {
        Ok(Vec::new())
    }
}
