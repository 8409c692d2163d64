//! Works out a Java project's layout and environment from its two trees alone.

use std::collections::BTreeMap;

use anyhow::Result;

use super::adapter_data::JavaData;
use super::layout::{self, POM};
use crate::error::bad_input;
use crate::language::{EnvironmentPlan, Need, PlanInput};
use crate::machine::Machine;
use crate::record::{AdapterData, Digest, Environment, EnvironmentRecipe, LockedPackage, Rejection, RejectionReason};
use crate::source::Answer;
use crate::source::maven::{self, JAVA_VERSIONS, MavenClient, ModuleModel, Resolved};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folders_of, join, resolve_path};

const RUNNER: &str = "junit";
/// A class file's version is that of Java plus this.
const CLASS_VERSION_OFFSET: u32 = 44;

pub fn plan_environment(machine: &Machine, input: &PlanInput, needs: &[Need]) -> Result<EnvironmentPlan> {
    let recipe = input.recipe;
    check_recipe(recipe)?;
    let folder = main_module(input).ok_or_else(|| no_pom(input.upstream_fixed))?;
    let client = MavenClient::new(machine)?;
    let fixed = resolve(machine, &client, input, input.upstream_fixed, folder)?;
    let mut jars = fixed.jars;
    // The vulnerable side may use a library that the fix replaced.
    if poms(input.vulnerable) != poms(input.upstream_fixed) && input.vulnerable.has(&join(folder, POM)) {
        let mut older = resolve(machine, &client, input, input.vulnerable, folder)?.jars;
        older.retain(|old| jars.iter().all(|jar| jar.name != old.name));
        jars.extend(older);
    }

    let mut packages = Vec::new();
    let mut warnings = Vec::new();
    for jar in jars.into_iter().filter(|jar| !recipe.leave_out.contains(&jar.name)) {
        match jar.read()? {
            Answer::Found(bytes) => {
                let sha256 = vec![Digest::of(&bytes)];
                packages.push(LockedPackage {
                    name: jar.name,
                    version: jar.version,
                    sha256,
                    ..LockedPackage::default()
                });
            }
            // Code that needs it will not compile, and the tests will say whether that matters.
            Answer::NoMatch(_) => {
                warnings.push(format!("{} {} is not in the repository, and is left out", jar.name, jar.version))
            }
        }
    }

    let asked_for = needs.iter().filter_map(|need| match need {
        Need::RuntimeAtLeast(major) => Some(*major),
        _ => None,
    });
    let required = fixed.modules.iter().map(|module| module.java_version).chain(asked_for).max().unwrap_or(0);
    let supported = JAVA_VERSIONS.into_iter().find(|version| *version >= required).unwrap_or(required);
    let version = recipe.runtime.clone().unwrap_or(supported.to_string());
    let data = folders_of_modules(input, &fixed.modules);
    let environment = Environment {
        runtime: maven::solve_jdk(machine, &version, &recipe.system_packages)?,
        runtime_version: version,
        packages,
        adapter_data: AdapterData::of(&data),
        runner: RUNNER.to_owned(),
        runner_options: recipe.runner_options.clone().unwrap_or_default(),
        working_folder: folder.to_owned(),
        ..Environment::of_recipe(recipe, input.date, machine.toolchain.base_packages()?)
    };
    let layout = layout::infer(&data, folder);
    Ok(EnvironmentPlan { package: fixed.modules[0].name.clone(), layout, environment, warnings })
}

/// A pom declares all that is used, so no package can be missing. But one of them may need a later Java.
pub fn needs(environment: &Environment, error_messages: &str) -> Vec<Need> {
    let too_new = pattern!(r"(?:class file has wrong version|\(class file version) (\d+)\.0");
    let class_versions = too_new.captures_iter(error_messages).filter_map(|found| found[1].parse::<u32>().ok());
    let needed = class_versions.max().map(|version| version.saturating_sub(CLASS_VERSION_OFFSET));
    let current: u32 = environment.runtime_version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
    Vec::from_iter(needed.filter(|needed| *needed > current).map(Need::RuntimeAtLeast))
}

fn check_recipe(recipe: &EnvironmentRecipe) -> Result<()> {
    if let Some(runner) = &recipe.runner
        && runner != RUNNER
    {
        return Err(bad_input(
            format!("the recipe's runner `{runner}` is unknown"),
            "write \"junit\", or leave it out",
        ));
    }
    if let Some(version) = &recipe.runtime
        && !pattern!(r"^([89]|[1-9]\d)(\.\d+)*$").is_match(version)
    {
        return Err(bad_input(
            format!("the runtime `{version}` is not Java 8 or later"),
            "write a version such as \"17\"",
        ));
    }
    if let Some(package) =
        recipe.packages.iter().find(|package| !pattern!(r"^\w[\w.-]*(:\w[\w.+-]*){2}$").is_match(package))
    {
        return Err(bad_input(
            format!("`{package}` is not an artifact with a version"),
            "write GROUP:ARTIFACT:VERSION",
        ));
    }
    Ok(())
}

