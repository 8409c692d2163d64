//! Maven's order of versions, for all but those that nest lists with several hyphens.

use std::cmp::Ordering;

use crate::text::pattern;

/// The qualifiers of pre-releases, in their order.
const EARLY_QUALIFIERS: [&[&str]; 5] =
    [&["alpha", "a"], &["beta", "b"], &["milestone", "m"], &["rc", "cr"], &["snapshot"]];

/// One run of digits or of letters. The variants are in the order in which they sort.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Early(usize),
    /// Stands for a missing part too.
    Release,
    ServicePack,
    Other(String),
    Number(u64),
}

fn parts(version: &str) -> Option<Vec<Part>> {
    if !pattern!(r"^\d[A-Za-z0-9._+-]*$").is_match(version) || version.contains("..") {
        return None;
    }
    let mut parts = Vec::new();
    for found in pattern!(r"\d+|[a-z]+").find_iter(&version.to_lowercase()) {
        let word = found.as_str();
        if word.starts_with(|letter: char| letter.is_ascii_digit()) {
            parts.push(Part::Number(word.parse().ok()?));
            continue;
        }
        without_final_zeros(&mut parts);
        match EARLY_QUALIFIERS.iter().position(|spellings| spellings.contains(&word)) {
            Some(rank) => parts.push(Part::Early(rank)),
            None if matches!(word, "ga" | "final" | "release") => {}
            None if word == "sp" => parts.push(Part::ServicePack),
            None => parts.push(Part::Other(word.to_owned())),
        }
    }
    without_final_zeros(&mut parts);
    Some(parts)
}

fn without_final_zeros(parts: &mut Vec<Part>) {
    while parts.last() == Some(&Part::Number(0)) {
        parts.pop();
    }
}

/// `None` if either is not a version.
pub fn compare(one: &str, other: &str) -> Option<Ordering> {
    let mut one = parts(one)?;
    let mut other = parts(other)?;
    let length = one.len().max(other.len());
    one.resize(length, Part::Release);
    other.resize(length, Part::Release);
    Some(one.cmp(&other))
}

/// The nearest of `versions` before `version` (`Less`) or after it (`Greater`). Pre-releases are skipped.
pub fn nearest(versions: &[String], version: &str, side: Ordering) -> Option<String> {
    let is_release =
        |other: &str| parts(other).is_some_and(|parts| !parts.iter().any(|part| matches!(part, Part::Early(_))));
    let candidates = versions.iter().filter(|other| is_release(other) && compare(other, version) == Some(side));
    let order = |one: &&String, other: &&String| compare(one, other).unwrap_or(Ordering::Equal);
    let nearest = if side.is_lt() { candidates.max_by(order) } else { candidates.min_by(order) };
    nearest.cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_maven_sorts_them() {
        let ordered = [
            "1.0-alpha-2",
            "1.0-b1",
            "1.0.0.M3",
            "1.0-RC1",
            "1.0-SNAPSHOT",
            "1",
            "1.0-sp1",
            "1.0-jre",
            "1.0.1",
            "1.9",
            "1.10",
            "20230227",
        ];
        for pair in ordered.windows(2) {
            assert_eq!(compare(pair[0], pair[1]), Some(Ordering::Less), "{pair:?}");
        }
        assert_eq!(compare("4.1.0.Final", "4.1"), Some(Ordering::Equal));
        assert_eq!(compare("1/../2", "1"), None);
        let versions = ordered.map(str::to_owned);
        assert_eq!(nearest(&versions, "1", Ordering::Less), None);
        assert_eq!(nearest(&versions, "1.10", Ordering::Less).unwrap(), "1.9");
    }
}
