//! Finds the commit that brought a case's flaw in: first by `git blame`, which is cheap, and then by bisection.

use anyhow::Result;

use super::backport::candidate_repairs;
use super::flaw_detector::{Confirmation, FlawDetector, Observation};
use crate::error::bad_input;
use crate::grade::OpenCase;
use crate::progress;
use crate::record::{Introduction, IntroductionTrees, Origin, SearchMethod, SuiteName};
use crate::review::change::ChangeTrees;
use crate::source::history::History;
use crate::text::pattern;
use crate::tree::{Tree, diff};

/// How many commits from `git blame` are tested before we bisect.
const MAX_BLAMED_COMMITS: usize = 3;

/// The result of searching for the commit that brought a flaw in.
pub enum TraceOutcome {
    Confirmed(Box<Introduction>),
    /// Why no commit could be confirmed.
    Unconfirmed(String),
}

/// Searches `repository`, or else the one that the case names, with the security tests of `suite`.
pub fn find_introduction(case: &OpenCase, repository: Option<&str>, suite: SuiteName) -> Result<TraceOutcome> {
    let history = fetch_history(case, repository)?;
    let search = CommitSearch { case, history, detector: FlawDetector::new(case, suite)? };
    let Some(start) = search.known_flawed_commit()? else {
        let reason = "no commit was found that holds the vulnerable release and shows its flaw";
        return Ok(TraceOutcome::Unconfirmed(reason.to_owned()));
    };
    for commit in search.blamed_commits(&start)? {
        if search.has_flaw(&commit)? && !search.parent_has_flaw(&commit)? {
            return search.confirm(&commit, SearchMethod::Blame);
        }
    }
    search.confirm(&search.bisect(&start)?, SearchMethod::Bisection)
}

fn fetch_history<'a>(case: &OpenCase<'a>, given_repository: Option<&str>) -> Result<History<'a>> {
    let stored = &case.files.case;
    let (own_repository, needed_commit) = match &stored.origin {
        Origin::Commit { repository, parent, .. } => (Some(repository.clone()), Some(parent.as_str())),
        Origin::Releases { .. } => (stored.repository.as_ref().map(|name| format!("https://{name}")), None),
    };
    let Some(repository) = given_repository.or(own_repository.as_deref()) else {
        let cause = format!("{} names no repository", stored.name);
        return Err(bad_input(cause, "give its URL or a clone with --repository"));
    };
    History::fetch(case.environment.machine, repository, needed_commit)
}

/// A commit's files without build output, which no test gets either. `None` stands for the first commit's parent.
pub fn tree_at(case: &OpenCase, history: &History, commit: Option<&str>) -> Result<Tree> {
    let tree = match commit {
        Some(commit) => history.tree(commit)?,
        None => Tree::default(),
    };
    Ok(case.project.without_build_output(&tree))
}

struct CommitSearch<'a> {
    case: &'a OpenCase<'a>,
    history: History<'a>,
    detector: FlawDetector<'a>,
}

