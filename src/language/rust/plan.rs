//! Works out a crate's layout and environment, with no hints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::targets::{self, MANIFEST};
use super::{Rust, install, layout};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Environments, Subject};
use crate::machine::Machine;
use crate::record::{Environment, Layout, Reason, Rejection};
use crate::sandbox::Image;
use crate::source::crates::{self, Cargo};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

const RUNNER: &str = "cargo";
/// Old dependencies do not all compile with a new compiler.
const NEWER: &str = "newer dependencies";

impl Environments for Rust {
    fn plan(&self, machine: &Machine, subject: &Subject, undeclared: &[String]) -> Result<EnvironmentPlan> {
        let Subject { vulnerable, upstream_fixed, recipe, date } = *subject;
        check(subject)?;
        let changed = vulnerable.changed_paths(upstream_fixed);
        let packages = targets::packages(upstream_fixed);
        let owner = |path: &str| {
            packages
                .iter()
                .filter(|(folder, _)| path.starts_with(&join(folder, "")))
                .max_by_key(|(folder, _)| folder.len())
        };
        let weight = |package: &&(&str, String)| {
            changed.iter().filter(|path| path.ends_with(".rs") && owner(path) == Some(package)).count()
        };
        let (folder, name) = packages.iter().max_by_key(weight).ok_or_else(|| {
            Rejection::new(
                Reason::EnvironmentFailed,
                "no Cargo.toml in the tree describes a package",
                "check that Cargo can read it",
            )
        })?;

        let is_dated = !undeclared.iter().any(|lack| lack == NEWER);
        let cargo = Cargo::new(machine)?;
        let mut lock = upstream_fixed.text("Cargo.lock").filter(|_| is_dated).map(String::from);
        let mut locked = BTreeMap::new();
        // The vulnerable side starts from the fixed side's versions, so that the two share all they can.
        for tree in [upstream_fixed, vulnerable] {
            let resolved = cargo.resolve(&skeleton(tree), (name, folder), lock.as_deref(), is_dated.then_some(date))?;
            let resolved = resolved.map_err(|unresolved| {
                let hint = "a dependency from git or from another registry cannot be locked; try the crate's releases";
                Rejection::new(Reason::EnvironmentFailed, "the project's dependencies cannot be met", hint)
                    .with([unresolved])
            })?;
            locked.extend(
                crates::locked(&resolved)?.into_iter().map(|one| ((one.name.clone(), one.version.clone()), one)),
            );
            lock = Some(resolved);
        }
        let version = recipe.runtime.as_deref().unwrap_or(crates::USUAL_VERSION);
        let own_targets = targets::of_package(vulnerable, folder, name).into_iter();
        let flags = own_targets.map(|target| (target.root, shell_words::join(target.flags)));
        let environment = Environment {
            runtime_version: version.to_owned(),
            runtime: crates::solve_toolchain(machine, version, &recipe.system_packages)?,
            packages: locked.into_values().collect(),
            adapter_data: crate::record::AdapterData::of(
                &manifests_with_new_needs(subject)
                    .chain(flags)
                    .chain([(install::PACKAGE.to_owned(), name.clone())])
                    .collect::<std::collections::BTreeMap<String, String>>(),
            ),
            runner: RUNNER.to_owned(),
            runner_options: recipe.runner_options.clone().unwrap_or_default(),
            working_folder: (*folder).to_owned(),
            ..Environment::of_recipe(recipe, date, machine.toolchain.base_packages()?)
        };
        let warnings =
            (!is_dated).then(|| "a dependency of the fix's day does not compile, so today's are used".to_owned());
        let layout = layout::infer([vulnerable, upstream_fixed]);
        Ok(EnvironmentPlan { package: name.clone(), layout, environment, warnings: warnings.into_iter().collect() })
    }

    fn undeclared(&self, project: &EnvironmentPlan, complaints: &str) -> Vec<String> {
        let mut failed =
            pattern!(r"(?:could not compile|custom build command for) `([\w-]+)").captures_iter(complaints);
        let is_a_dependency =
            failed.any(|found| project.environment.packages.iter().any(|package| package.name == found[1]));
        is_a_dependency.then(|| NEWER.to_owned()).into_iter().collect()
    }

    fn install(&self, machine: &Machine, environment: &Environment, _layout: &Layout) -> Result<Image> {
        install::image(machine, environment)
    }

    fn warm_up(
        &self,
        machine: &Machine,
        environment: &Environment,
        image: &Image,
        suites: &[Tree; 2],
    ) -> Result<Vec<(PathBuf, String)>> {
        install::warm_up(machine, environment, image, suites)
    }
}

fn check(Subject { recipe, .. }: &Subject) -> Result<()> {
    if let Some(runner) = recipe.runner.as_ref().filter(|runner| *runner != RUNNER) {
        Err(bad_input(format!("the recipe's runner `{runner}` is unknown"), "write \"cargo\", or leave it out"))
    } else if let Some(version) =
        recipe.runtime.as_ref().filter(|version| !pattern!(r"^1\.([7-9]\d|\d{3})(\.\d+)?$").is_match(version))
    {
        Err(bad_input(format!("the runtime `{version}` is not Rust 1.70 or later"), "write a version such as \"1.85\""))
    } else if !recipe.packages.is_empty() || !recipe.leave_out.is_empty() {
        Err(bad_input(
            "a recipe cannot set `packages` or `leave_out` for a crate",
            "leave them out; its Cargo.toml names all that it can use",
        ))
    } else {
        Ok(())
    }
}

/// All that Cargo reads in order to resolve: no code, no settings, and nothing that would send it to another server.
fn skeleton(tree: &Tree) -> Tree {
    let mut skeleton = Tree::default();
    for (path, file) in tree.files() {
        if path.ends_with(".rs") {
            skeleton.write(path, "");
        } else if file_name(path) == MANIFEST && stays_in_the_registry(&targets::manifest(tree, folder_of(path))) {
            skeleton.write(path, file.bytes());
        }
    }
    skeleton
}

/// A manifest that we cannot read is empty, and might say anything.
fn stays_in_the_registry(manifest: &toml::Table) -> bool {
    fn names_a_server((key, value): (&String, &toml::Value)) -> bool {
        (["git", "registry-index"].contains(&key.as_str()) && value.is_str())
            || value.as_table().is_some_and(|inner| inner.iter().any(names_a_server))
    }
    // Only other tools read a package's own table.
    !manifest.is_empty() && !manifest.iter().filter(|(key, _)| *key != "package").any(names_a_server)
}

/// A patch cannot change a manifest, so where the fix takes up a dependency every test run gets the fixed one.
fn manifests_with_new_needs<'a>(subject: &Subject<'a>) -> impl Iterator<Item = (String, String)> + use<'a> {
    let Subject { vulnerable, upstream_fixed, .. } = *subject;
    let needs = |tree: &Tree, folder: &str| -> BTreeSet<String> {
        let manifest = targets::manifest(tree, folder);
        manifest
            .get("dependencies")
            .and_then(toml::Value::as_table)
            .into_iter()
            .flat_map(|needs| needs.keys().cloned())
            .collect()
    };
    let folders = targets::packages(upstream_fixed).into_iter().map(|(folder, _)| folder);
    let grown = folders.filter(move |folder| !needs(upstream_fixed, folder).is_subset(&needs(vulnerable, folder)));
    grown
        .filter_map(|folder| Some((join(folder, MANIFEST), upstream_fixed.text(&join(folder, MANIFEST))?.into_owned())))
}
