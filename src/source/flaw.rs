//! All that the feeds say of one flaw, and the sources in which its fix may lie.

use std::cmp::{Ordering, Reverse};

use serde::{Deserialize, Serialize};

use super::named_source::Source;
use super::registries::registry_by_prefix;
use crate::record::{
    Advisory, FORMAT, Lead, LeadSource, SourceBasis, WeaknessBasis, repository_name, weakness_named_in,
};
use crate::text::pattern;

/// How many of a flaw's commits are tried. Each costs a download and an environment.
const MAX_COMMITS: usize = 4;
/// How many pairs of releases are tried: the latest fix, and one backport.
const MAX_RELEASE_PAIRS: usize = 2;

/// One vulnerability, as one or more records describe it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Flaw {
    /// The ids of the records. Empty for a data set's row, which only adds to what records say.
    pub records: Vec<String>,
    pub advisory: Advisory,
    /// The year in which the earliest record was published.
    pub year: Option<i16>,
    pub is_withdrawn: bool,
    pub is_malware: bool,
    /// The affected ranges of the packages that we can fetch.
    pub lines: Vec<AffectedRange>,
    /// The commits that may be the fix.
    pub commits: Vec<CandidateCommit>,
    /// The hashes of commits that are said to have brought the flaw in.
    pub introducing: Vec<String>,
    pub repository: Option<String>,
    /// Whether the records name packages, but none in a registry that we support.
    pub is_foreign: bool,
    /// Whether the records only give notice of something, such as that a package is no longer maintained.
    pub is_notice: bool,
    /// Whether a record is one that GitHub has copied from NVD and not yet reviewed. Those name no package.
    pub is_unreviewed: bool,
    /// The CWE labels that are nearest to the database's own categories.
    pub weaknesses_by_category: Vec<String>,
    pub weakness_basis: Option<WeaknessBasis>,
}

/// A run of consecutive affected releases of one package.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AffectedRange {
    /// The registry's prefix, such as `pypi`.
    pub registry: String,
    pub package: String,
    pub introduced: Option<String>,
    pub last_affected: Option<String>,
    pub fixed: Option<String>,
}

/// A commit that a record or a data set connects with a flaw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CandidateCommit {
    pub repository: String,
    pub hash: String,
    /// Why the commit is thought to be the fix.
    pub basis: SourceBasis,
    /// A data set's score for how likely the commit is to be the fix. Higher is more likely.
    pub relevance: Option<u32>,
}

impl CandidateCommit {
    /// `None` unless the repository is on a server: a record must not be able to point us at a folder of this machine.
    pub fn new(repository: &str, hash: &str, basis: SourceBasis) -> Option<Self> {
        let repository = repository.trim().trim_end_matches('/').trim_end_matches(".git");
        // Captures `example.org/a/b` in `git://www.example.org/a/b`.
        let host_and_path =
            pattern!(r"^(?:https?|git)://(?:www\.)?([\w.-]+(?::\d+)?/[^\s@]+)$").captures(repository)?;
        let hash = hash.trim().to_lowercase();
        let is_hash = (7..=40).contains(&hash.len()) && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_hash {
            return None;
        }
        Some(Self { repository: format!("https://{}", &host_and_path[1]), hash, basis, relevance: None })
    }

    /// The commit that a web page shows, if the address is that of a commit.
    pub fn from_url(url: &str, basis: SourceBasis) -> Option<Self> {
        // `REPOSITORY/commit/HASH`, GitLab's `REPOSITORY/-/commit/HASH`, or `REPOSITORY/pull/12/commits/HASH`.
        let repository_and_hash = pattern!(r"^(\w+://.+?)(?:/-)?(?:/pull/\d+)?/commits?/([0-9a-fA-F]{7,40})\b");
        let found = repository_and_hash.captures(url.trim())?;
        Self::new(&found[1], &found[2], basis)
    }
}

impl Flaw {
    /// Takes in another record of the same flaw.
    pub fn merge(&mut self, other: Self) {
        if !other.records.is_empty() {
            self.is_notice = other.is_notice && (self.is_notice || self.records.is_empty());
        }
        self.is_unreviewed |= other.is_unreviewed;
        add_missing(&mut self.weaknesses_by_category, other.weaknesses_by_category);
        merge_advisory(&mut self.advisory, other.advisory);
        self.records.extend(other.records);
        self.lines.extend(other.lines);
        self.commits.extend(other.commits);
        self.introducing.extend(other.introducing);
        self.year = [self.year, other.year].into_iter().flatten().min();
        if self.repository.is_none() {
            self.repository = other.repository;
        }
        self.is_malware |= other.is_malware;
        self.is_foreign = (self.is_foreign || other.is_foreign) && self.lines.is_empty();
    }

    /// Gives the advisory a weakness if no record states one. Its wording is more exact than a category.
    pub fn guess_missing_weakness(&mut self) {
        if !self.advisory.cwe.is_empty() {
            return;
        }
        if let Some(label) = weakness_named_in(&self.advisory.prose()) {
            self.advisory.cwe = vec![label];
            self.weakness_basis = Some(WeaknessBasis::Wording);
        } else if !self.weaknesses_by_category.is_empty() {
            self.advisory.cwe = self.weaknesses_by_category.clone();
            self.weakness_basis = Some(WeaknessBasis::Category);
        }
    }

