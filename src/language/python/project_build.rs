//! Builds the project itself, to learn its name, its dependencies and which of its files it ships.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::backend::BuildGoal;
use super::editable_install::{DistInfo, NAMESPACES};
use super::resolve::{Resolution, Resolver};
use crate::record::{EnvironmentRecipe, Layout};
use crate::text::pattern;
use crate::tree::{Tree, archive, join};

/// Generated modules are stored with the case, so only those below this size are kept, such as a version module.
const GENERATED_MODULE_BYTES_LIMIT: usize = 16 << 10;

/// What a tree's own build says of it.
pub struct ProjectBuild {
    /// The files of its wheel; or only its metadata; or nothing, if the backend did not run.
    pub output: Tree,
    /// Its core metadata, in the format of a wheel's `METADATA`.
    pub metadata: String,
    /// Why the backend did not run, if it was tried.
    pub warning: Option<String>,
}

impl ProjectBuild {
    /// Builds as much of a tree as it can. If that is nothing, it reads the tree's files instead, with a warning
    /// that calls the tree `label`.
    pub fn run(resolver: &Resolver, tree: &Tree, label: &str, recipe: &EnvironmentRecipe) -> Result<Self> {
        let mut last_failure = String::new();
        for goal in goals_to_try(tree, recipe) {
            match resolver.build(tree, label, *goal)? {
                Resolution::Resolved(finished) => return Self::read_output(&finished.folder),
                Resolution::Unresolved(explanation) => last_failure = explanation,
            }
        }
        let cause = last_failure.lines().last();
        let warning =
            cause.map(|cause| format!("{label} could not be built, so its needs were read from its files: {cause}"));
        Ok(Self { output: Tree::default(), metadata: metadata_without_building(tree), warning })
    }

    fn read_output(folder: &Path) -> Result<Self> {
        let files = Tree::read_directory(folder, |_| false)?;
        let wheel = files.files().find(|(path, _)| path.ends_with(".whl"));
        let unpacked_wheel = wheel.and_then(|(_, file)| archive::read(file.bytes()).ok());
        let output = unpacked_wheel.unwrap_or(files);
        let metadata = dist_info_file(&output, "METADATA").unwrap_or_default();
        Ok(Self { output, metadata, warning: None })
    }

    /// A field of the metadata, if its value is a plain name or version. setuptools writes `UNKNOWN` for a missing one.
    pub fn metadata_field(&self, name: &str) -> Option<String> {
        let prefix = format!("{name}: ");
        let value = self.metadata.lines().find_map(|line| line.strip_prefix(&prefix))?.trim();
        let is_plain = pattern!(r"^[\w][\w.!+-]*$").is_match(value);
        if !is_plain || value == "UNKNOWN" {
            return None;
        }
        Some(value.to_owned())
    }

    /// The metadata that makes the project look installed.
    pub fn dist_info(&self) -> DistInfo {
        let Some(name) = self.metadata_field("Name") else { return DistInfo::default() };
        let Some(version) = self.metadata_field("Version") else { return DistInfo::default() };
        DistInfo::new(&name, &version, dist_info_file(&self.output, "entry_points.txt"))
            .with_namespaces(dist_info_file(&self.output, NAMESPACES))
    }

    /// Small modules that the wheel has and `tree` lacks, each by the path that it would have in the tree.
    pub fn generated_modules(&self, tree: &Tree, layout: &Layout) -> BTreeMap<String, String> {
        let mut generated = BTreeMap::new();
        for (path_in_wheel, file) in self.output.files() {
            if !path_in_wheel.ends_with(".py") || file.bytes().len() >= GENERATED_MODULE_BYTES_LIMIT {
                continue;
            }
            for root in &layout.import_roots {
                let path = join(root, path_in_wheel);
                if layout.is_source(&path) && !tree.has(&path) {
                    generated.insert(path, file.text().into_owned());
                }
            }
        }
        generated
    }
}

/// What to ask of the backend, the most useful first.
fn goals_to_try(tree: &Tree, recipe: &EnvironmentRecipe) -> &'static [BuildGoal] {
    let is_packaged = tree.has("setup.py") || tree.has("pyproject.toml");
    if !is_packaged {
        &[]
    } else if recipe.build.is_some() {
        // The recipe's own command does the compiling.
        &[BuildGoal::Metadata]
    } else {
        &[BuildGoal::Wheel, BuildGoal::Metadata]
    }
}

/// The text of a file in the top-level `.dist-info` folder of a build's output.
fn dist_info_file(output: &Tree, wanted_name: &str) -> Option<String> {
    for (path, file) in output.files() {
        if let Some((folder, name)) = path.split_once('/')
            && folder.ends_with(".dist-info")
            && name == wanted_name
        {
            return Some(file.text().into_owned());
        }
    }
    None
}

/// A source archive's own metadata, with the requirements that setuptools kept beside it.
fn metadata_without_building(tree: &Tree) -> String {
    let pkg_info = tree.text("PKG-INFO").unwrap_or_default();
    let mut headers: Vec<String> = pkg_info.lines().take_while(|line| !line.is_empty()).map(str::to_owned).collect();
    if let Some((_, file)) = tree.files().find(|(path, _)| path.ends_with(".egg-info/requires.txt")) {
        headers.extend(headers_from_egg_requirements(&file.text()));
    }
    // An application that is never packaged keeps its dependencies here.
    if headers.is_empty() {
        for line in tree.text("requirements.txt").unwrap_or_default().lines() {
            headers.push(format!("Requires-Dist: {line}"));
        }
    }
    headers.join("\n")
}

/// Turns setuptools' `requires.txt` into `Requires-Dist` headers.
fn headers_from_egg_requirements(text: &str) -> Vec<String> {
    let mut headers = Vec::new();
    let mut markers = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(section) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            markers = markers_of_section(section);
        } else {
            headers.push(format!("Requires-Dist: {line}{markers}"));
        }
    }
    headers
}

/// The markers for the requirements in a section such as `[socks]`, `[:os_name == "nt"]` or `[socks:os_name == "nt"]`.
fn markers_of_section(section: &str) -> String {
    let (extra, marker) = section.split_once(':').unwrap_or((section, ""));
    let mut conditions = Vec::new();
    if !marker.is_empty() {
        conditions.push(format!("({marker})"));
    }
    if !extra.is_empty() {
        conditions.push(format!("extra == '{extra}'"));
    }
    format!("; {}", conditions.join(" and "))
}
