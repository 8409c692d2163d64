//! Works out a Node project's layout and environment, with no hints.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::graph::Graph;
use super::manifest::{Package, Workspace};
use super::needs::{self, Needs, Wanted};
use super::runner::{self, NODE_TEST, RUNNERS};
use super::{Node, imports, install, is_code, is_typescript, layout, lockfile, versions};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Environments, Subject};
use crate::machine::Machine;
use crate::record::{Environment, EnvironmentRecipe, Layout, LockedPackage, PathClass, Reason, Rejection};
use crate::sandbox::Image;
use crate::source::npm::{self, Client};
use crate::text::pattern;
use crate::tree::{Tree, file_name, join};

/// Among the things that tests lack, it stands for the project's own compiled output.
const BUILD: &str = "the project's build";

impl Environments for Node {
    fn plan(&self, machine: &Machine, subject: &Subject, undeclared: &[String]) -> Result<EnvironmentPlan> {
        let Subject { vulnerable, upstream_fixed, recipe, date } = *subject;
        let both = vulnerable.clone().under(upstream_fixed);
        let (workspace, earlier) = (Workspace::of(upstream_fixed), Workspace::of(vulnerable));
        let (package, changed_tests) =
            changed(subject, &workspace, &layout::infer(&both, &workspace, &BTreeSet::new()));
        let start = Start::of(upstream_fixed, &workspace, package, &changed_tests, recipe)?;
        let settings = needs::settings(upstream_fixed, start.folder, start.runner, &start.options);
        let hooks = needs::hooks(&both, start.folder, &settings);
        let layout = layout::infer(&both, &workspace, &hooks);

        let mut needs = Needs {
            tree: &both,
            workspace: &workspace,
            subject: package,
            earlier: &earlier,
            wanted: Wanted::new(),
            members: Vec::new(),
        };
        needs.want_member(package, 0);
        needs.want(start.runner);
        needs.want_for_tests(&changed_tests);
        imports::packages(&both, &imports::reach(&both, hooks)).iter().for_each(|name| needs.want(name));
        let commands = [&recipe.test_command, &recipe.build].into_iter().flatten();
        settings.values().chain(commands).for_each(|text| needs.want_named_in(text));
        undeclared.iter().for_each(|name| needs.want(name));
        let is_unbuilt = recipe.build.is_none() && undeclared.iter().any(|lack| lack == BUILD);
        let build_command = if is_unbuilt { needs.want_build() } else { recipe.build.clone() };
        needs.want_companions();
        let Needs { mut wanted, members, .. } = needs;
        if start.runner != NODE_TEST && recipe.report.is_none() && workspace.named(start.runner).is_none() {
            wanted.entry(start.runner.to_owned()).or_insert((String::new(), "*".to_owned()));
        }
        // Before version 27, jest ran tests with an engine that tells nobody when one starts.
        let old_jest = wanted.get("jest").and_then(|(_, range)| pattern!(r"^\D*(2[4-6])\b").captures(range));
        if let Some(series) = old_jest.map(|found| found[1].to_owned()) {
            wanted.entry("jest-circus".to_owned()).or_insert((String::new(), series));
        }

        let links: BTreeMap<String, String> = members
            .iter()
            .filter_map(|member| Some((npm::valid_name(member.name()?)?, member.folder.clone())))
            .collect();
        let mut warnings = Vec::new();
        let packages = lock(machine, subject, wanted, &links.keys().cloned().collect(), &mut warnings)?;
        let version = runtime_version(subject, [package, workspace.root()], start.runner)?;
        let node = format!("nodejs={version}");
        let specs: Vec<&str> = [&node].into_iter().chain(&recipe.system_packages).map(String::as_str).collect();
        let environment = Environment {
            runtime_version: version.clone(),
            runtime: machine.toolchain.solve(&specs)?,
            packages,
            adapter_data: crate::record::AdapterData::of(&links),
            // Tools keep their caches in the nearest `node_modules`, and the installed one is read-only.
            generated_files: [(join(start.folder, "node_modules/.keep"), String::new())].into(),
            build_command,
            runner: start.runner.to_owned(),
            runner_options: start.options,
            working_folder: start.folder.to_owned(),
            ..Environment::of_recipe(recipe, date, machine.toolchain.base_packages()?)
        };
        let name = package.name().unwrap_or(file_name(&package.folder));
        Ok(EnvironmentPlan { package: name.to_owned(), layout, environment, warnings })
    }

