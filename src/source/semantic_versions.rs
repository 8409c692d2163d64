//! Version order for the registries that use semantic versioning.

use std::cmp::Ordering;

use semver::Version;

/// `None` if either is not a version.
pub fn compare(one: &str, other: &str) -> Option<Ordering> {
    let one = Version::parse(one).ok()?;
    let other = Version::parse(other).ok()?;
    Some(one.cmp_precedence(&other))
}

/// The nearest of `versions` before `version` (`Less`) or after it (`Greater`). Pre-releases are skipped.
pub fn nearest(versions: &[String], version: &str, side: Ordering) -> Option<String> {
    let version = Version::parse(version).ok()?;
    let candidates = versions
        .iter()
        .filter_map(|other| Version::parse(other).ok())
        .filter(|other| other.pre.is_empty() && other.cmp_precedence(&version) == side);
    let nearest = if side.is_lt() { candidates.max()? } else { candidates.min()? };
    Some(nearest.to_string())
}
