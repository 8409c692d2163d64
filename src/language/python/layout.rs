//! Tells a Python project's source from its tests and from everything else.

use std::collections::BTreeSet;

use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of, join};

pub const RUNNER_SETTINGS: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

fn has_test_name(path: &str) -> bool {
    pattern!(r"^(tests?(_.*)?|test[A-Z].*|.*_tests?|unittest_.*)\.py$").is_match(file_name(path))
}

pub fn is_test_file(path: &str, bytes: &[u8]) -> bool {
    has_test_name(path)
        && pattern!(r"(?m)^\s*(async )?def test|^class \w*(Test|\(.*Test)").is_match(&String::from_utf8_lossy(bytes))
}

fn is_test_folder(folder: &str) -> bool {
    pattern!(r"(?i)^(t|tests?|testing|testsuite|specs?|tests?[_-].*|.*[_-]tests?|unittests?|testdata|fixtures)$")
        .is_match(file_name(folder))
}

/// Names that stand beside a project's code without being part of it.
fn is_accessory(name: &str) -> bool {
    let accessory = pattern!(
        r"(?i)^(tests?|docs?|examples?|samples?|benchmarks?|scripts?|tools|build|setup|ez_setup|versioneer|conftest|noxfile|tasks|fabfile|manage|run_?tests)(\.py)?$"
    );
    accessory.is_match(name) || name.starts_with('.') || has_test_name(name)
}

