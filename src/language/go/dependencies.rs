//! Locks the modules that some of a project's packages need, and writes the go.mod with which they are found offline.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::adapter_data::GoData;
use super::imports;
use super::install::MODULES_MOUNT;
use super::layout::{MainModule, TEST_FILE_ENDING, is_passed_over};
use super::module_file::{self, MODULE_FILE};
use crate::language::environment_rules::PlanInput;
use crate::machine::Machine;
use crate::record::{LockedPackage, Rejection, RejectionReason};
use crate::sandbox::WORKSPACE;
use crate::source::Answer;
use crate::source::go::{GoClient, ListedModule, ListedPackage};
use crate::text::{pattern, some_of};
use crate::tree::{Tree, file_name, folder_of, join, resolve_path};

pub struct Request<'a> {
    pub input: &'a PlanInput<'a>,
    pub module: &'a MainModule,
    /// The version of the `go` command that resolves.
    pub go_version: &'a str,
}

pub struct Locked {
    pub modules: Vec<LockedPackage>,
    pub data: GoData,
    pub warnings: Vec<String>,
}

/// What the `go` command has found so far.
#[derive(Clone, Default)]
struct Resolution {
    /// The project's go.mod, with all that Go has added to it.
    module_file: String,
    modules: BTreeMap<String, ListedModule>,
    packages: BTreeSet<String>,
    own_packages: BTreeSet<String>,
    /// Go's explanation for each package that it could not find, by import path.
    missing: BTreeMap<String, String>,
}

/// Locks all that the packages in the folders `changed` need on either side of the fix. Those in `importers` are of less
/// use, and are left out if their dependencies cannot be had.
pub fn lock(
    machine: &Machine,
    client: &GoClient,
    request: &Request,
    changed: &BTreeSet<String>,
    importers: &BTreeSet<String>,
) -> Result<Locked> {
    let PlanInput { vulnerable, upstream_fixed, .. } = request.input;
    let mut warnings = Vec::new();
    let mut resolution = Resolution { module_file: request.first_module_file(), ..Resolution::default() };
    if !upstream_fixed.has(&join(&request.module.folder, MODULE_FILE)) {
        resolution.module_file += &request.requirements_of_the_day(client, changed)?;
    }
    for tree in [upstream_fixed, vulnerable] {
        if let Answer::NoMatch(reason) = resolution.extend(machine, client, request, tree, changed)? {
            let hint = "in a recipe, `packages` can name other versions, as MODULE@vX.Y.Z";
            let detail = "the project's dependencies cannot be met";
            return Err(Rejection::new(RejectionReason::EnvironmentFailed, detail, hint)
                .with_evidence([reason])
                .into());
        }
    }
    for message in resolution.missing.values() {
        warnings.push(format!("a package is not installed: {}", GoClient::explanation(message)?));
    }

    let mut wider = resolution.clone();
    let answer = wider.extend(machine, client, request, upstream_fixed, importers)?;
    if matches!(answer, Answer::Found(())) && wider.missing == resolution.missing {
        resolution = wider;
    } else {
        warnings.push(format!("the dependencies of {} cannot all be had, and are left out", some_of(importers, 3)));
    }

    let mut modules = resolution.downloaded_modules();
    client.add_hashes(&mut modules)?;
    let data = GoData {
        module_file: resolution.offline_module_file(request.module),
        dependencies: Vec::from_iter(resolution.packages).join("\n"),
        own_packages: Vec::from_iter(resolution.own_packages).join("\n"),
    };
    Ok(Locked { modules, data, warnings })
}

impl Request<'_> {
    /// The fixed side's go.mod, with the modules that only the vulnerable side requires and the recipe's versions.
    fn first_module_file(&self) -> String {
        let MainModule { folder, path } = self.module;
        let text_in = |tree: &Tree| tree.text(&join(folder, MODULE_FILE)).unwrap_or_default().into_owned();
        let fixed = text_in(self.input.upstream_fixed);
        let mut text = module_file::for_resolving(&fixed, folder, self.go_version);
        if module_file::module_path(&text).is_none() {
            text += &format!("module {path}\n");
        }
        // Go would otherwise put its own version there, and with it today's rules for old code.
        if !pattern!(r"(?m)^\s*go\s").is_match(&text) {
            text += &format!("go {}\n", module_file::go_version(""));
        }
        let required = module_file::requirements(&fixed);
        for (name, version) in module_file::requirements(&text_in(self.input.vulnerable)) {
            if required.iter().all(|(other, _)| *other != name) {
                text += &format!("require {name} {version}\n");
            }
        }
        for (name, version) in self.input.recipe.packages.iter().filter_map(|package| package.split_once('@')) {
            text += &format!("require {name} {version}\nreplace {name} => {name} {version}\n");
        }
        text
    }

    /// For a project from before modules: `require` lines for what these packages import, as it was on the day of the fix.
    /// Go takes today's version of anything else.
    fn requirements_of_the_day(&self, client: &GoClient, folders: &BTreeSet<String>) -> Result<String> {
        let mut modules = BTreeSet::new();
        let mut seen = folders.clone();
        let mut pending = Vec::from_iter(folders.iter().cloned());
        while let Some(folder) = pending.pop() {
            let is_compiled = |path: &str| {
                folder_of(path) == folder
                    && path.ends_with(".go")
                    && (folders.contains(&folder) || !path.ends_with(TEST_FILE_ENDING))
            };
            for (_, file) in self.input.upstream_fixed.files().filter(|(path, _)| is_compiled(path)) {
                for import in imports::paths_in(&file.text()) {
                    match self.module.folder_of_import(import) {
                        Some(own) if seen.insert(own.clone()) => pending.push(own),
                        Some(_) => {}
                        None => modules.extend(usual_module_path(import)),
                    }
                }
            }
        }
        let mut lines = String::new();
        for module in modules {
            if let Some(version) = client.version_as_of(&module, self.input.date)? {
                lines += &format!("require {module} {version}\n");
            }
        }
        Ok(lines)
    }

    /// All that Go reads in order to resolve. It has no links, and nothing that would send Go out of the tree.
    fn skeleton(&self, tree: &Tree) -> Tree {
        let mut skeleton = Tree::default();
        for (path, file) in tree.files().filter(|(path, _)| !is_passed_over(path)) {
            if file_name(path) == MODULE_FILE {
                skeleton.write(path, module_file::for_resolving(&file.text(), folder_of(path), self.go_version));
            } else if path.ends_with(".go") || file_name(path) == "go.sum" {
                skeleton.write(path, file.bytes());
            }
        }
        skeleton
    }
}

