//! Stores a case's historical pair, restores its trees, and checks that it still holds.

use anyhow::Result;

use super::flaw_detector::{FlawDetector, Observation};
use super::search::tree_at;
use crate::error::failure;
use crate::grade::OpenCase;
use crate::machine::Machine;
use crate::record::{Introduction, PairBasis, PairOrigin, PairVersion, StoredPair};
use crate::review::change::ChangeTrees;
use crate::review::pair::{PAIR_FILE, Pair, store_pair};
use crate::source::history::History;
use crate::store::{Gym, files};
use crate::tree::Tree;

fn pair_name(case: &str) -> String {
    Pair::name_of(case, PairOrigin::Historical)
}

/// The ids of the two tasks of a case's historical pair.
pub fn task_ids(case: &str) -> [String; 2] {
    PairVersion::BOTH.map(|version| format!("{}-{version}", pair_name(case)))
}

pub fn store(gym: &Gym, introduction: &Introduction) -> Result<()> {
    let basis = PairBasis::Historical(introduction.clone());
    store_pair(gym, &pair_name(&introduction.case), &basis, Tree::default())
}

pub fn remove(gym: &Gym, case: &str) -> Result<()> {
    files::remove(&gym.pair_folder(&pair_name(case)))
}

/// Reads a case's historical pair, if it has one.
pub fn load_introduction(gym: &Gym, case: &str) -> Result<Option<Introduction>> {
    let file = gym.pair_folder(&pair_name(case)).join(PAIR_FILE);
    if !file.exists() {
        return Ok(None);
    }
    let pair: StoredPair = files::read_versioned(&file)?;
    match pair.basis {
        PairBasis::Historical(introduction) => Ok(Some(introduction)),
        PairBasis::Constructed { .. } | PairBasis::Imported(_) => Ok(None),
    }
}

/// A pair's trees, from the cache or else from the repository. They must be the very trees that were tested.
pub fn restore_trees(case: &OpenCase, introduction: &Introduction) -> Result<ChangeTrees> {
    let machine = case.environment.machine;
    let digests = introduction.trees;
    let cached_before = machine.cache.tree(digests.introducing_parent);
    let cached_flawed = machine.cache.tree(digests.introducing);
    let (before, flawed) = match cached_before.zip(cached_flawed) {
        Some(cached) => cached,
        None => fetch_parent_and_commit(case, introduction)?,
    };
    // A patch that no longer applies gives an empty tree, which fails the check below.
    let repaired = machine.toolchain.git()?.apply_stored(&flawed, &introduction.repair_patch)?.unwrap_or_default();
    let are_the_tested_trees = before.digest() == digests.introducing_parent
        && flawed.digest() == digests.introducing
        && repaired.digest() == digests.repaired;
    if !are_the_tested_trees {
        return Err(failure(
            format!("the historical pair of {} no longer gives the trees that were tested", introduction.case),
            "restore its pair.json, or run `auraforge trace --force` on the case",
        ));
    }
    Ok(ChangeTrees { before, flawed, repaired })
}

/// Reads the trees of the introducing commit's parent and of the commit itself, and caches them.
fn fetch_parent_and_commit(case: &OpenCase, introduction: &Introduction) -> Result<(Tree, Tree)> {
    let machine = case.environment.machine;
    let history = History::fetch(machine, &introduction.repository, Some(&introduction.commit))?;
    let before = tree_at(case, &history, introduction.parent.as_deref())?;
    let flawed = tree_at(case, &history, Some(&introduction.commit))?;
    machine.cache.save_tree(&before)?;
    machine.cache.save_tree(&flawed)?;
    Ok((before, flawed))
}

/// Brings the trees of a gym's historical pairs into the cache.
pub fn cache_trees(machine: &Machine, gym: &Gym) -> Result<()> {
    for name in gym.case_names()? {
        if let Some(introduction) = load_introduction(gym, &name)? {
            let case = OpenCase::open(machine, gym.case_files(&name)?)?;
            restore_trees(&case, &introduction)?;
        }
    }
    Ok(())
}

/// Runs a stored pair's tests again. Returns why the pair no longer holds on this machine, if it does not.
pub fn verify(case: &OpenCase, introduction: &Introduction) -> Result<Option<String>> {
    let suite = introduction.suite;
    if !case.files.case.exam.security_suites().contains(&suite) {
        return Ok(Some(format!("the case no longer has the {suite} suite, which confirmed it")));
    }
    let detector = FlawDetector::new(case, suite)?;
    match detector.confirm(&restore_trees(case, introduction)?)? {
        Observation::Confirmed(_) => Ok(None),
        Observation::Rejected(reason) => Ok(Some(reason)),
    }
}
