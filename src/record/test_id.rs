//! The parts of a test's id. Runners name a test as code (`file::Class::test[parameters]`, `module.Class.test`)
//! or in prose (`file::suite > what it does`), where dots, colons and brackets mean nothing.

/// Parts the titles in an id that is prose.
pub const WITHIN: &str = " > ";

fn names_start(id: &str) -> usize {
    id.find("::").map_or(0, |end| end + 2)
}

/// The id of the definition, which all its parameters share.
pub fn without_parameters(id: &str) -> &str {
    let start = names_start(id);
    let bracket = id[start..].find('[').filter(|end| id.ends_with(']') && !id[start..start + end].contains(' '));
    bracket.filter(|end| *end > 0).map_or(id, |end| &id[..start + end])
}

/// What holds the test, with the separator after it; and the test's own name.
pub fn scope_and_name(id: &str) -> (&str, &str) {
    let (id, start) = (without_parameters(id), names_start(id));
    let names = id.get(start..).unwrap_or_default();
    let own = match names.contains(' ') {
        true => names.rsplit(WITHIN).next(),
        false => names.rsplit([':', '.']).next(),
    };
    id.split_at(id.len() - own.map_or(0, str::len))
}

/// Whether a name that a user gave stands for this test: as itself, or as its file, class, suite or definition.
pub fn is_named(id: &str, name: &str) -> bool {
    id.strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', ':', '.']) || rest.starts_with(WITHIN))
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