impl CommitSearch<'_> {
    fn tree(&self, commit: &str) -> Result<Tree> {
        tree_at(self.case, &self.history, Some(commit))
    }

    fn has_flaw(&self, commit: &str) -> Result<bool> {
        progress::step(format!("testing {commit:.12}"));
        self.detector.shows_flaw(&self.tree(commit)?)
    }

    fn parent_has_flaw(&self, commit: &str) -> Result<bool> {
        match self.history.parent(commit) {
            Some(parent) => self.has_flaw(&parent),
            None => Ok(false),
        }
    }

    /// A commit to search back from, on which the tests show the flaw.
    fn known_flawed_commit(&self) -> Result<Option<String>> {
        let candidates = match &self.case.files.case.origin {
            Origin::Commit { parent, .. } => vec![parent.clone()],
            Origin::Releases { old, .. } => {
                let vulnerable = &self.case.project.vulnerable;
                let fixed_paths = vulnerable.changed_paths(&self.case.reference);
                let files: Vec<_> = fixed_paths.into_iter().filter_map(|path| vulnerable.get(path)).collect();
                self.history.commits_for_release(&old.version, &files)?
            }
        };
        for commit in candidates {
            if self.has_flaw(&commit)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// The commits that last wrote the lines that the fix changes or stands between, newest first.
    fn blamed_commits(&self, start: &str) -> Result<Vec<String>> {
        let tree = self.tree(start)?;
        let repairs = candidate_repairs(self.case, &tree)?;
        let Some(repaired) = repairs.first() else { return Ok(Vec::new()) };
        let mut dated_commits = Vec::new();
        for path in tree.changed_paths(repaired) {
            if tree.has(path) {
                let lines = old_line_ranges(&diff::of_file(&tree, repaired, path));
                dated_commits.extend(self.history.blame(start, path, &lines));
            }
        }
        dated_commits.sort();
        dated_commits.dedup();
        let newest_first = dated_commits.into_iter().rev().map(|(_time, commit)| commit);
        Ok(newest_first.take(MAX_BLAMED_COMMITS).collect())
    }

    /// The oldest commit of the run of flawed commits that ends at `start`.
    fn bisect(&self, start: &str) -> Result<String> {
        let newest_first = self.history.first_parent_chain(start)?;

        // Strides grow from the newest commit, so that if the flaw was brought in twice, the later time is found.
        let mut flawed = 0;
        let mut stride = 1;
        while flawed + stride < newest_first.len() && self.has_flaw(&newest_first[flawed + stride])? {
            flawed += stride;
            stride *= 2;
        }

        let mut unflawed = (flawed + stride).min(newest_first.len());
        while unflawed - flawed > 1 {
            let middle = flawed.midpoint(unflawed);
            if self.has_flaw(&newest_first[middle])? {
                flawed = middle;
            } else {
                unflawed = middle;
            }
        }

        // A merge only carries the flaw in from its branch, so the search goes on there.
        let commit = &newest_first[flawed];
        if let Some(branch_tip) = self.history.merged_tip(commit)
            && self.has_flaw(&branch_tip)?
        {
            return self.bisect(&branch_tip);
        }
        Ok(commit.clone())
    }

    /// Looks for a repair of the commit with which the tests confirm that it brought the flaw in.
    fn confirm(&self, commit: &str, found_by: SearchMethod) -> Result<TraceOutcome> {
        if self.history.is_shallow_boundary(commit) {
            let reason = "the flaw is older than this shallow clone; run `git fetch --unshallow` in it";
            return Ok(TraceOutcome::Unconfirmed(reason.to_owned()));
        }
        progress::step(format!("confirming {commit:.12}"));
        let mut trees = ChangeTrees {
            before: tree_at(self.case, &self.history, self.history.parent(commit).as_deref())?,
            flawed: self.tree(commit)?,
            repaired: Tree::default(),
        };
        let mut first_rejection = None;
        for repaired in candidate_repairs(self.case, &trees.flawed)? {
            trees.repaired = repaired;
            match self.detector.confirm(&trees)? {
                Observation::Confirmed(confirmation) => return self.accept(commit, found_by, &trees, confirmation),
                Observation::Rejected(reason) => {
                    first_rejection.get_or_insert(reason);
                }
            }
        }
        let reason = first_rejection.as_deref().unwrap_or("the fix cannot be carried back to it");
        Ok(TraceOutcome::Unconfirmed(format!("the flaw first shows at {commit:.12}, but {reason}")))
    }

    /// Caches a confirmed commit's trees and describes it, unless its repaired version leaves nothing to review.
    fn accept(
        &self,
        commit: &str,
        found_by: SearchMethod,
        trees: &ChangeTrees,
        confirmation: Confirmation,
    ) -> Result<TraceOutcome> {
        if trees.repaired == trees.before {
            return Ok(TraceOutcome::Unconfirmed(format!(
                "{commit:.12} brings in the flaw and nothing else, so repaired it is no change at all"
            )));
        }
        let cache = &self.case.environment.machine.cache;
        cache.save_tree(&trees.before)?;
        cache.save_tree(&trees.flawed)?;
        Ok(TraceOutcome::Confirmed(Box::new(Introduction {
            case: self.case.files.case.name.clone(),
            repository: self.history.repository.clone(),
            commit: commit.to_owned(),
            parent: self.history.parent(commit),
            message: self.history.message(commit)?,
            found_by,
            on_parent: confirmation.on_parent,
            suite: self.detector.suite,
            witnesses: confirmation.witnesses,
            trees: IntroductionTrees {
                introducing_parent: trees.before.digest(),
                introducing: trees.flawed.digest(),
                repaired: trees.repaired.digest(),
            },
            repair_patch: diff::between(&trees.flawed, &trees.repaired),
        })))
    }
}

/// The first and last line that each hunk covers in the old file: (10, 16) for `@@ -10,7 +10,9 @@`.
fn old_line_ranges(patch: &str) -> Vec<(usize, usize)> {
    let mut ranges = Vec::new();
    for header in pattern!(r"(?m)^@@ -([1-9]\d*),([1-9]\d*) ").captures_iter(patch) {
        if let Ok(first) = header[1].parse::<usize>()
            && let Ok(length) = header[2].parse::<usize>()
        {
            ranges.push((first, first + length - 1));
        }
    }
    ranges
}
