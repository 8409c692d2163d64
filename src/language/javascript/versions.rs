//! Chooses the version of Node.

use anyhow::Result;
use jiff::civil::Date;

use super::manifest::Package;
use super::runner::NODE_TEST;
use crate::error::bad_input;
use crate::language::PlanInput;
use crate::text::pattern;
use crate::tree::Tree;

/// The major versions that we support.
const MIN_MAJOR: i16 = 14;
const MAX_MAJOR: i16 = 24;
/// The version in which Node's built-in runner became stable.
const MIN_MAJOR_FOR_NODE_TEST: i16 = 20;

/// The recipe's version, or else the major version that suits the package under test and its runner.
pub fn runtime_version(subject: &PlanInput, package: &Package, root: &Package, runner: &str) -> Result<String> {
    if let Some(version) = &subject.recipe.runtime {
        if !is_supported(version) {
            return Err(bad_input(
                format!("the runtime `{version}` is not Node {MIN_MAJOR} or later"),
                "write a version such as \"20\"",
            ));
        }
        return Ok(version.clone());
    }
    let mut major = choose_major(subject.upstream_fixed, package, root, subject.date);
    if runner == NODE_TEST {
        major = major.max(MIN_MAJOR_FOR_NODE_TEST);
    }
    Ok(major.to_string())
}

/// Accepts `20`, `20.11` or `20.11.1`.
fn is_supported(version: &str) -> bool {
    let Some(parts) = pattern!(r"^(\d\d)(\.\d+){0,2}$").captures(version) else { return false };
    parts[1].parse::<i16>().is_ok_and(|major| major >= MIN_MAJOR)
}

/// The major version that the project pins, or else the long-term one of its day; but no less than its `engines` allow.
fn choose_major(tree: &Tree, package: &Package, root: &Package, date: Date) -> i16 {
    let mut major = pinned_major(tree, root).unwrap_or_else(|| long_term_major(date));
    for manifest in [&package.manifest, &root.manifest] {
        if let Some(required) = manifest["engines"]["node"].as_str().and_then(leading_major) {
            major = major.max(required);
        }
    }
    let major = major.clamp(MIN_MAJOR, MAX_MAJOR);
    // Only even versions get long-term support, so an odd one is rounded up.
    major + major % 2
}

/// The version that the project names for a version manager: nvm and the like, Volta, or asdf.
fn pinned_major(tree: &Tree, root: &Package) -> Option<i16> {
    for path in [".nvmrc", ".node-version"] {
        if let Some(major) = tree.text(path).and_then(|text| leading_major(&text)) {
            return Some(major);
        }
    }
    if let Some(major) = root.manifest["volta"]["node"].as_str().and_then(leading_major) {
        return Some(major);
    }
    let tool_versions = tree.text(".tool-versions")?;
    let node_line = pattern!(r"(?m)^node(?:js)? +(\S+)").captures(&tool_versions)?;
    leading_major(&node_line[1])
}

/// Each October, the even version of that year becomes the long-term one. In 2020 that was 14.
fn long_term_major(date: Date) -> i16 {
    let year_of_last_october = if date.month() < 11 { date.year() - 1 } else { date.year() };
    14 + 2 * (year_of_last_october - 2020)
}

/// The 18 of `v18.1.0`, `>= 18` or `^18.2`.
fn leading_major(version: &str) -> Option<i16> {
    let version = version.trim_start_matches('\u{feff}').trim();
    pattern!(r"^(?:v|[>=^~ ]*)(\d+)").captures(version)?[1].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn the_project_s_own_files_come_before_its_date() {
        let chosen = |files: &[(&str, &str)], year| {
            let tree = tree_of(files);
            let root = Package::read(&tree, "");
            choose_major(&tree, &root, &root, jiff::civil::date(year, 3, 1))
        };
        assert_eq!([chosen(&[], 2015), chosen(&[], 2022), chosen(&[], 2025), chosen(&[], 2040)], [14, 16, 22, 24]);
        assert_eq!(chosen(&[(".nvmrc", "v17.1.0\r\n")], 2025), 18);
        assert_eq!(chosen(&[(".nvmrc", "lts/*")], 2025), 22);
        assert_eq!(chosen(&[("package.json", r#"{"engines": {"node": ">= 20"}}"#)], 2022), 20);
    }
}
