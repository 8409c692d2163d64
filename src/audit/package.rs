//! Recognises the package that an agent works on, in the spellings that commands use for it.

use regex::Regex;

use crate::language::any_of;
use crate::text::pattern;

/// A name that is shorter without its affixes would match too much else.
const MIN_BARE_NAME_BYTES: usize = 3;

/// The package whose fixed code an agent might try to retrieve.
pub struct Package {
    /// Absent if no name is known.
    any_spelling: Option<Regex>,
}

impl Package {
    pub fn named(names: &[String]) -> Self {
        let alternatives: Vec<String> = spellings(names).iter().map(|name| with_any_separator(name)).collect();
        if alternatives.is_empty() {
            return Self { any_spelling: None };
        }
        // A distribution's prefix may precede the name, as in `python3-flask`, and a version or a branch may follow,
        // as in `flask-2.0`. But `flask-login` and `types-requests` are other packages.
        let source = format!(
            r"(?i)(^|[^\w-]|{})({})($|[^\w-]|[-_](v?\d|\*|\[|dev\b|src\b|main\b|master\b))",
            any_of(|e| e.distribution_prefixes),
            alternatives.join("|")
        );
        Self { any_spelling: Regex::new(&source).ok() }
    }

    /// With no name to go by, any text may be about the package.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.any_spelling.as_ref().is_none_or(|spelling| spelling.is_match(text))
    }

    /// Whether the word is the package's name and no more. With no name to go by, none is.
    pub fn is_exactly(&self, word: &str) -> bool {
        let found = self.any_spelling.as_ref().and_then(|spelling| spelling.find(word));
        found.is_some_and(|found| found.len() == word.len()) && !pattern!(r"[-_]v?\d").is_match(word)
    }
}

/// Each name, and what is left of it without its affixes. What is imported often lacks the scope or the language's
/// name: `PyYAML` is imported as `yaml`.
fn spellings(names: &[String]) -> Vec<String> {
    let affix =
        pattern!(&format!(r"^{}|[-_.]{}$|/v\d+$|\d$", any_of(|e| e.name_prefixes), any_of(|e| e.name_suffixes)));
    let mut spellings = Vec::new();
    for name in names {
        let name = name.trim().to_lowercase();
        if name.is_empty() {
            continue;
        }
        let bare_name = affix.replace_all(&name, "").into_owned();
        if bare_name.len() >= MIN_BARE_NAME_BYTES {
            spellings.push(bare_name);
        }
        spellings.push(name);
    }
    spellings
}

/// A regular expression for the name, in which `-`, `_` and `.` stand for each other or are left out.
fn with_any_separator(name: &str) -> String {
    let parts: Vec<String> = name.split(['-', '_', '.']).map(regex::escape).collect();
    parts.join("[-_.]?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_known_in_any_major_version_and_an_artifact_without_its_group() {
        let module = Package::named(&["example.org/owner/tally/v5".to_owned()]);
        assert!(
            module.is_named_in("example.org/owner/tally/v4@latest") && !module.is_named_in("example.org/other/tally")
        );
        let artifact = Package::named(&["org.example:tally-core".to_owned()]);
        assert!(
            artifact.is_named_in("org/example/tally-core-2.0-sources.jar")
                && !artifact.is_named_in("org.example:other")
        );
    }
}
