//! SecPRBench's rosters. Their task files are kept as they are, and nothing in them is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::Pair;
use super::present::Change;
use super::reference::{Exhibit, Reference};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::model::content::items;
use crate::record::{Digest, FORMAT, PairBasis, PairOrigin, RosterEntry, StoredPair, cwe_label};
use crate::source::git;
use crate::source::history::History;
use crate::store::Gym;
use crate::text::{self, pattern};
use crate::tree::{self, Tree, patch};

const FILES: [&str; 2] = ["buggy.json", "benign.json"];
const MOST_BYTES: u64 = 256 << 20;

pub struct Roster {
    folder: PathBuf,
    pub entries: Vec<Value>,
}

#[derive(Deserialize)]
struct Listed {
    project: String,
    bug_id: String,
    buggy: Pinned,
    benign: Pinned,
}

#[derive(Deserialize)]
struct Pinned {
    path: String,
    sha256: Digest,
}

impl Roster {
    /// `None` if the file is something else.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let bytes =
            path.is_file().then(|| text::read_bytes(path, "file", MOST_BYTES).ok()).flatten().unwrap_or_default();
        let Ok(mut document) = serde_json::from_slice::<Value>(&bytes) else { return Ok(None) };
        let Some(entries) = document.get_mut("entries").and_then(Value::as_array_mut).map(std::mem::take) else {
            return Ok(None);
        };
        if document.get("schema_version").is_some_and(|version| version != 1) {
            let cause =
                format!("{} has schema_version {}, and we read version 1", path.display(), document["schema_version"]);
            return Err(bad_input(cause, "upgrade auraforge"));
        }
        if entries.is_empty() {
            return Err(bad_input(
                format!("the roster {} has no entries", path.display()),
                "check that this is the right file",
            ));
        }
        Ok(Some(Self { folder: path.parent().unwrap_or(Path::new(".")).to_owned(), entries }))
    }

    /// Checks one entry and keeps it as a pair. `clones` gives repositories by project.
    pub fn import(&self, gym: &Gym, entry: &Value, clones: &BTreeMap<String, String>) -> Result<Pair> {
        let malformed = |error| {
            bad_input(format!("the entry is malformed: {error}"), "each needs project, bug_id, buggy and benign")
        };
        let Listed { project, bug_id, buggy, benign } = Listed::deserialize(entry).map_err(malformed)?;
        let mut files = Tree::default();
        for (name, pinned) in FILES.into_iter().zip([&buggy, &benign]) {
            let outside =
                || bad_input(format!("`{}` is not within the roster's folder", pinned.path), "correct the roster");
            let path = self.folder.join(tree::inside(&pinned.path).ok_or_else(outside)?);
            task(&path, pinned.sha256)?;
            files.write(name, std::fs::read(path)?);
        }
        let truth = task(&self.folder.join(&buggy.path), buggy.sha256)?["ground_truth"].to_string();
        let cwe: BTreeSet<String> =
            pattern!(r"CWE-\d+").find_iter(&truth).map(|label| cwe_label(label.as_str())).collect();
        let repository = git::address(
            &clones.get(&project.to_lowercase()).cloned().map_or_else(|| self.stated_repository(&project), Ok)?,
        )?;
        let subject = pattern!(r"[^a-z0-9.]+")
            .replace_all(&format!("secprbench-{project}-{bug_id}").to_lowercase(), "-")
            .into_owned();
        let entry = RosterEntry {
            project,
            bug_id,
            repository: text::without_credentials(&repository),
            cwe: Vec::from_iter(cwe),
            flawed: buggy.sha256,
            repaired: benign.sha256,
        };
        let (name, basis) = (Pair::name_of(&subject, PairOrigin::Imported), PairBasis::Imported(entry));
        files.write(
            "pair.json",
            serde_json::to_string_pretty(&StoredPair { format: FORMAT, basis: basis.clone() })? + "\n",
        );
        gym.keep_pair(&name, &files)?;
        Ok(Pair { name, basis, case: None })
    }

    /// The benchmark's own folder has a file for each project.
    fn stated_repository(&self, project: &str) -> Result<String> {
        let file = self.folder.join(format!("../configs/projects/{}.yaml", tree::file_name(project)));
        let settings: Option<Value> =
            text::read(&file, "settings").ok().and_then(|text| serde_saphyr::from_str(&text).ok());
        let stated = settings.and_then(|settings| {
            settings["repo_url"].as_str().filter(|url| url.starts_with("https://")).map(str::to_owned)
        });
        stated.ok_or_else(|| {
            bad_input(format!("nothing says where {project} lives"), format!("pass --clone {project}=URL_OR_PATH"))
        })
    }
}

