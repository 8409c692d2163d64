//! What is known about a flaw before any test has run.

use crate::record::Advisory;

/// All that the user, the lead and the public record say about which changes are the fix.
#[derive(serde::Serialize)]
pub struct FlawContext<'a> {
    pub advisory: Option<&'a Advisory>,
    pub package: &'a str,
    /// Whether the source is one commit, rather than a pair of releases.
    pub is_commit: bool,
    /// The source may hold another fix, or not this one, so even a lone group of tests needs evidence.
    pub is_in_doubt: bool,
    /// The blamed code was unchanged where the fix was said to be, so a change to it here tells more than usual.
    pub follows_unchanged_release: bool,
    /// The advisories of the other flaws that the same source fixes.
    #[serde(rename = "rivals")]
    pub other_advisories: &'a [Advisory],
    /// Whether the user named the security tests.
    pub has_named_tests: bool,
    /// The definitions that the user says belong to the fix.
    pub symbols: &'a [String],
}
