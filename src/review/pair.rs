//! Lists and names a gym's review pairs.

use anyhow::Result;

use crate::error::bad_input;
use crate::record::{
    Case, Digest, FORMAT, FlawKnownBy, PairBasis, PairOrigin, PairVersion, StoredPair, TaskKind, repository_name,
};
use crate::store::{Gym, files};
use crate::text::pattern;
use crate::tree::Tree;

/// The file in a pair's folder that holds its `StoredPair`.
pub const PAIR_FILE: &str = "pair.json";

/// Two review tasks: one change with its flaw, and the same change repaired.
#[derive(Clone)]
pub struct Pair {
    /// `SUBJECT.review-ORIGIN`. A task's id adds `-flawed` or `-repaired`.
    pub name: String,
    pub basis: PairBasis,
    /// Absent for an imported pair.
    pub case: Option<Case>,
}

/// Whether this names a pair or one of its two tasks, as `demo.review-historical-flawed` does.
pub fn is_review_id(id: &str) -> bool {
    pattern!(r"(?i)\.review-(constructed|historical|imported)(-flawed|-repaired)?$").is_match(id.trim())
}

/// Stores a pair in the gym, together with any other files that it needs.
pub fn store_pair(gym: &Gym, name: &str, basis: &PairBasis, mut files: Tree) -> Result<()> {
    let stored = StoredPair { format: FORMAT, basis: basis.clone() };
    files.write(PAIR_FILE, serde_json::to_string_pretty(&stored)? + "\n");
    gym.save_pair(name, &files)
}

impl Pair {
    /// The name of the pair with this subject and origin.
    pub fn name_of(subject: &str, origin: PairOrigin) -> String {
        format!("{subject}.review-{origin}")
    }

    /// The pair that follows from a case's `implement` task, if it has one.
    fn constructed_from(case: Case) -> Option<Self> {
        if !case.tasks.iter().any(|task| task.kind == TaskKind::Implement) {
            return None;
        }
        Some(Self {
            name: Self::name_of(&case.name, PairOrigin::Constructed),
            basis: PairBasis::Constructed { case: case.name.clone() },
            case: Some(case),
        })
    }

    /// Reads a stored pair. Returns `None` if its case has been removed.
    fn load(gym: &Gym, name: &str) -> Result<Option<Self>> {
        let StoredPair { basis, .. } = files::read_versioned(&gym.pair_folder(name).join(PAIR_FILE))?;
        let case = match &basis {
            PairBasis::Historical(introduction) if !gym.has_case(&introduction.case) => return Ok(None),
            PairBasis::Historical(introduction) => Some(gym.case(&introduction.case)?),
            PairBasis::Constructed { .. } | PairBasis::Imported(_) => None,
        };
        Ok(Some(Self { name: name.to_owned(), basis, case }))
    }

    /// Every pair that the gym's selectors take, in the order of their names.
    pub fn selected(gym: &Gym) -> Result<Vec<Self>> {
        let mut pairs: Vec<Self> = gym.readable_cases()?.filter_map(Self::constructed_from).collect();
        for name in gym.pair_names()? {
            if let Some(pair) = Self::load(gym, &name)? {
                pairs.push(pair);
            }
        }
        pairs.retain(|pair| gym.is_in_shard(pair.subject()) && pair.matches_selectors(gym));
        pairs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(pairs)
    }

    fn matches_selectors(&self, gym: &Gym) -> bool {
        if let Some(case) = &self.case {
            return gym.selects(case, TaskKind::Review);
        }
        let PairBasis::Imported(entry) = &self.basis else { return false };
        let project_names = [entry.project.to_lowercase(), repository_name(&entry.repository)];
        gym.selects_imported_pair(&project_names, &entry.cwe)
    }

    /// The pair that an id names, and the version too if the id names a task.
    pub fn named(gym: &Gym, id: &str) -> Result<(Self, Option<PairVersion>)> {
        let id = id.trim().to_lowercase();
        let (name, version) = split_version(&id);
        let Some(pair) = Self::find(gym, name)? else {
            let cause = format!("there is no review task `{id}`");
            return Err(bad_input(cause, "`auraforge list --kind review` shows them"));
        };
        Ok((pair, version))
    }