/// A task file, once its bytes have been checked.
fn task(path: &Path, sha256: Digest) -> Result<Value> {
    let unreadable =
        |error| bad_input(format!("cannot read {}: {error}", path.display()), "keep the roster beside its task files");
    let bytes = std::fs::read(path).map_err(unreadable)?;
    if Digest::of(&bytes) != sha256 {
        return Err(bad_input(
            format!("{} does not have the hash that the roster gives", path.display()),
            "fetch it again, with no conversion of line ends",
        ));
    }
    let task: Value = serde_json::from_slice(&text::without_byte_order_mark(bytes)).unwrap_or_default();
    let has_commit = task["commit_sha"].as_str().is_some_and(|hash| pattern!("^[0-9a-fA-F]{7,40}$").is_match(hash));
    match has_commit && task["full_diff"].as_str().is_some_and(|diff| !diff.trim().is_empty()) {
        true => Ok(task),
        false => Err(bad_input(
            format!("{} is not a task: it needs `commit_sha` and `full_diff`", path.display()),
            "correct the roster",
        )),
    }
}

fn field(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The companion's own text carries labels of the benchmark's making, and its own commit is the much later fix. Either
/// would give it away, so it gets the flawed change's words, and that change's parent with its own diff.
pub(super) fn change(machine: &Machine, folder: &Path, entry: &RosterEntry) -> Result<Change> {
    let (buggy, benign) = (task(&folder.join(FILES[0]), entry.flawed)?, task(&folder.join(FILES[1]), entry.repaired)?);
    let commit = field(&buggy["commit_sha"]);
    let history = History::fetch(machine, &entry.repository, Some(commit))?;
    let flawed = history.tree(commit)?;
    let before = history.parent(commit).map(|parent| history.tree(&parent)).transpose()?.unwrap_or_default();
    let unusable =
        |why: String| failure(format!("the diffs of {} cannot be used: {why}", entry.bug_id), "leave this pair out");
    let [flawed_sections, sections] = [&buggy, &benign].map(|task| patch::split(field(&task["full_diff"]).as_bytes()));
    let (flawed_sections, sections) =
        flawed_sections.and_then(|flawed| Ok((flawed, sections?))).map_err(|why| unusable(why.to_string()))?;
    let shown: BTreeSet<String> =
        flawed_sections.iter().chain(&sections).flat_map(|section| section.paths.clone()).collect();
    if before.changed_paths(&flawed).iter().all(|path| !shown.contains(*path)) {
        return Err(unusable(format!("commit {commit:.12} changes none of their files")));
    }
    let start = flawed.taking(&before, |path| shown.contains(path));
    let repaired = machine.toolchain.git()?.apply(&start, &sections)?.map_err(unusable)?;
    let [title, description, message] =
        ["pr_title", "pr_description", "commit_message"].map(|name| field(&buggy[name]).to_owned());
    Ok(Change { title, description, message, before, flawed, repaired, shown_paths: Some(shown) })
}

pub(super) fn reference(folder: &Path, entry: &RosterEntry) -> Result<Reference> {
    let buggy = task(&folder.join(FILES[0]), entry.flawed)?;
    let truth = &buggy["ground_truth"];
    let findings = items(&truth["findings"]).iter().flat_map(|finding| [&finding["title"], &finding["message"]]);
    let parts = [&truth["bug_type"], &truth["root_cause"]]
        .into_iter()
        .chain(findings)
        .map(field)
        .filter(|part| !part.is_empty());
    Ok(Reference {
        account: parts.collect::<Vec<_>>().join("\n\n"),
        diffs: vec![Exhibit::new("The change that brought the flaw in", field(&buggy["full_diff"]))],
        files: items(&truth["affected_files"]).iter().map(|file| field(file).to_owned()).collect(),
    })
}
