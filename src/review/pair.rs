//! A gym's review pairs: one change with its flaw, and the same change repaired.

use anyhow::Result;

use crate::error::bad_input;
use crate::record::{Case, Digest, Kind, PairBasis, PairOrigin, Presence, StoredPair, Version, repository_name};
use crate::store::{Gym, files};
use crate::text::pattern;

#[derive(Clone)]
pub struct Pair {
    pub name: String,
    pub basis: PairBasis,
    /// Absent for an imported pair.
    pub case: Option<Case>,
}

/// Whether this names a pair or one of its two tasks.
pub fn is_review_id(id: &str) -> bool {
    pattern!(r"(?i)\.review-(constructed|historical|imported)(-flawed|-repaired)?$").is_match(id.trim())
}

impl Pair {
    pub fn name_of(subject: &str, origin: PairOrigin) -> String {
        format!("{subject}.review-{origin}")
    }

    fn constructed(case: Case) -> Option<Self> {
        let (name, basis) =
            (Self::name_of(&case.name, PairOrigin::Constructed), PairBasis::Constructed { case: case.name.clone() });
        case.tasks.iter().any(|task| task.kind == Kind::Implement).then_some(Self { name, basis, case: Some(case) })
    }

    /// `None` if its case has been removed.
    fn stored(gym: &Gym, name: &str) -> Result<Option<Self>> {
        let StoredPair { basis, .. } = files::read_versioned(&gym.pair_folder(name).join("pair.json"))?;
        let case = match &basis {
            PairBasis::Historical(found) if !gym.has_case(&found.case) => return Ok(None),
            PairBasis::Historical(found) => Some(gym.case(&found.case)?),
            _ => None,
        };
        Ok(Some(Self { name: name.to_owned(), basis, case }))
    }

    /// Every pair that the gym's selectors take, in the order of their names.
    pub fn selected(gym: &Gym) -> Result<Vec<Self>> {
        let mut pairs: Vec<Self> = gym.readable_cases()?.filter_map(Self::constructed).collect();
        for name in gym.pair_names()? {
            pairs.extend(Self::stored(gym, &name)?);
        }
        pairs.retain(|pair| gym.is_in_shard(pair.subject()));
        pairs.retain(|pair| match (&pair.case, &pair.basis) {
            (Some(case), _) => gym.takes(case, Kind::Review),
            (None, PairBasis::Imported(entry)) => {
                gym.takes_import(&[entry.project.to_lowercase(), repository_name(&entry.repository)], &entry.cwe)
            }
            (None, _) => false,
        });
        pairs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(pairs)
    }

    /// The pair that an id names, and the version too if it names a task.
    pub fn named(gym: &Gym, id: &str) -> Result<(Self, Option<Version>)> {
        let id = id.trim().to_lowercase();
        let version = Version::BOTH.into_iter().find(|version| id.ends_with(&format!("-{version}")));
        let name = version.map_or(id.as_str(), |version| &id[..id.len() - version.to_string().len() - 1]);
        let pair = match name.strip_suffix(&Self::name_of("", PairOrigin::Constructed)) {
            Some(case) if gym.has_case(case) => Self::constructed(gym.case(case)?),
            _ if gym.pair_names()?.iter().any(|stored| stored == name) => Self::stored(gym, name)?,
            _ => None,
        };
        let unknown =
            || bad_input(format!("there is no review task `{id}`"), "`auraforge list --kind review` shows them");
        Ok((pair.ok_or_else(unknown)?, version))
    }

    /// The pairs of these tasks or cases, or with none given every selected pair.
    pub fn all_named(gym: &Gym, ids: &[String]) -> Result<Vec<Self>> {
        let of_id = |id: &String| match gym.has_case(id) {
            true => Ok(Self::selected(gym)?.into_iter().filter(|pair| pair.subject() == id).collect()),
            false => Ok(vec![Self::named(gym, id)?.0]),
        };
        let mut pairs = if ids.is_empty() {
            Self::selected(gym)?
        } else {
            ids.iter().map(of_id).collect::<Result<Vec<_>>>()?.concat()
        };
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

    pub fn presence(&self) -> Presence {
        if self.origin() == PairOrigin::Imported { Presence::Asserted } else { Presence::Executed }
    }

    /// What its flaw's criteria are kept under: a case's pairs share them.
    pub fn subject(&self) -> &str {
        self.name.rsplit_once(".review-").map_or(&self.name, |(subject, _)| subject)
    }

    pub fn task(&self, version: Version) -> String {
        format!("{}-{version}", self.name)
    }

    /// Covers all that the reviewer is shown.
    pub fn task_hash(&self, version: Version) -> Digest {
        let case = self.case.iter().flat_map(|case| &case.tasks).map(|task| task.hash).next();
        let own = match &self.basis {
            PairBasis::Constructed { .. } => None,
            PairBasis::Historical(found) => Some(Digest::of_value(&(found.trees, &found.message))),
            PairBasis::Imported(entry) => Some(Digest::of_value(&(entry.flawed, entry.repaired))),
        };
        Digest::of_value(&(Kind::Review, version, case, own))
    }

    pub fn cwe(&self) -> &[String] {
        match (&self.case, &self.basis) {
            (Some(case), _) => &case.cwe,
            (None, PairBasis::Imported(entry)) => &entry.cwe,
            (None, _) => &[],
        }
    }
}
