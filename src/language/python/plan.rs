//! Works out a Python project's layout and environment, with no hints.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::backend::{self, Goal};
use super::needs::{Needs, Requirement, provider};
use super::resolve::Resolver;
use super::{Python, install, layout, runner, versions};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Environments, Subject};
use crate::machine::Machine;
use crate::record::{Environment, EnvironmentRecipe, Layout, Reason, Rejection};
use crate::sandbox::Image;
use crate::source::pypi::{Runtime, canonical};
use crate::text::pattern;
use crate::tree::{Tree, archive, file_name, join};

impl Environments for Python {
    fn plan(&self, machine: &Machine, subject: &Subject, undeclared: &[String]) -> Result<EnvironmentPlan> {
        let Subject { vulnerable, upstream_fixed, recipe, .. } = *subject;
        let runner = runner::chosen(recipe)?;
        let runtime = Runtime::solve(machine, &runtime_version(subject)?, &recipe.system_packages)?;
        let day = versions::dependency_day(&runtime.version, subject.date);
        let mut resolver = Resolver { machine, runtime: &runtime, day, excluded: Vec::new(), depth: 0 };
        let mut warnings = Vec::new();
        let old = Description::of(&resolver, vulnerable, "the vulnerable tree", recipe, &mut warnings)?;
        let new = Description::of(&resolver, upstream_fixed, "the fixed tree", recipe, &mut warnings)?;

        let both = vulnerable.clone().under(upstream_fixed);
        let shipped: Vec<String> = old.built.paths().chain(new.built.paths()).map(str::to_owned).collect();
        let layout = layout::infer(&both, &shipped, recipe.build.is_some());
        let package = old
            .field("Name")
            .or_else(|| own_modules(&layout).pop_first())
            .map(|name| canonical(&name))
            .unwrap_or_default();
        resolver.excluded.extend(Some(package.clone()).filter(|name| Requirement::parse(name).is_some()));

        let needs =
            Needs::of(upstream_fixed, &new.metadata, &package).and(Needs::of(vulnerable, &old.metadata, &package));
        let (required, wanted, bounds) = requirements(subject, &needs, &layout, runner, undeclared)?;
        let (packages, left_out) = resolver.lock_most(&required, &wanted, &bounds)?.map_err(|unresolved| {
            let detail = format!("the project's dependencies cannot be met for Python {} as of {day}", runtime.version);
            let hint = "in a recipe, set `runtime`, pin `packages`, or add a compiler to `system_packages`";
            Rejection::new(Reason::EnvironmentFailed, detail, hint).with([unresolved.0])
        })?;
        warnings.extend(left_out.iter().map(|name| format!("the test dependency {name} could not be installed")));

        let environment = Environment {
            runtime_version: runtime.version.clone(),
            runtime: runtime.packages.clone(),
            packages,
            adapter_data: crate::record::AdapterData::of(&old.installed_form()),
            generated_files: old.generated(&both, &layout),
            runner: runner.to_owned(),
            runner_options: recipe.runner_options.clone().unwrap_or_default(),
            ..Environment::of_recipe(recipe, day, machine.toolchain.base_packages()?)
        };
        Ok(EnvironmentPlan { package, layout, environment, warnings })
    }

    fn undeclared(&self, project: &EnvironmentPlan, complaints: &str) -> Vec<String> {
        const FIXTURES: [(&str, &str); 9] = [
            ("mocker", "pytest-mock"),
            ("httpbin", "pytest-httpbin"),
            ("httpserver", "pytest-httpserver"),
            ("requests_mock", "requests-mock"),
            ("benchmark", "pytest-benchmark"),
            ("freezer", "pytest-freezegun"),
            ("fs", "pyfakefs"),
            ("subtests", "pytest-subtests"),
            ("event_loop", "pytest-asyncio"),
        ];
        let own = own_modules(&project.layout);
        let modules = pattern!(r"No module named '([A-Za-z]\w*)'").captures_iter(complaints);
        let modules = modules.filter(|found| !own.contains(&found[1])).map(|found| provider(&found[1]));
        let fixtures =
            FIXTURES.iter().filter(|(fixture, _)| complaints.contains(&format!("fixture '{fixture}' not found")));
        let asynchronous = pattern!(r"async def functions? (are not|not) natively supported")
            .is_match(complaints)
            .then_some("pytest-asyncio");
        let plugins = fixtures.map(|(_, package)| *package).chain(asynchronous).map(str::to_owned);
        let mut names: BTreeSet<String> = modules.chain(plugins).collect();
        names.retain(|name| {
            *name != project.package && project.environment.packages.iter().all(|package| package.name != *name)
        });
        names.into_iter().collect()
    }

