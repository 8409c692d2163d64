//! Finds the commit that brought a case's flaw in, and makes a historical pair of it.

use anyhow::Result;

use super::Pair;
use super::backport::repairs;
use super::sighting::{Confirmation, Lookout};
use crate::error::{bad_input, failure};
use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::model::Checked;
use crate::progress;
use crate::record::{
    FORMAT, Introduction, IntroductionTrees, Origin, PairBasis, PairOrigin, Search, StoredPair, SuiteName,
};
use crate::source::history::History;
use crate::store::{Gym, files};
use crate::text::pattern;
use crate::tree::{Tree, diff};

const MOST_SUSPECTS: usize = 3;

struct Tracer<'a> {
    case: &'a OpenCase<'a>,
    history: History<'a>,
    lookout: Lookout<'a>,
}

/// The inner error says why no commit could be confirmed.
pub fn trace(case: &OpenCase, repository: Option<&str>, suite: SuiteName) -> Result<Checked<Introduction>> {
    let stored = &case.files.case;
    let (known, parent) = match &stored.origin {
        Origin::Commit { repository, parent, .. } => (Some(repository.clone()), Some(parent.as_str())),
        Origin::Releases { .. } => (stored.repository.as_ref().map(|name| format!("https://{name}")), None),
    };
    let unknown =
        || bad_input(format!("{} names no repository", stored.name), "give its URL or a clone with --repository");
    let history =
        History::fetch(case.environment.machine, repository.or(known.as_deref()).ok_or_else(unknown)?, parent)?;
    let tracer = Tracer { case, history, lookout: Lookout::new(case, suite)? };
    let Some(start) = tracer.start()? else {
        return Ok(Err("no commit was found that holds the vulnerable release and shows its flaw".to_owned()));
    };
    for suspect in tracer.suspects(&start)? {
        if tracer.has_flaw(&suspect)?
            && !tracer.history.parent(&suspect).map_or(Ok(false), |parent| tracer.has_flaw(&parent))?
        {
            return tracer.confirm(&suspect, Search::Blame);
        }
    }
    tracer.confirm(&tracer.bisect(&start)?, Search::Bisection)
}

pub fn keep(gym: &Gym, found: &Introduction) -> Result<()> {
    let (name, mut files) = (Pair::name_of(&found.case, PairOrigin::Historical), Tree::default());
    let stored = StoredPair { format: FORMAT, basis: PairBasis::Historical(found.clone()) };
    files.write("pair.json", serde_json::to_string_pretty(&stored)? + "\n");
    gym.keep_pair(&name, &files)
}

pub fn stored(gym: &Gym, case: &str) -> Result<Option<Introduction>> {
    let file = gym.pair_folder(&Pair::name_of(case, PairOrigin::Historical)).join("pair.json");
    let stored: Option<StoredPair> = file.exists().then(|| files::read_versioned(&file)).transpose()?;
    Ok(stored.and_then(|stored| if let PairBasis::Historical(found) = stored.basis { Some(found) } else { None }))
}

/// The parent's, the commit's and the repaired tree, from the cache or else from the repository.
pub fn restore(case: &OpenCase, found: &Introduction) -> Result<[Tree; 3]> {
    let (machine, IntroductionTrees { introducing_parent, introducing, repaired }) =
        (case.environment.machine, found.trees);
    let [parent, flawed] = match [introducing_parent, introducing].map(|digest| machine.cache.tree(digest)) {
        [Some(parent), Some(flawed)] => [parent, flawed],
        _ => {
            let history = History::fetch(machine, &found.repository, Some(&found.commit))?;
            let trees =
                [tree_at(case, &history, found.parent.as_deref())?, tree_at(case, &history, Some(&found.commit))?];
            trees.iter().try_for_each(|tree| machine.cache.keep_tree(tree))?;
            trees
        }
    };
    let mended = machine.toolchain.git()?.apply_stored(&flawed, &found.repair_patch)?.unwrap_or_default();
    let trees = [parent, flawed, mended];
    match trees.each_ref().map(Tree::digest) == [introducing_parent, introducing, repaired] {
        true => Ok(trees),
        false => Err(failure(
            format!("the historical pair of {} no longer gives the trees that were tested", found.case),
            "restore its pair.json, or run `auraforge trace --force` on the case",
        )),
    }
}

/// Brings the trees of a gym's historical pairs into the cache.
pub fn gather(machine: &Machine, gym: &Gym) -> Result<()> {
    for name in gym.case_names()? {
        if let Some(found) = stored(gym, &name)? {
            restore(&OpenCase::open(machine, gym.case_files(&name)?)?, &found)?;
        }
    }
    Ok(())
}

/// Why a stored pair no longer holds on this machine, if it does not.
pub fn verify(case: &OpenCase, found: &Introduction) -> Result<Option<String>> {
    if !case.files.case.exam.judges().contains(&found.suite) {
        return Ok(Some(format!("the case no longer has the {} suite, which confirmed it", found.suite)));
    }
    Ok(Lookout::new(case, found.suite)?.confirm(restore(case, found)?.each_ref())?.err())
}