fn no_pom(tree: &Tree) -> Rejection {
    let detail = if layout::uses_gradle(tree) {
        "the project is built with Gradle, whose scripts cannot be read without running them"
    } else {
        "no pom.xml describes the changed Java code"
    };
    let hint = "forge from its releases, which have a pom: maven:GROUP:ARTIFACT@OLD..NEW";
    Rejection::new(RejectionReason::UnsupportedLanguage, detail, hint)
}

/// The folder of the module in which the fix changes most tests, or else most Java files.
fn main_module<'a>(input: &PlanInput<'a>) -> Option<&'a str> {
    let fixed = input.upstream_fixed;
    // Each module's counts of changed tests and of all changed files.
    let mut counts: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for path in input.vulnerable.changed_paths(fixed).into_iter().filter(|path| path.ends_with(".java")) {
        let enclosing = std::iter::once("").chain(folders_of(path));
        let Some(folder) = enclosing.filter(|folder| fixed.has(&join(folder, POM))).last() else { continue };
        let count = counts.entry(folder).or_default();
        count[0] += usize::from(fixed.get(path).is_some_and(|file| layout::holds_tests(path, file.bytes())));
        count[1] += 1;
    }
    let at_root = Some("").filter(|_| fixed.has(POM));
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(folder, _)| folder).or(at_root)
}

/// All that Maven reads in order to resolve. A pom beneath `src` is data for a test or a template.
fn poms(tree: &Tree) -> Tree {
    let mut poms = Tree::default();
    for (path, file) in tree.files() {
        if file_name(path) == POM && !pattern!(r"(^|/)src/(main|test|it)/").is_match(path) {
            poms.write(path, file.bytes());
        }
    }
    poms
}

fn resolve(machine: &Machine, client: &MavenClient, input: &PlanInput, tree: &Tree, folder: &str) -> Result<Resolved> {
    let scratch = machine.cache.scratch()?;
    poms(tree).write_directory(scratch.path())?;
    let module_prefix = join(folder, "");
    let has_tests = input.upstream_fixed.files().any(|(path, file)| {
        path.starts_with(&module_prefix)
            && path.ends_with(".java")
            && !path.contains("src/main/")
            && layout::holds_tests(path, file.bytes())
    });
    match client.resolve(scratch.path(), folder, has_tests, &input.recipe.packages)? {
        Answer::Found(resolved) => Ok(resolved),
        Answer::NoMatch(reason) => {
            let hint = "only the central repository and your mirror of it are asked; try the project's releases";
            let detail = "the project's dependencies cannot be met";
            Err(Rejection::new(RejectionReason::EnvironmentFailed, detail, hint).with_evidence([reason]).into())
        }
    }
}

fn folders_of_modules(input: &PlanInput, modules: &[ModuleModel]) -> JavaData {
    let existing = |module: &ModuleModel, written: &str| {
        let folder = resolve_path(&module.folder, written).filter(|folder| *folder != module.folder)?;
        let prefix = format!("{folder}/");
        let is_in = |tree: &Tree| tree.paths().any(|path| path.starts_with(&prefix));
        (is_in(input.upstream_fixed) || is_in(input.vulnerable)).then_some(folder)
    };
    // A release is put into the usual folders, whichever its pom names.
    let add = |list: &mut String, module: &ModuleModel, written: &[String], usual: &str| {
        let mut folders: Vec<String> = written.iter().filter_map(|folder| existing(module, folder)).collect();
        if folders.is_empty() {
            folders.extend(existing(module, usual));
        }
        list.extend(folders.iter().map(|folder| format!("{folder}\n")));
    };
    let mut data = JavaData::default();
    for module in modules {
        add(&mut data.sources, module, std::slice::from_ref(&module.sources), "src/main/java");
        add(&mut data.resources, module, &module.resources, "src/main/resources");
        if module.has_needed_tests {
            add(&mut data.test_sources, module, std::slice::from_ref(&module.test_sources), "src/test/java");
            add(&mut data.test_resources, module, &module.test_resources, "src/test/resources");
        }
    }
    let is_source = |path: &str| path.ends_with(".java") && data.sources.lines().any(|folder| path.starts_with(folder));
    let is_utf8 = input.vulnerable.files().all(|(path, file)| !is_source(path) || str::from_utf8(file.bytes()).is_ok());
    data.encoding = if is_utf8 { "UTF-8" } else { "ISO-8859-1" }.to_owned();
    data
}
