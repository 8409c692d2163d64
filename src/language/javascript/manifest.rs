//! Reads `package.json`.

use serde_json::Value;

use crate::language::syntax::{CodeFacts, SegmentCollector};
use crate::language::{Segment, SegmentKind};
use crate::text::pattern;
use crate::tree::{Tree, join, resolve_path};

pub const MANIFEST: &str = "package.json";
/// The sections that list what a package needs wherever it is used.
pub const RUNTIME_SECTIONS: [&str; 2] = ["dependencies", "optionalDependencies"];
pub const ALL_SECTIONS: [&str; 4] = ["dependencies", "optionalDependencies", "devDependencies", "peerDependencies"];

/// Bounds on writing out the scripts that a script calls, since scripts can call each other in a circle.
const MAX_SCRIPT_DEPTH: usize = 4;
const MAX_SCRIPT_CHARS: usize = 20_000;

/// Invalid JSON gives `null`, in which every field is absent.
pub fn parse_json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// The fields of an object. Any other value has none.
pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Those fields of an object whose values are strings.
pub fn string_fields(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    fields(object).filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
}

/// Every string in a value, however deep.
pub fn all_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(all_strings).collect(),
        Value::Object(fields) => fields.values().flat_map(all_strings).collect(),
        _ => Vec::new(),
    }
}

/// A manifest as one segment that defines its dependencies, so that a fix which takes up a new one brings it along.
pub fn segments(bytes: &[u8]) -> Vec<Segment> {
    let manifest = parse_json(&String::from_utf8_lossy(bytes));
    let dependencies = &manifest["dependencies"];
    let facts = CodeFacts {
        defines: string_fields(dependencies).map(|(name, _)| name.to_owned()).collect(),
        tokens: dependencies.to_string().into_bytes(),
        ..CodeFacts::default()
    };
    let mut cutter = SegmentCollector::new(bytes);
    cutter.push("dependencies".to_owned(), SegmentKind::Bookkeeping, bytes.len(), None, facts);
    cutter.finish()
}

/// One of the project's own packages: a folder with a `package.json`.
#[derive(Clone, Default)]
pub struct Package {
    /// Empty for the package at the root of the tree.
    pub folder: String,
    /// `null` if the file is absent or invalid.
    pub manifest: Value,
}

impl Package {
    pub fn read(tree: &Tree, folder: &str) -> Self {
        let text = tree.text(&join(folder, MANIFEST)).unwrap_or_default();
        Self { folder: folder.to_owned(), manifest: parse_json(&text) }
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    /// What the paths of the package's files start with: `packages/core/`, or nothing for the root.
    pub fn path_prefix(&self) -> String {
        join(&self.folder, "")
    }

    /// The path of one of the package's files, as seen from its folder.
    pub fn relative<'p>(&self, path: &'p str) -> &'p str {
        &path[self.path_prefix().len()..]
    }

    /// The name and the version range of each dependency in these sections.
    pub fn dependencies<'a>(&'a self, sections: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
        sections.iter().flat_map(|section| string_fields(&self.manifest[section]))
    }

    pub fn has_dev_dependency(&self, name: &str) -> bool {
        self.manifest["devDependencies"][name].is_string()
    }

    /// The paths by which others load the package, whether or not they exist.
    pub fn entry_points(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for field in ["main", "module", "exports", "bin", "source"] {
            paths.extend(all_strings(&self.manifest[field]));
        }
        paths.push("index");
        paths.into_iter().filter_map(|path| resolve_path(&self.folder, path)).collect()
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    /// The commands of a script, each as words, with the scripts that it calls written out.
    pub fn script_commands(&self, name: &str) -> Vec<Vec<String>> {
        // Matches `npm run build`, `yarn -s lint` and `pnpm test --`, and captures the script's name.
        let script_call =
            pattern!(r"\b(?:npm|yarn|pnpm|bun)(?: +(?:run|run-script|-s|--silent))* +([\w:.-]+)(?: +--(?: |$))?");
        let write_out = |call: &regex::Captures| match self.script(&call[1]) {
            Some(called) => format!("{called} "),
            None => call[0].to_owned(),
        };
        let mut text = self.script(name).unwrap_or_default().to_owned();
        for _ in 0..MAX_SCRIPT_DEPTH {
            text = script_call.replace_all(&text, write_out).chars().take(MAX_SCRIPT_CHARS).collect();
        }
        let shell_operator = pattern!(r"&&|\|\||[;|]");
        shell_operator.split(&text).filter_map(|command| shell_words::split(command).ok()).collect()
    }
}
