//! Works out a Go project's layout and environment from its two trees alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::Date;

use super::adapter_data::GoData;
use super::layout::{self, MainModule, is_passed_over};
use super::module_file::{self, MODULE_FILE, minor_version};
use super::{dependencies, imports};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Need, PlanInput};
use crate::machine::Machine;
use crate::record::{AdapterData, Environment, EnvironmentRecipe};
use crate::source::go::{self, DEFAULT_GO_VERSION, GoClient};
use crate::text::pattern;
use crate::tree::{Tree, folder_of, folders_of, join};

const RUNNER: &str = "go";
/// Earlier test programs do not mark the lines of their reports, and cannot skip a test.
const EARLIEST_MINOR_VERSION: u32 = 20;
/// How many packages that import a changed one get their dependencies installed, so that their tests can count too.
const MAX_IMPORTERS: usize = 8;

pub fn plan_environment(machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
    let recipe = input.recipe;
    check_recipe(recipe)?;
    let module = main_module(input);
    let module_file_path = join(&module.folder, MODULE_FILE);
    let own_file = input.upstream_fixed.text(&module_file_path).unwrap_or_default();
    let required_minor = minor_version(module_file::go_version(&own_file));
    let newest = format!("1.{}", required_minor.max(minor_version(DEFAULT_GO_VERSION)));
    let version = match &recipe.runtime {
        Some(version) => version.clone(),
        None if needs.contains(&Need::OlderRuntime) => series_of(input.date, required_minor),
        None => newest.clone(),
    };

    let changed = changed_packages(input, &module);
    let importers = importers_of(input.upstream_fixed, &module, &changed);
    let client = GoClient::of_version(machine, &newest)?;
    let request = dependencies::Request { input, module: &module, go_version: &newest };
    let locked = dependencies::lock(machine, &client, &request, &changed, &importers)?;

    let mut environment = Environment {
        runtime: go::solve_toolchain(machine, &version, &recipe.system_packages)?,
        runtime_version: version,
        packages: locked.modules,
        adapter_data: AdapterData::of(&locked.data),
        runner: RUNNER.to_owned(),
        runner_options: recipe.runner_options.clone().unwrap_or_default(),
        working_folder: module.folder.clone(),
        ..Environment::of_recipe(recipe, input.date, machine.toolchain.base_packages()?)
    };
    // Go finds a module's root by this file, even when it reads another in its place.
    if !input.vulnerable.has(&module_file_path) {
        environment.generated_files.insert(module_file_path, format!("module {}\n", module.path));
    }
    let layout = layout::infer([input.vulnerable, input.upstream_fixed], &module);
    Ok(EnvironmentPlan { package: module.path, layout, environment, warnings: locked.warnings })
}

/// A module declares all that it uses, so no package can be missing. But old code may reach into Go's own internals.
pub fn needs(error_messages: &str) -> Vec<Need> {
    let needs_old_internals =
        pattern!(r"invalid reference to|relocation target \S+ not defined|/opt/modules/\S+\.go:\d+:");
    if needs_old_internals.is_match(error_messages) { vec![Need::OlderRuntime] } else { Vec::new() }
}

/// The standard library has copies of some modules. The series of the fix's day lacks their later fixes.
pub fn earlier_toolchain(environment: &Environment) -> String {
    let required_minor = minor_version(module_file::go_version(&GoData::of(environment).module_file));
    series_of(environment.as_of, required_minor)
}

/// The series that was the newest half a year before a day, or the required one if that is later.
fn series_of(date: Date, required_minor: u32) -> String {
    // A series comes out each February and August, and 1.20 did in February 2023.
    let months_since = (i32::from(date.year()) - 2023) * 12 + i32::from(date.month()) - 3;
    let later_series = u32::try_from(months_since / 6 - 1).unwrap_or(0);
    let minor = (EARLIEST_MINOR_VERSION + later_series).min(minor_version(DEFAULT_GO_VERSION));
    format!("1.{}", minor.max(required_minor))
}

fn check_recipe(recipe: &EnvironmentRecipe) -> Result<()> {
    if let Some(runner) = &recipe.runner
        && runner != RUNNER
    {
        return Err(bad_input(format!("the recipe's runner `{runner}` is unknown"), "write \"go\", or leave it out"));
    }
    if let Some(version) = &recipe.runtime
        && (!pattern!(r"^1\.\d+(\.\d+)?$").is_match(version) || minor_version(version) < EARLIEST_MINOR_VERSION)
    {
        let cause = format!("the runtime `{version}` is not Go 1.{EARLIEST_MINOR_VERSION} or later");
        return Err(bad_input(cause, "write a version such as \"1.22\""));
    }
    if !recipe.leave_out.is_empty() {
        return Err(bad_input("a recipe cannot set `leave_out` for a Go module", "leave it out"));
    }
    if let Some(package) =
        recipe.packages.iter().find(|package| !pattern!(r"^\w[\w.~/-]+@v[\w.+-]+$").is_match(package))
    {
        return Err(bad_input(format!("`{package}` is not a module with a version"), "write MODULE@vX.Y.Z"));
    }
    Ok(())
}

