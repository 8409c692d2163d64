//! Tells a Go project's source from its tests and from everything else.

use std::collections::{BTreeMap, BTreeSet};

use super::imports;
use super::module_file::MODULE_FILE;
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, folders_of, join};

pub const TEST_FILE_ENDING: &str = "_test.go";

/// Whether a file defines tests. `TestMain` is none.
pub fn holds_tests(path: &str, bytes: &[u8]) -> bool {
    let test_function = pattern!(r"(?m)^func (Test|Fuzz)\w*\(\s*\w* *\*(\w+\.)?[TF]\b");
    path.ends_with(TEST_FILE_ENDING) && !is_passed_over(path) && test_function.is_match(&String::from_utf8_lossy(bytes))
}

/// Whether the `go` command takes a path for no part of the project's packages.
pub fn is_passed_over(path: &str) -> bool {
    path.split('/').any(|name| matches!(name, "testdata" | "vendor") || name.starts_with(['.', '_']))
}

/// The module that a fix is in.
pub struct MainModule {
    pub folder: String,
    pub path: String,
}

impl MainModule {
    /// The folder of the tree that an import path stands for, if it is one of this module's.
    pub fn folder_of_import(&self, import_path: &str) -> Option<String> {
        match import_path.strip_prefix(&self.path)? {
            "" => Some(self.folder.clone()),
            inner => Some(join(&self.folder, inner.strip_prefix('/')?)),
        }
    }
}

/// Classifies the paths of both sides of a fix.
pub fn infer(sides: [&Tree; 2], module: &MainModule) -> Layout {
    let mut layout = Layout { import_roots: vec![module.folder.clone()], ..Layout::default() };
    let data_folder =
        pattern!(r"(?i)(^|/)_*(test[_-]?(data|files|cases|vectors)|(test[_-]?)?fixtures?|golden|snapshots)_*$");
    for tree in sides {
        let helpers = helper_packages(tree, module);
        let packages: BTreeSet<&str> = tree.paths().filter(|path| is_source_code(path)).map(folder_of).collect();
        for path in tree.paths() {
            let is_data = |folder: &&str| data_folder.is_match(folder) && !packages.contains(folder);
            if let Some(vendor) = folders_of(path).find(|folder| file_name(folder) == "vendor") {
                // The dependencies come from the lock, and a copy of one may be of the project itself.
                layout.paths.insert(vendor.to_owned(), PathClass::Built);
            } else if let Some(folder) = folders_of(path).find(is_data) {
                layout.paths.insert(folder.to_owned(), PathClass::Test);
            } else if path.ends_with(TEST_FILE_ENDING) {
                layout.paths.insert(path.to_owned(), PathClass::Test);
            } else if is_source_code(path) || (path.ends_with(".s") && !is_passed_over(path)) {
                let folder = folder_of(path);
                let class = if helpers.contains(folder) { PathClass::Test } else { PathClass::Source };
                // The module's own folder holds much besides its package, so there each file is listed.
                let entry = if folder == module.folder || folder.is_empty() { path } else { folder };
                layout.paths.insert(entry.to_owned(), class);
            }
        }
    }
    layout
}

fn is_source_code(path: &str) -> bool {
    path.ends_with(".go") && !path.ends_with(TEST_FILE_ENDING) && !is_passed_over(path)
}

/// The folders of the packages that serve tests alone. A patch could otherwise rewrite their assertions.
fn helper_packages<'a>(tree: &'a Tree, module: &MainModule) -> BTreeSet<&'a str> {
    let helper_name = pattern!(r"(^|/)(tests?|testing|test[_-]?(utils?|helpers?|lib|support)|mocks?|e2e)(/|$)");
    let mut helpers = BTreeSet::new();
    let mut importers: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (path, file) in tree.files().filter(|(path, _)| is_source_code(path)) {
        let folder = folder_of(path);
        let code = file.text();
        let imported = imports::paths_in(&code);
        if folder != module.folder && (helper_name.is_match(folder) || imported.contains(&"testing")) {
            helpers.insert(folder);
        }
        for target in imported.iter().filter_map(|import| module.folder_of_import(import)) {
            importers.entry(target).or_default().insert(folder);
        }
    }
    // A package that other source imports is source, and that can make source of the ones that it imports in turn.
    loop {
        let is_imported_by_source =
            |folder: &&str| importers.get(*folder).is_some_and(|importers| !importers.is_subset(&helpers));
        let Some(source) = helpers.iter().copied().find(is_imported_by_source) else { return helpers };
        helpers.remove(source);
    }
}

/// Why a patch may not change this path. `None` if it may.
pub fn reason_to_refuse(path: &str, layout: &Layout) -> Option<&'static str> {
    if matches!(file_name(path), MODULE_FILE | "go.sum" | "go.work" | "go.work.sum") {
        return Some("a manifest; the environment is fixed");
    }
    if path.ends_with(TEST_FILE_ENDING) || folders_of(path).any(|folder| file_name(folder) == "testdata") {
        return Some("part of the tests");
    }
    match layout.class(path) {
        PathClass::Source => None,
        PathClass::Other if is_source_code(path) => None,
        PathClass::Test => Some("part of the tests"),
        _ => Some("not part of the project's source"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn a_helper_is_part_of_the_tests_unless_source_imports_it() {
        let tree = tree_of(&[
            ("a.go", "package a\nimport (\n\t\"example.org/a/internal/test\"\n)"),
            ("a_test.go", "package a"),
            ("check/check.go", "package check\nimport \"testing\""),
            ("internal/test/flag.go", "package test"),
            ("store/store.go", "package store"),
            ("store/testdata/a.go", "package a"),
            ("vendor/example.org/b/b.go", "package b"),
        ]);
        let layout = infer([&tree, &tree], &MainModule { folder: String::new(), path: "example.org/a".to_owned() });
        let changeable = |path: &&str| reason_to_refuse(path, &layout).is_none();
        let new_paths = ["new/new.go", "store/new_test.go", "store/go.mod", "check/new.go", "README.md"];
        let paths: Vec<&str> = tree.paths().chain(new_paths).filter(changeable).collect();
        assert_eq!(paths, ["a.go", "internal/test/flag.go", "store/store.go", "new/new.go"]);
        assert!(layout.is_built("vendor/example.org/b/b.go"));
    }
}
