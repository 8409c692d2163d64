//! Tells a Python project's source from its tests and from everything else.

use std::collections::BTreeSet;

use super::pytest_options::SETTINGS_FILES;
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of};

/// Where projects keep their packages, the most telling first. The empty one is the tree's root.
const USUAL_IMPORT_ROOTS: [&str; 5] = ["src/", "lib/", "Lib/", "python/", ""];

fn has_test_name(path: &str) -> bool {
    // Such as `tests.py`, `test_io.py`, `testIO.py`, `io_test.py` and `unittest_io.py`.
    pattern!(r"^(tests?(_.*)?|test[A-Z].*|.*_tests?|unittest_.*)\.py$").is_match(file_name(path))
}

/// Whether a file is named like a test file and defines a test.
pub fn is_test_file(path: &str, bytes: &[u8]) -> bool {
    // A function named `test...`, or a class with `Test` in its name or among its bases.
    let test_definition = pattern!(r"(?m)^\s*(async )?def test|^class \w*(Test|\(.*Test)");
    has_test_name(path) && test_definition.is_match(&String::from_utf8_lossy(bytes))
}

fn defines_test_function(tree: &Tree, path: &str) -> bool {
    pattern!(r"(?m)^\s*(async )?def test\w").is_match(&tree.text(path).unwrap_or_default())
}

fn has_test_folder_name(folder: &str) -> bool {
    // Besides the whole names, it matches those such as `tests_slow` and `integration-tests`.
    pattern!(r"(?i)^(t|tests?|testing|testsuite|specs?|tests?[_-].*|.*[_-]tests?|unittests?|testdata|fixtures)$")
        .is_match(file_name(folder))
}

/// Whether a file or folder of this name usually stands beside a project's code without being part of it.
pub fn is_auxiliary(name: &str) -> bool {
    let auxiliary_name = pattern!(
        r"(?i)^(tests?|docs?|examples?|samples?|benchmarks?|scripts?|tools|build|setup|ez_setup|versioneer|conftest|noxfile|tasks|fabfile|manage|run_?tests)(\.py)?$"
    );
    auxiliary_name.is_match(name) || name.starts_with('.') || has_test_name(name)
}

/// The top-level modules that a project's test files import.
pub fn modules_imported_by_tests(tree: &Tree, layout: &Layout) -> BTreeSet<String> {
    // `from NAME.x import y`, `import NAME` or `importorskip("NAME")`, with one group for each form.
    let import =
        pattern!(r#"(?m)^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w+))|importorskip\(\s*["'](\w+)"#);
    let mut modules = BTreeSet::new();
    for (path, file) in tree.files() {
        if !path.ends_with(".py") || !layout.is_test(path) {
            continue;
        }
        for found in import.captures_iter(&file.text()) {
            if let Some(module) = found.get(1).or(found.get(2)).or(found.get(3)) {
                modules.insert(module.as_str().to_owned());
            }
        }
    }
    modules
}

/// The names under which the project's own packages, modules and test helpers are imported.
pub fn own_modules(layout: &Layout) -> BTreeSet<String> {
    let names = layout.paths.keys().map(|path| file_name(path).trim_end_matches(".py"));
    names.filter(|name| !name.contains('.')).map(str::to_owned).collect()
}

/// Classifies a project's paths. `tree` holds the files of both sides of the fix, and `shipped` the paths in the
/// project's wheels, if any could be built.
pub fn infer(tree: &Tree, shipped: &[&str], has_build_command: bool) -> Layout {
    let mut top_level = shipped_top_level(tree, shipped);
    if top_level.is_empty() {
        top_level = guessed_top_level(tree);
    }
    let import_roots: BTreeSet<String> = top_level.iter().map(|path| folder_of(path).to_owned()).collect();
    let mut layout = Layout {
        import_roots: import_roots.into_iter().collect(),
        paths: top_level.into_iter().map(|path| (path, PathClass::Source)).collect(),
    };
    for path in test_paths(tree, &layout) {
        layout.paths.insert(path.to_owned(), PathClass::Test);
    }
    add_test_helpers(tree, &mut layout);
    if has_build_command {
        add_native_source(tree, &mut layout);
    }
    layout
}

/// Where in the tree the wheels' top-level packages and modules come from.
fn shipped_top_level(tree: &Tree, shipped: &[&str]) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    let mut located_names = BTreeSet::new();
    for shipped_path in shipped.iter().filter(|path| path.ends_with(".py")) {
        let name = first_component(shipped_path);
        if is_auxiliary(name) || located_names.contains(name) {
            continue;
        }
        if let Some(root) = import_root_of(tree, shipped_path) {
            paths.insert(format!("{root}{name}"));
            located_names.insert(name);
        }
    }
    paths
}

