//! Tells a Node project's source from its tests, from its build output and from everything else.

use std::collections::BTreeSet;

use super::manifest::{MANIFEST, Package};
use super::monorepo::Monorepo;
use super::paths::{
    first_component, has_test_name, is_auxiliary, is_code, is_declaration, is_for_tests, is_in_source_folder,
    is_runner_settings, is_settings, is_test_folder, may_be_source,
};
use super::{build_output, imports};
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of, join};

/// Whether a file defines tests, and is not merely a helper or a fixture.
pub fn is_test_file(path: &str, bytes: &[u8]) -> bool {
    let is_data = pattern!(r"(^|/)_*(fixtures?|mocks|node_modules)_*/").is_match(path);
    if !is_code(path) || is_declaration(path) || is_data {
        return false;
    }
    match test_style(&String::from_utf8_lossy(bytes)) {
        // The project's own source may assert things too.
        Some(TestStyle::Script | TestStyle::Exports | TestStyle::Generated) => is_for_tests(path),
        Some(_) => true,
        None => false,
    }
}

/// The ways in which a file can define tests.
pub enum TestStyle {
    /// Calls such as `it(...)` or `test(...)`, which most runners have.
    Calls,
    /// A helper makes those calls, for a table of examples.
    Generated,
    QUnit,
    Vows,
    /// Exported functions that end with `test.done()`.
    Exports,
    /// No runner: the file only asserts things as it runs.
    Script,
}

