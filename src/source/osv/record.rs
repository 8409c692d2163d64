//! Parses an OSV record and turns it into a `Flaw`, and writes an advisory back as a record.

use serde::Deserialize;
use serde_json::{Value, json};

use super::affected::Affected;
use super::rustsec;
use crate::record::{Advisory, SourceBasis, advisory_id, cwe_label};
use crate::source::flaw::{CandidateCommit, Flaw};
use crate::text::{pattern, without_credentials};

/// How many links to descriptions of the flaw an advisory keeps.
const MAX_LINKS: usize = 6;
/// "Embedded Malicious Code".
const MALWARE_CWE: &str = "CWE-506";

/// The fields of an OSV record that we use. Feeds leave out or null any of them but the id.
#[derive(Deserialize)]
pub struct Record {
    pub(super) id: String,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    published: Option<String>,
    pub(super) withdrawn: Option<String>,
    affected: Option<Vec<Affected>>,
    references: Option<Vec<Reference>>,
    database_specific: Option<Value>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "type")]
    kind: Option<String>,
    url: Option<String>,
}

impl Record {
    /// Reads JSON, YAML or RustSec's Markdown. The error says in one line what is wrong.
    pub fn parse(text: &str) -> Result<Self, String> {
        if rustsec::is_markdown_record(text) {
            return Self::from_value(rustsec::as_osv(text)?);
        }
        let is_json = text.trim_start().starts_with(['{', '[']);
        let record: Self = if is_json {
            serde_json::from_str(text).map_err(first_line_of)?
        } else {
            serde_saphyr::from_str(text).map_err(first_line_of)?
        };
        record.require_id()
    }

    /// Reads parsed JSON. The error says in one line what is wrong.
    pub fn from_value(value: Value) -> Result<Self, String> {
        let record: Self = serde_json::from_value(value).map_err(first_line_of)?;
        record.require_id()
    }

    fn require_id(self) -> Result<Self, String> {
        if self.id.trim().is_empty() {
            return Err("its id is empty".to_owned());
        }
        Ok(self)
    }

    pub fn into_flaw(self) -> Flaw {
        let ids = self.ids();
        let database_specific = self.database_specific.unwrap_or_default();
        let cwe = cwe_labels(&database_specific);
        let is_malware = ids.iter().any(|id| id.starts_with("MAL-"))
            || database_specific.get("malicious-packages-origins").is_some()
            || cwe.iter().any(|label| label == MALWARE_CWE);
        let affected = self.affected.unwrap_or_default();
        let mut flaw = Flaw {
            records: vec![advisory_id(&self.id)],
            year: self.published.and_then(|date| date.get(..4)?.parse().ok()),
            is_withdrawn: self.withdrawn.is_some(),
            is_malware,
            is_unreviewed: database_specific["github_reviewed"] == false,
            is_foreign: affected.iter().any(Affected::names_package) && !affected.iter().any(Affected::is_supported),
            advisory: Advisory {
                ids,
                summary: self.summary.unwrap_or_default(),
                details: self.details.unwrap_or_default(),
                cwe,
                ..Advisory::default()
            },
            ..Flaw::default()
        };
        for entry in &affected {
            entry.add_to(&mut flaw);
        }
        for reference in self.references.unwrap_or_default() {
            reference.add_to(&mut flaw);
        }
        flaw
    }

    /// The record's own id, then its aliases.
    fn ids(&self) -> Vec<String> {
        let mut ids = vec![advisory_id(&self.id)];
        for alias in self.aliases.iter().flatten() {
            let alias = advisory_id(alias);
            if !alias.is_empty() && !ids.contains(&alias) {
                ids.push(alias);
            }
        }
        ids
    }
}

impl Reference {
    /// Adds the link to a flaw as a description, a commit or its repository.
    fn add_to(self, flaw: &mut Flaw) {
        let kind = self.kind.unwrap_or_default().to_uppercase();
        let url = self.url.unwrap_or_default();

        let is_description = !matches!(kind.as_str(), "FIX" | "INTRODUCED" | "PACKAGE") && !may_show_code(&url);
        if is_description && flaw.advisory.links.len() < MAX_LINKS {
            flaw.advisory.links.push(without_credentials(&url));
        }

        let basis = if kind == "FIX" { SourceBasis::FixLink } else { SourceBasis::Link };
        // A repository's front page, such as `https://github.com/OWNER/NAME`.
        let repository_page = pattern!(r"^https://(git\w+\.com|codeberg\.org)/[^/]+/[^/]+/?$");
        match CandidateCommit::from_url(&url, basis) {
            Some(commit) if kind == "INTRODUCED" => flaw.introducing.push(commit.hash),
            Some(commit) => flaw.commits.push(commit),
            None if kind == "PACKAGE" && repository_page.is_match(&url) => flaw.repository = Some(url),
            None => {}
        }
    }
}

fn first_line_of(error: impl ToString) -> String {
    let message = error.to_string();
    let first_line = message.lines().next().unwrap_or_default();
    first_line.trim_start_matches("error: ").to_owned()
}

fn cwe_labels(database_specific: &Value) -> Vec<String> {
    let Some(ids) = database_specific["cwe_ids"].as_array() else { return Vec::new() };
    ids.iter().filter_map(Value::as_str).map(cwe_label).collect()
}

/// Whether an address leads to a change, a release or a repository's files, and so could give the fix away.
pub fn may_show_code(address: &str) -> bool {
    // The paths of code hosts (`/commit/…`, `/pull/…`), patch files, and gitweb's `?a=commit`.
    let code_page = pattern!(
        r"(?i)/(commits?|changeset|pull|pulls|merge_requests|compare|blob|tree|raw|releases|tags|archive)\b|\.(patch|diff)\b|gitweb|[?;]a=commit"
    );
    code_page.is_match(address)
}

/// The smallest record that reads back as this advisory.
pub fn minimal_record(advisory: &Advisory) -> Value {
    let Advisory { ids, summary, details, cwe, packages, fixed_versions, links, symbols } = advisory;
    let events: Vec<Value> = fixed_versions.iter().map(|version| json!({"fixed": version})).collect();
    let references: Vec<Value> = links.iter().map(|url| json!({"type": "WEB", "url": url})).collect();
    let mut affected: Vec<Value> = packages.iter().map(|name| json!({"package": {"name": name}})).collect();
    affected.push(json!({"ranges": [{"type": "ECOSYSTEM", "events": events}]}));
    if !symbols.is_empty() {
        affected.push(json!({"ecosystem_specific": {"imports": [{"symbols": symbols}]}}));
    }
    json!({
        "id": ids.first(),
        "aliases": ids.get(1..),
        "summary": summary,
        "details": details,
        "affected": affected,
        "references": references,
        "database_specific": {"cwe_ids": cwe},
    })
}