    /// The pair and version of a task. The name of a whole pair is an error.
    pub fn of_task(gym: &Gym, id: &str) -> Result<(Self, PairVersion)> {
        let (pair, version) = Self::named(gym, id)?;
        let Some(version) = version else {
            return Err(bad_input(format!("{} is a pair of tasks", pair.name), "add -flawed or -repaired"));
        };
        Ok((pair, version))
    }

    fn find(gym: &Gym, name: &str) -> Result<Option<Self>> {
        let constructed_suffix = Self::name_of("", PairOrigin::Constructed);
        if let Some(case) = name.strip_suffix(&constructed_suffix)
            && gym.has_case(case)
        {
            return Ok(Self::constructed_from(gym.case(case)?));
        }
        if gym.pair_names()?.iter().any(|stored| stored == name) {
            return Self::load(gym, name);
        }
        Ok(None)
    }

    /// The pairs of these tasks, pairs or cases. With no id given, every selected pair.
    pub fn all_named(gym: &Gym, ids: &[String]) -> Result<Vec<Self>> {
        let mut pairs = if ids.is_empty() { Self::selected(gym)? } else { Vec::new() };
        for id in ids {
            if gym.has_case(id) {
                pairs.extend(Self::selected(gym)?.into_iter().filter(|pair| pair.subject() == id));
            } else {
                let (pair, _version) = Self::named(gym, id)?;
                pairs.push(pair);
            }
        }
        pairs.sort_by(|one, other| one.name.cmp(&other.name));
        pairs.dedup_by(|one, other| one.name == other.name);
        pairs.retain(|pair| gym.is_in_shard(pair.subject()));
        Ok(pairs)
    }

    pub fn origin(&self) -> PairOrigin {
        match self.basis {
            PairBasis::Constructed { .. } => PairOrigin::Constructed,
            PairBasis::Historical(_) => PairOrigin::Historical,
            PairBasis::Imported(_) => PairOrigin::Imported,
        }
    }

    /// Whether we saw the flaw by running tests, or take a benchmark's word for it.
    pub fn presence(&self) -> FlawKnownBy {
        if self.origin() == PairOrigin::Imported { FlawKnownBy::Asserted } else { FlawKnownBy::Executed }
    }

    /// The name of the pair's case or roster entry. Criteria are stored under it, so a case's pairs share them.
    pub fn subject(&self) -> &str {
        self.name.rsplit_once(".review-").map_or(&self.name, |(subject, _)| subject)
    }

    /// The id of the task that reviews this version.
    pub fn task_id(&self, version: PairVersion) -> String {
        format!("{}-{version}", self.name)
    }

    /// A hash of all that the reviewer of this version is shown.
    pub fn task_hash(&self, version: PairVersion) -> Digest {
        let first_case_task = self.case.as_ref().and_then(|case| case.tasks.first());
        let case_hash = first_case_task.map(|task| task.hash);
        let basis_hash = match &self.basis {
            PairBasis::Constructed { .. } => None,
            PairBasis::Historical(introduction) => Some(Digest::of_value(&(introduction.trees, &introduction.message))),
            PairBasis::Imported(entry) => Some(Digest::of_value(&(entry.flawed, entry.repaired))),
        };
        Digest::of_value(&(TaskKind::Review, version, case_hash, basis_hash))
    }

    /// The flaw's CWE labels.
    pub fn cwe(&self) -> &[String] {
        match (&self.case, &self.basis) {
            (Some(case), _) => &case.cwe,
            (None, PairBasis::Imported(entry)) => &entry.cwe,
            (None, _) => &[],
        }
    }
}

/// Splits an id into the pair's name and the version at its end, if there is one.
fn split_version(id: &str) -> (&str, Option<PairVersion>) {
    for version in PairVersion::BOTH {
        if let Some(name) = id.strip_suffix(&format!("-{version}")) {
            return (name, Some(version));
        }
    }
    (id, None)
}
