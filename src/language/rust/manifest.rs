//! Finds a tree's packages, and reads their `Cargo.toml` files.

use std::collections::BTreeSet;

use toml::{Table, Value};

use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

pub const MANIFEST: &str = "Cargo.toml";

/// One of a project's own Cargo packages.
#[derive(PartialEq)]
pub struct Package {
    /// The folder of its manifest, which is empty at the root of the tree.
    pub folder: String,
    pub name: String,
}

/// The manifest in a folder. One that is missing or cannot be parsed is empty.
pub fn read(tree: &Tree, folder: &str) -> Table {
    let Some(text) = tree.text(&join(folder, MANIFEST)) else { return Table::new() };
    let without_byte_order_mark = text.trim_start_matches('\u{feff}');
    without_byte_order_mark.parse().unwrap_or_default()
}

/// The project's own packages. One that lies among another's tests or examples is only their data, and is left out.
pub fn packages(tree: &Tree) -> Vec<Package> {
    let data_folder = pattern!(r"(^|/)(tests?|examples|benches|fuzz|vendor|target)/");
    let mut packages = Vec::new();
    for path in tree.paths() {
        if file_name(path) != MANIFEST || data_folder.is_match(path) {
            continue;
        }
        let folder = folder_of(path);
        if let Some(name) = package_name(&read(tree, folder)) {
            packages.push(Package { folder: folder.to_owned(), name: name.to_owned() });
        }
    }
    packages
}

fn package_name(manifest: &Table) -> Option<&str> {
    manifest.get("package")?.get("name")?.as_str()
}

/// The names under `[dependencies]` in a folder's manifest.
pub fn dependency_names(tree: &Tree, folder: &str) -> BTreeSet<String> {
    match read(tree, folder).get("dependencies") {
        Some(Value::Table(dependencies)) => dependencies.keys().cloned().collect(),
        _ => BTreeSet::new(),
    }
}

/// Whether a manifest is sure to send Cargo to no server but the default registry.
pub fn stays_in_the_registry(manifest: &Table) -> bool {
    // A manifest that we cannot parse is empty to us, but might say anything to Cargo.
    if manifest.is_empty() {
        return false;
    }
    // Only other tools read what a package's own table nests, such as `[package.metadata]`.
    !manifest.iter().any(|(key, value)| key != "package" && names_a_server(key, value))
}

fn names_a_server(key: &str, value: &Value) -> bool {
    match value {
        Value::String(_) => key == "git" || key == "registry-index",
        Value::Table(table) => table.iter().any(|(key, value)| names_a_server(key, value)),
        _ => false,
    }
}
