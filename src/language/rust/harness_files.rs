//! Writes the files that tell the scripts in `harness/` which targets to build, and which file each test belongs to.
//!
//! | File | Content |
//! |---|---|
//! | `prepare.sh` | Commands to run before Cargo |
//! | `manifest-N` | A manifest that `prepare.sh` copies into the workspace |
//! | `N.arguments` | Cargo's arguments for one target, one a line. Targets are built in the order of `N` |
//! | `N.modules` | Lines of a module's path, a tab, and its file. The file is left out if its tests are not wanted |

use std::collections::BTreeSet;

use super::adapter_data::RustData;
use super::install::BUILD_FOLDER;
use super::manifest::MANIFEST;
use super::modules::{self, Module};
use super::segments;
use super::targets::{self, Target};
use crate::language::segment::{SegmentKind, TEST_KEY_PREFIX};
use crate::record::Environment;
use crate::sandbox::{INPUT, WORKSPACE};
use crate::text::pattern;
use crate::tree::{Tree, join};

/// Where the precompiled build output appears in a test run's sandbox.
pub const PRECOMPILED_MOUNT: &str = "/opt/compiled";

/// The environment variables that the scripts need, given the folder of the precompiled build output.
pub fn variables(precompiled_folder: &str) -> Vec<(String, String)> {
    vec![
        ("CARGO_TARGET_DIR".to_owned(), format!("{WORKSPACE}/{BUILD_FOLDER}")),
        ("COMPILED".to_owned(), precompiled_folder.to_owned()),
    ]
}

/// Text as it stands between a JSON string's quotes, so that the scripts have nothing to escape.
pub fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The name and content of each file that the scripts need in order to build the tests in `test_files`.
/// A test file that several targets share is built only with the first of them.
pub fn for_building(environment: &Environment, tree: &Tree, test_files: &[String]) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    let mut prepare_script = include_str!("harness/prepare.sh").to_owned();

    let mut manifests = RustData::of(environment).fixed_manifests;
    manifests.retain(|path, _| tree.has(path));
    for (index, (path, text)) in manifests.into_iter().enumerate() {
        prepare_script += &format!("cp {INPUT}/manifest-{index} {}\n", shell_path(&path));
        files.push((format!("manifest-{index}"), text.into_bytes()));
    }

    let mut targets = targets::all(tree);
    for test in unlisted_tests(tree, &targets, test_files) {
        prepare_script += &test.command_to_list();
        targets.push(test.target());
    }

    let mut unclaimed: BTreeSet<&String> = test_files.iter().collect();
    for target in targets {
        let modules = modules::of_target(tree, &target);
        let mut claimed = BTreeSet::new();
        for module in &modules {
            if unclaimed.remove(&module.file) {
                claimed.insert(module.file.as_str());
            }
        }
        // Targets run in the order in which their files were asked for.
        let Some(order) = test_files.iter().position(|file| claimed.contains(file.as_str())) else { continue };
        files.push((format!("{order:06}.arguments"), cargo_arguments(environment, &target).into_bytes()));
        files.push((format!("{order:06}.modules"), module_table(tree, &modules, &claimed).into_bytes()));
    }

    files.push(("prepare.sh".to_owned(), prepare_script.into_bytes()));
    files
}

/// A path in the workspace, as one word for a shell.
fn shell_path(path: &str) -> String {
    shell_words::quote(&format!("./{path}")).into_owned()
}

/// An integration test that Cargo would not find. A manifest that lists its tests knows nothing of a synthesized suite's.
struct UnlistedTest<'a> {
    file: &'a str,
    package_folder: &'a str,
    name: &'a str,
}

impl UnlistedTest<'_> {
    /// A shell command that adds the test to its package's manifest.
    fn command_to_list(&self) -> String {
        let name = self.name;
        let manifest = shell_path(&join(self.package_folder, MANIFEST));
        format!("printf '\\n[[test]]\\nname = \"{name}\"\\npath = \"tests/{name}.rs\"\\n' >> {manifest}\n")
    }

    fn target(&self) -> Target {
        Target {
            folder: self.package_folder.to_owned(),
            flags: vec![format!("--test={}", self.name)],
            root: self.file.to_owned(),
            is_test: true,
        }
    }
}

fn unlisted_tests<'a>(tree: &Tree, targets: &[Target], test_files: &'a [String]) -> Vec<UnlistedTest<'a>> {
    let mut files_in_targets = BTreeSet::new();
    for target in targets {
        for module in modules::of_target(tree, target) {
            files_in_targets.insert(module.file);
        }
    }

    let integration_test = pattern!(r"^(?:(?<folder>.+)/)?tests/(?<name>[\w-]+)\.rs$");
    let mut unlisted = Vec::new();
    for file in test_files.iter().filter(|file| !files_in_targets.contains(*file)) {
        let Some(parts) = integration_test.captures(file) else { continue };
        let package_folder = parts.name("folder").map_or("", |folder| folder.as_str());
        let name = parts.name("name").map_or("", |name| name.as_str());
        if tree.text(&join(package_folder, MANIFEST)).is_some_and(|manifest| manifest.contains("autotests")) {
            unlisted.push(UnlistedTest { file, package_folder, name });
        }
    }
    unlisted
}

/// The content of a target's `.arguments` file.
fn cargo_arguments(environment: &Environment, target: &Target) -> String {
    let mut arguments = vec![format!("--manifest-path={}", join(&target.folder, MANIFEST))];
    arguments.extend_from_slice(&target.flags);
    arguments.extend_from_slice(&environment.runner_options);
    arguments.join("\n")
}

/// The content of a target's `.modules` file.
fn module_table(tree: &Tree, modules: &[Module], wanted_files: &BTreeSet<&str>) -> String {
    let mut table = String::new();
    for module in modules {
        let is_wanted = wanted_files.contains(module.file.as_str());
        let file = json_escaped(&module.file);
        if is_wanted && module.is_test_only {
            table += &format!("{}\t{file}\n", module.path);
            continue;
        }
        table += &format!("{}\t\n", module.path);
        if is_wanted {
            // In a source file, only the tests that were split from it are out of a patch's reach.
            // Their lines go first, so that the line of a module with a file of its own overrides them.
            for name in embedded_test_names(tree, &module.file) {
                table.insert_str(0, &format!("{}\t{file}\n", module.path_of(&name)));
            }
        }
    }
    table
}

/// The names of the items in a source file that are compiled only for tests.
fn embedded_test_names(tree: &Tree, path: &str) -> Vec<String> {
    let Some(file) = tree.get(path) else { return Vec::new() };
    let segments = segments::of_file(file.bytes()).unwrap_or_default();
    let tests = segments.iter().filter(|segment| segment.kind == SegmentKind::Test);
    tests.map(|test| test.key.trim_start_matches(TEST_KEY_PREFIX).to_owned()).collect()
}
