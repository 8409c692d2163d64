//! Follows imports through a tree, by reading alone.

use std::collections::BTreeSet;

use super::is_code;
use crate::text::pattern;
use crate::tree::{Tree, folder_of, join, joined};

pub fn specifiers(code: &str) -> impl Iterator<Item = &str> {
    let import = pattern!(
        r#"\b(?:(?:require|require\.resolve|import|requireActual|importActual)\s*\(|from|import)\s*['"]([^'"\s]+)['"]"#
    );
    import.captures_iter(code).filter_map(|found| found.get(1)).map(|specifier| specifier.as_str())
}

/// The package that a specifier such as `@scope/name/file` names.
pub fn package_of(specifier: &str) -> Option<&str> {
    pattern!(r"^(@[\w.-]+/)?\w[\w.-]*(/|$)").find(specifier).map(|name| name.as_str().trim_end_matches('/'))
}

/// The file that a path means, with or without its ending.
pub fn resolve(tree: &Tree, folder: &str, relative: &str) -> Option<String> {
    const ENDINGS: [&str; 9] = ["js", "ts", "cjs", "mjs", "cts", "mts", "jsx", "tsx", "json"];
    let path = joined(folder, relative)?;
    // TypeScript imports `a.ts` as `a.js`.
    let stem = pattern!(r"\.[cm]?jsx?$").replace(&path, "").into_owned();
    let index = join(&path, "index");
    let guesses = [stem, index].into_iter().flat_map(|stem| ENDINGS.map(|ending| format!("{stem}.{ending}")));
    std::iter::once(path).chain(guesses).find(|guess| tree.has(guess))
}

/// These files, and those that they import by path, directly or not.
pub fn reach(tree: &Tree, starts: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(path) = pending.pop() {
        if let Some(code) = tree.text(&path).filter(|_| reached.insert(path.clone()) && is_code(&path)) {
            let relative = specifiers(&code).filter(|specifier| specifier.starts_with('.'));
            pending.extend(relative.filter_map(|specifier| resolve(tree, folder_of(&path), specifier)));
        }
    }
    reached
}

/// The packages that these files import.
pub fn packages<'a>(tree: &Tree, paths: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    let codes = paths.into_iter().filter_map(|path| tree.text(path));
    codes.flat_map(|code| specifiers(&code).filter_map(package_of).map(str::to_owned).collect::<Vec<_>>()).collect()
}
