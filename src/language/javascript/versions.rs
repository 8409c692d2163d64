//! Chooses the version of Node.

use jiff::civil::Date;

use super::manifest::Package;
use crate::text::pattern;
use crate::tree::Tree;

pub const OLDEST: i16 = 14;
const NEWEST: i16 = 24;

/// The series that the project pins; or else the long-term one of its day, or the first that its `engines` allow.
pub fn choose(tree: &Tree, packages: [&Package; 2], date: Date) -> i16 {
    let first_number = |text: &str| {
        pattern!(r"^(?:v|[>=^~ ]*)(\d+)").captures(text.trim_start_matches('\u{feff}').trim())?[1].parse::<i16>().ok()
    };
    let in_tool_versions = || {
        let text = tree.text(".tool-versions")?;
        first_number(&pattern!(r"(?m)^node(?:js)? +(\S+)").captures(&text)?[1])
    };
    let pinned = [".nvmrc", ".node-version"].iter().find_map(|name| first_number(&tree.text(name)?));
    let pinned =
        pinned.or_else(|| first_number(packages[1].fields["volta"]["node"].as_str()?)).or_else(in_tool_versions);
    // Each October, the even series of that year becomes the long-term one.
    let of_its_day = OLDEST + 2 * (date.year() - 2020 - i16::from(date.month() < 11));
    let least = packages.iter().filter_map(|package| first_number(package.fields["engines"]["node"].as_str()?)).max();
    let series = pinned.unwrap_or(of_its_day).max(least.unwrap_or(0)).clamp(OLDEST, NEWEST);
    series + series % 2
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn the_project_s_own_files_come_before_its_date() {
        let chosen = |files: &[(&str, &str)], year| {
            let tree = tree_of(files);
            choose(&tree, [&Package::read(&tree, ""); 2], jiff::civil::date(year, 3, 1))
        };
        assert_eq!([chosen(&[], 2015), chosen(&[], 2022), chosen(&[], 2025), chosen(&[], 2040)], [14, 16, 22, 24]);
        assert_eq!(chosen(&[(".nvmrc", "v17.1.0\r\n")], 2025), 18);
        assert_eq!(chosen(&[(".nvmrc", "lts/*")], 2025), 22);
        assert_eq!(chosen(&[("package.json", r#"{"engines": {"node": ">= 20"}}"#)], 2022), 20);
    }
}
