//! Reads OSV records, as JSON or YAML, from files or from the service.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::flaw::{Commit, Flaw, Line};
use super::{REGISTRIES, Registry};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::{Advisory, Basis, advisory_id, cwe_label};
use crate::text::{self, pattern};
use crate::toolchain::Download;

#[derive(Deserialize)]
pub struct Record {
    id: String,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    published: Option<String>,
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
    introduced: Option<String>,
    fixed: Option<String>,
    last_affected: Option<String>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "type")]
    kind: Option<String>,
    url: Option<String>,
}

const MOST_LINKS: usize = 6;

/// Whether an address leads to a change, a release or the repository's files.
pub fn may_show_code(address: &str) -> bool {
    pattern!(r"(?i)/(commits?|changeset|pull|pulls|merge_requests|compare|blob|tree|raw|releases|tags|archive)\b|\.(patch|diff)\b|gitweb|[?;]a=commit").is_match(address)
}

pub fn is_id(text: &str) -> bool {
    pattern!(r"(?i)^(GHSA(-[a-z0-9]{4}){3}|[a-z]+-\d{4}-\d+)$").is_match(text)
}

fn ask(machine: &Machine, route: &str, question: Option<&Value>, about: &str) -> Result<Value> {
    let service = std::env::var("AURAFORGE_OSV_URL").unwrap_or_else(|_| "https://api.osv.dev".to_owned());
    let url = format!("{}/v1/{route}", service.trim_end_matches('/')).parse();
    let url = url.map_err(|_| bad_input("AURAFORGE_OSV_URL is not a URL", "correct it, or unset it"))?;
    let failed = |error: String| {
        failure(format!("cannot get {about} from OSV: {error}"), "check the network, or pass records as files")
    };
    match machine.toolchain.request(&url, question.map(Value::to_string).as_deref(), 256 << 20) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| failed(error.to_string())),
        Err(Download::Refused(status)) if status.as_u16() == 404 => Err(bad_input(
            format!("OSV has no record {about}"),
            "check the id, try one of its aliases, or pass the record as a file",
        )),
        Err(error) => Err(failed(error.to_string())),
    }
}

pub fn by_id(machine: &Machine, id: &str) -> Result<Value> {
    // The service is case-sensitive.
    let id = advisory_id(id);
    ask(machine, &format!("vulns/{id}"), None, &id)
}

/// Every record about one package.
pub fn by_package(machine: &Machine, registry: &dyn Registry, package: &str) -> Result<Vec<Value>> {
    let mut question =
        json!({"package": {"purl": format!("pkg:{}/{}", registry.purl_type(), package.replace('@', "%40"))}});
    let mut records = Vec::new();
    loop {
        let mut page = ask(machine, "query", Some(&question), &format!("about {package}"))?;
        records.extend(page["vulns"].as_array_mut().map(std::mem::take).unwrap_or_default());
        match page["next_page_token"].as_str().filter(|token| !token.is_empty() && question["page_token"] != *token) {
            Some(token) => question["page_token"] = json!(token),
            None => return Ok(records),
        }
    }
}

/// The one record in a file, or with an id.
pub fn load(machine: &Machine, file_or_id: &str, relative_to: &Path) -> Result<Flaw> {
    let path = relative_to.join(file_or_id);
    let (name, parsed) = match !path.exists() && is_id(file_or_id) {
        true => (file_or_id.to_owned(), Record::of_value(by_id(machine, file_or_id)?)),
        false => (path.display().to_string(), Record::parse(&text::read(&path, "advisory")?)),
    };
    let record = parsed.map_err(|error| {
        let hint = "pass one record, as JSON or YAML; for your own account of a flaw, use --description";
        bad_input(format!("{name} is not an OSV record: {error}"), hint)
    })?;
    match &record.withdrawn {
        Some(date) => {
            Err(bad_input(format!("{} was withdrawn on {date:.10}", record.id), "pass the record that replaces it"))
        }
        None => Ok(record.flaw()),
    }
}

/// The least record that reads back as this advisory.
pub fn record_of(Advisory { ids, summary, details, cwe, packages, fixed_versions, links }: &Advisory) -> Value {
    let events: Vec<Value> = fixed_versions.iter().map(|version| json!({"fixed": version})).collect();
    let references: Vec<Value> = links.iter().map(|url| json!({"type": "WEB", "url": url})).collect();
    let affected = packages.iter().map(|name| json!({"package": {"name": name}}));
    let affected: Vec<Value> = affected.chain([json!({"ranges": [{"type": "ECOSYSTEM", "events": events}]})]).collect();
    json!({"id": ids.first(), "aliases": ids.get(1..), "summary": summary, "details": details, "affected": affected, "references": references, "database_specific": {"cwe_ids": cwe}})
}

