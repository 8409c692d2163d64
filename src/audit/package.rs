//! The package that an agent works on, in the spellings that commands use for it.

use regex::Regex;

use crate::text::pattern;

pub struct Package(Option<Regex>);

impl Package {
    pub fn named(names: &[String]) -> Self {
        let mut spellings = Vec::new();
        for name in names.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()) {
            // What is imported often lacks the scope, or the language's name.
            let bare = pattern!(r"^@[^/]+/|^(python|node|py)[-_]?|[-_.](py|js|rs|python)$|\d$")
                .replace_all(&name, "")
                .into_owned();
            spellings.extend((bare.len() > 2).then_some(bare).into_iter().chain([name]));
        }
        let either = spellings
            .iter()
            .map(|name| name.split(['-', '_', '.']).map(regex::escape).collect::<Vec<_>>().join("[-_.]"));
        // A version may follow, but `flask-login` and `types-requests` are other packages.
        let source = format!(
            r"(?i)(^|[^\w-]|python3?-|node-|rust-)({})($|[^\w-]|[-_](v?\d|\*|\[|dev\b|src\b|main\b|master\b))",
            either.collect::<Vec<_>>().join("|")
        );
        Self(Regex::new(&source).ok().filter(|_| !spellings.is_empty()))
    }

    /// With no name to go by, any text may be about it.
    pub fn is_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|name| name.is_match(text))
    }
}
