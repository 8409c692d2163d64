//! Reads SecPRBench's task files, and makes a change to review from the two of a pair.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::change::{Change, ChangeTrees};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::{Digest, ImportedPair};
use crate::source::history::History;
use crate::text::{self, pattern};
use crate::tree::{Tree, patch};

/// The names of the two task files in an imported pair's folder.
pub const FLAWED_TASK_FILE: &str = "buggy.json";
pub const REPAIRED_TASK_FILE: &str = "benign.json";

/// A task file that has the hash that its roster gives, a commit and a diff.
pub struct RosterTask {
    pub bytes: Vec<u8>,
    document: Value,
}

impl RosterTask {
    pub fn read(path: &Path, sha256: Digest) -> Result<Self> {
        let shown = path.display();
        let bytes = std::fs::read(path).map_err(|error| {
            bad_input(format!("cannot read {shown}: {error}"), "keep the roster beside its task files")
        })?;
        if Digest::of(&bytes) != sha256 {
            let cause = format!("{shown} does not have the hash that the roster gives");
            return Err(bad_input(cause, "fetch it again, with no conversion of line ends"));
        }
        let document = serde_json::from_slice(&text::without_byte_order_mark(bytes.clone())).unwrap_or_default();
        let task = Self { bytes, document };
        let commit_hash = pattern!("^[0-9a-fA-F]{7,40}$");
        if !commit_hash.is_match(task.text("commit_sha")) || task.text("full_diff").trim().is_empty() {
            let cause = format!("{shown} is not a task: it needs `commit_sha` and `full_diff`");
            return Err(bad_input(cause, "correct the roster"));
        }
        Ok(task)
    }

    /// Reads the flawed version's task from an imported pair's folder.
    pub fn flawed(pair_folder: &Path, entry: &ImportedPair) -> Result<Self> {
        Self::read(&pair_folder.join(FLAWED_TASK_FILE), entry.flawed)
    }

    /// A field's text, which is empty if the field is missing or is no string.
    pub fn text(&self, field: &str) -> &str {
        self.document[field].as_str().unwrap_or_default()
    }

    /// The benchmark's description of the flaw.
    pub fn ground_truth(&self) -> &Value {
        &self.document["ground_truth"]
    }
}

/// Builds an imported pair's change from its task files and its project's repository.
///
/// The repaired task's own text carries labels of the benchmark's making, and its own commit is the much later fix.
/// Either would give it away. So it gets the flawed task's words, and its diff is applied to the flawed commit's parent.
pub fn load_change(machine: &Machine, pair_folder: &Path, entry: &ImportedPair) -> Result<Change> {
    let flawed_task = RosterTask::flawed(pair_folder, entry)?;
    let repaired_task = RosterTask::read(&pair_folder.join(REPAIRED_TASK_FILE), entry.repaired)?;
    let commit = flawed_task.text("commit_sha");
    let history = History::fetch(machine, &entry.repository, Some(commit))?;
    let flawed = history.tree(commit)?;
    let before = match history.parent(commit) {
        Some(parent) => history.tree(&parent)?,
        None => Tree::default(),
    };

    let unusable =
        |why: String| failure(format!("the diffs of {} cannot be used: {why}", entry.bug_id), "leave this pair out");
    let split_diff =
        |task: &RosterTask| patch::split(task.text("full_diff").as_bytes()).map_err(|why| unusable(why.to_string()));
    let flawed_sections = split_diff(&flawed_task)?;
    let repaired_sections = split_diff(&repaired_task)?;
    let mut shown_paths = BTreeSet::<String>::new();
    for section in flawed_sections.iter().chain(&repaired_sections) {
        shown_paths.extend(section.paths.clone());
    }
    if !before.changed_paths(&flawed).iter().any(|path| shown_paths.contains(*path)) {
        return Err(unusable(format!("commit {commit:.12} changes none of their files")));
    }

    // The files that neither diff shows stay as the commit left them, in both versions.
    let unpatched = flawed.with_paths_from(&before, |path| shown_paths.contains(path));
    let repaired = machine.toolchain.git()?.apply(&unpatched, &repaired_sections)?.map_err(unusable)?;
    Ok(Change {
        title: flawed_task.text("pr_title").to_owned(),
        description: flawed_task.text("pr_description").to_owned(),
        commit_message: flawed_task.text("commit_message").to_owned(),
        trees: ChangeTrees { before, flawed, repaired },
        shown_paths: Some(shown_paths),
    })
}
