//! Reads OSV records, as JSON or YAML.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{REGISTRIES, Source};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::Advisory;
use crate::text::{self, pattern};
use crate::toolchain::Download;

#[derive(Deserialize)]
pub struct Record {
    id: String,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    withdrawn: Option<String>,
    affected: Option<Vec<Affected>>,
    references: Option<Vec<Reference>>,
    database_specific: Option<Value>,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Package>,
    versions: Option<Vec<String>>,
    ranges: Option<Vec<Range>>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: Option<String>,
    repo: Option<String>,
    events: Option<Vec<Event>>,
}

#[derive(Deserialize)]
struct Event {
    fixed: Option<String>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "type")]
    kind: Option<String>,
    url: Option<String>,
}

pub fn is_id(text: &str) -> bool {
    pattern!(r"(?i)^(GHSA(-[a-z0-9]{4}){3}|[a-z]+-\d{4}-\d+)$").is_match(text)
}

impl Record {
    /// From a file, or by id from the OSV service.
    pub fn load(machine: &Machine, file_or_id: &str, relative_to: &Path) -> Result<Self> {
        let path = relative_to.join(file_or_id);
        if !path.exists() && is_id(file_or_id) {
            return Self::look_up(machine, file_or_id);
        }
        Self::parse(&text::read(&path, "advisory")?, &path.display().to_string())
    }

    fn look_up(machine: &Machine, id: &str) -> Result<Self> {
        // The service is case-sensitive, and GitHub's ids are lower case after their prefix.
        let (prefix, rest) = id.split_once('-').unwrap_or((id, ""));
        let id = format!("{}-{}", prefix.to_uppercase(), rest.to_lowercase());
        let service = std::env::var("AURAFORGE_OSV_URL").unwrap_or_else(|_| "https://api.osv.dev".to_owned());
        let url = format!("{}/v1/vulns/{id}", service.trim_end_matches('/')).parse();
        let url = url.map_err(|_| bad_input("AURAFORGE_OSV_URL is not a URL", "correct it, or unset it"))?;
        match machine.toolchain.download(&url, 16 << 20) {
            Ok(bytes) => Self::parse(&String::from_utf8_lossy(&bytes), &id),
            Err(Download::Refused(status)) if status.as_u16() == 404 => Err(bad_input(
                format!("OSV has no record {id}"),
                "check the id, try one of its aliases, or pass the record as a file",
            )),
            Err(error) => Err(failure(
                format!("cannot get {id} from OSV: {error}"),
                "check the network, or pass the record as a file",
            )),
        }
    }

    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let parsed = if text.trim_start().starts_with(['{', '[']) {
            serde_json::from_str::<Self>(text).map_err(|error| error.to_string())
        } else {
            serde_saphyr::from_str::<Self>(text).map_err(|error| error.to_string())
        };
        let record =
            parsed.and_then(
                |record| if record.id.trim().is_empty() { Err("its id is empty".to_owned()) } else { Ok(record) },
            );
        let record = record.map_err(|error| {
            bad_input(
                format!(
                    "{name} is not an OSV record: {}",
                    error.lines().next().unwrap_or_default().trim_start_matches("error: ")
                ),
                "pass one record, as JSON or YAML; for your own account of a flaw, use --description",
            )
        })?;
        match &record.withdrawn {
            Some(date) => {
                Err(bad_input(format!("{} was withdrawn on {date:.10}", record.id), "pass the record that replaces it"))
            }
            None => Ok(record),
        }
    }

    pub fn advisory(&self) -> Advisory {
        let mut ids = vec![self.id.trim().to_owned()];
        for alias in self.aliases.iter().flatten().map(|alias| alias.trim().to_owned()) {
            if !ids.contains(&alias) {
                ids.push(alias);
            }
        }
        let cwe = self.database_specific.as_ref().and_then(|specific| specific["cwe_ids"].as_array());
        let affected = || self.affected.iter().flatten();
        Advisory {
            ids,
            summary: self.summary.clone().unwrap_or_default(),
            details: self.details.clone().unwrap_or_default(),
            cwe: cwe.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect(),
            packages: affected().filter_map(|affected| affected.package.as_ref()?.name.clone()).collect(),
            fixed_versions: affected().flat_map(Affected::fixed_versions).map(str::to_owned).collect(),
        }
    }

    /// The fix that the record itself points to: its latest pair of releases, or else its commit.
    pub fn source(&self) -> Result<Source> {
        let releases = self.affected.iter().flatten().find_map(Affected::releases);
        releases.or_else(|| self.commit()).ok_or_else(|| {
            bad_input(
                format!("{} gives neither a pair of releases that we can fetch nor a fix commit", self.id),
                "name the source yourself, and pass the record with --advisory",
            )
        })
    }

    fn commit(&self) -> Option<Source> {
        let linked =
            self.references.iter().flatten().filter(|reference| reference.kind.as_deref() == Some("FIX")).find_map(
                |reference| {
                    let parts = pattern!(r"^(https://.+?)(?:/-)?/commit/([0-9a-f]{7,40})\b")
                        .captures(reference.url.as_deref()?)?;
                    Some(format!("git:{}@{}", &parts[1], &parts[2]))
                },
            );
        let ranges = self.affected.iter().flatten().flat_map(|affected| affected.ranges.iter().flatten());
        let ranged = ranges.filter(|range| range.is_git()).find_map(|range| {
            // A record must not be able to point us at a folder of this machine.
            let repository = range.repo.as_ref().filter(|repository| repository.starts_with("https://"))?;
            Some(format!("git:{repository}@{}", range.fixed().next()?))
        });
        Source::parse(&linked.or(ranged)?).ok()?
    }
}

impl Range {
    fn is_git(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("GIT"))
    }

    fn fixed(&self) -> impl Iterator<Item = &str> {
        self.events.iter().flatten().filter_map(|event| event.fixed.as_deref())
    }
}

impl Affected {
    fn fixed_versions(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().flatten().filter(|range| !range.is_git()).flat_map(Range::fixed)
    }

    fn releases(&self) -> Option<Source> {
        let package = self.package.as_ref()?;
        let ecosystem = package.ecosystem.as_deref()?.split(['.', ':']).next()?;
        let registry = *REGISTRIES.iter().find(|registry| registry.osv_ecosystem().eq_ignore_ascii_case(ecosystem))?;
        let order = |one: &&str, other: &&str| registry.compare(one, other).unwrap_or(std::cmp::Ordering::Equal);
        let new = self.fixed_versions().filter(|version| registry.compare(version, version).is_some()).max_by(order)?;
        let earlier = self.versions.iter().flatten().map(String::as_str).filter(|version| order(version, &new).is_lt());
        Source::releases(registry, package.name.as_deref()?, earlier.max_by(order)?, new).ok()
    }
}