    fn undeclared(&self, project: &EnvironmentPlan, complaints: &str) -> Vec<String> {
        let missing = pattern!(
            r#"(?i)(?:cannot find (?:module|package|dependency)|failed to (?:resolve (?:import|entry for package)|load url)) ['"]?([^'"\s]+)|([\w-]+): (?:command )?not found|(?:preset|environment|module) "?([@\w./-]+)"? (?:in the \w+ option was not|cannot be|not) found"#
        );
        let EnvironmentPlan { environment, layout, .. } = project;
        let outputs: Vec<&str> = layout
            .paths
            .iter()
            .filter(|(_, class)| **class == PathClass::Built)
            .map(|(path, _)| file_name(path))
            .collect();
        let mut lacking = BTreeSet::new();
        for found in missing.captures_iter(complaints) {
            let specifier = found.iter().skip(1).flatten().next().map_or("", |specifier| specifier.as_str());
            let package = imports::package_of(specifier);
            let is_output = specifier.split('/').any(|part| outputs.contains(&part))
                || specifier.chars().all(|mark| "./".contains(mark));
            if package.map_or(is_output, |name| environment.adapter_data.contains_key(name)) {
                lacking.extend((environment.build_command.is_none() && !outputs.is_empty()).then_some(BUILD));
            } else {
                lacking.extend(package.filter(|name| environment.packages.iter().all(|known| known.name != *name)));
            }
        }
        lacking.into_iter().map(str::to_owned).collect()
    }

    fn install(&self, machine: &Machine, environment: &Environment, _layout: &Layout) -> Result<Image> {
        install::image(machine, environment)
    }
}

/// The package in which the fix's tests lie, or else its code; and those tests.
fn changed<'a>(subject: &Subject, workspace: &'a Workspace, layout: &Layout) -> (&'a Package, Vec<String>) {
    let fixed = subject.upstream_fixed;
    let paths = subject.vulnerable.changed_paths(fixed);
    let is_test = |path: &&str| {
        layout.is_test(path) && fixed.get(path).is_some_and(|file| layout::is_test_file(path, file.bytes()))
    };
    let weight = |package: &&Package| {
        let own = || paths.iter().copied().filter(|path| workspace.owner(path).folder == package.folder);
        (own().filter(is_test).count(), own().filter(|path| is_code(path)).count(), own().count())
    };
    let package = workspace.0.values().max_by_key(weight).unwrap_or(workspace.root());
    let own_tests = |paths: Vec<&str>| -> Vec<String> {
        paths
            .into_iter()
            .filter(is_test)
            .filter(|path| workspace.owner(path).folder == package.folder)
            .map(str::to_owned)
            .collect()
    };
    // When only their data changed, any of them may flip.
    let tests = Some(own_tests(paths.iter().copied().collect())).filter(|tests| !tests.is_empty());
    (package, tests.unwrap_or_else(|| own_tests(fixed.paths().collect())))
}

/// How the runner is started.
struct Start<'a> {
    runner: &'static str,
    options: Vec<String>,
    folder: &'a str,
}

impl<'a> Start<'a> {
    fn of(
        tree: &Tree,
        workspace: &'a Workspace,
        package: &'a Package,
        tests: &[String],
        recipe: &EnvironmentRecipe,
    ) -> Result<Self> {
        let known = |name: &String| {
            RUNNERS.into_iter().find(|runner| runner == name).ok_or_else(|| {
                bad_input(
                    format!("the recipe's runner `{name}` is unknown"),
                    format!("write one of {}", RUNNERS.join(", ")),
                )
            })
        };
        let packages = [package, workspace.root()];
        let scripted =
            packages.iter().find_map(|package| Some((runner::of_scripts(package)?, package.folder.as_str())));
        let declares = |name: &str| packages.iter().any(|package| package.fields["devDependencies"][name].is_string());
        let imported = tests.iter().find_map(|path| runner::imported_by(&tree.text(path)?));
        let guessed = imported.or(scripted.as_ref().map(|((runner, _), _)| *runner));
        let guessed = guessed.or_else(|| RUNNERS.into_iter().rev().find(|runner| declares(runner)));
        let runner = recipe.runner.as_ref().map(known).transpose()?.or(guessed).unwrap_or(NODE_TEST);
        let is_alike = |other: &str| other == runner || (runner::is_library(other) && runner::is_library(runner));
        let (mut options, folder) = match scripted {
            Some(((other, options), folder)) if is_alike(other) => (options, folder),
            _ => (Vec::new(), package.folder.as_str()),
        };
        if options.is_empty() && runner::is_library(runner) && tests.iter().any(|path| is_typescript(path)) {
            let loaders =
                [("tsx", "--import=tsx"), ("tsm", "--require=tsm"), ("ts-node", "--require=ts-node/register")];
            options.extend(loaders.iter().find(|(name, _)| declares(name)).map(|(_, option)| option.to_string()));
        }
        Ok(Self { runner, options: recipe.runner_options.clone().unwrap_or(options), folder })
    }
}

