//! A tree's packages, what Cargo would build of them, and the files that make up each such target.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::syntax::marks_test_only;
use crate::text::pattern;
use crate::tree::{Tree, file_name, folder_of, join, joined};

pub const MANIFEST: &str = "Cargo.toml";

pub fn manifest(tree: &Tree, folder: &str) -> Table {
    tree.text(&join(folder, MANIFEST))
        .and_then(|text| text.trim_start_matches('\u{feff}').parse().ok())
        .unwrap_or_default()
}

/// The folder and name of each package. One among another's tests or examples is their data.
pub fn packages(tree: &Tree) -> Vec<(&str, String)> {
    let is_data = pattern!(r"(^|/)(tests?|examples|benches|fuzz|vendor|target)/");
    let folders = tree.paths().filter(|path| file_name(path) == MANIFEST && !is_data.is_match(path)).map(folder_of);
    folders
        .filter_map(|folder| Some((folder, manifest(tree, folder).get("package")?.get("name")?.as_str()?.to_owned())))
        .collect()
}

pub struct Target {
    pub folder: String,
    /// What tells Cargo to build it, such as `--test=api`.
    pub flags: Vec<String>,
    pub root: String,
    pub is_test: bool,
}

pub struct Module {
    pub file: String,
    /// Within its target, such as `parser::tests`.
    pub path: String,
    pub is_test_only: bool,
}

/// Those that use the standard harness: the library first, then as the manifest orders them.
pub fn of_package(tree: &Tree, folder: &str, package: &str) -> Vec<Target> {
    let (manifest, mut targets) = (manifest(tree, folder), Vec::<Target>::new());
    let mut declared = BTreeSet::new();
    let mut add = |flag: String, guesses: &[String], settings: Option<&Value>| {
        let setting = |name: &str| settings.and_then(|settings| settings.get(name));
        let stated = setting("path").and_then(Value::as_str).map(str::to_owned);
        let root = stated.iter().chain(guesses).filter_map(|path| joined(folder, path)).find(|path| tree.has(path));
        let features =
            setting("required-features").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        if let Some(root) =
            root.filter(|root| declared.insert(root.clone()) && setting("harness") != Some(&Value::Boolean(false)))
        {
            let is_test = flag.starts_with("--test");
            let flags = [flag].into_iter().chain(features.map(|feature| format!("--features={feature}"))).collect();
            targets.push(Target { folder: folder.to_owned(), flags, root, is_test });
        }
    };
    add("--lib".to_owned(), &["src/lib.rs".to_owned()], manifest.get("lib"));
    for (kind, home) in [("test", "tests"), ("bin", "src/bin")] {
        let guesses = |name: &str| {
            let main = (kind == "bin" && name == package).then(|| "src/main.rs".to_owned());
            [format!("{home}/{name}.rs"), format!("{home}/{name}/main.rs")].into_iter().chain(main).collect::<Vec<_>>()
        };
        for settings in manifest.get(kind).and_then(Value::as_array).into_iter().flatten() {
            let name = settings.get("name").and_then(Value::as_str).unwrap_or_default();
            add(format!("--{kind}={name}"), &guesses(name), Some(settings));
        }
        let automatic = manifest.get("package").and_then(|package| package.get(format!("auto{kind}s")));
        if automatic != Some(&Value::Boolean(false)) {
            let within = format!("{}/", join(folder, home));
            let names = tree.paths().filter_map(|path| path.strip_prefix(&within)?.split(['/', '.']).next());
            names.chain([package]).for_each(|name| add(format!("--{kind}={name}"), &guesses(name), None));
        }
    }
    targets
}

pub fn all(tree: &Tree) -> Vec<Target> {
    packages(tree).iter().flat_map(|(folder, name)| of_package(tree, folder, name)).collect()
}

impl Target {
    /// Declarations are found as text, since macros such as `cfg_if!` hold them too.
    pub fn modules(&self, tree: &Tree) -> Vec<Module> {
        let declaration =
            pattern!(r"(?m)^\s*((?:#\[[^\n]*?\]\s*(?://.*\s*)*)*)(?:pub(?:\([\w: ]+\))? +)?mod +(?:r#)?(\w+) *;");
        let root = Module { file: self.root.clone(), path: String::new(), is_test_only: self.is_test };
        let (mut modules, mut pending) = (Vec::<Module>::new(), vec![(root, true)]);
        while let Some((module, owns_its_folder)) = pending.pop() {
            let Some(code) = tree.text(&module.file).filter(|_| modules.iter().all(|known| known.file != module.file))
            else {
                continue;
            };
            let beside = folder_of(&module.file);
            let home = if owns_its_folder { beside } else { module.file.trim_end_matches(".rs") };
            for found in declaration.captures_iter(&code) {
                let (attributes, name) = (&found[1], &found[2]);
                let stated =
                    pattern!(r#"#\[path *= *"([^"]+)""#).captures(attributes).and_then(|path| joined(beside, &path[1]));
                let plain = Some(join(home, &format!("{name}.rs"))).filter(|file| stated.is_none() && tree.has(file));
                let file = plain.clone().or(stated).unwrap_or_else(|| join(home, &format!("{name}/mod.rs")));
                let is_test_only = module.is_test_only || marks_test_only(attributes);
                pending.push((Module { file, path: within(&module.path, name), is_test_only }, plain.is_none()));
            }
            modules.push(module);
        }
        modules
    }
}

pub fn within(module: &str, name: &str) -> String {
    if module.is_empty() { name.to_owned() } else { format!("{module}::{name}") }
}
