//! Reads pnpm's lock files, versions 5 to 9. A release's key is `NAME@VERSION`, followed by its peers if it has any.
//! A direct dependency of the project has a second key, `FOLDER/node_modules/NAME`.

use serde_json::Value;

use super::entry::{registry_release, split_name};
use crate::language::javascript::graph::{Graph, Release, is_for_another_platform};
use crate::language::javascript::manifest::{fields, string_fields};
use crate::text::pattern;
use crate::tree::join;

pub fn read(text: &str) -> Graph {
    // The file may hold several YAML documents, and the project's own is the last.
    let document = text.rsplit("\n---").next().unwrap_or(text);
    // A large lock file is past the parser's usual budget.
    let options = serde_saphyr::options! { budget: None };
    let lock: Value = serde_saphyr::from_str_with_options(document, options).unwrap_or_default();

    let mut graph = Graph::default();
    // Version 9 keeps dependencies in `snapshots` and the rest in `packages`. Earlier versions keep both in `packages`.
    for (written_key, entry) in fields(lock.get("snapshots").unwrap_or(&lock["packages"])) {
        let without_peers = written_key.split('(').next().unwrap_or(written_key);
        let metadata = lock["packages"].get(without_peers).unwrap_or(entry);
        let key = normalised_key(written_key);
        if let Some(release) = read_release(&key, entry, metadata) {
            graph.releases.insert(key, release);
        }
    }
    for (folder, importer) in fields(&lock["importers"]) {
        let folder = if folder == "." { "" } else { folder };
        add_direct_dependencies(&mut graph, folder, importer);
    }
    // Before version 9, a project with a single package lists its dependencies at the top level.
    add_direct_dependencies(&mut graph, "", &lock);
    graph
}

/// `/name/1.0.0_peer@2`, `/name@1.0.0(peer@2)` and `name@1.0.0(peer@2)` all become `name@1.0.0...`.
fn normalised_key(key: &str) -> String {
    pattern!(r"^/?((?:@[^/]+/)?[^/@]+)[/@]").replace(key, "$1@").into_owned()
}

/// For an alias, the lock file gives a whole key in place of the version.
fn dependency_key(name: &str, version: &str) -> String {
    if pattern!(r"^\d+\.\d+\.\d+").is_match(version) { format!("{name}@{version}") } else { normalised_key(version) }
}

fn read_release(key: &str, entry: &Value, metadata: &Value) -> Option<Release> {
    let (name, version_and_peers) = split_name(key)?;
    let version = version_and_peers.split(['(', '_']).next()?;
    let resolution = &metadata["resolution"];
    let mut release =
        registry_release(name, version, resolution["integrity"].as_str(), resolution["tarball"].as_str())?;

    let optional = string_fields(&entry["optionalDependencies"]).filter(|(name, _)| !is_for_another_platform(name));
    for (name, version) in string_fields(&entry["dependencies"]).chain(optional) {
        let is_optional_peer = metadata["peerDependenciesMeta"][name]["optional"] == true;
        if !is_optional_peer {
            release.dependencies.insert(name.to_owned(), dependency_key(name, version));
        }
    }
    Some(release)
}

/// `importer` is pnpm's word for one of the project's own packages.
fn add_direct_dependencies(graph: &mut Graph, folder: &str, importer: &Value) {
    for section in ["dependencies", "devDependencies", "optionalDependencies"] {
        for (name, locked) in fields(&importer[section]) {
            let version = locked.get("version").unwrap_or(locked).as_str().unwrap_or_default();
            if let Some(release) = graph.releases.get(&dependency_key(name, version)).cloned() {
                graph.releases.insert(join(folder, &format!("node_modules/{name}")), release);
            }
        }
    }
}
