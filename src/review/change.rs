//! The change that a pair puts up for review, whatever the pair's origin.

use std::collections::BTreeSet;

use crate::tree::Tree;

/// The code before a change, and after each of its two versions.
pub struct ChangeTrees {
    pub before: Tree,
    pub flawed: Tree,
    pub repaired: Tree,
}

/// A pull request in two versions. Both have the same title, description and commit message.
pub struct Change {
    pub title: String,
    pub description: String,
    pub commit_message: String,
    pub trees: ChangeTrees,
    /// The files that the reviewer's diff is limited to, where a benchmark shows only part of a commit.
    pub shown_paths: Option<BTreeSet<String>>,
}

impl Change {
    /// The message's first line becomes the title, and the rest the description.
    pub fn from_commit_message(message: &str, trees: ChangeTrees) -> Self {
        let (title, description) = message.split_once('\n').unwrap_or((message, ""));
        Self {
            title: title.trim().to_owned(),
            description: description.trim().to_owned(),
            commit_message: message.to_owned(),
            trees,
            shown_paths: None,
        }
    }
}