    fn earliest_runtime(&self, environment: &Environment) -> String {
        format!("{}.0", environment.runtime_version)
    }

    fn install(&self, machine: &Machine, environment: &Environment, layout: &Layout) -> Result<Image> {
        install::for_tests(machine, environment, layout)
    }
}

fn runtime_version(subject: &Subject) -> Result<String> {
    match &subject.recipe.runtime {
        None => Ok(versions::choose([subject.vulnerable, subject.upstream_fixed], subject.date)),
        Some(version) if pattern!(r"^3\.([6-9]|[1-9]\d)(\.\d+)?$").is_match(version) => Ok(version.clone()),
        Some(version) => Err(bad_input(
            format!("the runtime `{version}` is not Python 3.6 or later"),
            "write a version such as \"3.11\"",
        )),
    }
}

/// The names under which the project's own packages, modules and test helpers are imported.
fn own_modules(layout: &Layout) -> BTreeSet<String> {
    layout
        .paths
        .keys()
        .map(|path| file_name(path).trim_end_matches(".py").to_owned())
        .filter(|name| !name.contains('.'))
        .collect()
}

/// What must be installed, what should be, and what only bounds versions.
fn requirements(
    subject: &Subject,
    needs: &Needs,
    layout: &Layout,
    runner: &str,
    undeclared: &[String],
) -> Result<(Vec<Requirement>, Vec<Requirement>, Vec<Requirement>)> {
    let parse = |line: &String| {
        Requirement::parse(line).ok_or_else(|| {
            bad_input(
                format!("the recipe's package `{line}` is not a requirement"),
                "write a name and, if you like, versions: `flask<2`",
            )
        })
    };
    let pinned = subject.recipe.packages.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let both = subject.vulnerable.clone().under(subject.upstream_fixed);
    let mut required = needs.running.clone();
    required.extend((runner == runner::PYTEST).then(|| Requirement::bare("pytest")));
    required.extend(subject.recipe.build.iter().flat_map(|_| backend::declared_needs(subject.upstream_fixed)));
    let mut wanted = needs.wanted(&layout::imported_by_tests(&both, layout));
    wanted.extend(undeclared.iter().map(|name| Requirement::bare(name)));
    // We run without the project's default options, but a solver who types `pytest` gets them.
    let options = runner::default_options(subject.vulnerable);
    for (flag, plugin) in [
        ("--cov", "pytest-cov"),
        ("--timeout", "pytest-timeout"),
        ("-n", "pytest-xdist"),
        ("--asyncio-mode", "pytest-asyncio"),
    ] {
        wanted.extend(options.iter().any(|option| option.starts_with(flag)).then(|| Requirement::bare(plugin)));
    }
    wanted.retain(|need| subject.recipe.leave_out.iter().all(|name| canonical(name) != need.name));
    let mut bounds = needs.other.clone();
    for list in [&mut required, &mut wanted, &mut bounds] {
        list.retain(|need| pinned.iter().all(|pin| pin.name != need.name));
    }
    required.extend(pinned);
    Ok((required, wanted, bounds))
}

/// What a tree's own build says of it.
struct Description {
    /// The files of its wheel; or only its metadata; or nothing, if the backend did not run.
    built: Tree,
    metadata: String,
}