/// Without compiled output, which no test gets either.
fn tree_at(case: &OpenCase, history: &History, commit: Option<&str>) -> Result<Tree> {
    Ok(case.project.without_build_output(&commit.map(|commit| history.tree(commit)).transpose()?.unwrap_or_default()))
}

impl Tracer<'_> {
    fn fixed_paths(&self) -> impl Iterator<Item = &str> {
        self.case.project.vulnerable.changed_paths(&self.case.reference).into_iter()
    }

    fn has_flaw(&self, commit: &str) -> Result<bool> {
        progress::step(format!("testing {commit:.12}"));
        self.lookout.shows_the_flaw(&tree_at(self.case, &self.history, Some(commit))?)
    }

    /// A commit that is known, by running the tests, to have the flaw.
    fn start(&self) -> Result<Option<String>> {
        let candidates = match &self.case.files.case.origin {
            Origin::Commit { parent, .. } => vec![parent.clone()],
            Origin::Releases { old, .. } => {
                let files: Vec<_> =
                    self.fixed_paths().filter_map(|path| self.case.project.vulnerable.get(path)).collect();
                self.history.releasing(&old.version, &files)?
            }
        };
        for commit in candidates {
            if self.has_flaw(&commit)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// Whoever last wrote the lines that the fix changes or stands between, newest first.
    fn suspects(&self, start: &str) -> Result<Vec<String>> {
        let (tree, mut suspects) = (tree_at(self.case, &self.history, Some(start))?, Vec::new());
        let repaired = repairs(self.case, &tree)?.into_iter().next().unwrap_or_else(|| tree.clone());
        for path in tree.changed_paths(&repaired).into_iter().filter(|path| tree.has(path)) {
            let patch = diff::of_file(&tree, &repaired, path);
            let spans = pattern!(r"(?m)^@@ -([1-9]\d*),([1-9]\d*) ").captures_iter(&patch).filter_map(|hunk| {
                let (first, length): (usize, usize) = (hunk[1].parse().ok()?, hunk[2].parse().ok()?);
                Some((first, first + length - 1))
            });
            suspects.extend(self.history.blame(start, path, &spans.collect::<Vec<_>>()));
        }
        suspects.sort();
        suspects.dedup();
        Ok(suspects.into_iter().rev().map(|(_, commit)| commit).take(MOST_SUSPECTS).collect())
    }

    /// Strides grow from the newest commit, so that of a flaw which came twice, the later coming is found.
    fn bisect(&self, start: &str) -> Result<String> {
        let line = self.history.main_line(start)?;
        let (mut flawed, mut stride) = (0, 1);
        while flawed + stride < line.len() && self.has_flaw(&line[flawed + stride])? {
            (flawed, stride) = (flawed + stride, stride * 2);
        }
        let mut other = (flawed + stride).min(line.len());
        while other - flawed > 1 {
            let middle = flawed.midpoint(other);
            *(if self.has_flaw(&line[middle])? { &mut flawed } else { &mut other }) = middle;
        }
        match self.history.merged(&line[flawed]) {
            Some(branch) if self.has_flaw(&branch)? => self.bisect(&branch),
            _ => Ok(line[flawed].clone()),
        }
    }

    fn confirm(&self, commit: &str, found_by: Search) -> Result<Checked<Introduction>> {
        if self.history.is_cut_off_at(commit) {
            return Ok(Err("the flaw is older than this shallow clone; run `git fetch --unshallow` in it".to_owned()));
        }
        progress::step(format!("confirming {commit:.12}"));
        let parent = self.history.parent(commit);
        let (before, flawed) =
            (tree_at(self.case, &self.history, parent.as_deref())?, tree_at(self.case, &self.history, Some(commit))?);
        let mut first_fault = None;
        for repaired in repairs(self.case, &flawed)? {
            let confirmed = self.lookout.confirm([&before, &flawed, &repaired])?;
            let Ok(Confirmation { on_parent, witnesses }) =
                confirmed.map_err(|fault| _ = first_fault.get_or_insert(fault))
            else {
                continue;
            };
            if repaired == before {
                return Ok(Err(format!(
                    "{commit:.12} brings in the flaw and nothing else, so repaired it is no change at all"
                )));
            }
            [&before, &flawed].into_iter().try_for_each(|tree| self.case.environment.machine.cache.keep_tree(tree))?;
            return Ok(Ok(Introduction {
                case: self.case.files.case.name.clone(),
                repository: self.history.repository.clone(),
                commit: commit.to_owned(),
                parent,
                message: self.history.message(commit)?,
                found_by,
                on_parent,
                suite: self.lookout.suite,
                witnesses,
                trees: IntroductionTrees {
                    introducing_parent: before.digest(),
                    introducing: flawed.digest(),
                    repaired: repaired.digest(),
                },
                repair_patch: diff::between(&flawed, &repaired),
            }));
        }
        let fault = first_fault.unwrap_or("the fix cannot be carried back to it".to_owned());
        Ok(Err(format!("the flaw first shows at {commit:.12}, but {fault}")))
    }
}
