//! Finds the settings of a test runner, and the files that they load. Settings may be code, JSON or YAML, so we only
//! look at the words in them.

use std::collections::{BTreeMap, BTreeSet};

use super::imports;
use super::manifest::{MANIFEST, Package};
use super::runner::RunnerSetup;
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join};

/// The text of each file of settings that the runner reads, by path. The manifest's entry holds only the fields for the
/// runner and for Babel, and then the runner's options.
pub fn read(tree: &Tree, setup: &RunnerSetup) -> BTreeMap<String, String> {
    let mut paths: Vec<String> = tree.paths().filter(|path| is_found_by_name(path, setup)).map(str::to_owned).collect();
    for value in setup.options.iter().filter_map(|option| option.rsplit('=').next()) {
        if let Some(path) = imports::resolve(tree, setup.folder, value) {
            paths.push(path);
        }
    }

    let mut texts = BTreeMap::new();
    for path in imports::reachable_files(tree, paths) {
        if let Some(text) = tree.text(&path) {
            texts.insert(path.clone(), text.into_owned());
        }
    }
    let manifest = Package::read(tree, setup.folder).manifest;
    let in_manifest = format!("{} {} {}", manifest[setup.runner], manifest["babel"], setup.options.join(" "));
    texts.insert(join(setup.folder, MANIFEST), in_manifest);
    texts
}

/// Whether the runner or its compiler reads this file unasked, as with `jest.config.js`, `.babelrc` or `test/mocha.opts`.
fn is_found_by_name(path: &str, setup: &RunnerSetup) -> bool {
    let name = file_name(path).trim_start_matches('.');
    let compiler = if setup.runner == "vitest" { "vite." } else { "babel" };
    let is_in_searched_folder = [setup.folder, "", &join(setup.folder, "test")].contains(&folder_of(path));
    is_in_searched_folder
        && (name.starts_with(setup.runner) || name.starts_with(compiler))
        && pattern!(r"\.(config|workspace|opts)|rc($|\.)").is_match(name)
}

/// The words of a text that could be paths or the names of packages.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[@\w./-]+").find_iter(text).map(|word| word.as_str())
}

/// The files that the settings load before or around the tests. `folder` is where the runner starts.
pub fn hook_files(tree: &Tree, folder: &str, settings: &BTreeMap<String, String>) -> BTreeSet<String> {
    let hook_name = pattern!(r"(?i)setup|teardown|register|environment|transform|reporter|resolver|mock|hook");
    let mut hooks = BTreeSet::new();
    for word in settings.values().flat_map(|text| words(text)) {
        if !word.contains('.') || !hook_name.is_match(file_name(word)) {
            continue;
        }
        // Of jest's `<rootDir>/setup.js`, the word is `/setup.js`.
        if let Some(path) = imports::resolve(tree, folder, word.trim_start_matches('/')) {
            hooks.insert(path);
        }
    }
    hooks
}
