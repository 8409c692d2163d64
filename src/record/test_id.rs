//! The parts of a test's id. Runners name a test as code (`file::Class::test[parameters]`, `module.Class.test`)
//! or in prose (`file::suite > what it does`), where dots, colons and brackets mean nothing.

/// Separates the titles in an id that is prose.
pub const TITLE_SEPARATOR: &str = " > ";

/// The offset of what follows the file's path, or 0 if the id has no path.
fn names_start(id: &str) -> usize {
    id.find("::").map_or(0, |end| end + 2)
}

/// The id of a test's definition, which all its parameters share.
pub fn without_parameters(id: &str) -> &str {
    let start = names_start(id);
    let Some((names, _)) = id[start..].split_once('[') else { return id };
    // A space before the bracket shows that the id is prose.
    let has_parameters = id.ends_with(']') && !names.is_empty() && !names.contains(' ');
    if has_parameters { &id[..start + names.len()] } else { id }
}

/// What holds the test, with the separator after it; and the test's own name.
pub fn scope_and_name(id: &str) -> (&str, &str) {
    let start = names_start(id);
    let id = without_parameters(id);
    let names = id.get(start..).unwrap_or_default();
    let is_prose = names.contains(' ');
    let own_name = if is_prose { names.rsplit(TITLE_SEPARATOR).next() } else { names.rsplit([':', '.']).next() };
    id.split_at(id.len() - own_name.map_or(0, str::len))
}

/// Whether a name that a user gave stands for this test: as itself, or as its file, class, suite or definition.
pub fn is_named(id: &str, name: &str) -> bool {
    let Some(rest) = id.strip_prefix(name) else { return false };
    rest.is_empty() || rest.starts_with(['[', ':', '.']) || rest.starts_with(TITLE_SEPARATOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_cut_at_its_separators_and_prose_only_between_titles() {
        assert_eq!(scope_and_name("t/a.py::A::test_b[x > y.z]"), ("t/a.py::A::", "test_b"));
        assert_eq!(scope_and_name("t.a.A.test_b"), ("t.a.A.", "test_b"));
        assert_eq!(scope_and_name("t/a.js::set > [safe] keeps a.b[0]"), ("t/a.js::set > ", "[safe] keeps a.b[0]"));
        assert_eq!(scope_and_name("t/a.js::reads http://a.b"), ("t/a.js::", "reads http://a.b"));
    }
}