/// The shortest folder, with its final slash, under which the tree has a file of a wheel. Copies under auxiliary
/// folders such as `build/` do not count.
fn import_root_of<'a>(tree: &'a Tree, shipped_path: &str) -> Option<&'a str> {
    let is_possible_root = |root: &&str| {
        let is_whole_folder = root.is_empty() || root.ends_with('/');
        is_whole_folder && !folders_of(root).any(is_auxiliary)
    };
    let prefixes = tree.paths().filter_map(|path| path.strip_suffix(shipped_path));
    prefixes.filter(is_possible_root).min_by_key(|root| root.len())
}

/// Without a wheel to go by: the packages and modules in the first usual import root that has any.
fn guessed_top_level(tree: &Tree) -> BTreeSet<String> {
    for root in USUAL_IMPORT_ROOTS {
        let is_itself_a_package = !root.is_empty() && tree.has(&format!("{root}__init__.py"));
        if is_itself_a_package {
            continue;
        }
        let paths = top_level_under(tree, root);
        if !paths.is_empty() {
            return paths;
        }
    }
    BTreeSet::new()
}

fn top_level_under(tree: &Tree, root: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for path in tree.paths().filter(|path| path.ends_with(".py")) {
        let Some(within_root) = path.strip_prefix(root) else { continue };
        let name = first_component(within_root);
        if !is_auxiliary(name) && !has_test_folder_name(name) {
            paths.insert(format!("{root}{name}"));
        }
    }
    paths
}

fn first_component(path: &str) -> &str {
    folders_of(path).next().unwrap_or(path)
}

/// The test folders, and outside them the test files and the files that configure the runner.
/// `packages` is a layout that knows only the project's top-level packages and modules.
fn test_paths<'a>(tree: &'a Tree, packages: &Layout) -> BTreeSet<&'a str> {
    let test_files: BTreeSet<&str> =
        tree.files().filter(|(path, file)| is_test_file(path, file.bytes())).map(|(path, _)| path).collect();
    let folders_with_tests: BTreeSet<&str> = test_files.iter().flat_map(|path| folders_of(path)).collect();

    let mut paths = BTreeSet::new();
    for path in tree.paths() {
        if let Some(folder) = folders_of(path).find(|folder| is_test_folder(folder, packages, &folders_with_tests)) {
            paths.insert(folder);
            continue;
        }
        let configures_runner = file_name(path) == "conftest.py" || SETTINGS_FILES.contains(&path);
        let is_test = test_files.contains(path) && !is_part_of_the_library(tree, path, packages);
        if configures_runner || is_test {
            paths.insert(path);
        }
    }
    paths
}

/// Whether a file that is named like a test file serves the package that it lies in. A `test.py` is often a client for
/// users' tests, with classes named like tests but no test in it. And a `tests.py` may hold checks of another kind.
fn is_part_of_the_library(tree: &Tree, path: &str, packages: &Layout) -> bool {
    if !packages.is_source(path) {
        return false;
    }
    if !defines_test_function(tree, path) {
        return true;
    }
    let folder = folder_of(path);
    let module = file_name(path).trim_end_matches(".py");
    let imports = [format!("\nfrom .{module} import "), format!("\nfrom {}.{module} import ", file_name(folder))];
    let is_plain_neighbour = |other: &str| {
        folder_of(other) == folder && other.ends_with(".py") && !has_test_name(other) && !other.ends_with("conftest.py")
    };
    let mut neighbours = tree.files().filter(|(other, _)| is_plain_neighbour(other));
    neighbours.any(|(_, file)| imports.iter().any(|import| format!("\n{}", file.text()).contains(import)))
}

fn is_test_folder(folder: &str, packages: &Layout, folders_with_tests: &BTreeSet<&str>) -> bool {
    if packages.is_source(folder) {
        // Within a package, `test` may also be a library for users' tests, which has none of its own.
        return matches!(file_name(folder), "test" | "tests") && folders_with_tests.contains(folder);
    }
    if !has_test_folder_name(folder) {
        return false;
    }
    let prefix = format!("{folder}/");
    let holds_a_package = packages.paths.keys().any(|package| package.starts_with(&prefix));
    !holds_a_package
}

/// Counts as tests the modules at the tree's root that the tests import, unless they are source.
fn add_test_helpers(tree: &Tree, layout: &mut Layout) {
    for module in modules_imported_by_tests(tree, layout) {
        for helper in [format!("{module}.py"), module] {
            if tree.has(&helper) || tree.has(&format!("{helper}/__init__.py")) {
                layout.paths.entry(helper).or_insert(PathClass::Test);
            }
        }
    }
}

/// Whether a file is C, C++ or Cython.
pub fn is_native(path: &str) -> bool {
    pattern!(r"\.(c|h|cc|cpp|hpp|pyx|pxd|pxi)$").is_match(path)
}

/// Counts C, C++ and Cython files as source, unless they have a class already.
fn add_native_source(tree: &Tree, layout: &mut Layout) {
    for path in tree.paths() {
        if is_native(path) && layout.class(path) == PathClass::Other {
            layout.paths.insert(path.to_owned(), PathClass::Source);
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
            ("src/app/checks/defaults.py", "from .tests import TESTS", PathClass::Source),
            ("src/app/checks/tests.py", "def test_odd(value): return value % 2", PathClass::Source),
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
