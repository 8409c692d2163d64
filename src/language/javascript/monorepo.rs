//! Finds a project's own packages, through the workspace lists of npm, Yarn, pnpm and Lerna.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::Value;

use super::manifest::{MANIFEST, Package, all_strings, parse_json};
use crate::tree::{Tree, file_name, folder_of, folders_of};

pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

/// The root package and the members that it lists. A project with a single package has only the root.
pub struct Monorepo {
    by_folder: BTreeMap<String, Package>,
}

impl Monorepo {
    pub fn of(tree: &Tree) -> Self {
        let root = Package::read(tree, "");
        let globs = member_globs(tree, &root);
        let mut monorepo = Self { by_folder: BTreeMap::from([(String::new(), root)]) };
        for folder in folders_with_manifest(tree) {
            if is_listed(&globs, folder) || monorepo.is_listed_by_member(folder) {
                monorepo.by_folder.insert(folder.to_owned(), Package::read(tree, folder));
            }
        }
        monorepo
    }

    /// A member may list members of its own.
    fn is_listed_by_member(&self, folder: &str) -> bool {
        for member in folders_of(folder).filter_map(|outer| self.in_folder(outer)) {
            let globs = all_strings(&member.manifest["workspaces"]);
            if globs.iter().any(|glob| glob_matches(glob, member.relative(folder))) {
                return true;
            }
        }
        false
    }

    /// All packages, sorted by folder.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.by_folder.values()
    }

    pub fn root(&self) -> &Package {
        &self.by_folder[""]
    }

    pub fn in_folder(&self, folder: &str) -> Option<&Package> {
        self.by_folder.get(folder)
    }

    /// A member wins over a root of the same name.
    pub fn named(&self, name: &str) -> Option<&Package> {
        self.by_folder.values().rfind(|package| package.name() == Some(name))
    }

    /// Whether `package` is the innermost package that holds the path.
    pub fn belongs_to(&self, path: &str, package: &Package) -> bool {
        let innermost = folders_of(path).filter_map(|folder| self.in_folder(folder)).last();
        innermost.unwrap_or(self.root()).folder == package.folder
    }
}

/// The patterns, such as `packages/*`, with which the root names its members.
fn member_globs(tree: &Tree, root: &Package) -> Vec<String> {
    let pnpm: Value = serde_saphyr::from_str(&tree.text(PNPM_WORKSPACE).unwrap_or_default()).unwrap_or_default();
    let lerna = parse_json(&tree.text("lerna.json").unwrap_or_default());
    let workspaces = &root.manifest["workspaces"];
    let lists = [workspaces.get("packages").unwrap_or(workspaces), &pnpm["packages"], &lerna["packages"]];
    lists.into_iter().flat_map(all_strings).map(str::to_owned).collect()
}

/// The folders below the root that hold a manifest, each before those inside it.
fn folders_with_manifest(tree: &Tree) -> Vec<&str> {
    let manifests = tree.paths().filter(|path| file_name(path) == MANIFEST && !path.contains("node_modules/"));
    let mut folders: Vec<&str> = manifests.map(folder_of).filter(|folder| !folder.is_empty()).collect();
    folders.sort();
    folders
}

/// A glob that starts with `!` excludes folders.
fn is_listed(globs: &[String], folder: &str) -> bool {
    let mut exclusions = globs.iter().filter_map(|glob| glob.strip_prefix('!'));
    globs.iter().any(|glob| glob_matches(glob, folder)) && !exclusions.any(|glob| glob_matches(glob, folder))
}

/// `*` stands for any part of one name, and `**` for any number of folders.
fn glob_matches(glob: &str, folder: &str) -> bool {
    let expression = regex::escape(glob.trim_start_matches("./").trim_end_matches('/'))
        .replace(r"\*\*/\*", ".+")
        .replace(r"\*\*/", "(.+/)?")
        .replace(r"/\*\*", "(/.+)?")
        .replace(r"\*", "[^/]*");
    Regex::new(&format!("^{expression}$")).is_ok_and(|regex| regex.is_match(folder))
}
