//! Tells a crate's source from its tests and from everything else.

use super::manifest::{self, MANIFEST, Package};
use super::modules;
use super::targets::{self, Target};
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

/// What counts as part of a package's tests. The fixed manifest comes along with its tests, and needs all that it names.
const TEST_PARTS: [&str; 8] =
    [MANIFEST, "build.rs", "tests", "testdata", "test_data", "fixtures", "benches", "examples"];

/// Whether a Rust file seems to define tests.
pub fn holds_tests(path: &str, bytes: &[u8]) -> bool {
    let code = String::from_utf8_lossy(bytes);
    // Such as `#[test]`, `#[tokio::test]`, or `#[cfg(test)] mod tests {`.
    let test_or_test_module = pattern!(r"(?m)^\s*#\[(\w+::)*test\b|^#\[cfg\(test\)\]\s*mod \w+ *\{");
    if test_or_test_module.is_match(&code) {
        return true;
    }
    // In a folder or file that is named for tests, a macro may write them.
    let test_path = pattern!(r"(^|/)tests?(/|\.rs$)");
    let top_level_macro_call = pattern!(r"(?m)^\w+! *[({]");
    test_path.is_match(path) && top_level_macro_call.is_match(&code)
}

/// Classifies the paths of both sides of a fix. Where two rules name the same path, the later one wins.
pub fn infer(sides: [&Tree; 2]) -> Layout {
    let mut layout = Layout::default();
    // The environment holds one version of each dependency, so Cargo's own lock has nothing to add.
    layout.paths.insert("Cargo.lock".to_owned(), PathClass::Built);
    layout.paths.insert(MANIFEST.to_owned(), PathClass::Test);
    for tree in sides {
        for package in manifest::packages(tree) {
            classify_package(&mut layout, tree, &package);
        }
    }
    layout
}

fn classify_package(layout: &mut Layout, tree: &Tree, package: &Package) {
    for part in TEST_PARTS {
        let part = join(&package.folder, part);
        if tree.paths().any(|path| path.starts_with(&part)) {
            layout.paths.insert(part, PathClass::Test);
        }
    }
    for target in targets::of_package(tree, package) {
        if target.is_test {
            classify_integration_test(layout, &target);
        } else {
            classify_source_target(layout, tree, &target);
        }
    }
}

/// Only the root is classified, since an integration test may borrow a module of the source.
fn classify_integration_test(layout: &mut Layout, target: &Target) {
    let is_in_tests_folder = target.root.starts_with(&join(&target.folder, "tests/"));
    if !is_in_tests_folder {
        layout.paths.insert(target.root.clone(), PathClass::Test);
    }
}

fn classify_source_target(layout: &mut Layout, tree: &Tree, target: &Target) {
    // A folder such as `src` is source as a whole. The package's own folder is not, so there each file is listed.
    let root_folder = folder_of(&target.root);
    let has_source_folder = root_folder != target.folder;
    if has_source_folder {
        layout.paths.insert(root_folder.to_owned(), PathClass::Source);
    }
    for module in modules::of_target(tree, target) {
        let is_in_source_folder = has_source_folder && module.file.starts_with(root_folder);
        if module.is_test_only {
            layout.paths.insert(module.file, PathClass::Test);
        } else if !is_in_source_folder {
            layout.paths.insert(module.file, PathClass::Source);
        }
    }
}

/// Why a patch may not change this path. `None` if it may.
pub fn reason_to_refuse(path: &str, layout: &Layout) -> Option<&'static str> {
    let name = file_name(path);
    if name == MANIFEST {
        return Some("a manifest; the environment is fixed");
    }
    let cargo_or_toolchain_settings = pattern!(r"(^|/)(\.cargo/|rust-toolchain)");
    if cargo_or_toolchain_settings.is_match(path) {
        return Some("runner settings");
    }
    if path.ends_with(".snap") {
        return Some("part of the tests");
    }
    match layout.class(path) {
        PathClass::Source => None,
        _ if name == "build.rs" => Some("a build script"),
        // A crate whose root lies beside its manifest has nowhere else to put a new module.
        PathClass::Other if name.ends_with(".rs") && is_beside_source_file(path, layout) => None,
        PathClass::Test => Some("part of the tests"),
        _ => Some("not part of the project's source"),
    }
}

fn is_beside_source_file(path: &str, layout: &Layout) -> bool {
    let folder = folder_of(path);
    layout.paths.keys().any(|other| other.ends_with(".rs") && layout.is_source(other) && folder_of(other) == folder)
}
