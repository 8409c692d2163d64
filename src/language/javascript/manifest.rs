//! Reads `package.json`, and the workspace that several of them make.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::language::syntax::{Cutter, Facts};
use crate::language::{Segment, SegmentKind};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of, join, joined};

pub const MANIFEST: &str = "package.json";
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
/// What a package needs wherever it is used.
pub const RUNNING: [&str; 2] = ["dependencies", "optionalDependencies"];
pub const ALL_SECTIONS: [&str; 4] = ["dependencies", "optionalDependencies", "devDependencies", "peerDependencies"];

pub fn json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// The fields of an object whose values are texts.
pub fn pairs(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    object.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
}

/// Every text in a value, however deep.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// A manifest as one segment that defines its dependencies, so that a fix which takes up a new one brings it along.
pub fn segments(bytes: &[u8]) -> Vec<Segment> {
    let (manifest, mut cutter) = (json(&String::from_utf8_lossy(bytes)), Cutter::new(bytes));
    let defines = pairs(&manifest["dependencies"]).map(|(name, _)| name.to_owned()).collect();
    let facts = Facts { defines, tokens: manifest["dependencies"].to_string().into_bytes(), ..Facts::default() };
    cutter.push("dependencies".to_owned(), SegmentKind::Bookkeeping, bytes.len(), None, facts);
    cutter.finish()
}

#[derive(Clone, Default)]
pub struct Package {
    pub folder: String,
    pub fields: Value,
}

impl Package {
    pub fn read(tree: &Tree, folder: &str) -> Self {
        Self { folder: folder.to_owned(), fields: json(&tree.text(&join(folder, MANIFEST)).unwrap_or_default()) }
    }

    pub fn name(&self) -> Option<&str> {
        self.fields["name"].as_str()
    }

    /// Each name and range in these sections.
    pub fn needs<'a>(&'a self, sections: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
        sections.iter().flat_map(|section| pairs(&self.fields[section]))
    }

    /// The paths by which others load it, whether or not they are there.
    pub fn entries(&self) -> Vec<String> {
        let stated = ["main", "module", "exports", "bin", "source"].iter().flat_map(|field| texts(&self.fields[field]));
        stated.chain(["index"]).filter_map(|path| joined(&self.folder, path)).collect()
    }

    /// The commands of a script, each as words, with the scripts that it calls written out.
    pub fn commands(&self, script: &str) -> Vec<Vec<String>> {
        let call =
            pattern!(r"\b(?:npm|yarn|pnpm|bun)(?: +(?:run|run-script|-s|--silent))* +([\w:.-]+)(?: +--(?: |$))?");
        let mut text = self.fields["scripts"][script].as_str().unwrap_or_default().to_owned();
        for _ in 0..4 {
            let inner = |found: &regex::Captures| {
                self.fields["scripts"][&found[1]].as_str().map_or(found[0].to_owned(), |inner| format!("{inner} "))
            };
            text = call.replace_all(&text, inner).chars().take(20_000).collect();
        }
        pattern!(r"&&|\|\||[;|]").split(&text).filter_map(|command| shell_words::split(command).ok()).collect()
    }
}

/// The root package and the members of its workspace, by folder.
pub struct Workspace(pub BTreeMap<String, Package>);

impl Workspace {
    pub fn of(tree: &Tree) -> Self {
        let root = Package::read(tree, "");
        let pnpm: Value = serde_saphyr::from_str(&tree.text(PNPM_WORKSPACE).unwrap_or_default()).unwrap_or_default();
        let lerna = json(&tree.text("lerna.json").unwrap_or_default());
        let workspaces = &root.fields["workspaces"];
        let lists = [workspaces.get("packages").unwrap_or(workspaces), &pnpm["packages"], &lerna["packages"]];
        let globs: Vec<&str> = lists.into_iter().flat_map(texts).collect();
        let matches = |glob: &str, folder: &str| {
            let glob = regex::escape(glob.trim_start_matches("./").trim_end_matches('/'));
            let glob = glob
                .replace(r"\*\*/\*", ".+")
                .replace(r"\*\*/", "(.+/)?")
                .replace(r"/\*\*", "(/.+)?")
                .replace(r"\*", "[^/]*");
            regex::Regex::new(&format!("^{glob}$")).is_ok_and(|glob| glob.is_match(folder))
        };
        // A member may be a workspace of its own.
        let is_listed = |folder: &str| {
            globs.iter().any(|glob| matches(glob, folder))
                && !globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(|glob| matches(glob, folder))
        };
        let mut packages = BTreeMap::from([(String::new(), root.clone())]);
        let folders =
            tree.paths().filter(|path| file_name(path) == MANIFEST && !path.contains("node_modules/")).map(folder_of);
        let mut folders: Vec<&str> = folders.filter(|folder| !folder.is_empty()).collect();
        folders.sort();
        for folder in folders {
            let is_nested = folders_of(folder).filter_map(|outer| packages.get(outer)).any(|outer| {
                texts(&outer.fields["workspaces"]).iter().any(|glob| matches(glob, &folder[outer.folder.len() + 1..]))
            });
            if is_listed(folder) || is_nested {
                packages.insert(folder.to_owned(), Package::read(tree, folder));
            }
        }
        Self(packages)
    }

    pub fn root(&self) -> &Package {
        &self.0[""]
    }

    /// The package that holds a path.
    pub fn owner(&self, path: &str) -> &Package {
        folders_of(path).filter_map(|folder| self.0.get(folder)).last().unwrap_or(self.root())
    }

    pub fn named(&self, name: &str) -> Option<&Package> {
        self.0.values().rfind(|package| package.name() == Some(name))
    }
}
