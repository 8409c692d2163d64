//! Imports pairs from SecPRBench's rosters. Their task files are stored as they are, and nothing in them is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::pair::{Pair, store_pair};
use super::roster_task::{FLAWED_TASK_FILE, REPAIRED_TASK_FILE, RosterTask};
use crate::error::bad_input;
use crate::record::{Digest, ImportedPair, PairBasis, PairOrigin, cwe_label};
use crate::source::git;
use crate::store::Gym;
use crate::text::{self, pattern};
use crate::tree::{self, Tree};

const MAX_ROSTER_BYTES: u64 = 256 << 20;

/// SecPRBench's list of flaws, each with the task files of its two versions.
pub struct Roster {
    /// The folder that the task files' paths are relative to.
    folder: PathBuf,
    /// Left unparsed, so that a malformed entry does not keep the others from being imported.
    pub entries: Vec<Value>,
}

/// An entry as the roster lists it.
#[derive(Deserialize)]
struct Listed {
    project: String,
    bug_id: String,
    buggy: Pinned,
    benign: Pinned,
}

/// A task file, pinned by its hash.
#[derive(Deserialize)]
struct Pinned {
    path: String,
    sha256: Digest,
}

impl Roster {
    /// Returns `None` if the file is not a roster.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        // A pipe can be read only once, and must be left for the reader of other kinds of file.
        if !path.is_file() {
            return Ok(None);
        }
        let Ok(bytes) = text::read_bytes(path, "file", MAX_ROSTER_BYTES) else { return Ok(None) };
        let Ok(mut document) = serde_json::from_slice::<Value>(&bytes) else { return Ok(None) };
        let Some(Value::Array(entries)) = document.get_mut("entries").map(Value::take) else { return Ok(None) };
        if let Some(version) = document.get("schema_version")
            && version != 1
        {
            let cause = format!("{} has schema_version {version}, and we read version 1", path.display());
            return Err(bad_input(cause, "upgrade auraforge"));
        }
        if entries.is_empty() {
            let cause = format!("the roster {} has no entries", path.display());
            return Err(bad_input(cause, "check that this is the right file"));
        }
        let folder = path.parent().unwrap_or(Path::new(".")).to_owned();
        Ok(Some(Self { folder, entries }))
    }

    /// Checks one entry and stores it as a pair. `clones` gives repositories by their projects' lower-case names.
    pub fn import(&self, gym: &Gym, entry: &Value, clones: &BTreeMap<String, String>) -> Result<Pair> {
        let listed = Listed::deserialize(entry).map_err(|error| {
            bad_input(format!("the entry is malformed: {error}"), "each needs project, bug_id, buggy and benign")
        })?;
        let flawed_task = self.read_task(&listed.buggy)?;
        let repaired_task = self.read_task(&listed.benign)?;
        let repository = match clones.get(&listed.project.to_lowercase()) {
            Some(clone) => clone.clone(),
            None => self.configured_repository(&listed.project)?,
        };
        let repository = git::absolute_address(&repository)?;

        let name = Pair::name_of(&subject_of(&listed), PairOrigin::Imported);
        let basis = PairBasis::Imported(ImportedPair {
            project: listed.project,
            bug_id: listed.bug_id,
            repository: text::without_credentials(&repository),
            cwe: cwe_labels(&flawed_task),
            flawed: listed.buggy.sha256,
            repaired: listed.benign.sha256,
        });
        let mut files = Tree::default();
        files.write(FLAWED_TASK_FILE, flawed_task.bytes);
        files.write(REPAIRED_TASK_FILE, repaired_task.bytes);
        store_pair(gym, &name, &basis, files)?;
        Ok(Pair { name, basis, case: None })
    }

    fn read_task(&self, listed: &Pinned) -> Result<RosterTask> {
        let Some(relative) = tree::safe_relative_path(&listed.path) else {
            let cause = format!("`{}` is not within the roster's folder", listed.path);
            return Err(bad_input(cause, "correct the roster"));
        };
        RosterTask::read(&self.folder.join(relative), listed.sha256)
    }

    /// A project's repository, from the settings file that the benchmark has for each project.
    fn configured_repository(&self, project: &str) -> Result<String> {
        let file = self.folder.join(format!("../configs/projects/{}.yaml", tree::file_name(project)));
        if let Ok(yaml) = text::read(&file, "settings")
            && let Ok(settings) = serde_saphyr::from_str::<Value>(&yaml)
            && let Some(url) = settings["repo_url"].as_str()
            && url.starts_with("https://")
        {
            return Ok(url.to_owned());
        }
        Err(bad_input(format!("nothing says where {project} lives"), format!("pass --clone {project}=URL_OR_PATH")))
    }
}

/// The first part of the pair's name, with only such characters as are safe in a folder's name.
fn subject_of(entry: &Listed) -> String {
    let subject = format!("secprbench-{}-{}", entry.project, entry.bug_id).to_lowercase();
    pattern!(r"[^a-z0-9.]+").replace_all(&subject, "-").into_owned()
}

/// The CWE labels anywhere in a task's ground truth, sorted.
fn cwe_labels(task: &RosterTask) -> Vec<String> {
    let truth = task.ground_truth().to_string();
    let labels: BTreeSet<String> =
        pattern!(r"CWE-\d+").find_iter(&truth).map(|label| cwe_label(label.as_str())).collect();
    labels.into_iter().collect()
}