impl Resolution {
    /// Adds what the packages in `folders` of a tree need, with their tests.
    fn extend(
        &mut self,
        machine: &Machine,
        client: &GoClient,
        request: &Request,
        tree: &Tree,
        folders: &BTreeSet<String>,
    ) -> Result<Answer<()>> {
        let module = request.module;
        let mut patterns = Vec::new();
        for folder in folders {
            if tree.paths().any(|path| path.ends_with(".go") && folder_of(path) == folder) {
                patterns.push(package_pattern(&module.folder, folder));
            }
        }
        if patterns.is_empty() {
            return Ok(Answer::Found(()));
        }
        let scratch = machine.cache.scratch()?;
        let module_file_path = join(&module.folder, MODULE_FILE);
        let mut skeleton = request.skeleton(tree);
        skeleton.write(&module_file_path, self.module_file.as_str());
        skeleton.write_directory(scratch.path())?;
        let packages = match client.packages(&scratch.path().join(&module.folder), &patterns)? {
            Answer::Found(packages) => packages,
            Answer::NoMatch(reason) => return Ok(Answer::NoMatch(reason)),
        };
        self.module_file = fs_err::read_to_string(scratch.path().join(module_file_path))?;
        self.own_packages.extend(patterns);
        for package in packages {
            self.add(package, module);
        }
        Ok(Answer::Found(()))
    }

    fn add(&mut self, package: ListedPackage, main: &MainModule) {
        // A package that is compiled again for a test is listed as `PATH [TEST]`.
        let path = package.import_path.split(' ').next().unwrap_or_default().to_owned();
        match (package.module, package.error) {
            // A released copy of the project may hold the fix, so it is never installed.
            (Some(module), _) if module.main || unversioned(&module.path) == unversioned(&main.path) => {}
            (Some(module), _) => {
                self.packages.insert(path);
                self.modules.insert(module.path.clone(), module);
            }
            (None, Some(error)) if main.folder_of_import(&path).is_none() => {
                self.missing.insert(path, error.err);
            }
            (None, _) => {}
        }
    }

    /// The modules that come from the proxy. Where one stands in for another, `path` is the other's.
    fn downloaded_modules(&self) -> Vec<LockedPackage> {
        let mut locked = Vec::new();
        for module in self.modules.values() {
            let source = module.replace.as_deref().unwrap_or(module);
            if !source.version.is_empty() {
                locked.push(LockedPackage {
                    name: source.path.clone(),
                    version: source.version.clone(),
                    path: Some(module.path.clone()).filter(|path| *path != source.path),
                    ..LockedPackage::default()
                });
            }
        }
        locked
    }

    /// With every module replaced by a folder, Go needs no proxy, no go.sum and no module that provides no package.
    fn offline_module_file(&self, main: &MainModule) -> String {
        let mut text = format!("module {}\ngo {}\n", main.path, module_file::go_version(&self.module_file));
        for ListedModule { path, version, replace, .. } in self.modules.values() {
            let in_tree = replace.as_ref().filter(|replacement| replacement.version.is_empty());
            let folder = match in_tree.and_then(|replacement| resolve_path(&main.folder, &replacement.path)) {
                Some(folder) => format!("{WORKSPACE}/{folder}"),
                None => format!("{MODULES_MOUNT}/{path}"),
            };
            text += &format!("require {path} {version}\nreplace {path} => {folder:?}\n");
        }
        text
    }
}

/// The module that an import path most likely belongs to: `HOST/OWNER/NAME`, or all up to a version such as `.v2`.
fn usual_module_path(import: &str) -> Option<String> {
    let module = pattern!(r"^[\w-]+(\.[\w-]+)+(/[\w-]+\.v\d+|(/[\w.-]+){1,2})").find(import)?;
    Some(module.as_str().to_owned())
}

/// A module's path without its major version.
fn unversioned(path: &str) -> String {
    pattern!(r"[./]v\d+$").replace(path, "").into_owned()
}

/// How the `go` command, started in the module's folder, is told of the package in `folder`.
pub fn package_pattern(module_folder: &str, folder: &str) -> String {
    let inner = folder.strip_prefix(module_folder).unwrap_or(folder).trim_start_matches('/');
    if inner.is_empty() { ".".to_owned() } else { format!("./{inner}") }
}
