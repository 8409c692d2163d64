//! Works out a crate's layout and environment from its two trees alone.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

use super::adapter_data::RustData;
use super::manifest::{self, MANIFEST, Package};
use super::{layout, targets};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Need, PlanInput};
use crate::machine::Machine;
use crate::record::{AdapterData, Environment, EnvironmentRecipe, LockedPackage, Rejection, RejectionReason};
use crate::source::crates::{self, Cargo};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

const RUNNER: &str = "cargo";

pub fn plan_environment(machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
    let recipe = input.recipe;
    check_recipe(recipe)?;
    let packages = manifest::packages(input.upstream_fixed);
    let Some(package) = most_changed_package(input, &packages) else {
        let cause = "no Cargo.toml in the tree describes a package";
        return Err(Rejection::new(RejectionReason::EnvironmentFailed, cause, "check that Cargo can read it").into());
    };

    let mut warnings = Vec::new();
    let mut as_of = Some(input.date);
    if needs.contains(&Need::NewerDependencies) {
        warnings.push("a dependency of the fix's day does not compile, so today's are used".to_owned());
        as_of = None;
    }
    let dependencies = lock_dependencies(machine, input, package, as_of)?;

    let version = recipe.runtime.as_deref().unwrap_or(crates::DEFAULT_RUST_VERSION);
    let environment = Environment {
        runtime_version: version.to_owned(),
        runtime: crates::solve_toolchain(machine, version, &recipe.system_packages)?,
        packages: dependencies,
        adapter_data: AdapterData::of(&RustData {
            package: Some(package.name.clone()),
            fixed_manifests: manifests_with_new_dependencies(input, &packages),
            target_flags: target_flags(input.vulnerable, package),
        }),
        runner: RUNNER.to_owned(),
        runner_options: recipe.runner_options.clone().unwrap_or_default(),
        working_folder: package.folder.clone(),
        ..Environment::of_recipe(recipe, input.date, machine.toolchain.base_packages()?)
    };
    let layout = layout::infer([input.vulnerable, input.upstream_fixed]);
    Ok(EnvironmentPlan { package: package.name.clone(), layout, environment, warnings })
}

/// A crate declares all that it uses, so no single package can be missing. But if a dependency failed to compile,
/// this asks the next plan for newer ones.
pub fn needs(environment: &Environment, error_messages: &str) -> Vec<Need> {
    // Group 1 is the name of the crate that Cargo could not build.
    let build_failure = pattern!(r"(?:could not compile|custom build command for) `([\w-]+)");
    for failure in build_failure.captures_iter(error_messages) {
        if environment.packages.iter().any(|dependency| dependency.name == failure[1]) {
            return vec![Need::NewerDependencies];
        }
    }
    Vec::new()
}

fn check_recipe(recipe: &EnvironmentRecipe) -> Result<()> {
    if let Some(runner) = &recipe.runner
        && runner != RUNNER
    {
        let cause = format!("the recipe's runner `{runner}` is unknown");
        return Err(bad_input(cause, "write \"cargo\", or leave it out"));
    }
    // From `1.70` on, with or without a third number.
    let supported_version = pattern!(r"^1\.([7-9]\d|\d{3})(\.\d+)?$");
    if let Some(version) = &recipe.runtime
        && !supported_version.is_match(version)
    {
        let cause = format!("the runtime `{version}` is not Rust 1.70 or later");
        return Err(bad_input(cause, "write a version such as \"1.85\""));
    }
    if !recipe.packages.is_empty() || !recipe.leave_out.is_empty() {
        return Err(bad_input(
            "a recipe cannot set `packages` or `leave_out` for a crate",
            "leave them out; its Cargo.toml names all that it can use",
        ));
    }
    Ok(())
}

/// The package in which the fix changes most Rust files.
fn most_changed_package<'a>(input: &PlanInput, packages: &'a [Package]) -> Option<&'a Package> {
    let changed = input.vulnerable.changed_paths(input.upstream_fixed);
    let changed_code = changed.iter().filter(|path| path.ends_with(".rs"));
    let owners: Vec<&Package> = changed_code.filter_map(|path| innermost_package(packages, path)).collect();
    packages.iter().max_by_key(|package| owners.iter().filter(|owner| *owner == package).count())
}

fn innermost_package<'a>(packages: &'a [Package], path: &str) -> Option<&'a Package> {
    let enclosing = packages.iter().filter(|package| path.starts_with(&join(&package.folder, "")));
    enclosing.max_by_key(|package| package.folder.len())
}

/// Every crate that either side of the fix needs. Without `as_of`, these are today's versions, whatever the project's
/// own lock file says.
fn lock_dependencies(
    machine: &Machine,
    input: &PlanInput,
    package: &Package,
    as_of: Option<Date>,
) -> Result<Vec<LockedPackage>> {
    let cargo = Cargo::new(machine)?;
    let mut lock_file = None;
    if as_of.is_some() {
        lock_file = input.upstream_fixed.text("Cargo.lock").map(String::from);
    }
    let mut dependencies = BTreeMap::new();
    // The vulnerable side starts from the fixed side's versions, so that the two share all they can.
    for tree in [input.upstream_fixed, input.vulnerable] {
        let resolution =
            cargo.resolve(&skeleton(tree), (&package.name, &package.folder), lock_file.as_deref(), as_of)?;
        let resolved = resolution.map_err(unmet_dependencies)?;
        for dependency in crates::locked_packages(&resolved)? {
            dependencies.insert((dependency.name.clone(), dependency.version.clone()), dependency);
        }
        lock_file = Some(resolved);
    }
    Ok(dependencies.into_values().collect())
}

fn unmet_dependencies(cargo_message: String) -> Rejection {
    let hint = "a dependency from git or from another registry cannot be locked; try the crate's releases";
    Rejection::new(RejectionReason::EnvironmentFailed, "the project's dependencies cannot be met", hint)
        .with_evidence([cargo_message])
}

/// All that Cargo reads in order to resolve: no code, no settings, and nothing that would send it to another server.
fn skeleton(tree: &Tree) -> Tree {
    let mut skeleton = Tree::default();
    for (path, file) in tree.files() {
        if path.ends_with(".rs") {
            skeleton.write(path, "");
        } else if file_name(path) == MANIFEST && manifest::stays_in_the_registry(&manifest::read(tree, folder_of(path)))
        {
            skeleton.write(path, file.bytes());
        }
    }
    skeleton
}

/// The value of `RustData::fixed_manifests`, given the packages of the fixed side.
fn manifests_with_new_dependencies(input: &PlanInput, packages: &[Package]) -> BTreeMap<String, String> {
    let mut manifests = BTreeMap::new();
    for package in packages {
        let before = manifest::dependency_names(input.vulnerable, &package.folder);
        let after = manifest::dependency_names(input.upstream_fixed, &package.folder);
        if after.is_subset(&before) {
            continue;
        }
        let path = join(&package.folder, MANIFEST);
        if let Some(text) = input.upstream_fixed.text(&path) {
            manifests.insert(path, text.into_owned());
        }
    }
    manifests
}

/// The value of `RustData::target_flags`.
fn target_flags(tree: &Tree, package: &Package) -> BTreeMap<String, String> {
    let targets = targets::of_package(tree, package);
    targets.into_iter().map(|target| (target.root, shell_words::join(target.flags))).collect()
}
