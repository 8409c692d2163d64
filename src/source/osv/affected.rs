//! The `affected` entries of an OSV record: which releases and commits of a package have the flaw.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::Value;

use crate::record::SourceBasis;
use crate::source::flaw::{AffectedRange, CandidateCommit, Flaw};
use crate::source::package_registry::Registry;
use crate::source::registries::REGISTRIES;

/// Anything shorter is not a commit. Records write `0` for "since the beginning".
const MIN_HASH_LENGTH: usize = 7;
/// RustSec's categories, each with the nearest weakness.
const WEAKNESS_BY_CATEGORY: [(&str, &str); 9] = [
    ("code-execution", "CWE-94"),
    ("crypto-failure", "CWE-327"),
    ("denial-of-service", "CWE-400"),
    ("file-disclosure", "CWE-552"),
    ("format-injection", "CWE-74"),
    ("memory-corruption", "CWE-119"),
    ("memory-exposure", "CWE-200"),
    ("privilege-escalation", "CWE-269"),
    ("thread-safety", "CWE-362"),
];

/// What a record says of one package.
#[derive(Deserialize)]
pub struct Affected {
    package: Option<Package>,
    versions: Option<Vec<String>>,
    ranges: Option<Vec<Range>>,
    #[serde(default)]
    database_specific: Value,
    #[serde(default)]
    ecosystem_specific: Value,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: Option<String>,
    name: Option<String>,
}

/// A list of events. They name commits if the range's type is `GIT`, and versions otherwise.
#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: Option<String>,
    repo: Option<String>,
    events: Option<Vec<Event>>,
}

#[derive(Deserialize)]
struct Event {
    introduced: Option<String>,
    fixed: Option<String>,
    last_affected: Option<String>,
}

/// A package in a registry that we support.
struct SupportedPackage {
    registry: &'static dyn Registry,
    name: String,
}

impl Range {
    fn is_git(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("GIT"))
    }

    fn events(&self) -> &[Event] {
        self.events.as_deref().unwrap_or_default()
    }

    fn add_commits_to(&self, flaw: &mut Flaw) {
        for event in self.events() {
            if let Some(hash) = &event.introduced
                && hash.len() >= MIN_HASH_LENGTH
            {
                flaw.introducing.push(hash.clone());
            }
            if let Some(repository) = &self.repo
                && let Some(hash) = &event.fixed
                && let Some(commit) = CandidateCommit::new(repository, hash, SourceBasis::RangeEnd)
            {
                flaw.commits.push(commit);
            }
        }
    }
}

impl Affected {
    pub fn names_package(&self) -> bool {
        self.package.is_some()
    }

    pub fn is_supported(&self) -> bool {
        self.supported_package().is_some()
    }

    /// Adds this entry's package, versions and commits to a flaw.
    pub fn add_to(&self, flaw: &mut Flaw) {
        if let Some(Package { name: Some(name), .. }) = &self.package {
            flaw.advisory.packages.push(name.clone());
        }
        flaw.advisory.fixed_versions.extend(self.version_events().filter_map(|event| event.fixed.clone()));
        if let Some(package) = self.supported_package() {
            flaw.lines.extend(self.affected_ranges(&package));
        }
        for range in self.ranges().iter().filter(|range| range.is_git()) {
            range.add_commits_to(flaw);
        }
        self.add_categories_to(flaw);
        self.add_symbols_to(flaw);
    }

    /// The Go database lists the affected functions of each package that can be imported.
    fn add_symbols_to(&self, flaw: &mut Flaw) {
        for import in self.ecosystem_specific["imports"].as_array().into_iter().flatten() {
            for symbol in import["symbols"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                if !flaw.advisory.symbols.iter().any(|known| known == symbol) {
                    flaw.advisory.symbols.push(symbol.to_owned());
                }
            }
        }
    }

    fn add_categories_to(&self, flaw: &mut Flaw) {
        // RustSec's third kind of informational record, `unsound`, does describe a flaw.
        flaw.is_notice |= matches!(self.database_specific["informational"].as_str(), Some("unmaintained" | "notice"));
        let Some(categories) = self.database_specific["categories"].as_array() else { return };
        flaw.is_malware |= categories.iter().any(|category| category == "malicious");
        for (name, label) in WEAKNESS_BY_CATEGORY {
            if categories.iter().any(|category| category == name) {
                flaw.weaknesses_by_category.push(label.to_owned());
            }
        }
    }

    fn ranges(&self) -> &[Range] {
        self.ranges.as_deref().unwrap_or_default()
    }

    fn version_events(&self) -> impl Iterator<Item = &Event> {
        self.ranges().iter().filter(|range| !range.is_git()).flat_map(Range::events)
    }

    fn supported_package(&self) -> Option<SupportedPackage> {
        let package = self.package.as_ref()?;
        let ecosystem = package.ecosystem.as_deref()?.split(['.', ':']).next()?;
        let registry = *REGISTRIES.iter().find(|registry| registry.osv_ecosystem().eq_ignore_ascii_case(ecosystem))?;
        let name = registry.canonical_name(package.name.as_deref()?)?;
        Some(SupportedPackage { registry, name })
    }

    /// Groups the events into ranges. A range starts at each `introduced` event, and after each `fixed` one.
    fn affected_ranges(&self, package: &SupportedPackage) -> Vec<AffectedRange> {
        let registry = package.registry;
        let if_valid = |version: &Option<String>| version.clone().filter(|version| registry.is_version(version));
        let mut ranges: Vec<AffectedRange> = Vec::new();
        for event in self.version_events() {
            let has_open_range = ranges.last().is_some_and(|range| range.fixed.is_none());
            if event.introduced.is_some() || !has_open_range {
                ranges.push(AffectedRange {
                    registry: registry.prefix().to_owned(),
                    package: package.name.clone(),
                    introduced: if_valid(&event.introduced),
                    ..AffectedRange::default()
                });
            }
            let range = ranges.last_mut().expect("a range was open, or has just been added");
            // `1.2.0-0` is no release, but the lowest version that sorts among those of 1.2.0.
            range.fixed = if_valid(&event.fixed).map(|version| version.trim_end_matches("-0").to_owned());
            if let Some(version) = if_valid(&event.last_affected) {
                range.last_affected = Some(version);
            }
        }
        for range in &mut ranges {
            if let Some(fixed) = &range.fixed {
                range.last_affected = self.last_version_before(registry, fixed, range.last_affected.as_deref());
            }
        }
        ranges
    }

    /// The latest version before `fixed`, among the listed versions and the one that is stated to be the last affected.
    fn last_version_before(&self, registry: &dyn Registry, fixed: &str, stated: Option<&str>) -> Option<String> {
        let is_earlier = |one: &str, other: &str| registry.compare(one, other) == Some(Ordering::Less);
        let mut latest = stated.filter(|stated| is_earlier(stated, fixed));
        // Lists are nearly in order, so from the end most versions are passed over after one comparison.
        for version in self.versions.iter().flatten().rev() {
            if latest.is_none_or(|latest| is_earlier(latest, version)) && is_earlier(version, fixed) {
                latest = Some(version);
            }
        }
        latest.map(str::to_owned)
    }
}
