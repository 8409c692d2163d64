//! All that the feeds say of one flaw, and the sources in which its fix may lie.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Source, registry};
use crate::record::{Advisory, Basis, FORMAT, Lead, Route, repository_name};
use crate::text::pattern;

/// Each costs a download and an environment.
const MOST_COMMITS: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Flaw {
    /// Empty for a row that only adds to what records say.
    pub records: Vec<String>,
    pub advisory: Advisory,
    pub year: Option<i16>,
    pub is_withdrawn: bool,
    pub is_malware: bool,
    /// The affected lines of packages that we can fetch.
    pub lines: Vec<Line>,
    pub commits: Vec<Commit>,
    /// The hashes of commits that are said to have brought the flaw in.
    pub introducing: Vec<String>,
    pub repository: Option<String>,
    /// It names packages, and none of them in a registry that we know.
    pub is_foreign: bool,
}

/// A run of affected releases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    pub registry: String,
    pub package: String,
    pub introduced: Option<String>,
    pub last_affected: Option<String>,
    pub fixed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub repository: String,
    pub hash: String,
    pub basis: Basis,
    pub relevance: Option<u32>,
}

impl Commit {
    /// A record must not be able to point us at a folder of this machine.
    pub fn new(repository: &str, hash: &str, basis: Basis) -> Option<Self> {
        let (repository, hash) =
            (repository.trim().trim_end_matches('/').trim_end_matches(".git"), hash.trim().to_lowercase());
        let repository = pattern!(r"^(?:https?|git)://(?:www\.)?([\w.-]+(?::\d+)?/[^\s@]+)$").captures(repository)?;
        let is_hash = (7..=40).contains(&hash.len()) && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hash.then(|| Self { repository: format!("https://{}", &repository[1]), hash, basis, relevance: None })
    }

    pub fn linked(url: &str, basis: Basis) -> Option<Self> {
        let parts =
            pattern!(r"^(\w+://.+?)(?:/-)?(?:/pull/\d+)?/commits?/([0-9a-fA-F]{7,40})\b").captures(url.trim())?;
        Self::new(&parts[1], &parts[2], basis)
    }
}

fn is_same_commit(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

fn add_new(list: &mut Vec<String>, more: Vec<String>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Flaw {
    /// Takes in another record of the same flaw.
    pub fn merge(&mut self, other: Self) {
        let (own, theirs) = (&mut self.advisory, other.advisory);
        add_new(&mut own.ids, theirs.ids);
        add_new(&mut own.cwe, theirs.cwe);
        add_new(&mut own.packages, theirs.packages);
        add_new(&mut own.links, theirs.links);
        add_new(&mut own.fixed_versions, theirs.fixed_versions);
        for (text, other) in [(&mut own.summary, theirs.summary), (&mut own.details, theirs.details)] {
            if other.len() > text.len() {
                *text = other;
            }
        }
        self.records.extend(other.records);
        self.lines.extend(other.lines);
        self.commits.extend(other.commits);
        self.introducing.extend(other.introducing);
        self.year = self.year.into_iter().chain(other.year).min();
        self.repository = self.repository.take().or(other.repository);
        self.is_malware |= other.is_malware;
        self.is_foreign = (self.is_foreign || other.is_foreign) && self.lines.is_empty();
    }

    /// The year of its CVE, or else of its record.
    pub fn year(&self) -> Option<i16> {
        let years = self.advisory.ids.iter().filter_map(|id| id.strip_prefix("CVE-")?.get(..4)?.parse().ok());
        years.min().or(self.year)
    }

    /// The lines of the first package that has a fix, the latest first.
    pub fn fixed_lines(&self) -> Vec<&Line> {
        let Some(first) = self.lines.iter().find(|line| line.fixed.is_some()).or(self.lines.first()) else {
            return Vec::new();
        };
        let mut lines: Vec<&Line> = self
            .lines
            .iter()
            .filter(|line| (&line.registry, &line.package) == (&first.registry, &first.package))
            .collect();
        let order = |one: &Option<String>, other: &Option<String>| match (one, other) {
            (Some(one), Some(other)) => {
                registry(&first.registry).and_then(|registry| registry.compare(other, one)).unwrap_or(Ordering::Equal)
            }
            _ => other.is_some().cmp(&one.is_some()),
        };
        lines.sort_by(|one, other| {
            order(&one.fixed, &other.fixed).then_with(|| order(&one.last_affected, &other.last_affected))
        });
        // Where records disagree, a "fixed" release that a later line calls affected is no backport.
        lines.dedup_by(|line, later| {
            line.fixed == later.fixed || (line.fixed.is_some() && order(&line.fixed, &later.introduced).is_le())
        });
        lines
    }

    pub fn routes(&self) -> Vec<Route> {
        let mut routes = Vec::new();
        for (index, Line { registry, package, last_affected, fixed, .. }) in
            self.fixed_lines().into_iter().enumerate().take(2)
        {
            let basis = match (fixed, index) {
                (Some(_), 0) => Basis::FixedRelease,
                (Some(_), _) => Basis::Backport,
                (None, _) => Basis::NextRelease,
            };
            let [old, new] = [last_affected, fixed].map(|version| version.as_deref().unwrap_or_default());
            routes.push(Route { source: format!("{registry}:{package}@{old}..{new}"), basis });
        }
        let mut commits: Vec<&Commit> = self.commits.iter().collect();
        commits.sort_by_key(|commit| (commit.basis, std::cmp::Reverse((commit.relevance, commit.hash.len()))));
        let mut taken: Vec<&str> = Vec::new();
        for Commit { repository, hash, basis, .. } in commits {
            let is_known = taken
                .iter()
                .copied()
                .chain(self.introducing.iter().map(String::as_str))
                .any(|other| is_same_commit(hash, other));
            if !is_known && taken.len() < MOST_COMMITS {
                taken.push(hash);
                routes.push(Route { source: format!("git:{repository}@{hash}"), basis: *basis });
            }
        }
        routes.retain(|route| Source::parse(&route.source).is_ok_and(|source| source.is_some()));
        routes.sort_by_key(|route| route.basis);
        routes
    }

    pub fn into_lead(self) -> Lead {
        let linked = self.commits.iter().min_by_key(|commit| commit.basis).map(|commit| &commit.repository);
        Lead {
            format: FORMAT,
            sources: self.routes(),
            repository: self.repository.as_ref().or(linked).map(|address| repository_name(address)),
            records: self.records,
            advisory: Some(self.advisory),
            ..Lead::default()
        }
    }
}
