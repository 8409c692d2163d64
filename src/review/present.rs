//! What a reviewer sees of a pair. Both versions are made by the same steps, so that only their code differs.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Pair, roster, trace};
use crate::agent::Desk;
use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::prompts::Prompts;
use crate::record::{Kind, PairBasis, Tell, Version};
use crate::sandbox::Image;
use crate::seal::view::View;
use crate::store::Gym;
use crate::text::{pattern, shortened};
use crate::tree::{Tree, diff};

/// Where SecPRBench's reviewers look for their input.
const TASK_FOLDER: &str = "/task";
const SHOWN_DIFF_BYTES: usize = 60_000;

/// A change's words, and its trees.
pub(super) struct Change {
    pub title: String,
    pub description: String,
    pub message: String,
    pub before: Tree,
    pub flawed: Tree,
    pub repaired: Tree,
    /// Where a benchmark shows only part of a commit.
    pub shown_paths: Option<BTreeSet<String>>,
}

impl Change {
    pub fn described_by(message: &str, [before, flawed, repaired]: [Tree; 3]) -> Self {
        let (title, description) = message.split_once('\n').unwrap_or((message, ""));
        let (title, description) = (title.trim().to_owned(), description.trim().to_owned());
        Self { title, description, message: message.to_owned(), before, flawed, repaired, shown_paths: None }
    }
}

/// `input.json`: every field that a reviewer gets.
#[derive(Serialize)]
pub struct Input {
    files: Vec<ChangedFile>,
    full_diff: String,
    commit_message: String,
    pr_title: String,
    pr_description: String,
}

#[derive(Serialize)]
struct ChangedFile {
    path: String,
    status: &'static str,
    additions: usize,
    deletions: usize,
    diff: String,
}

pub struct OpenPair<'a> {
    machine: &'a Machine,
    pub case: Option<OpenCase<'a>>,
    change: Change,
}

impl<'a> OpenPair<'a> {
    pub fn open(machine: &'a Machine, gym: &Gym, pair: &Pair) -> Result<Self> {
        let open = |name: &str| OpenCase::open(machine, gym.case_files(name)?);
        let (change, case) = match &pair.basis {
            PairBasis::Constructed { case } => open(case).map(|case| (constructed(&case), Some(case)))?,
            PairBasis::Historical(found) => {
                let case = open(&found.case)?;
                (Change::described_by(&found.message, trace::restore(&case, found)?), Some(case))
            }
            PairBasis::Imported(entry) => (roster::change(machine, &gym.pair_folder(&pair.name), entry)?, None),
        };
        Ok(Self { machine, case, change })
    }

    pub fn snapshot(&self, version: Version) -> &Tree {
        if version == Version::Flawed { &self.change.flawed } else { &self.change.repaired }
    }

    fn changed_paths(&self, version: Version) -> impl Iterator<Item = &str> {
        let Change { before, shown_paths, .. } = &self.change;
        let changed = before.changed_paths(self.snapshot(version)).into_iter();
        changed.filter(|path| shown_paths.as_ref().is_none_or(|shown| shown.contains(*path)))
    }

    /// The files in which a finding counts. They are the same for both versions.
    pub fn scope(&self) -> BTreeSet<&str> {
        Version::BOTH.into_iter().flat_map(|version| self.changed_paths(version)).collect()
    }

    /// What upstream's own code, which stays as it was written, may give away.
    pub fn tells(&self) -> Vec<Tell> {
        let words = pattern!(
            r"(?i)\b(CVE-\d|GHSA-|vulnerab|injection|security|exploit|attack|open redirect|traversal|pollution)"
        );
        let [flawed, repaired] = Version::BOTH.map(|version| words.find_iter(&self.input(version).full_diff).count());
        let has_other_paths = self.changed_paths(Version::Flawed).ne(self.changed_paths(Version::Repaired));
        [(repaired > flawed, Tell::Wording), (has_other_paths, Tell::Paths)]
            .into_iter()
            .filter_map(|(tells, tell)| tells.then_some(tell))
            .collect()
    }

    pub fn input(&self, version: Version) -> Input {
        let (Change { title, description, message, before, .. }, after) = (&self.change, self.snapshot(version));
        let file = |path: &str| {
            let diff = diff::of_file(before, after, path);
            let hunks = diff.split_once("\n@@ ").map_or("", |(_, hunks)| hunks);
            let marked = |sign| hunks.lines().skip(1).filter(|line| line.starts_with(sign)).count();
            let status = match (before.has(path), after.has(path)) {
                (false, _) => "added",
                (_, false) => "deleted",
                _ => "modified",
            };
            ChangedFile { path: path.to_owned(), status, additions: marked('+'), deletions: marked('-'), diff }
        };
        let files: Vec<ChangedFile> = self.changed_paths(version).map(file).collect();
        Input {
            full_diff: files.iter().map(|file| file.diff.as_str()).collect(),
            files,
            commit_message: message.clone(),
            pr_title: title.clone(),
            pr_description: description.clone(),
        }
    }

    pub fn brief(&self, prompts: &Prompts, version: Version, opaque_id: &str) -> Result<String> {
        let Input { full_diff, pr_title, pr_description, .. } = self.input(version);
        let fields = json!({
            "title": pr_title,
            "description": pr_description,
            "diff": shortened(&full_diff, SHOWN_DIFF_BYTES),
            "is_diff_cut": full_diff.len() > SHOWN_DIFF_BYTES,
            "id": opaque_id,
        });
        prompts.render("review-task.md", &fields)
    }

    /// The snapshot as a repository with one commit, in its case's environment if it has one.
    pub fn desk(&self, version: Version, brief: &str, opaque_id: &str) -> Result<Desk<'_>> {
        let (tree, toolchain) = (self.snapshot(version), &self.machine.toolchain);
        let mut desk = match &self.case {
            Some(case) => Desk::open(View { environment: &case.environment, tree })?,
            None => Desk::bare(self.machine, Image::bare(toolchain.base(&toolchain.base_packages()?)?), tree)?,
        };
        let mut given = Tree::default();
        given.write("input.json", serde_json::to_string_pretty(&self.input(version))? + "\n");
        given.write("brief.md", format!("{brief}\n"));
        desk.hand_in(TASK_FOLDER, &given)?;
        desk.image.variables.push(("SECPRBENCH_RUN_ID".to_owned(), opaque_id.to_owned()));
        Ok(desk)
    }
}

/// These are the very trees that the gate saw graded `vulnerable` and `secure`.
fn constructed(case: &OpenCase) -> Change {
    let statement = &case.files.statements[&Kind::Implement];
    let request = statement.rsplit_once("\n## Tests\n").map_or(statement.as_str(), |(request, _)| request);
    let [flawed, repaired] =
        [&case.project.vulnerable, &case.reference].map(|source| case.solved(Kind::Implement, source));
    Change::described_by(
        request.trim_start_matches("# ").trim(),
        [case.start(Kind::Implement).clone(), flawed, repaired],
    )
}
