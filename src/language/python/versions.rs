//! Which Python was in common use on a given day.

use std::str::FromStr;

use jiff::civil::{Date, date};
use pep440_rs::{Version, VersionSpecifiers};

use crate::text::pattern;
use crate::tree::Tree;

/// Each minor version, and a day about six months after its release, by when most packages had wheels for it.
const IN_USE_FROM: [(u64, Date); 10] = [
    (6, date(2017, 7, 1)),
    (7, date(2019, 1, 1)),
    (8, date(2020, 4, 15)),
    (9, date(2021, 4, 15)),
    (10, date(2022, 4, 15)),
    (11, date(2023, 4, 15)),
    (12, date(2024, 4, 15)),
    (13, date(2025, 4, 15)),
    (14, date(2026, 4, 15)),
    (15, date(2027, 4, 15)),
];

/// The newest version in use on `day` that both trees allow, and that they claim to support if they list any.
pub fn choose(trees: [&Tree; 2], day: Date) -> String {
    let declarations = trees.map(|tree| {
        ["PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py"]
            .map(|name| tree.text(name).unwrap_or_default())
            .join("\n")
    });
    let required = pattern!(r#"(?im)^\s*(?:requires-python|python_requires)\s*[:=]\s*["']?([<>=!~][\d<>=!~.,* ]+)"#);
    let required: Vec<VersionSpecifiers> = declarations
        .iter()
        .filter_map(|text| VersionSpecifiers::from_str(required.captures(text)?[1].trim_end_matches([',', ' '])).ok())
        .collect();
    let claimed = pattern!(r"Programming Language :: Python :: 3\.(\d+)").captures_iter(&declarations[1]);
    let newest_claimed = claimed.filter_map(|found| found[1].parse::<u64>().ok()).max().unwrap_or(u64::MAX);
    let allowed: Vec<(u64, Date)> = IN_USE_FROM
        .into_iter()
        .filter(|(minor, _)| required.iter().all(|range| range.contains(&Version::new([3, *minor, 99]))))
        .collect();
    // Projects forget to update their claims, so one more than three years old is not believed.
    let is_claimed = |minor: u64, from: Date| minor <= newest_claimed || from.year() + 3 <= day.year();
    let chosen = allowed.iter().rfind(|(minor, from)| *from <= day && is_claimed(*minor, *from)).or(allowed.first());
    format!("3.{}", chosen.map_or(IN_USE_FROM[0].0, |(minor, _)| *minor))
}

/// Packages older than their interpreter seldom run on it, so a very old fix gets slightly later ones.
pub fn dependency_day(version: &str, day: Date) -> Date {
    IN_USE_FROM.iter().find(|(minor, _)| format!("3.{minor}") == version).map_or(day, |(_, from)| day.max(*from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn the_version_follows_the_day_within_what_the_project_allows() {
        let chosen = |declared: &str, day| choose([&tree_of(&[("PKG-INFO", declared)]); 2], day);
        assert_eq!(chosen("", date(2023, 5, 22)), "3.11");
        assert_eq!(chosen("", date(2016, 3, 1)), "3.6");
        assert_eq!(chosen("Requires-Python: >=3.7, <3.10", date(2023, 5, 22)), "3.9");
        assert_eq!(chosen("Requires-Python: >=3.12", date(2023, 12, 1)), "3.12");
        assert_eq!(chosen("Classifier: Programming Language :: Python :: 3.10", date(2023, 5, 22)), "3.10");
    }
}