    /// The year in the flaw's earliest CVE id, or else the year of its record.
    pub fn year(&self) -> Option<i16> {
        let earliest_cve_year = self.advisory.ids.iter().filter_map(|id| cve_year(id)).min();
        earliest_cve_year.or(self.year)
    }

    /// The affected ranges of the first package that has a fix, or else of the first package. The latest comes first.
    pub fn fixed_ranges(&self) -> Vec<&AffectedRange> {
        let first_with_fix = self.lines.iter().find(|range| range.fixed.is_some());
        let Some(first) = first_with_fix.or(self.lines.first()) else { return Vec::new() };
        let mut ranges: Vec<&AffectedRange> = self.lines.iter().collect();
        ranges.retain(|range| range.registry == first.registry && range.package == first.package);

        let order = |one: &Option<String>, other: &Option<String>| latest_first(&first.registry, one, other);
        ranges.sort_by(|one, other| {
            order(&one.fixed, &other.fixed).then_with(|| order(&one.last_affected, &other.last_affected))
        });
        ranges.dedup_by(|range, later_range| {
            // Where records disagree, a "fixed" release that a later range calls affected is no backport.
            let is_contradicted = range.fixed.is_some() && order(&range.fixed, &later_range.introduced).is_le();
            range.fixed == later_range.fixed || is_contradicted
        });
        ranges
    }

    /// The sources in which the fix may lie, the most likely first.
    pub fn routes(&self) -> Vec<LeadSource> {
        let mut routes = self.release_routes();
        routes.extend(self.commit_routes());
        routes.retain(|route| matches!(Source::parse(&route.source), Ok(Some(_))));
        routes.sort_by_key(|route| route.basis);
        routes
    }

    fn release_routes(&self) -> Vec<LeadSource> {
        let mut routes = Vec::new();
        for range in self.fixed_ranges().into_iter().take(MAX_RELEASE_PAIRS) {
            let basis = if range.fixed.is_none() {
                SourceBasis::NextRelease
            } else if routes.is_empty() {
                SourceBasis::FixedRelease
            } else {
                SourceBasis::Backport
            };
            let old = range.last_affected.as_deref().unwrap_or_default();
            let new = range.fixed.as_deref().unwrap_or_default();
            let written = format!("{}:{}@{old}..{new}", range.registry, range.package);
            // A record may spell a version otherwise than its registry does.
            let source = Source::parse(&written).ok().flatten().map_or(written, |source| source.to_string());
            routes.push(LeadSource { source, basis });
        }
        routes
    }

    fn commit_routes(&self) -> Vec<LeadSource> {
        let mut commits: Vec<&CandidateCommit> = self.commits.iter().collect();
        commits.sort_by_key(|commit| (commit.basis, Reverse(commit.relevance), Reverse(commit.hash.len())));
        let mut excluded_hashes: Vec<&String> = self.introducing.iter().collect();
        let mut routes = Vec::new();
        for commit in commits {
            if routes.len() == MAX_COMMITS {
                break;
            }
            if excluded_hashes.iter().any(|excluded| is_same_commit(&commit.hash, excluded)) {
                continue;
            }
            excluded_hashes.push(&commit.hash);
            routes
                .push(LeadSource { source: format!("git:{}@{}", commit.repository, commit.hash), basis: commit.basis });
        }
        routes
    }

    pub fn into_lead(self) -> Lead {
        let likeliest_commit = self.commits.iter().min_by_key(|commit| commit.basis);
        let repository = self.repository.as_ref().or(likeliest_commit.map(|commit| &commit.repository));
        Lead {
            format: FORMAT,
            sources: self.routes(),
            repository: repository.map(|address| repository_name(address)),
            records: self.records,
            advisory: Some(self.advisory),
            weakness_basis: self.weakness_basis,
            ..Lead::default()
        }
    }
}

/// Unites the lists of two advisories, and keeps the longer of each text.
fn merge_advisory(advisory: &mut Advisory, other: Advisory) {
    add_missing(&mut advisory.ids, other.ids);
    add_missing(&mut advisory.cwe, other.cwe);
    add_missing(&mut advisory.packages, other.packages);
    add_missing(&mut advisory.links, other.links);
    add_missing(&mut advisory.symbols, other.symbols);
    add_missing(&mut advisory.fixed_versions, other.fixed_versions);
    if other.summary.len() > advisory.summary.len() {
        advisory.summary = other.summary;
    }
    if other.details.len() > advisory.details.len() {
        advisory.details = other.details;
    }
}

fn add_missing(list: &mut Vec<String>, items: Vec<String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn cve_year(id: &str) -> Option<i16> {
    id.strip_prefix("CVE-")?.get(..4)?.parse().ok()
}

/// Orders a registry's versions from the latest to the earliest, with a missing version last.
fn latest_first(registry_prefix: &str, one: &Option<String>, other: &Option<String>) -> Ordering {
    match (one, other) {
        (Some(one), Some(other)) => registry_by_prefix(registry_prefix)
            .and_then(|registry| registry.compare(other, one))
            .unwrap_or(Ordering::Equal),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => Ordering::Equal,
    }
}

/// Either hash may be abbreviated.
fn is_same_commit(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
