//! Follows imports through a tree, without running any code.

use std::collections::BTreeSet;

use super::paths::is_code;
use crate::text::pattern;
use crate::tree::{Tree, folder_of, join, resolve_path};

/// The endings that an import may leave out, in the order in which we try them.
const ENDINGS: [&str; 9] = ["js", "ts", "cjs", "mjs", "cts", "mts", "jsx", "tsx", "json"];

/// What some code imports: the `x` of `require('x')`, `import('x')`, `import 'x'`, `from 'x'` and the like.
pub fn specifiers(code: &str) -> impl Iterator<Item = &str> {
    let import = pattern!(
        r#"\b(?:(?:require|require\.resolve|import|requireActual|importActual)\s*\(|from|import)\s*['"]([^'"\s]+)['"]"#
    );
    import.captures_iter(code).filter_map(|found| found.get(1)).map(|specifier| specifier.as_str())
}

/// The package that a specifier names: `@scope/name` for `@scope/name/file`. `None` for a path.
pub fn package_of(specifier: &str) -> Option<&str> {
    let name = pattern!(r"^(@[\w.-]+/)?\w[\w.-]*(/|$)").find(specifier)?;
    Some(name.as_str().trim_end_matches('/'))
}

/// The file that a path means when it is imported from `folder`, with or without its ending.
pub fn resolve(tree: &Tree, folder: &str, relative: &str) -> Option<String> {
    let path = resolve_path(folder, relative)?;
    if tree.has(&path) {
        return Some(path);
    }
    // TypeScript imports `a.ts` as `a.js`.
    let without_ending = pattern!(r"\.[cm]?jsx?$").replace(&path, "").into_owned();
    for base in [without_ending, join(&path, "index")] {
        for ending in ENDINGS {
            let candidate = format!("{base}.{ending}");
            if tree.has(&candidate) {
                return Some(candidate);
            }
        }
    }
    None
}

/// Those of `starts` that exist, and the files that they import by path, directly or not.
pub fn reachable_files(tree: &Tree, starts: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut pending = Vec::from_iter(starts);
    while let Some(path) = pending.pop() {
        let Some(code) = tree.text(&path) else { continue };
        let is_new = reached.insert(path.clone());
        if !is_new || !is_code(&path) {
            continue;
        }
        for specifier in specifiers(&code) {
            if specifier.starts_with('.')
                && let Some(imported) = resolve(tree, folder_of(&path), specifier)
            {
                pending.push(imported);
            }
        }
    }
    reached
}

/// The packages that these files import themselves.
pub fn imported_packages(tree: &Tree, paths: &BTreeSet<String>) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    for code in paths.iter().filter_map(|path| tree.text(path)) {
        packages.extend(specifiers(&code).filter_map(package_of).map(str::to_owned));
    }
    packages
}

/// The packages that these files import, themselves or through other files.
pub fn reachable_packages(tree: &Tree, starts: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    imported_packages(tree, &reachable_files(tree, starts))
}
