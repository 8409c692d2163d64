//! Recognises what a package's build makes from its source.

use std::collections::BTreeSet;

use super::manifest::Package;
use super::paths::{is_code, is_declaration, is_for_tests, is_in_source_folder, is_typescript, may_be_source, stem};
use crate::text::pattern;
use crate::tree::{Tree, folders_of, join};

const USUAL_OUTPUT_FOLDERS: [&str; 11] =
    ["dist", "umd", "bundles", "build", "out", "lib", "es", "esm", "cjs", "deno", "deno_dist"];

/// The folders and files that a build makes, whether or not the tree holds them. `tree` holds only the package's files.
pub fn find(tree: &Tree, package: &Package) -> BTreeSet<String> {
    let code: Vec<&str> = tree.paths().filter(|path| is_code(path)).map(|path| package.relative(path)).collect();
    let mut folders = BTreeSet::new();
    for folder in USUAL_OUTPUT_FOLDERS {
        if is_output_folder(folder, package, &code) {
            folders.insert(join(&package.folder, folder));
        }
    }

    let mut outputs = folders.clone();
    for path in tree.paths() {
        let is_in_output_folder = folders_of(path).any(|folder| folders.contains(folder));
        if !is_typescript(path) && !is_in_output_folder && !is_for_tests(path) && lies_beside_its_source(tree, path) {
            outputs.insert(path.to_owned());
        }
    }
    outputs
}

/// `folder` and the paths in `code` are relative to the package.
fn is_output_folder(folder: &str, package: &Package, code: &[&str]) -> bool {
    let source_stems: BTreeSet<&str> =
        code.iter().filter(|path| may_be_built_into(path, folder)).map(|path| stem(path)).collect();
    if source_stems.is_empty() {
        // A release with nothing but its output has to be taken as it is.
        return false;
    }
    if matches!(folder, "dist" | "umd") {
        return true;
    }

    let prefix = format!("{folder}/");
    let contents: Vec<&&str> =
        code.iter().filter(|path| path.starts_with(&prefix) && !is_declaration(path) && !is_for_tests(path)).collect();
    let named_like_source = contents.iter().filter(|path| source_stems.contains(stem(path))).count();
    if !contents.is_empty() && named_like_source * 2 >= contents.len() {
        return true;
    }

    let full_prefix = format!("{}{prefix}", package.path_prefix());
    let holds_entry_point = package.entry_points().iter().any(|entry| format!("{entry}/").starts_with(&full_prefix));
    // A `lib` whose files are unlike those in `src` is source itself.
    holds_entry_point && (contents.is_empty() || folder != "lib")
}

/// Whether a code file could be the source of something in the output folder.
fn may_be_built_into(path: &str, output_folder: &str) -> bool {
    if !may_be_source(path) {
        return false;
    }
    if output_folder == "lib" {
        pattern!(r"^(src|source)/").is_match(path)
    } else {
        is_in_source_folder(path) || !path.contains('/')
    }
}

/// Such as `a.js` beside `a.ts`, or `a.min.js` and `a.js.map` beside `a.js`.
fn lies_beside_its_source(tree: &Tree, path: &str) -> bool {
    let without_ending = pattern!(r"(\.min)?\.[cm]?js(\.map)?$").replace(path, "");
    if without_ending == path {
        return false;
    }
    let may_come_from_javascript = path.ends_with(".map") || path.contains(".min.");
    tree.has(&format!("{without_ending}.ts")) || (may_come_from_javascript && tree.has(&format!("{without_ending}.js")))
}