pub fn test_style(code: &str) -> Option<TestStyle> {
    // Matches `it(`, `describe.each(` and `t.test(`, but not `regex.test(`.
    let test_call = pattern!(r"(?m)(^|[^\w$.]|\b(t|tap|uvu|lab)\.)(test|it|describe|suite|tape)(\.\w+)*\s*\(");
    // An assertion at the margin, or in a block there. A helper has its assertions in functions that it exports.
    let assertion = pattern!(r"(?m)^(assert|expect|should|console\.assert|ok|throws|\w*[eE]qual)\b[.(]");
    let indented_assertion = pattern!(r"(?m)^\s+(assert|expect)\b[.(]");
    let exports = pattern!(r"\bexports?\b").is_match(code);
    let names_tests = pattern!(r#"['"]test[ _]|\btest\w*\s*[:=]"#).is_match(code);
    if exports && pattern!(r"\b(test|t|assert)\.done\(\)").is_match(code) {
        Some(TestStyle::Exports)
    } else if code.contains("QUnit.test(") {
        Some(TestStyle::QUnit)
    } else if code.contains(".addBatch(") {
        Some(TestStyle::Vows)
    } else if test_call.is_match(code) {
        Some(TestStyle::Calls)
    } else if assertion.is_match(code)
        || ((indented_assertion.is_match(code) || asserts_by_another_name(code)) && (!exports || names_tests))
    {
        // An `expect` that the file does not get from anywhere is a runner's, whose tests a helper must then define.
        let binds_expect = pattern!(r"\bexpect\s*(=|[,}]|from\b)|function expect\b").is_match(code);
        if code.contains("expect(") && !binds_expect { Some(TestStyle::Generated) } else { Some(TestStyle::Script) }
    } else {
        None
    }
}

/// Whether the code calls Node's assertions by a name of its own, as after `const a = require('assert')`.
fn asserts_by_another_name(code: &str) -> bool {
    let binding = pattern!(r#"([\w$]+)\s*(?:=\s*require\(|from )\s*['"](?:node:)?assert(?:/strict)?['"]"#);
    let Some(found) = binding.captures(code) else { return false };
    let mut rests = code.lines().filter_map(|line| line.trim_start().strip_prefix(&found[1]));
    &found[1] != "assert" && rests.any(|rest| rest.starts_with(['.', '(']))
}

/// Classifies the paths of `tree`, which holds the files of both sides of the fix. `hooks` are the files that the
/// runner's settings load.
pub fn infer(tree: &Tree, monorepo: &Monorepo, hooks: &BTreeSet<String>) -> Layout {
    let mut layout = Layout::default();
    for package in monorepo.packages() {
        let own_files = tree.filtered(|path| monorepo.belongs_to(path, package));
        classify_package(&own_files, package, &mut layout);
    }

    // What the tests import counts as part of them, unless it has a class already.
    let tests = tree.paths().filter(|path| layout.is_test(path)).map(str::to_owned);
    let mut helpers = imports::reachable_files(tree, tests);
    helpers.retain(|path| layout.class(path) == PathClass::Other);
    for path in helpers.union(hooks) {
        if !is_settings(path) {
            layout.paths.insert(path.clone(), PathClass::Test);
        }
    }
    layout
}

/// A package may ship modules that neither its entry points nor its tests import, such as plug-ins. If a fix changes no
/// other code, they are source too.
pub fn add_modules_that_only_the_fix_shows(layout: &mut Layout, package: &Package, changed_paths: &[&str]) {
    let changed_code: Vec<&str> = changed_paths.iter().copied().filter(|path| is_code(path)).collect();
    if changed_code.iter().any(|path| layout.is_source(path)) {
        return;
    }
    for path in changed_code {
        let is_own = path.starts_with(&package.path_prefix());
        if is_own && layout.class(path) == PathClass::Other && may_be_source(package.relative(path)) {
            layout.paths.insert(top_level(package, path), PathClass::Source);
        }
    }
}

/// `tree` holds only the package's own files. A later class replaces an earlier one: source, build output, tests.
fn classify_package(tree: &Tree, package: &Package, layout: &mut Layout) {
    let outputs = build_output::find(tree, package);
    let handwritten = tree.filtered(|path| !outputs.contains(path) && !outputs.contains(&top_level(package, path)));
    let tests: Vec<&str> =
        handwritten.paths().filter(|path| is_for_tests(package.relative(path)) || is_runner_settings(path)).collect();
    let entry_points = package.entry_points();
    let entry_files = entry_points.iter().filter_map(|entry| imports::resolve(&handwritten, "", entry));
    let shipped = imports::reachable_files(&handwritten, entry_files);

    for path in source_files(&handwritten, package, &shipped, &tests) {
        layout.paths.insert(top_level(package, &path), PathClass::Source);
    }
    let manifest = join(&package.folder, MANIFEST);
    if tree.has(&manifest) {
        layout.paths.insert(manifest, PathClass::Source);
    }
    for path in outputs {
        layout.paths.insert(path, PathClass::Built);
    }
    let prefix_length = package.path_prefix().len();
    for path in tests {
        // A library that the package ships for its users' tests is source, whatever its folder is called.
        if shipped.contains(path) && !has_test_name(path) {
            continue;
        }
        let test_folder = folders_of(path).find(|folder| folder.len() > prefix_length && is_test_folder(folder));
        layout.paths.insert(test_folder.unwrap_or(path).to_owned(), PathClass::Test);
    }
}

/// The files that the package ships, those in the usual source folders, and those that its tests import.
fn source_files(tree: &Tree, package: &Package, shipped: &BTreeSet<String>, tests: &[&str]) -> BTreeSet<String> {
    let mut source = shipped.clone();
    for path in tree.paths() {
        if is_code(path) && is_in_source_folder(package.relative(path)) {
            source.insert(path.to_owned());
        }
    }
    let test_code = tests.iter().filter(|path| !is_settings(path)).map(|path| path.to_string());
    for path in imports::reachable_files(tree, test_code) {
        if !is_auxiliary(package.relative(&path)) {
            source.insert(path);
        }
    }
    source.retain(|path| !is_for_tests(package.relative(path)));
    source
}

/// The file or folder directly in the package that is, or holds, `path`.
fn top_level(package: &Package, path: &str) -> String {
    join(&package.folder, first_component(package.relative(path)))
}

/// Why a patch may not change this path, if it may not.
pub fn refusal(path: &str, layout: &Layout) -> Option<&'static str> {
    if file_name(path) == MANIFEST {
        return Some("a manifest, with its scripts; the environment is fixed");
    }
    if is_settings(path) {
        return Some("runner settings");
    }
    // Runners find these by name, even inside a source folder.
    let looks_like_test = pattern!(r"(^|/)__(mocks|tests|snapshots)__/|\.(test|spec)\.\w+$|\.snap$").is_match(path);
    let class = layout.class(path);
    if looks_like_test || class == PathClass::Test {
        return Some("part of the tests");
    }
    if class == PathClass::Source || is_new_module_beside_source(path, layout) {
        return None;
    }
    Some("not part of the project's source")
}

/// A project that is a set of plain modules, with no source folder, has nowhere to put a new module but beside them,
/// or in a new `src` or `lib` there.
fn is_new_module_beside_source(path: &str, layout: &Layout) -> bool {
    let may_be_settings = pattern!(r"^\.|\.config\.").is_match(file_name(path));
    if !is_code(path) || may_be_settings || is_for_tests(path) {
        return false;
    }
    let above_source_folder = pattern!(r"(^|/)(src|lib)/.*").replace(path, "");
    let folder = if above_source_folder == path { folder_of(path) } else { &above_source_folder };
    layout.paths.keys().any(|other| layout.is_source(other) && is_code(other) && folder_of(other) == folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_takes_expect_from_its_runner_is_no_plain_script() {
        let table = "cases('reads', ({ name }) => {\n  expect(read(name)).toBe(1)\n}, examples)\n";
        assert!(matches!(test_style(table), Some(TestStyle::Generated)));
        let script = format!("const {{ expect }} = require('chai')\n{table}");
        assert!(matches!(test_style(&script), Some(TestStyle::Script)));
    }

    #[test]
    fn a_script_may_give_the_assertions_any_name() {
        let script = "const a = require('assert')\nfunction run() {\n  a.equal(read(), 1)\n}\nrun()\n";
        assert!(matches!(test_style(script), Some(TestStyle::Script)));
        assert!(test_style(&script.replace("a.equal", "b.equal")).is_none());
    }

    #[test]
    fn a_plug_in_is_source_if_the_fix_changes_no_other_code() {
        let mut tree = Tree::default();
        for path in ["index.js", "modes/html.js", "scripts/release.js"] {
            tree.write(path, Vec::new());
        }
        tree.write(MANIFEST, b"{}".to_vec());
        let monorepo = Monorepo::of(&tree);
        let source_after = |changed: &[&'static str]| {
            let mut layout = infer(&tree, &monorepo, &BTreeSet::new());
            add_modules_that_only_the_fix_shows(&mut layout, monorepo.root(), changed);
            changed.iter().copied().filter(|path| layout.is_source(path)).collect::<Vec<_>>()
        };
        assert_eq!(source_after(&["modes/html.js", "scripts/release.js"]), ["modes/html.js"]);
        assert_eq!(source_after(&["modes/html.js", "index.js"]), ["index.js"]);
    }
}