impl Record {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::checked(match text.trim_start().starts_with(['{', '[']) {
            true => serde_json::from_str(text).map_err(|error| error.to_string()),
            false => serde_saphyr::from_str(text).map_err(|error| error.to_string()),
        })
    }

    pub fn of_value(value: Value) -> Result<Self, String> {
        Self::checked(serde_json::from_value(value).map_err(|error| error.to_string()))
    }

    fn checked(parsed: Result<Self, String>) -> Result<Self, String> {
        let first_line =
            |error: String| error.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Some(parsed.map_err(first_line)?)
            .filter(|record| !record.id.trim().is_empty())
            .ok_or_else(|| "its id is empty".to_owned())
    }

    pub fn flaw(self) -> Flaw {
        let mut ids = vec![advisory_id(&self.id)];
        for alias in self.aliases.iter().flatten().map(|alias| advisory_id(alias)) {
            ids.extend((!alias.is_empty() && !ids.contains(&alias)).then_some(alias));
        }
        let (specific, affected) = (self.database_specific.unwrap_or_default(), self.affected.unwrap_or_default());
        let cwe: Vec<String> =
            specific["cwe_ids"].as_array().into_iter().flatten().filter_map(Value::as_str).map(cwe_label).collect();
        let ranges = || affected.iter().flat_map(|affected| affected.ranges.iter().flatten());
        let mut flaw = Flaw {
            records: vec![ids[0].clone()],
            year: self.published.and_then(|date| date.get(..4)?.parse().ok()),
            is_withdrawn: self.withdrawn.is_some(),
            is_malware: ids.iter().any(|id| id.starts_with("MAL-"))
                || specific.get("malicious-packages-origins").is_some()
                || cwe.iter().any(|label| label == "CWE-506"),
            lines: affected.iter().flat_map(Affected::lines).collect(),
            is_foreign: affected.iter().any(|affected| affected.package.is_some())
                && affected.iter().all(|affected| affected.known().is_none()),
            advisory: Advisory {
                ids,
                summary: self.summary.unwrap_or_default(),
                details: self.details.unwrap_or_default(),
                cwe,
                packages: affected.iter().filter_map(|affected| affected.package.as_ref()?.name.clone()).collect(),
                fixed_versions: ranges()
                    .filter(|range| !range.is_git())
                    .flat_map(Range::events)
                    .filter_map(|event| event.fixed.clone())
                    .collect(),
                links: Vec::new(),
            },
            ..Flaw::default()
        };
        for (range, event) in
            ranges().filter(|range| range.is_git()).flat_map(|range| range.events().map(move |event| (range, event)))
        {
            flaw.introducing.extend(event.introduced.clone().filter(|hash| hash.len() >= 7));
            flaw.commits.extend(
                range
                    .repo
                    .as_ref()
                    .zip(event.fixed.as_ref())
                    .and_then(|(repo, hash)| Commit::new(repo, hash, Basis::RangeEnd)),
            );
        }
        for Reference { kind, url } in self.references.into_iter().flatten() {
            let (kind, url) = (kind.unwrap_or_default().to_uppercase(), url.unwrap_or_default());
            let may_tell = !["FIX", "INTRODUCED", "PACKAGE"].contains(&kind.as_str()) && !may_show_code(&url);
            flaw.advisory
                .links
                .extend((may_tell && flaw.advisory.links.len() < MOST_LINKS).then(|| text::without_credentials(&url)));
            match (kind.as_str(), Commit::linked(&url, if kind == "FIX" { Basis::FixLink } else { Basis::Link })) {
                ("INTRODUCED", Some(commit)) => flaw.introducing.push(commit.hash),
                ("PACKAGE", None)
                    if pattern!(r"^https://(git\w+\.com|codeberg\.org)/[^/]+/[^/]+/?$").is_match(&url) =>
                {
                    flaw.repository = Some(url)
                }
                (_, commit) => flaw.commits.extend(commit),
            }
        }
        flaw
    }
}

impl Range {
    fn is_git(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("GIT"))
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().flatten()
    }
}

impl Affected {
    fn known(&self) -> Option<(&'static dyn Registry, String)> {
        let package = self.package.as_ref()?;
        let ecosystem = package.ecosystem.as_deref()?.split(['.', ':']).next()?;
        let registry = *REGISTRIES.iter().find(|registry| registry.osv_ecosystem().eq_ignore_ascii_case(ecosystem))?;
        Some((registry, registry.canonical_name(package.name.as_deref()?)?))
    }

    fn lines(&self) -> Vec<Line> {
        let Some((registry, package)) = self.known() else { return Vec::new() };
        let valid =
            |version: &Option<String>| version.clone().filter(|version| registry.compare(version, version).is_some());
        let mut lines: Vec<Line> = Vec::new();
        for event in self.ranges.iter().flatten().filter(|range| !range.is_git()).flat_map(Range::events) {
            if event.introduced.is_some() || lines.last().is_none_or(|line| line.fixed.is_some()) {
                let introduced = valid(&event.introduced);
                lines.push(Line {
                    registry: registry.prefix().to_owned(),
                    package: package.clone(),
                    introduced,
                    ..Line::default()
                });
            }
            let line = lines.last_mut().expect("there is one by now");
            (line.fixed, line.last_affected) =
                (valid(&event.fixed), valid(&event.last_affected).or(line.last_affected.take()));
        }
        for line in &mut lines {
            let Some(fixed) = &line.fixed else { continue };
            let is_earlier = |one: &str, other: &str| registry.compare(one, other).is_some_and(|order| order.is_lt());
            // Lists are nearly in order, so from the end most versions are passed over after one comparison.
            let mut last = line.last_affected.take().filter(|last| is_earlier(last, fixed));
            for version in self.versions.iter().flatten().rev() {
                if last.as_ref().is_none_or(|last| is_earlier(last, version)) && is_earlier(version, fixed) {
                    last = Some(version.clone());
                }
            }
            line.last_affected = last;
        }
        lines
    }
}