/// The top-level modules that some code imports.
pub fn imports(code: &str) -> impl Iterator<Item = &str> {
    let statement =
        pattern!(r#"(?m)^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w+))|importorskip\(\s*["'](\w+)"#);
    statement.captures_iter(code).filter_map(|found| found.iter().skip(1).flatten().next()).map(|name| name.as_str())
}

pub fn imported_by_tests(tree: &Tree, layout: &Layout) -> BTreeSet<String> {
    let tests = tree.files().filter(|(path, _)| path.ends_with(".py") && layout.is_test(path));
    tests.flat_map(|(_, file)| imports(&file.text()).map(str::to_owned).collect::<Vec<_>>()).collect()
}

/// `tree` holds the paths of both sides, and `shipped` those of the project's wheels, if any could be built.
pub fn infer(tree: &Tree, shipped: &[String], has_build: bool) -> Layout {
    let mut tops = shipped_tops(tree, shipped);
    if tops.is_empty() {
        tops = likely_tops(tree);
    }
    let roots: BTreeSet<String> = tops.iter().map(|top| folder_of(top).to_owned()).collect();
    let packages = Layout {
        import_roots: roots.into_iter().collect(),
        paths: tops.iter().map(|top| (top.clone(), PathClass::Source)).collect(),
    };
    let mut layout = packages.clone();
    let test_files: Vec<&str> =
        tree.files().filter(|(path, file)| is_test_file(path, file.bytes())).map(|(path, _)| path).collect();
    let holding_tests: BTreeSet<&str> = test_files.iter().flat_map(|path| folders_of(path)).collect();
    for path in tree.paths() {
        // Within a package, `test` may also be a library for users' tests, which has none of its own.
        let folder = folders_of(path).find(|folder| match packages.is_source(folder) {
            true => matches!(file_name(folder), "test" | "tests") && holding_tests.contains(folder),
            false => is_test_folder(folder) && !tops.iter().any(|top| top.starts_with(&format!("{folder}/"))),
        });
        let is_hook = file_name(path) == "conftest.py" || RUNNER_SETTINGS.contains(&path);
        // A package's `test.py` is often a client for users' tests, with classes named like tests but no test in it.
        let defines_tests = || pattern!(r"(?m)^\s*(async )?def test\w").is_match(&tree.text(path).unwrap_or_default());
        let is_loose_test = test_files.binary_search(&path).is_ok() && (!packages.is_source(path) || defines_tests());
        if let Some(test) = folder.or((is_hook || is_loose_test).then_some(path)) {
            layout.paths.insert(test.to_owned(), PathClass::Test);
        }
    }
    for name in imported_by_tests(tree, &layout) {
        let helpers = [name.clone(), format!("{name}.py")].into_iter();
        for helper in helpers.filter(|helper| tree.has(helper) || tree.has(&format!("{helper}/__init__.py"))) {
            layout.paths.entry(helper).or_insert(PathClass::Test);
        }
    }
    let is_native = pattern!(r"\.(c|h|cc|cpp|hpp|pyx|pxd|pxi)$");
    for path in tree.paths().filter(|path| has_build && is_native.is_match(path)) {
        if layout.class(path) == PathClass::Other {
            layout.paths.insert(path.to_owned(), PathClass::Source);
        }
    }
    layout
}

/// Where in the tree the wheel's top-level packages and modules come from.
fn shipped_tops(tree: &Tree, shipped: &[String]) -> BTreeSet<String> {
    let mut tops = BTreeSet::new();
    let mut placed = BTreeSet::new();
    for path in shipped.iter().filter(|path| path.ends_with(".py")) {
        let top = folders_of(path).next().unwrap_or(path);
        if is_accessory(top) || placed.contains(top) {
            continue;
        }
        let roots = tree
            .paths()
            .filter_map(|own| own.strip_suffix(path.as_str()))
            .filter(|root| root.is_empty() || root.ends_with('/'));
        if let Some(root) = roots.filter(|root| !folders_of(root).any(is_accessory)).min_by_key(|root| root.len()) {
            tops.insert(format!("{root}{top}"));
            placed.insert(top);
        }
    }
    tops
}

fn likely_tops(tree: &Tree) -> BTreeSet<String> {
    let under = |root: &str| -> BTreeSet<String> {
        let code = tree.paths().filter(|path| path.ends_with(".py")).filter_map(|path| path.strip_prefix(root));
        let names = code
            .map(|path| folders_of(path).next().unwrap_or(path))
            .filter(|name| !is_accessory(name) && !is_test_folder(name));
        names.map(|name| format!("{root}{name}")).collect()
    };
    let mut roots = ["src/", "lib/", "Lib/", "python/", ""]
        .into_iter()
        .filter(|root| root.is_empty() || !tree.has(&format!("{root}__init__.py")));
    roots.find_map(|root| Some(under(root)).filter(|tops| !tops.is_empty())).unwrap_or_default()
}

pub fn refusal(path: &str, layout: &Layout, importable: impl FnOnce() -> BTreeSet<String>) -> Option<&'static str> {
    let name = file_name(path);
    let is_known = layout.paths.get(path) == Some(&PathClass::Source);
    if name == "conftest.py" {
        return Some("a runner hook");
    }
    if RUNNER_SETTINGS.contains(&name) {
        return Some("runner settings");
    }
    if !is_known
        && pattern!(r"(^|/)((site|user)customize(\.py$|/)|pyvenv\.cfg$)|\.(pth|start)$|\.(dist|egg)-info/")
            .is_match(path)
    {
        return Some("read at start-up");
    }
    match layout.class(path) {
        PathClass::Source => None,
        PathClass::Test => Some("part of the tests"),
        PathClass::Built | PathClass::Other => {
            let root = layout
                .import_roots
                .iter()
                .map(|root| join(root, ""))
                .chain([String::new()])
                .find(|root| path.starts_with(root))?;
            let top = path[root.len()..].split(['/', '.']).next().unwrap_or_default();
            // A project that is a set of plain modules has nowhere else to put a new one.
            let is_beside_modules = layout.paths.iter().any(|(other, class)| {
                *class == PathClass::Source && other.ends_with(".py") && folder_of(other) == folder_of(path)
            });
            if path.ends_with(".py") && importable().contains(top) {
                Some("would shadow an installed module")
            } else if is_beside_modules && path.ends_with(".py") && !is_accessory(name) {
                None
            } else {
                Some("not part of the project's source")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_from_source_wherever_they_live() {
        let expected = [
            ("src/app/__init__.py", "", PathClass::Source),
            ("src/app/test.py", "class TestResponse: pass", PathClass::Source),
            ("src/app/test/client.py", "", PathClass::Source),
            ("src/app/tests/io_test.py", "import server\ndef test_io(): pass", PathClass::Test),
            ("src/app/tests/data.bin", "", PathClass::Test),
            ("src/app/test_beside.py", "def test_it(): pass", PathClass::Test),
            ("server/__init__.py", "", PathClass::Test),
            ("setup.cfg", "", PathClass::Test),
            ("docs/conf.py", "", PathClass::Other),
        ];
        let layout = infer(&crate::tree::tree_of(&expected.map(|(path, text, _)| (path, text))), &[], false);
        assert_eq!(layout.import_roots, ["src"]);
        assert_eq!(
            expected.map(|(path, ..)| (path, layout.class(path))),
            expected.map(|(path, _, class)| (path, class))
        );
    }
}