impl Description {
    fn of(
        resolver: &Resolver,
        tree: &Tree,
        label: &str,
        recipe: &EnvironmentRecipe,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let is_packaged = ["setup.py", "pyproject.toml"].iter().any(|name| tree.has(name));
        let goals =
            [Goal::Wheel, Goal::Metadata].into_iter().skip(usize::from(recipe.build.is_some())).filter(|_| is_packaged);
        let mut complaint = None;
        for goal in goals {
            match backend::build_with_needs(resolver, tree, label, goal)? {
                Ok((_, folder)) => {
                    let made = Tree::read_directory(&folder, |_| false)?;
                    let wheel = made
                        .files()
                        .find(|(path, _)| path.ends_with(".whl"))
                        .and_then(|(_, file)| archive::read(file.bytes()).ok());
                    let built = wheel.unwrap_or(made);
                    return Ok(Self { metadata: dist_info(&built, "METADATA").unwrap_or_default(), built });
                }
                Err(unresolved) => complaint = unresolved.0.lines().last().map(str::to_owned),
            }
        }
        warnings.extend(complaint.map(|complaint| {
            format!("{label} could not be built, so its needs were read from its files: {complaint}")
        }));
        Ok(Self { built: Tree::default(), metadata: static_metadata(tree) })
    }

    fn field(&self, name: &str) -> Option<String> {
        let value = self.metadata.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))?.trim();
        (pattern!(r"^[\w][\w.!+-]*$").is_match(value) && value != "UNKNOWN").then(|| value.to_owned())
    }

    /// Enough for `importlib.metadata` and for entry points.
    fn installed_form(&self) -> BTreeMap<String, String> {
        let Some((name, version)) = self.field("Name").zip(self.field("Version")) else { return BTreeMap::new() };
        let folder = format!("{}-{version}.dist-info", canonical(&name).replace('-', "_"));
        let metadata =
            (format!("{folder}/METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"));
        let entry_points =
            dist_info(&self.built, "entry_points.txt").map(|text| (format!("{folder}/entry_points.txt"), text));
        std::iter::once(metadata).chain(entry_points).collect()
    }

    /// Small modules that the wheel has and the tree lacks.
    fn generated(&self, tree: &Tree, layout: &Layout) -> BTreeMap<String, String> {
        let small = self.built.files().filter(|(path, file)| path.ends_with(".py") && file.bytes().len() < 16 << 10);
        let placed =
            small.flat_map(|(path, file)| layout.import_roots.iter().map(move |root| (join(root, path), file)));
        placed
            .filter(|(path, _)| layout.is_source(path) && !tree.has(path))
            .map(|(path, file)| (path, file.text().into_owned()))
            .collect()
    }
}

fn dist_info(built: &Tree, name: &str) -> Option<String> {
    let is_wanted =
        |path: &str| path.split_once('/').is_some_and(|(folder, file)| folder.ends_with(".dist-info") && file == name);
    built.files().find(|(path, _)| is_wanted(path)).map(|(_, file)| file.text().into_owned())
}

/// An sdist's own metadata, with the requirements that setuptools kept beside it.
fn static_metadata(tree: &Tree) -> String {
    let text = tree.text("PKG-INFO").unwrap_or_default();
    let mut lines: Vec<String> = text.lines().take_while(|line| !line.is_empty()).map(str::to_owned).collect();
    let listed = tree
        .files()
        .find(|(path, _)| path.ends_with(".egg-info/requires.txt"))
        .map(|(_, file)| file.text())
        .unwrap_or_default();
    let mut markers = String::new();
    for line in listed.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(section) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let (extra, marker) = section.split_once(':').unwrap_or((section, ""));
            let parts = [
                (!marker.is_empty()).then(|| format!("({marker})")),
                (!extra.is_empty()).then(|| format!("extra == '{extra}'")),
            ];
            markers = format!("; {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and "));
        } else {
            lines.push(format!("Requires-Dist: {line}{markers}"));
        }
    }
    // An application that is never packaged keeps its needs here.
    if lines.is_empty() {
        lines.extend(
            tree.text("requirements.txt").unwrap_or_default().lines().map(|line| format!("Requires-Dist: {line}")),
        );
    }
    lines.join("\n")
}
