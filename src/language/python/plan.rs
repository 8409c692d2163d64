//! Works out a Python project's layout and environment. A recipe may overrule parts of it, but none is needed.

use anyhow::Result;

use super::dependencies::Dependencies;
use super::project_build::ProjectBuild;
use super::requirement::Requirement;
use super::resolve::{LockRequest, NeedsOlderRuntime, Resolution, Resolver};
use super::{
    backend, dependency_lists, extensions, layout, pytest_options, runner, settings_module, system_needs, versions,
};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Need, PlanInput};
use crate::machine::Machine;
use crate::record::{AdapterData, Environment, EnvironmentRecipe, Layout, Rejection, RejectionReason};
use crate::source::pypi::{Runtime, normalized_name};
use crate::text::pattern;
use crate::tree::Tree;
use crate::{parallel, progress};

/// Builds both sides of a fix to learn what they ship and need, and locks one environment that suits both.
/// `needs` is what earlier test runs lacked.
pub fn plan_environment(machine: &Machine, subject: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
    let mut recipe = subject.recipe.clone();
    if needs.contains(&Need::Build) || extensions::is_fix_only_native(subject.vulnerable, subject.upstream_fixed) {
        extensions::add_build(&mut recipe, subject.upstream_fixed);
    }
    for need in needs {
        if let Need::SystemPackage(name) = need
            && !recipe.system_packages.contains(name)
        {
            recipe.system_packages.push(name.clone());
        }
    }
    let mut needs = needs.to_vec();
    loop {
        let planned = plan_with(machine, &PlanInput { recipe: &recipe, ..*subject }, &needs);
        if let Some(older) = planned.as_ref().err().and_then(|error| error.downcast_ref::<NeedsOlderRuntime>()) {
            progress::step(older.to_string());
            needs.push(Need::RuntimeAtMost(older.minor));
            continue;
        }
        let rejection = planned.as_ref().err().and_then(|error| error.downcast_ref::<Rejection>());
        let explanation = rejection.map(|rejection| rejection.evidence.concat()).unwrap_or_default();
        let lacking = system_needs::lacking_packages(&explanation, &recipe.system_packages);
        if lacking.is_empty() {
            return planned;
        }
        progress::step(format!("building a dependency needs {}", lacking.join(", ")));
        recipe.system_packages.extend(lacking);
    }
}

fn plan_with(machine: &Machine, subject: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
    let PlanInput { vulnerable, upstream_fixed, recipe, .. } = *subject;
    let runner = runner::choose(recipe)?;
    let runtime = Runtime::solve(machine, &runtime_version(subject, needs)?, &recipe.system_packages)?;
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

    if recipe.runtime.is_none() {
        resolver.offer_older_runtimes(versions::older_minors(vulnerable, upstream_fixed, &runtime.version));
    }
    // A compiler is a large download, so optional packages get one only once the tests are seen to lack something.
    if Need::packages(needs).next().is_some() {
        resolver.insist_on_builds(&recipe.system_packages);
    }

    let dependencies = dependency_lists::read(upstream_fixed, &fixed_build.metadata, &package)
        .merged_with(dependency_lists::read(vulnerable, &vulnerable_build.metadata, &package));
    let mut request = LockRequest {
        required: required_packages(subject, &dependencies, runner),
        optional: dependencies.wanted_by_tests(&layout::modules_imported_by_tests(&both_trees, &layout)),
        constraints: dependencies.other,
    };
    request.optional.extend(Need::packages(needs).map(Requirement::any_version));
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
    if recipe.runner_options.is_none() && Need::packages(needs).any(|name| name == settings_module::PLUGIN) {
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

fn runtime_version(subject: &PlanInput, needs: &[Need]) -> Result<String> {
    let Some(version) = &subject.recipe.runtime else {
        let max_minors = needs.iter().filter_map(|need| match need {
            Need::RuntimeAtMost(minor) => Some(u64::from(*minor)),
            _ => None,
        });
        let max_minor = max_minors.min();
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
