//! Finds the Django settings with which a project's own test command runs its tests.

use crate::text::pattern;
use crate::tree::Tree;

/// The plug-in that sets Django up for pytest.
pub const PLUGIN: &str = "pytest-django";

/// Whether tests failed because nothing had set Django up.
pub fn is_lacking(runner_output: &str) -> bool {
    pattern!(r"settings are not configured|Apps aren't loaded yet").is_match(runner_output)
}

/// The module that the project's test commands name, or else the tests' own `settings.py`.
pub fn find(tree: &Tree) -> Option<String> {
    let holds_commands = pattern!(
        r"^(tox\.ini|noxfile\.py|Makefile|setup\.(py|cfg)|pyproject\.toml|\.travis\.yml|\.github/workflows/.*|(\w+/)?(manage|run_?tests)\.py)$"
    );
    // Such as `DJANGO_SETTINGS_MODULE: a.b`, `environ["DJANGO_SETTINGS_MODULE"] = "a.b"` or `--settings=a.b`.
    let naming = pattern!(r#"(?:DJANGO_SETTINGS_MODULE|--settings)['"\]\s,=:]+([A-Za-z_][\w.]*)"#);
    for (_, file) in tree.files().filter(|(path, _)| holds_commands.is_match(path)) {
        if let Some(found) = naming.captures(&file.text()) {
            return Some(found[1].to_owned());
        }
    }
    let of_tests = tree.paths().filter(|path| pattern!(r"^[\w/]*test[\w/]*settings\.py$").is_match(path));
    Some(of_tests.min_by_key(|path| path.len())?.trim_end_matches(".py").replace('/', "."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn the_project_s_own_command_comes_before_a_file_s_name() {
        let beside_tests = ("tests/settings.py", "");
        let workflow = (".github/workflows/ci.yml", "env:\n  DJANGO_SETTINGS_MODULE: shop.ci\n");
        assert_eq!(find(&tree_of(&[beside_tests, workflow])).unwrap(), "shop.ci");
        assert_eq!(find(&tree_of(&[beside_tests])).unwrap(), "tests.settings");
        assert_eq!(find(&tree_of(&[("shop/settings.py", "")])), None);
    }
}
