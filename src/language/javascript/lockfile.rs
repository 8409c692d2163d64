//! Reads the lock files of npm (versions 1 to 3), Yarn (classic and modern) and pnpm (5 to 9).

use std::collections::BTreeMap;

use serde_json::Value;

use super::graph::{Graph, Release, is_for_another_platform};
use super::manifest::{json, pairs};
use crate::text::pattern;
use crate::tree::{Tree, join};

/// The name of a tree's lock file, and what it locks.
pub fn of(tree: &Tree) -> Option<(&'static str, Graph)> {
    type Reader = fn(&str) -> Graph;
    let readers: [(&str, Reader); 4] =
        [("pnpm-lock.yaml", pnpm), ("npm-shrinkwrap.json", npm), ("package-lock.json", npm), ("yarn.lock", yarn)];
    readers.into_iter().find_map(|(name, read)| Some((name, read(tree.text(name)?.trim_start_matches('\u{feff}')))))
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// `NAME@REST`, where the name may start with `@` too.
fn name_and_rest(text: &str) -> Option<(&str, &str)> {
    let end = 1 + text.get(1..)?.find('@')?;
    Some((&text[..end], &text[end + 1..]))
}

fn release(name: &str, version: &str, integrity: Option<&str>, address: &str) -> Option<Release> {
    let is_from_a_registry = address.is_empty() || pattern!(r"^https?://.*(/-/.*\.tgz|/download/)").is_match(address);
    (is_from_a_registry && semver::Version::parse(version).is_ok()).then(|| Release {
        name: name.to_owned(),
        version: version.to_owned(),
        integrity: integrity.and_then(|hashes| hashes.split(' ').next_back()).map(str::to_owned),
        needs: BTreeMap::new(),
    })
}

pub fn npm(text: &str) -> Graph {
    let lock = json(text);
    let mut entries: BTreeMap<String, &Value> =
        fields(&lock["packages"]).map(|(path, entry)| (path.clone(), entry)).collect();
    // The first version nests its entries.
    let mut pending = Vec::from_iter(entries.is_empty().then_some((String::new(), &lock)));
    while let Some((holder, entry)) = pending.pop() {
        for (name, inner) in fields(&entry["dependencies"]) {
            let path = join(&holder, &format!("node_modules/{name}"));
            entries.insert(path.clone(), inner);
            pending.push((path, inner));
        }
    }
    let read = |(path, entry): (&String, &&Value)| {
        let (_, alias) =
            path.rsplit_once("node_modules/").filter(|_| entry["inBundle"] != true && entry["bundled"] != true)?;
        let version = entry["version"].as_str()?;
        let aliased = version.strip_prefix("npm:").and_then(name_and_rest);
        let (name, version) = aliased.unwrap_or((entry["name"].as_str().unwrap_or(alias), version));
        let mut release =
            release(name, version, entry["integrity"].as_str(), entry["resolved"].as_str().unwrap_or_default())?;
        let peers = pairs(&entry["peerDependencies"])
            .filter(|(name, _)| entry["peerDependenciesMeta"][name]["optional"] != true);
        for (name, _) in ["requires", "dependencies", "optionalDependencies"]
            .iter()
            .flat_map(|list| pairs(&entry[list]))
            .chain(peers)
        {
            let holders =
                std::iter::successors(Some(path.as_str()), |path| path.rsplit_once('/').map(|(folder, _)| folder));
            let mut places = holders.chain([""]).map(|holder| join(holder, &format!("node_modules/{name}")));
            let place = places.find(|place| entries.contains_key(place));
            let place = place.filter(|place| entries[place]["optional"] != true || !is_for_another_platform(name));
            release.needs.extend(place.map(|place| (name.to_owned(), place)));
        }
        Some((path.clone(), release))
    };
    Graph(entries.iter().filter_map(read).collect())
}

/// The classic form is not YAML, but both forms are alike line by line.
fn yarn(text: &str) -> Graph {
    let key = |name: &str, range: &str| match range.strip_prefix("npm:").filter(|range| name_and_rest(range).is_none())
    {
        Some(range) => format!("{name}@{range}"),
        None => format!("{name}@{range}"),
    };
    let (mut graph, text) = (Graph::default(), text.replace('\r', ""));
    for entry in text.split("\n\n") {
        let mut lines = entry.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let wanted = lines.next().unwrap_or_default().trim_end_matches(':').replace('"', "");
        let wanted: Vec<(&str, &str)> = wanted.split(", ").filter_map(name_and_rest).collect();
        let (mut own, mut needs, mut section) = (BTreeMap::new(), BTreeMap::new(), "");
        for found in lines.filter_map(|line| pattern!(r#"^( +)"?([^\s":]+)"?:?(?: +"?(.*?)"?)?$"#).captures(line)) {
            let [indent, name, value] = [1, 2, 3].map(|group| found.get(group).map_or("", |part| part.as_str()));
            if indent.len() <= 2 {
                section = name;
                own.insert(name, value);
            } else if ["dependencies", "optionalDependencies"].contains(&section) && !is_for_another_platform(name) {
                needs.insert(name.to_owned(), key(name, value));
            }
        }
        let Some((alias, range)) = wanted.first() else { continue };
        let name = range.strip_prefix("npm:").and_then(name_and_rest).map_or(*alias, |(name, _)| name);
        let field = |name: &str| own.get(name).copied();
        let is_elsewhere =
            field("resolution").and_then(name_and_rest).is_some_and(|(_, rest)| !rest.starts_with("npm:"));
        let release = release(
            name,
            field("version").unwrap_or_default(),
            field("integrity"),
            field("resolved").unwrap_or_default(),
        );
        if let Some(release) = release.filter(|_| !is_elsewhere).map(|release| Release { needs, ..release }) {
            graph.0.extend(wanted.iter().map(|(name, range)| (key(name, range), release.clone())));
        }
    }
    graph
}

fn pnpm(text: &str) -> Graph {
    // The project's own document is the last. A large one is past the parser's usual budget.
    let document = text.rsplit("\n---").next().unwrap_or(text);
    let lock: Value =
        serde_saphyr::from_str_with_options(document, serde_saphyr::options! { budget: None }).unwrap_or_default();
    // `/name/1.0.0_peer@2`, `/name@1.0.0(peer@2)` and `name@1.0.0(peer@2)` all become `name@1.0.0...`.
    let plain = |key: &str| pattern!(r"^/?((?:@[^/]+/)?[^/@]+)[/@]").replace(key, "$1@").into_owned();
    let key = |name: &str, version: &str| match pattern!(r"^\d+\.\d+\.\d+").is_match(version) {
        true => format!("{name}@{version}"),
        false => plain(version),
    };
    let mut graph = Graph::default();
    for (written, entry) in fields(lock.get("snapshots").unwrap_or(&lock["packages"])) {
        let facts = lock["packages"].get(written.split('(').next().unwrap_or(written)).unwrap_or(entry);
        let own_key = plain(written);
        let Some((name, version)) = name_and_rest(&own_key) else { continue };
        let [integrity, address] = ["integrity", "tarball"].map(|field| facts["resolution"][field].as_str());
        let version = version.split(['(', '_']).next().unwrap_or(version);
        let Some(mut release) = release(name, version, integrity, address.unwrap_or_default()) else { continue };
        let optional = pairs(&entry["optionalDependencies"]).filter(|(name, _)| !is_for_another_platform(name));
        let needs = pairs(&entry["dependencies"]).chain(optional);
        let needs = needs.filter(|(name, _)| facts["peerDependenciesMeta"][name]["optional"] != true);
        release.needs = needs.map(|(name, version)| (name.to_owned(), key(name, version))).collect();
        graph.0.insert(own_key.clone(), release);
    }
    let importers =
        fields(&lock["importers"]).map(|(folder, importer)| (if folder == "." { "" } else { folder }, importer));
    for (folder, importer) in importers.chain([("", &lock)]) {
        for (name, locked) in
            ["dependencies", "devDependencies", "optionalDependencies"].iter().flat_map(|list| fields(&importer[list]))
        {
            let version = locked.get("version").unwrap_or(locked).as_str().unwrap_or_default();
            let release = graph.0.get(&key(name, version)).cloned();
            graph.0.extend(release.map(|release| (join(folder, &format!("node_modules/{name}")), release)));
        }
    }
    graph
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each fixture locks the same project: `top` needs `@s/leaf` 1 under another name, and `@s/leaf` 2, which the
    /// project has at 1; a binary for another platform; and the project itself.
    #[test]
    fn every_form_of_lock_file_gives_the_same_packages() {
        macro_rules! forms {
            ($($reader:ident: $name:literal),+) => {
                [$(($name, $reader as fn(&str) -> Graph, include_str!(concat!("../../../tests/fixtures/locks/", $name)))),+]
            };
        }
        let forms = forms!(
            npm: "npm-1.json", npm: "npm-3.json", yarn: "yarn-classic.txt", yarn: "yarn-modern.yaml",
            pnpm: "pnpm-5.yaml", pnpm: "pnpm-6.yaml", pnpm: "pnpm-9.yaml"
        );
        for (name, read, text) in forms {
            for graph in [read(text), read(&text.replace('\n', "\r\n"))] {
                let roots = ["top", "@s/leaf"]
                    .map(|name| (name.to_owned(), graph.direct("", name, "^1.0.0").unwrap_or_default()));
                let placed = graph.place(&roots.into(), &["own".to_owned()].into());
                let shown: Vec<String> = placed
                    .iter()
                    .map(|one| format!("{} {}", one.path.as_ref().unwrap_or(&one.name), one.version))
                    .collect();
                assert_eq!(
                    shown,
                    ["@s/leaf 1.0.0", "old 1.0.0", "top 1.1.0", "top/node_modules/@s/leaf 2.0.0"],
                    "{name}"
                );
                assert_eq!(placed[1].name, "@s/leaf", "{name}");
                assert_eq!(
                    placed[2].integrity.as_deref(),
                    (name != "yarn-modern.yaml").then_some("sha512-top"),
                    "{name}"
                );
                assert_eq!(graph.direct("", "cloned", "github:a/b"), None, "{name}");
            }
        }
    }
}
