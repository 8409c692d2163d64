//! Reads Yarn's lock files, classic and modern. A release has a key for each range that it serves, such as `a@^1.0.0`.
//!
//! The classic form is not YAML, but both forms are alike line by line:
//!
//! ```text
//! "a@^1.0.0", "a@^1.1.0":
//!   version "1.2.0"
//!   dependencies:
//!     b "^2.0.0"
//! ```

use std::collections::BTreeMap;

use super::entry::{alias_target, registry_release, split_name};
use crate::language::javascript::graph::{Dependencies, Graph, Release, is_for_another_platform};
use crate::text::pattern;

pub fn read(text: &str) -> Graph {
    let mut graph = Graph::default();
    for entry in text.replace('\r', "").split("\n\n") {
        let mut lines = entry.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let heading = lines.next().unwrap_or_default().trim_end_matches(':').replace('"', "");
        let requests: Vec<(&str, &str)> = heading.split(", ").filter_map(split_name).collect();
        let Some(&(imported_as, range)) = requests.first() else { continue };
        let real_name = alias_target(range).map_or(imported_as, |(name, _)| name);
        let Some(release) = read_release(real_name, lines) else { continue };
        for (name, range) in requests {
            graph.releases.insert(key(name, range), release.clone());
        }
    }
    graph
}

/// Modern Yarn writes the range `^1` as `npm:^1`. That prefix is dropped, except from an alias.
fn key(name: &str, range: &str) -> String {
    match range.strip_prefix("npm:") {
        Some(plain_range) if split_name(plain_range).is_none() => format!("{name}@{plain_range}"),
        _ => format!("{name}@{range}"),
    }
}

/// `lines` are those below the entry's heading.
fn read_release<'a>(name: &str, lines: impl Iterator<Item = &'a str>) -> Option<Release> {
    // Captures the indentation, name and value of `  version "1.0.0"`, `  version: 1.0.0` or `  dependencies:`.
    let field_line = pattern!(r#"^( +)"?([^\s":]+)"?:?(?: +"?(.*?)"?)?$"#);
    let mut fields = BTreeMap::new();
    let mut dependencies = Dependencies::new();
    let mut section = "";
    for line in lines.filter_map(|line| field_line.captures(line)) {
        let group = |index| line.get(index).map_or("", |part| part.as_str());
        let indentation = group(1);
        let field = group(2);
        let value = group(3);
        if indentation.len() <= 2 {
            section = field;
            fields.insert(field, value);
        } else if matches!(section, "dependencies" | "optionalDependencies") && !is_for_another_platform(field) {
            dependencies.insert(field.to_owned(), key(field, value));
        }
    }

    let field = |name: &str| fields.get(name).copied();
    // Modern Yarn names the source in the resolution: `a@npm:1.0.0`, `a@workspace:.`, `a@patch:...`.
    if let Some((_, source)) = field("resolution").and_then(split_name)
        && !source.starts_with("npm:")
    {
        return None;
    }
    let release = registry_release(name, field("version")?, field("integrity"), field("resolved"))?;
    Some(Release { dependencies, ..release })
}
