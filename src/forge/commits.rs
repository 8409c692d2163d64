//! Rejects a commit that an advisory links, but that is not the fix.
//!
//! The gate cannot tell: the commit that introduced the flaw also turns some tests from failing to passing.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::error::is_bad_input;
use crate::language::{self, Language};
use crate::machine::Machine;
use crate::record::{LeadSource, Rejection, RejectionReason};
use crate::source::{Source, git};
use crate::tree::{File, Tree, file_name};

/// A shorter line, such as `else:`, could be in any release by chance.
const MIN_DISTINCTIVE_LINE_BYTES: usize = 8;
/// A release that has this share of the lines that a commit adds is taken to contain the commit.
const MIN_PERCENT_OF_LINES_RELEASED: usize = 80;

/// Fails with a `Rejection` if `source` is a commit and the advisory's other `routes` show that it is not the fix.
pub fn reject_unless_fix(machine: &Machine, source: &Source, routes: &[LeadSource]) -> Result<()> {
    let Source::Commit { repository, revision } = source else { return Ok(()) };
    let linked = LinkedSources::fetch(machine, repository, revision, routes)?;
    if linked.affected_releases.is_empty() && linked.other_commits.is_empty() {
        return Ok(());
    }
    let change = SourceChange::fetch(machine, repository, revision)?;
    if change.is_in_any(&linked.affected_releases) {
        return Err(not_the_fix("an affected release already has what it adds".to_owned()));
    }
    let file_changed_by_both = |earlier: &str, later: &str| -> Result<Option<String>> {
        let paths = git::files_changed_again(machine, repository, earlier, later)?;
        Ok(paths.into_iter().find(|path| change.changed_files.has(path)))
    };
    for other in &linked.other_commits {
        if let Some(path) = file_changed_by_both(revision, other)? {
            let detail = format!("{other:.12}, which the record also links, comes after it and changes {path} again");
            return Err(not_the_fix(detail));
        }
        // Unless the earlier commit introduced the flaw, it may be the fix, and this one only mends what that broke.
        if let Some(path) = file_changed_by_both(other, revision)?
            && !SourceChange::fetch(machine, repository, other)?.is_in_any(&linked.affected_releases)
        {
            let detail = format!("{other:.12}, which the record also links, comes before it and changes {path} too");
            return Err(not_the_fix(detail));
        }
    }
    Ok(())
}

fn not_the_fix(detail: String) -> anyhow::Error {
    Rejection::new(RejectionReason::NotTheFix, detail, "if it is the fix after all, forge it by itself").into()
}

/// What an advisory links besides the commit that is being checked.
#[derive(Default)]
struct LinkedSources {
    /// Releases that are known to have the flaw.
    affected_releases: Vec<Tree>,
    /// The full ids of the other commits that it names in the same repository.
    other_commits: Vec<String>,
}

impl LinkedSources {
    fn fetch(machine: &Machine, own_repository: &str, own_revision: &str, routes: &[LeadSource]) -> Result<Self> {
        let mut linked = Self::default();
        for route in routes {
            let Some(source) = Source::parse(&route.source)? else { continue };
            match &source {
                Source::Releases { .. } => {
                    let fetched = source.pinned(machine).and_then(|pinned| pinned.fetch(machine));
                    if let Some(releases) = none_if_missing(fetched)? {
                        linked.affected_releases.push(releases.vulnerable);
                    }
                }
                Source::Commit { repository, .. } if route.basis.is_stated() && repository == own_repository => {
                    if let Some(Source::Commit { revision, .. }) = none_if_missing(source.pinned(machine))?
                        && revision != own_revision
                    {
                        linked.other_commits.push(revision);
                    }
                }
                _ => {}
            }
        }
        Ok(linked)
    }
}

/// A source that does not exist is no evidence, and becomes `None`. One that could not be reached might be evidence,
/// so that stays an error.
fn none_if_missing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_bad_input(&error) || error.is::<Rejection>() => Ok(None),
        Err(error) => Err(error),
    }
}

/// What one commit does to a project's source code.
struct SourceChange {
    /// The whole tree before the commit.
    before: Tree,
    /// The source files that the commit adds or edits, as they are after it.
    changed_files: Tree,
}

impl SourceChange {
    fn fetch(machine: &Machine, repository: &str, revision: &str) -> Result<Self> {
        let commit = Source::Commit { repository: repository.to_owned(), revision: revision.to_owned() };
        let fetched = commit.fetch(machine)?;
        let mut changed_files = Tree::default();
        if let Some(language) = language::of_fix(&fetched.vulnerable, &fetched.upstream_fixed) {
            for (path, file) in fetched.upstream_fixed.files() {
                if fetched.vulnerable.get(path) != Some(file) && is_source(language, path, file) {
                    changed_files.set(path, Some(file.clone()));
                }
            }
        }
        Ok(Self { before: fetched.vulnerable, changed_files })
    }

    fn is_in_any(&self, releases: &[Tree]) -> bool {
        releases.iter().any(|release| self.is_in(release))
    }

    /// Whether a release has nearly all the lines that the commit adds. A release may lay its files out differently
    /// from the repository, so files are matched by name rather than by path.
    fn is_in(&self, release: &Tree) -> bool {
        let names: BTreeSet<&str> = self.changed_files.paths().map(file_name).collect();
        let mut added_count = 0;
        let mut released_count = 0;
        for name in names {
            let old_lines = lines_of_files_named(&self.before, name);
            let new_lines = lines_of_files_named(&self.changed_files, name);
            let released_lines = lines_of_files_named(release, name);
            for line in new_lines.difference(&old_lines).filter(|line| line.len() >= MIN_DISTINCTIVE_LINE_BYTES) {
                added_count += 1;
                if released_lines.contains(line) {
                    released_count += 1;
                }
            }
        }
        added_count > 0 && released_count * 100 >= added_count * MIN_PERCENT_OF_LINES_RELEASED
    }
}

fn is_source(language: &dyn Language, path: &str, file: &File) -> bool {
    language.is_code(path) && (language.embeds_tests() || !language.is_test_file(path, file.bytes()))
}

/// The trimmed lines of all files that have this name, in any folder.
fn lines_of_files_named(tree: &Tree, name: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for (path, file) in tree.files() {
        if file_name(path) == name {
            lines.extend(file.text().lines().map(|line| line.trim().to_owned()));
        }
    }
    lines
}
