//! Works out a Python project's layout and environment. A recipe may overrule parts of it, but none is needed.

use anyhow::Result;

use super::dependencies::Dependencies;
use super::project_build::ProjectBuild;
use super::requirement::Requirement;
use super::resolve::{LockRequest, Resolution, Resolver};
use super::undeclared::PYTHON_AT_MOST;
use super::{backend, dependency_lists, layout, pytest_options, runner, settings_module, system_needs, versions};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, PlanInput};
use crate::machine::Machine;
use crate::record::{AdapterData, Environment, EnvironmentRecipe, Layout, Rejection, RejectionReason};
use crate::source::pypi::{Runtime, normalized_name};
use crate::text::pattern;
use crate::tree::Tree;
use crate::{parallel, progress};

/// Builds both sides of a fix to learn what they ship and need, and locks one environment that suits both.
/// `undeclared` names packages that an earlier test run lacked.
pub fn plan_environment(machine: &Machine, subject: &PlanInput, undeclared: &[String]) -> Result<EnvironmentPlan> {
    let mut system_packages = subject.recipe.system_packages.clone();
    loop {
        let planned = plan_with(machine, subject, undeclared, &system_packages);
        let rejection = planned.as_ref().err().and_then(|error| error.downcast_ref::<Rejection>());
        let explanation = rejection.map(|rejection| rejection.evidence.concat()).unwrap_or_default();
        let lacking = system_needs::lacking_packages(&explanation, &system_packages);
        if lacking.is_empty() {
            return planned;
        }
        progress::step(format!("building a dependency needs {}", lacking.join(", ")));
        system_packages.extend(lacking);
    }
}

fn plan_with(
    machine: &Machine,
    subject: &PlanInput,
    undeclared: &[String],
    system_packages: &[String],
) -> Result<EnvironmentPlan> {
    let PlanInput { vulnerable, upstream_fixed, recipe, .. } = *subject;
    let runner = runner::choose(recipe)?;
    let runtime = Runtime::solve(machine, &runtime_version(subject, undeclared)?, system_packages)?;
    let day = versions::dependency_day(&runtime.version, subject.date);
    let mut resolver = Resolver::new(machine, &runtime, day);

    let build =
        |tree: &Tree, label: &str| ProjectBuild::run(&Resolver::new(machine, &runtime, day), tree, label, recipe);
    let (vulnerable_build, fixed_build) =
        parallel::join(2, || build(vulnerable, "the vulnerable tree"), || build(upstream_fixed, "the fixed tree"));
    let vulnerable_build = vulnerable_build?;
    let fixed_build = fixed_build?;
    let mut warnings = Vec::from_iter([&vulnerable_build.warning, &fixed_build.warning].into_iter().flatten().cloned());
    let both_trees = vulnerable.clone().overlaid_with(upstream_fixed);
    let shipped: Vec<&str> = vulnerable_build.output.paths().chain(fixed_build.output.paths()).collect();
    let layout = layout::infer(&both_trees, &shipped, recipe.build.is_some());

    // A dependency may depend on the project in turn, and a released copy of the project could hold the fix.
    let package = package_name(&vulnerable_build, &layout);
    if Requirement::parse(&package).is_some() {
        resolver.exclude(&package);
    }

    let dependencies = dependency_lists::read(upstream_fixed, &fixed_build.metadata, &package)
        .merged_with(dependency_lists::read(vulnerable, &vulnerable_build.metadata, &package));
    let mut request = LockRequest {
        required: required_packages(subject, &dependencies, runner),
        optional: dependencies.wanted_by_tests(&layout::modules_imported_by_tests(&both_trees, &layout)),
        constraints: dependencies.other,
    };
    let undeclared_packages = undeclared.iter().filter(|name| !name.starts_with(PYTHON_AT_MOST));
    request.optional.extend(undeclared_packages.map(|name| Requirement::any_version(name)));
    // We run without the project's default options, but a solver who types `pytest` gets them.
    request.optional.extend(pytest_options::plugins_for_default_options(vulnerable));
    apply_recipe(recipe, &mut request)?;

    let lock = match resolver.lock_project(&request)? {
        Resolution::Resolved(lock) => lock,
        Resolution::Unresolved(explanation) => {
            let detail = format!("the project's dependencies cannot be met for Python {} as of {day}", runtime.version);
            let hint = "in a recipe, set `runtime`, pin `packages`, or add a compiler to `system_packages`";
            return Err(Rejection::new(RejectionReason::EnvironmentFailed, detail, hint)
                .with_evidence([explanation])
                .into());
        }
    };
    for name in &lock.left_out {
        warnings.push(format!("the test dependency {name} could not be installed"));
    }

    let mut runner_options = recipe.runner_options.clone().unwrap_or_default();
    if recipe.runner_options.is_none() && undeclared.iter().any(|name| name == settings_module::PLUGIN) {
        runner_options.extend(settings_module::find(upstream_fixed).map(|module| format!("--ds={module}")));
    }
    let environment = Environment {
        runtime_version: runtime.version.clone(),
        runtime: runtime.packages.clone(),
        packages: lock.packages,
        adapter_data: AdapterData::of(&vulnerable_build.dist_info()),
        generated_files: vulnerable_build.generated_modules(&both_trees, &layout),
        runner: runner.to_owned(),
        runner_options,
        ..Environment::of_recipe(recipe, day, machine.toolchain.base_packages()?)
    };
    Ok(EnvironmentPlan { package, layout, environment, warnings })
}

