//! Finds the files that make up a target, by following its `mod NAME;` declarations.

use super::items::marks_test_only;
use super::targets::Target;
use crate::text::pattern;
use crate::tree::{Tree, folder_of, join, resolve_path};

/// A module that has a file of its own.
pub struct Module {
    pub file: String,
    /// Its path within its target, such as `parser::tests`. The root's is empty.
    pub path: String,
    /// Whether it is compiled only for tests.
    pub is_test_only: bool,
    /// Whether its children's files lie beside its own, as for `lib.rs` and `mod.rs`.
    /// Those of `parser.rs` lie in `parser/`.
    owns_its_folder: bool,
}

/// The modules of a target, with its root first.
pub fn of_target(tree: &Tree, target: &Target) -> Vec<Module> {
    // Such as `#[cfg(test)] pub(crate) mod tests;`. Group 1 is the attributes, with any comments between, and group 2
    // is the name. Declarations are found as text, since macros such as `cfg_if!` hold them too.
    let declaration =
        pattern!(r"(?m)^\s*((?:#\[[^\n]*?\]\s*(?://.*\s*)*)*)(?:pub(?:\([\w: ]+\))? +)?mod +(?:r#)?(\w+) *;");
    let root =
        Module { file: target.root.clone(), path: String::new(), is_test_only: target.is_test, owns_its_folder: true };
    let mut modules: Vec<Module> = Vec::new();
    let mut pending = vec![root];
    while let Some(module) = pending.pop() {
        if modules.iter().any(|known| known.file == module.file) {
            continue;
        }
        let Some(code) = tree.text(&module.file) else { continue };
        for found in declaration.captures_iter(&code) {
            pending.push(module.child(tree, &found[2], &found[1]));
        }
        modules.push(module);
    }
    modules
}

impl Module {
    /// The path within the target of something that this module declares.
    pub fn path_of(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}::{name}", self.path) }
    }

    /// The module that this one declares as `mod NAME;`. Its file may not exist.
    fn child(&self, tree: &Tree, name: &str, attributes: &str) -> Module {
        let path = self.path_of(name);
        let is_test_only = self.is_test_only || marks_test_only(attributes);
        let own_folder = folder_of(&self.file);

        let path_attribute = pattern!(r#"#\[path *= *"([^"]+)""#);
        if let Some(stated) = path_attribute.captures(attributes)
            && let Some(file) = resolve_path(own_folder, &stated[1])
        {
            return Module { file, path, is_test_only, owns_its_folder: true };
        }

        let children_folder = if self.owns_its_folder { own_folder } else { self.file.trim_end_matches(".rs") };
        let file = join(children_folder, &format!("{name}.rs"));
        if tree.has(&file) {
            return Module { file, path, is_test_only, owns_its_folder: false };
        }
        let file = join(children_folder, &format!("{name}/mod.rs"));
        Module { file, path, is_test_only, owns_its_folder: true }
    }
}
