//! One line of a list of dependencies, such as `flask[async]>=2; python_version > "3.7"`.

use crate::source::pypi::normalized_name;
use crate::text::pattern;

/// A requirement that names a package of the index. Addresses, paths and options never pass for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    /// The package's canonical name.
    pub name: String,
    /// The requirement as it was written, less comments and options.
    pub line: String,
}

impl Requirement {
    pub fn parse(line: &str) -> Option<Self> {
        let without_comment = line.split(" #").next()?;
        let without_options = without_comment.split(" --").next()?;
        let line = without_options.trim().trim_end_matches('\\').trim();
        // A name and then, each optional: `[extras]`, version bounds with or without parentheses, and `; markers`.
        let grammar = pattern!(
            r#"^([A-Za-z0-9][\w.-]*) *(\[[\w ,.-]*\])? *\(?( *[<>=!~]=?=? *[\w.*+!-]+ *,?)*\)? *(;[\w "'<>=!~().*-]+)?$"#
        );
        let parts = grammar.captures(line)?;
        // A file's name, such as `app-1.0.tar.gz`, fits that grammar too.
        let file_ending = pattern!(r"(?i)\.(whl|zip|tar|gz|tgz|bz2|xz|zst|txt)\b");
        let without_markers = line.split(';').next()?;
        if file_ending.is_match(without_markers) {
            return None;
        }
        Some(Self { name: normalized_name(&parts[1]), line: line.to_owned() })
    }

    pub fn any_version(name: &str) -> Self {
        Self { name: normalized_name(name), line: name.to_owned() }
    }

    /// The line without its `[extras]`, which a constraint may not have.
    pub fn as_constraint(&self) -> String {
        pattern!(r"\[[^\]]*\]").replace(&self.line, "").into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_of_the_index_passes_for_a_requirement() {
        for line in ["Flask>1.0,<2.0", "a[b] (>=1) ; python_version < '3.9'", "pytest==7.4.0 \\", "six # why"] {
            assert!(Requirement::parse(line).is_some(), "{line}");
        }
        for line in [
            "-e .",
            "--index-url x",
            "a @ file:///tmp/a",
            "git+https://example.org/a",
            "./a",
            "a.tar.gz",
            "a\n--no-build",
        ] {
            assert_eq!(Requirement::parse(line), None, "{line}");
        }
    }
}
