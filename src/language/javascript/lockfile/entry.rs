//! What the entries of all kinds of lock file have in common.

use crate::language::javascript::graph::{Dependencies, Release};
use crate::text::pattern;

/// Splits `NAME@REST`, where the name may start with `@` too.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = 1 + text.get(1..)?.find('@')?;
    Some((&text[..end], &text[end + 1..]))
}

/// The real name, and the version or range, in an alias such as `npm:string-width@^4`.
pub fn alias_target(version: &str) -> Option<(&str, &str)> {
    split_name(version.strip_prefix("npm:")?)
}

/// A release with no dependencies yet. `None` for a package that comes from git, a folder or some other address.
pub fn registry_release(name: &str, version: &str, integrity: Option<&str>, url: Option<&str>) -> Option<Release> {
    // Registries serve `.../NAME/-/NAME-1.0.0.tgz` or `.../download/...`.
    let registry_url = pattern!(r"^https?://.*(/-/.*\.tgz|/download/)");
    let is_from_registry = url.is_none_or(|url| url.is_empty() || registry_url.is_match(url));
    if !is_from_registry || semver::Version::parse(version).is_err() {
        return None;
    }
    let last_hash = integrity.and_then(|hashes| hashes.split(' ').next_back());
    Some(Release {
        name: name.to_owned(),
        version: version.to_owned(),
        integrity: last_hash.map(str::to_owned),
        dependencies: Dependencies::new(),
    })
}
