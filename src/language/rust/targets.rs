//! Works out which targets Cargo would build for a package, without running Cargo.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::manifest::{self, Package};
use crate::tree::{Tree, join, resolve_path};

/// A library, a binary or an integration test.
pub struct Target {
    /// The folder of its package.
    pub folder: String,
    /// What tells Cargo to build it, such as `--test=api`.
    pub flags: Vec<String>,
    /// The path of its root file, such as `src/lib.rs`.
    pub root: String,
    /// Whether it is an integration test.
    pub is_test: bool,
}

/// The targets of all the packages in a tree.
pub fn all(tree: &Tree) -> Vec<Target> {
    manifest::packages(tree).iter().flat_map(|package| of_package(tree, package)).collect()
}

/// A package's targets that use the standard test harness: the library, then tests, then binaries.
/// Of each kind, those that the manifest lists come first, in its order.
pub fn of_package(tree: &Tree, package: &Package) -> Vec<Target> {
    let manifest = manifest::read(tree, &package.folder);
    let mut finder = TargetFinder { tree, package, seen_roots: BTreeSet::new(), targets: Vec::new() };
    finder.add("--lib".to_owned(), &["src/lib.rs".to_owned()], manifest.get("lib"));
    finder.add_all_of_kind(&manifest, "test", "tests");
    finder.add_all_of_kind(&manifest, "bin", "src/bin");
    finder.targets
}

struct TargetFinder<'a> {
    tree: &'a Tree,
    package: &'a Package,
    /// Includes the roots of targets with a harness of their own, so that those are not discovered as ordinary ones.
    seen_roots: BTreeSet<String>,
    targets: Vec<Target>,
}

impl TargetFinder<'_> {
    /// Adds the targets that the manifest lists under `[[KIND]]`, then those that Cargo discovers in `default_folder`.
    fn add_all_of_kind(&mut self, manifest: &Table, kind: &str, default_folder: &str) {
        if let Some(Value::Array(listed)) = manifest.get(kind) {
            for settings in listed {
                let name = settings.get("name").and_then(Value::as_str).unwrap_or_default();
                self.add_named(kind, default_folder, name, Some(settings));
            }
        }

        let discovery = manifest.get("package").and_then(|package| package.get(format!("auto{kind}s")));
        if discovery == Some(&Value::Boolean(false)) {
            return;
        }
        let prefix = format!("{}/", join(&self.package.folder, default_folder));
        for path in self.tree.paths() {
            // Both `api.rs` and `api/main.rs` give a target called `api`.
            if let Some(relative) = path.strip_prefix(&prefix)
                && let Some(name) = relative.split(['/', '.']).next()
            {
                self.add_named(kind, default_folder, name, None);
            }
        }
        // `src/main.rs` gives a binary that is named after the package.
        self.add_named(kind, default_folder, &self.package.name, None);
    }

    fn add_named(&mut self, kind: &str, default_folder: &str, name: &str, settings: Option<&Value>) {
        let mut default_roots = vec![format!("{default_folder}/{name}.rs"), format!("{default_folder}/{name}/main.rs")];
        if kind == "bin" && name == self.package.name {
            default_roots.push("src/main.rs".to_owned());
        }
        self.add(format!("--{kind}={name}"), &default_roots, settings);
    }

    /// Adds a target if its root exists and is new. `settings` is its table in the manifest, if it has one.
    fn add(&mut self, flag: String, default_roots: &[String], settings: Option<&Value>) {
        let setting = |name: &str| settings?.get(name);
        let stated_root = setting("path").and_then(Value::as_str);
        let Some(root) = self.find_root(stated_root, default_roots) else { return };
        let is_new = self.seen_roots.insert(root.clone());
        if !is_new || setting("harness") == Some(&Value::Boolean(false)) {
            return;
        }

        let is_test = flag.starts_with("--test");
        let mut flags = vec![flag];
        if let Some(Value::Array(features)) = setting("required-features") {
            for feature in features.iter().filter_map(Value::as_str) {
                flags.push(format!("--features={feature}"));
            }
        }
        self.targets.push(Target { folder: self.package.folder.clone(), flags, root, is_test });
    }

    /// The path in the tree of the first candidate that exists.
    fn find_root(&self, stated_root: Option<&str>, default_roots: &[String]) -> Option<String> {
        let candidates = stated_root.into_iter().chain(default_roots.iter().map(String::as_str));
        candidates.filter_map(|relative| resolve_path(&self.package.folder, relative)).find(|path| self.tree.has(path))
    }
}
