//! Questions about a repository's past, answered from our own copy of it.

use anyhow::Result;

use super::git::{self, CachedRepository};
use crate::machine::Machine;
use crate::text::pattern;
use crate::tree::{File, Tree, diff};

/// The commits of one repository, fetched and ready to be searched.
pub struct History<'a> {
    copy: CachedRepository<'a>,
    /// The repository's address: without credentials, and absolute if it is a path.
    pub repository: String,
}

impl<'a> History<'a> {
    /// Fetches one commit with all its ancestors, or else every branch and tag.
    pub fn fetch(machine: &'a Machine, repository: &str, commit: Option<&str>) -> Result<Self> {
        let repository = git::fetch_history(machine, repository, commit)?;
        Ok(Self { copy: CachedRepository::open(machine, &repository)?, repository })
    }

    fn output_lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.copy.run(arguments)?.lines().map(str::to_owned).collect())
    }

    /// A commit's first parent.
    pub fn parent(&self, commit: &str) -> Option<String> {
        self.copy.first_parent(commit)
    }

    /// The tip of the branch that a merge brings in. `None` if the commit is not a merge.
    pub fn merged_tip(&self, commit: &str) -> Option<String> {
        self.copy.resolve(&format!("{commit}^2"))
    }

    /// Whether a shallow clone ends at this commit, which then only seems to be the project's first.
    pub fn is_shallow_boundary(&self, commit: &str) -> bool {
        fs_err::read_to_string(self.copy.shallow_file()).is_ok_and(|commits| commits.contains(commit))
    }

    pub fn tree(&self, commit: &str) -> Result<Tree> {
        git::read_tree(&self.copy, commit)
    }

    pub fn message(&self, commit: &str) -> Result<String> {
        Ok(self.copy.commit_message(commit)?.trim_end().to_owned())
    }

    /// A commit, its first parent, that one's first parent and so on.
    pub fn first_parent_chain(&self, commit: &str) -> Result<Vec<String>> {
        self.output_lines(&["rev-list", "--first-parent", commit])
    }

    /// Commits that may hold a release: those tagged with its version, then those that first had these files' contents.
    pub fn commits_for_release(&self, version: &str, files: &[&File]) -> Result<Vec<String>> {
        let mut commits = Vec::new();
        for tag in self.output_lines(&["tag", "--list"])? {
            if is_tag_of_version(&tag, version) {
                commits.extend(self.copy.resolve(&tag));
            }
        }
        for file in files {
            let find_contents = format!("--find-object={}", diff::blob_id(Some(file)));
            let newest_first = self.output_lines(&["log", "--all", "--format=%H", &find_contents]).unwrap_or_default();
            if let Some(oldest) = newest_first.last() {
                commits.push(oldest.clone());
            }
        }
        Ok(commits)
    }

    /// The commit that wrote each of these lines of a file, as its time in Unix seconds and its hash. Each range is a
    /// first and a last line, counted from 1.
    pub fn blame(&self, commit: &str, path: &str, lines: &[(usize, usize)]) -> Vec<(u64, String)> {
        let ranges: Vec<String> = lines.iter().map(|(first, last)| format!("-L{first},{last}")).collect();
        let mut arguments = vec!["blame", "--line-porcelain", "-w"];
        arguments.extend(ranges.iter().map(String::as_str));
        arguments.extend([commit, "--", path]);
        let listing = self.copy.run(&arguments).unwrap_or_default();
        // Each line's entry starts with `HASH LINE_NUMBER`, and has `committer-time SECONDS` further down.
        let hash_and_time = pattern!(r"(?ms)^([0-9a-f]{40}) \d.*?^committer-time (\d+)$");
        hash_and_time
            .captures_iter(&listing)
            .map(|entry| (entry[2].parse().unwrap_or(0), entry[1].to_owned()))
            .collect()
    }
}

/// `v1.2` and `release-1.2` are tags of version 1.2, but `v11.2` and `v0.1.2` are not.
fn is_tag_of_version(tag: &str, version: &str) -> bool {
    let Some(prefix) = tag.strip_suffix(version) else { return false };
    !prefix.ends_with(|last: char| last.is_ascii_digit() || last == '.')
}
