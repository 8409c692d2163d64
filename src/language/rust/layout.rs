//! Tells a crate's source from its tests and from everything else.

use super::targets::{self, MANIFEST};
use crate::record::{Layout, PathClass};
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

pub fn holds_tests(path: &str, bytes: &[u8]) -> bool {
    // Among tests, a macro may write them.
    let is_among_tests = pattern!(r"(^|/)tests?(/|\.rs$)").is_match(path);
    let code = String::from_utf8_lossy(bytes);
    pattern!(r"(?m)^\s*#\[(\w+::)*test\b|^#\[cfg\(test\)\]\s*mod \w+ *\{").is_match(&code)
        || (is_among_tests && pattern!(r"(?m)^\w+! *[({]").is_match(&code))
}

pub fn infer(sides: [&Tree; 2]) -> Layout {
    let mut layout = Layout::default();
    let mut mark = |path: String, class| layout.paths.insert(path, class);
    // The environment holds one version of each dependency, so Cargo's own lock has nothing to add.
    mark("Cargo.lock".to_owned(), PathClass::Built);
    mark(MANIFEST.to_owned(), PathClass::Test);
    for tree in sides {
        for (folder, name) in targets::packages(tree) {
            // The fixed manifest comes along with its tests, and needs all that it names.
            for part in [MANIFEST, "build.rs", "tests", "testdata", "test_data", "fixtures", "benches", "examples"] {
                let part = join(folder, part);
                tree.paths().any(|path| path.starts_with(&part)).then(|| mark(part, PathClass::Test));
            }
            for target in targets::of_package(tree, folder, &name) {
                let home = folder_of(&target.root);
                let has_a_home = home != folder && !target.is_test;
                has_a_home.then(|| mark(home.to_owned(), PathClass::Source));
                let modules = target.modules(tree).into_iter();
                for module in
                    modules.filter(|module| !target.is_test || !module.file.starts_with(&join(folder, "tests/")))
                {
                    match (module.is_test_only, has_a_home && module.file.starts_with(home)) {
                        // An integration test may borrow a module of the source.
                        (true, _) if target.is_test && module.file != target.root => None,
                        (true, _) => mark(module.file, PathClass::Test),
                        (false, false) => mark(module.file, PathClass::Source),
                        (false, true) => None,
                    };
                }
            }
        }
    }
    layout
}

pub fn refusal(path: &str, layout: &Layout) -> Option<&'static str> {
    let is_beside =
        |other: &String| other.ends_with(".rs") && layout.is_source(other) && folder_of(other) == folder_of(path);
    match (file_name(path), layout.class(path)) {
        (MANIFEST, _) => Some("a manifest; the environment is fixed"),
        _ if pattern!(r"(^|/)(\.cargo/|rust-toolchain)").is_match(path) => Some("runner settings"),
        _ if path.ends_with(".snap") => Some("part of the tests"),
        (_, PathClass::Source) => None,
        ("build.rs", _) => Some("a build script"),
        // A crate whose root lies beside its manifest has nowhere else to put a new module.
        (name, PathClass::Other) if name.ends_with(".rs") && layout.paths.keys().any(is_beside) => None,
        (_, PathClass::Test) => Some("part of the tests"),
        _ => Some("not part of the project's source"),
    }
}