/// The folder of the innermost go.mod above a path, or else the tree's root.
fn module_folder<'a>(tree: &Tree, path: &'a str) -> &'a str {
    folders_of(path).filter(|folder| tree.has(&join(folder, MODULE_FILE))).last().unwrap_or_default()
}

/// The module in which the fix changes most Go files.
fn main_module(input: &PlanInput) -> MainModule {
    let fixed = input.upstream_fixed;
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for path in input.vulnerable.changed_paths(fixed) {
        if path.ends_with(".go") && !is_passed_over(path) {
            *counts.entry(module_folder(fixed, path)).or_default() += 1;
        }
    }
    let folder = counts.into_iter().rev().max_by_key(|(_, count)| *count).map_or("", |(folder, _)| folder);
    let own_file = fixed.text(&join(folder, MODULE_FILE)).unwrap_or_default();
    let path = module_file::module_path(&own_file).map_or_else(|| implied_module_path(fixed), str::to_owned);
    MainModule { folder: folder.to_owned(), path }
}

/// The path of a project from before modules: the one by which its packages most often import each other.
fn implied_module_path(tree: &Tree) -> String {
    let code = tree.filtered(|path| path.ends_with(".go") && !is_passed_over(path));
    let folders: BTreeSet<&str> = code.paths().map(folder_of).collect();
    let root_code = code.files().find(|(path, _)| !path.contains('/')).map(|(_, file)| file.text()).unwrap_or_default();
    let root_package = pattern!(r"(?m)^package (\w+?)(?:_test)?\b").captures(&root_code);
    let root_name = root_package.as_ref().map_or("project", |found| found.get(1).map_or("", |name| name.as_str()));

    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for (_, file) in code.files() {
        for import in imports::paths_in(&file.text()).into_iter().filter(|import| import.contains('.')) {
            let mut candidates: Vec<&str> =
                folders.iter().filter_map(|folder| import.strip_suffix(&format!("/{folder}"))).collect();
            if imports::usual_name(import) == root_name {
                candidates.push(import);
            }
            for candidate in candidates {
                *counts.entry(candidate.to_owned()).or_default() += 1;
            }
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map_or(root_name.to_owned(), |(path, _)| path)
}

/// The folders of the module's packages in which code or test data changed.
fn changed_packages(input: &PlanInput, module: &MainModule) -> BTreeSet<String> {
    let fixed = input.upstream_fixed;
    let packages: BTreeSet<&str> =
        fixed.paths().filter(|path| path.ends_with(".go") && !is_passed_over(path)).map(folder_of).collect();
    let mut changed = BTreeSet::new();
    for path in input.vulnerable.changed_paths(fixed) {
        let folder = match path.split_once("testdata/") {
            Some((above, _)) => above.trim_end_matches('/'),
            None if path.ends_with(".go") => folder_of(path),
            None => continue,
        };
        if packages.contains(folder) && module_folder(fixed, &join(folder, MODULE_FILE)) == module.folder {
            changed.insert(folder.to_owned());
        }
    }
    changed
}

/// The folders of some packages with tests that import one of the `changed` ones.
fn importers_of(tree: &Tree, module: &MainModule, changed: &BTreeSet<String>) -> BTreeSet<String> {
    let is_in_module = |path: &str| !is_passed_over(path) && module_folder(tree, path) == module.folder;
    let tested: BTreeSet<&str> =
        tree.paths().filter(|path| path.ends_with(layout::TEST_FILE_ENDING)).map(folder_of).collect();
    let mut importers = BTreeSet::new();
    for (path, file) in tree.files().filter(|(path, _)| path.ends_with(".go") && is_in_module(path)) {
        let folder = folder_of(path);
        let is_changed =
            |import: &&str| module.folder_of_import(import).is_some_and(|target| changed.contains(&target));
        if tested.contains(folder)
            && !changed.contains(folder)
            && imports::paths_in(&file.text()).iter().any(is_changed)
        {
            importers.insert(folder.to_owned());
        }
    }
    importers.into_iter().take(MAX_IMPORTERS).collect()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn a_project_without_a_module_file_is_named_as_it_imports_itself() {
        let tree = tree_of(&[("a.go", "package a\nimport \"example.org/x/a/inner\""), ("inner/b.go", "package inner")]);
        assert_eq!(implied_module_path(&tree), "example.org/x/a");
        assert_eq!(implied_module_path(&tree_of(&[("a_test.go", "package shelf_test")])), "shelf");
    }

    #[test]
    fn the_earlier_series_is_older_than_the_fix_and_new_enough_for_the_project() {
        assert_eq!(series_of(date(2019, 1, 1), 12), "1.20");
        assert_eq!(series_of(date(2024, 12, 11), 20), "1.22");
        assert_eq!(series_of(date(2024, 12, 11), 23), "1.23");
    }
}
