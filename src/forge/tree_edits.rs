//! A tree in a form that is small enough to store with a stage's result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::tree::{File, Mode, Tree};

/// The files in which a tree differs from the vulnerable tree. A file that is gone has `None`.
#[derive(Clone, Serialize, Deserialize)]
pub struct TreeEdits(BTreeMap<String, Option<EditedFile>>);

#[derive(Clone, Serialize, Deserialize)]
struct EditedFile {
    mode: Mode,
    #[serde(with = "hex")]
    bytes: Vec<u8>,
}

impl TreeEdits {
    pub fn between(vulnerable: &Tree, edited: &Tree) -> Self {
        let mut edits = BTreeMap::new();
        for path in vulnerable.changed_paths(edited) {
            let file = edited.get(path).map(|file| EditedFile { mode: file.mode, bytes: file.bytes().to_vec() });
            edits.insert(path.to_owned(), file);
        }
        Self(edits)
    }

    pub fn applied_to(&self, vulnerable: &Tree) -> Tree {
        let mut tree = vulnerable.clone();
        for (path, file) in &self.0 {
            tree.set(path, file.as_ref().map(|file| File::new(file.mode, file.bytes.clone())));
        }
        tree
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn added_removed_and_binary_files_survive_being_stored() {
        let vulnerable = tree_of(&[("same", "a"), ("gone", "b"), ("changed", "c")]);
        let mut edited = tree_of(&[("same", "a"), ("changed", "d")]);
        edited.set("new", Some(File::new(Mode::Link, vec![0xff, 0])));
        let json = serde_json::to_string(&TreeEdits::between(&vulnerable, &edited)).unwrap();
        assert!(!json.contains("same"));
        assert_eq!(serde_json::from_str::<TreeEdits>(&json).unwrap().applied_to(&vulnerable), edited);
    }
}
