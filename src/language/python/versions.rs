//! Chooses a version of Python, by which one was in common use on a given day.

use std::str::FromStr;

use jiff::civil::{Date, date};
use pep440_rs::{Version, VersionSpecifiers};

use crate::text::pattern;
use crate::tree::Tree;

/// Projects forget to update their classifiers, so a version that has been in use this long counts as supported anyway.
const YEARS_UNTIL_ASSUMED_SUPPORTED: i16 = 3;

/// How far back to look for a series in which a pinned dependency has wheels.
const MAX_SERIES_BACK: usize = 3;

/// A minor version of Python 3.
struct Series {
    minor: u64,
    /// A day about six months after its release, by when most packages had wheels for it.
    in_use_from: Date,
}

/// Oldest first.
const SERIES: [Series; 10] = [
    Series { minor: 6, in_use_from: date(2017, 7, 1) },
    Series { minor: 7, in_use_from: date(2019, 1, 1) },
    Series { minor: 8, in_use_from: date(2020, 4, 15) },
    Series { minor: 9, in_use_from: date(2021, 4, 15) },
    Series { minor: 10, in_use_from: date(2022, 4, 15) },
    Series { minor: 11, in_use_from: date(2023, 4, 15) },
    Series { minor: 12, in_use_from: date(2024, 4, 15) },
    Series { minor: 13, in_use_from: date(2025, 4, 15) },
    Series { minor: 14, in_use_from: date(2026, 4, 15) },
    Series { minor: 15, in_use_from: date(2027, 4, 15) },
];

impl Series {
    fn name(&self) -> String {
        format!("3.{}", self.minor)
    }

    /// Whether a late release of the series, which is what gets installed, lies within `range`.
    fn is_within(&self, range: &VersionSpecifiers) -> bool {
        range.contains(&Version::new([3, self.minor, 99]))
    }
}

/// The newest version in use on `day` that both trees allow, and that the fixed tree's classifiers list if it has any.
/// Where there is none, the oldest that both allow. `max_minor` is a bound that a test run has shown.
pub fn choose(vulnerable: &Tree, fixed: &Tree, day: Date, max_minor: Option<u64>) -> String {
    let allowed = allowed_series(vulnerable, fixed);
    let newest_listed = newest_minor_in_classifiers(&packaging_settings(fixed)).unwrap_or(u64::MAX);
    for series in allowed.iter().rev() {
        let is_long_in_use = series.in_use_from.year() + YEARS_UNTIL_ASSUMED_SUPPORTED <= day.year();
        let is_supported = series.minor <= newest_listed || is_long_in_use;
        if series.in_use_from <= day && is_supported && max_minor.is_none_or(|max| series.minor <= max) {
            return series.name();
        }
    }
    match allowed.first() {
        Some(oldest_allowed) => oldest_allowed.name(),
        None => SERIES[0].name(),
    }
}

/// The few minor versions before `version` that both trees allow, the newest first.
pub fn older_minors(vulnerable: &Tree, fixed: &Tree, version: &str) -> Vec<u32> {
    let allowed = allowed_series(vulnerable, fixed);
    let older = allowed.iter().rev().skip_while(|series| series.name() != version).skip(1);
    older.take(MAX_SERIES_BACK).map(|series| series.minor as u32).collect()
}

fn allowed_series(vulnerable: &Tree, fixed: &Tree) -> Vec<&'static Series> {
    let required: Vec<VersionSpecifiers> =
        [vulnerable, fixed].into_iter().filter_map(|tree| required_versions(&packaging_settings(tree))).collect();
    SERIES.iter().filter(|series| required.iter().all(|range| series.is_within(range))).collect()
}

/// The text of all the files in which a project may say which versions it runs on.
fn packaging_settings(tree: &Tree) -> String {
    let names = ["PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py"];
    names.map(|name| tree.text(name).unwrap_or_default()).join("\n")
}

fn required_versions(settings: &str) -> Option<VersionSpecifiers> {
    // Such as `Requires-Python: >=3.7, <4` or `python_requires=">=3.6",`.
    let declaration = pattern!(r#"(?im)^\s*(?:requires-python|python_requires)\s*[:=]\s*["']?([<>=!~][\d<>=!~.,* ]+)"#);
    let found = declaration.captures(settings)?;
    VersionSpecifiers::from_str(found[1].trim_end_matches([',', ' '])).ok()
}

fn newest_minor_in_classifiers(settings: &str) -> Option<u64> {
    let classifier = pattern!(r"Programming Language :: Python :: 3\.(\d+)");
    classifier.captures_iter(settings).filter_map(|found| found[1].parse().ok()).max()
}

/// The day as of which dependencies are locked, for a fix made on `day`.
///
/// Packages older than their interpreter seldom run on it, so a very old fix gets slightly later ones.
pub fn dependency_day(version: &str, day: Date) -> Date {
    match SERIES.iter().find(|series| series.name() == version) {
        Some(series) => day.max(series.in_use_from),
        None => day,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn older_series_stay_within_what_the_project_allows() {
        let tree = tree_of(&[("PKG-INFO", "Requires-Python: >=3.9")]);
        assert_eq!(older_minors(&tree, &tree, "3.13"), [12, 11, 10]);
        assert_eq!(older_minors(&tree, &Tree::default(), "3.10"), [9]);
        assert!(older_minors(&tree, &tree, "3.9").is_empty());
    }

    #[test]
    fn the_version_follows_the_day_within_what_the_project_allows() {
        let chosen = |declared: &str, day| {
            let tree = tree_of(&[("PKG-INFO", declared)]);
            choose(&tree, &tree, day, None)
        };
        assert_eq!(chosen("", date(2023, 5, 22)), "3.11");
        assert_eq!(choose(&Tree::default(), &Tree::default(), date(2025, 5, 22), Some(11)), "3.11");
        assert_eq!(chosen("", date(2016, 3, 1)), "3.6");
        assert_eq!(chosen("Requires-Python: >=3.7, <3.10", date(2023, 5, 22)), "3.9");
        assert_eq!(chosen("Requires-Python: >=3.12", date(2023, 12, 1)), "3.12");
        assert_eq!(chosen("Classifier: Programming Language :: Python :: 3.10", date(2023, 5, 22)), "3.10");
    }
}
