//! Questions about a repository's past, put to our own copy of it.

use std::path::PathBuf;

use anyhow::Result;

use super::git;
use crate::machine::Machine;
use crate::text::pattern;
use crate::toolchain::Git;
use crate::tree::{File, Tree, diff};

pub struct History<'a> {
    git: &'a Git,
    copy: PathBuf,
    /// Without credentials, and absolute if it is a path.
    pub repository: String,
}

impl<'a> History<'a> {
    /// Fetches one commit with all that lies behind it, or else every branch and tag.
    pub fn fetch(machine: &'a Machine, repository: &str, commit: Option<&str>) -> Result<Self> {
        let repository = git::update(machine, repository, commit)?;
        Ok(Self { git: machine.toolchain.git()?, copy: git::copy_of(machine, &repository)?, repository })
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let output = Git::output(self.git.isolated(&self.copy).args(arguments))?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    fn lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.ask(arguments)?.lines().map(str::to_owned).collect())
    }

    fn resolve(&self, name: &str) -> Option<String> {
        git::resolve(self.git, &self.copy, name)
    }

    pub fn parent(&self, commit: &str) -> Option<String> {
        self.resolve(&format!("{commit}^"))
    }

    /// The tip of the branch that a merge brings in.
    pub fn merged(&self, commit: &str) -> Option<String> {
        self.resolve(&format!("{commit}^2"))
    }

    /// In a shallow clone, the oldest commit only seems to be the first.
    pub fn is_cut_off_at(&self, commit: &str) -> bool {
        std::fs::read_to_string(self.copy.join("shallow")).is_ok_and(|commits| commits.contains(commit))
    }

    pub fn tree(&self, commit: &str) -> Result<Tree> {
        git::read_tree(self.git, &self.copy, commit)
    }

    pub fn message(&self, commit: &str) -> Result<String> {
        Ok(self.ask(&["show", "--no-patch", "--format=%B", commit])?.trim_end().to_owned())
    }

    /// A commit and its first parents, newest first.
    pub fn main_line(&self, commit: &str) -> Result<Vec<String>> {
        self.lines(&["rev-list", "--first-parent", commit])
    }

    /// Commits that may hold a release: those tagged with its version, then those that brought these files' contents.
    pub fn releasing(&self, version: &str, files: &[&File]) -> Result<Vec<String>> {
        let is_its_tag = |tag: &&String| {
            tag.strip_suffix(version)
                .is_some_and(|rest| !rest.ends_with(|last: char| last.is_ascii_digit() || last == '.'))
        };
        let tags = self.lines(&["tag", "--list"])?;
        let mut commits: Vec<String> = tags.iter().filter(is_its_tag).filter_map(|tag| self.resolve(tag)).collect();
        for file in files {
            let object = format!("--find-object={}", diff::blob_id(Some(file)));
            let changes = self.lines(&["log", "--all", "--format=%H", &object]).unwrap_or_default();
            commits.extend(changes.last().cloned());
        }
        Ok(commits)
    }

    /// The commits that wrote these lines of a file, which count from 1, with their times.
    pub fn blame(&self, commit: &str, path: &str, lines: &[(usize, usize)]) -> Vec<(u64, String)> {
        let spans: Vec<String> = lines.iter().map(|(first, last)| format!("-L{first},{last}")).collect();
        let spans = spans.iter().map(String::as_str);
        let arguments: Vec<&str> =
            ["blame", "--line-porcelain", "-w"].into_iter().chain(spans).chain([commit, "--", path]).collect();
        let listing = self.ask(&arguments).unwrap_or_default();
        let entries = pattern!(r"(?ms)^([0-9a-f]{40}) \d.*?^committer-time (\d+)$").captures_iter(&listing);
        entries.map(|entry| (entry[2].parse().unwrap_or(0), entry[1].to_owned())).collect()
    }
}
