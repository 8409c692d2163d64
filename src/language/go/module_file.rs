//! Reads the few lines of a go.mod that we need.

use crate::text::pattern;
use crate::tree::resolve_path;

pub const MODULE_FILE: &str = "go.mod";
/// The version that Go assumes for a go.mod without a `go` line.
const IMPLIED_GO_VERSION: &str = "1.16";

pub fn module_path(text: &str) -> Option<&str> {
    Some(pattern!(r#"(?m)^\s*module\s+"?([^\s"]+)"#).captures(text)?.get(1)?.as_str())
}

/// The version in the `go` line, such as `1.21` or `1.21.3`.
pub fn go_version(text: &str) -> &str {
    let version = pattern!(r"(?m)^\s*go\s+(1\.\d+(\.\d+)?)").captures(text).and_then(|found| found.get(1));
    version.map_or(IMPLIED_GO_VERSION, |version| version.as_str())
}

/// The `21` of `1.21.3`.
pub fn minor_version(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0)
}

/// Each required module's path and version.
pub fn requirements(text: &str) -> Vec<(&str, &str)> {
    // A line of its own or of a block. `exclude` blocks look the same, and are cut off first.
    let requirement = pattern!(r#"^\s*(?:require\s+)?"?([\w.~/-]+\.[\w.~/-]+)"?\s+(v\S+)\s*(?://.*)?$"#);
    let mut found = Vec::new();
    let mut is_excluding = false;
    for line in text.lines() {
        is_excluding = if line.contains('(') {
            line.trim_start().starts_with("exclude")
        } else {
            is_excluding && line.trim() != ")"
        };
        if !is_excluding && let Some(parts) = requirement.captures(line) {
            let (_, [path, version]) = parts.extract();
            found.push((path, version));
        }
    }
    found
}

/// The go.mod in `folder` as the `go` command outside the sandbox may see it. That has no replacement that leads out of
/// the tree, and asks for no patch release of Go, since conda-forge lacks some.
pub fn for_resolving(text: &str, folder: &str, toolchain_version: &str) -> String {
    let mut result = String::new();
    for line in text.lines() {
        let target = line.split_once("=>").map(|(_, target)| target.trim().trim_start_matches(['"', '`']));
        let leaves_tree = target.is_some_and(|target| {
            let path = target.split(['"', '`', ' ']).next().unwrap_or_default();
            path.starts_with('/')
                || path.contains('\\')
                || (path.starts_with('.') && resolve_path(folder, path).is_none())
        });
        let minor = minor_version(go_version(line));
        if line.trim_start().starts_with("go ") && minor == minor_version(toolchain_version) && minor > 20 {
            result += &format!("go 1.{minor}.0\n");
        } else if !leaves_tree && !line.trim_start().starts_with("toolchain ") {
            result += &format!("{line}\n");
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = "module \"example.org/a\" // why\r\ngo 1.26.9\ntoolchain go1.27.0\nrequire example.org/b v1.0.0\n\
        require (\n\texample.org/c/v2 v2.1.0 // indirect\n)\nexclude (\n\texample.org/d v1.0.0\n)\n\
        replace (\n\texample.org/b => ../b\n\texample.org/e => ../../e\n\texample.org/f v1.0.0 => /etc\n)\n";

    #[test]
    fn lines_and_blocks_are_read_alike() {
        assert_eq!(module_path(EXAMPLE), Some("example.org/a"));
        assert_eq!([go_version(EXAMPLE), go_version("module a")], ["1.26.9", "1.16"]);
        assert_eq!(requirements(EXAMPLE), [("example.org/b", "v1.0.0"), ("example.org/c/v2", "v2.1.0")]);
    }

    #[test]
    fn resolving_stays_in_the_tree_and_with_our_toolchain() {
        let text = for_resolving(EXAMPLE, "a", "1.26");
        assert!(text.contains("go 1.26.0\nrequire") && text.ends_with("(\n\texample.org/b => ../b\n)\n"), "{text}");
    }
}
