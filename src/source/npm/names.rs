//! The package names and version ranges that are safe to hand to npm.

use crate::text::pattern;

/// The name, if it has the form `NAME` or `@SCOPE/NAME`.
pub fn valid_name(name: &str) -> Option<String> {
    pattern!(r"^(@[\w][\w.-]*/)?[A-Za-z0-9_][\w.-]*$").is_match(name).then(|| name.to_owned())
}

/// Whether a dependency comes from the registry, and not from git, a folder or an address.
pub fn is_registry_range(range: &str) -> bool {
    // `^1.2`, `>=1 <3 || 4.x`, `latest` or nothing, perhaps after an alias as in `npm:@scope/name@^1.2`.
    let range_or_tag = pattern!(r"^(npm:(@[\w.-]+/)?[\w.-]+(@|$))?([\w<>=^~*| ][\w<>=^~*| .+-]*)?$");
    let archive_file = pattern!(r"\.(tgz|tar|tar\.gz)$");
    range_or_tag.is_match(range) && !archive_file.is_match(range)
}