fn runtime_version(subject: &PlanInput, undeclared: &[String]) -> Result<String> {
    let Some(version) = &subject.recipe.runtime else {
        let max_minor = undeclared.iter().filter_map(|name| name.strip_prefix(PYTHON_AT_MOST)?.parse().ok()).min();
        return Ok(versions::choose(subject.vulnerable, subject.upstream_fixed, subject.date, max_minor));
    };
    // From 3.6 on, with or without a third number.
    let supported_version = pattern!(r"^3\.([6-9]|[1-9]\d)(\.\d+)?$");
    if !supported_version.is_match(version) {
        return Err(bad_input(
            format!("the runtime `{version}` is not Python 3.6 or later"),
            "write a version such as \"3.11\"",
        ));
    }
    Ok(version.clone())
}

/// The project's canonical name: from its metadata, or else that of its first module. Empty if it has neither.
fn package_name(build: &ProjectBuild, layout: &Layout) -> String {
    let name = build.metadata_field("Name").or_else(|| layout::own_modules(layout).pop_first());
    normalized_name(&name.unwrap_or_default())
}

/// The packages without which no test can run.
fn required_packages(subject: &PlanInput, dependencies: &Dependencies, runner: &str) -> Vec<Requirement> {
    let mut required = dependencies.runtime.clone();
    if runner == runner::PYTEST {
        required.push(Requirement::any_version("pytest"));
    }
    // A recipe's build command runs in the tests' environment.
    if subject.recipe.build.is_some() {
        required.extend(backend::declared_requirements(subject.upstream_fixed));
    }
    required
}

/// Drops the packages that the recipe leaves out, and lets those that it names replace what the project says of them.
fn apply_recipe(recipe: &EnvironmentRecipe, request: &mut LockRequest) -> Result<()> {
    let mut pins = Vec::new();
    for line in &recipe.packages {
        let Some(pin) = Requirement::parse(line) else {
            return Err(bad_input(
                format!("the recipe's package `{line}` is not a requirement"),
                "write a name and, if you like, versions: `flask<2`",
            ));
        };
        pins.push(pin);
    }
    for name in &recipe.leave_out {
        let name = normalized_name(name);
        request.optional.retain(|requirement| requirement.name != name);
    }
    for pin in &pins {
        for list in [&mut request.required, &mut request.optional, &mut request.constraints] {
            list.retain(|requirement| requirement.name != pin.name);
        }
    }
    request.required.extend(pins);
    Ok(())
}