fn runtime_version(subject: &Subject, packages: [&Package; 2], runner: &str) -> Result<String> {
    let is_usable = |version: &str| {
        let series = pattern!(r"^(\d\d)(\.\d+){0,2}$").captures(version).and_then(|found| found[1].parse::<i16>().ok());
        series.is_some_and(|series| series >= versions::OLDEST)
    };
    match &subject.recipe.runtime {
        None => {
            let least = if runner == NODE_TEST { 20 } else { 0 };
            Ok(versions::choose(subject.upstream_fixed, packages, subject.date).max(least).to_string())
        }
        Some(version) if is_usable(version) => Ok(version.clone()),
        Some(version) => Err(bad_input(
            format!("the runtime `{version}` is not Node {} or later", versions::OLDEST),
            "write a version such as \"20\"",
        )),
    }
}

/// Takes what it can from the project's lock file, and the rest as the registry had it on the day of the fix.
fn lock(
    machine: &Machine,
    subject: &Subject,
    mut wanted: Wanted,
    linked: &BTreeSet<String>,
    warnings: &mut Vec<String>,
) -> Result<Vec<LockedPackage>> {
    let mut graph = Graph::default();
    if let Some((name, locked)) = lockfile::of(subject.upstream_fixed) {
        let unread = format!("{name} could not be read, so dependencies are those of the fix's day");
        warnings.extend((locked.0.is_empty() && !wanted.is_empty()).then_some(unread));
        graph = locked;
    }
    let mut dated = BTreeMap::new();
    if !subject.recipe.leave_out.is_empty() {
        return Err(bad_input("a recipe's `leave_out` is for Python alone", "take it out"));
    }
    for line in &subject.recipe.packages {
        let found = pattern!(r"^(@?[^@]+)(?:@(.+))?$").captures(line.trim());
        let need = found
            .and_then(|found| Some((npm::valid_name(&found[1])?, found.get(2).map_or("*", |range| range.as_str()))));
        let (name, range) = need.filter(|(_, range)| npm::is_range(range)).ok_or_else(|| {
            bad_input(
                format!("the recipe's package `{line}` is not in the registry"),
                "write a name and, if you like, versions: `tape@^5`",
            )
        })?;
        wanted.remove(&name);
        dated.insert(name, range.to_owned());
    }
    let mut roots = BTreeMap::new();
    for (name, (folder, range)) in wanted {
        match graph.direct(&folder, &name, &range) {
            Some(key) => _ = roots.insert(name, key),
            None if npm::is_range(&range) && npm::valid_name(&name).is_some() => _ = dated.insert(name, range),
            None => warnings.push(format!("{name} does not come from the registry, so it is not installed")),
        }
    }
    let resolve = |needs: &BTreeMap<String, String>, day| -> Result<Graph> {
        if needs.is_empty() {
            return Ok(Graph::default());
        }
        let lock = Client::new(machine)?.resolve(needs, day)?.map_err(|unresolved| {
            let detail = format!("the project's dependencies cannot be met as of {}", subject.date);
            Rejection::new(Reason::EnvironmentFailed, detail, "in a recipe, pin `packages`").with([unresolved])
        })?;
        Ok(lockfile::npm(&lock))
    };
    graph.merge("dated ", resolve(&dated, Some(subject.date))?);
    roots.extend(dated.into_keys().map(|name| (name.clone(), format!("dated node_modules/{name}"))));
    let mut packages = graph.place(&roots, linked);

    // Modern Yarn keeps a hash of its own repacking, so the registry is asked for the archive's.
    let unhashed = packages.iter().enumerate().filter(|(_, package)| package.integrity.is_none());
    let aliases =
        unhashed.map(|(index, package)| (format!("p{index}"), format!("npm:{}@{}", package.name, package.version)));
    let hashed = resolve(&aliases.collect(), None)?;
    for (index, package) in packages.iter_mut().enumerate().filter(|(_, package)| package.integrity.is_none()) {
        package.integrity =
            hashed.0.get(&format!("node_modules/p{index}")).and_then(|release| release.integrity.clone());
    }
    Ok(packages)
}
