//! Requests to the OSV service.

use anyhow::Result;
use serde_json::{Value, json};
use url::Url;

use crate::error::{bad_input, classified, failure};
use crate::machine::Machine;
use crate::record::advisory_id;
use crate::source::failure_class;
use crate::source::package_registry::Registry;
use crate::text::pattern;
use crate::toolchain::DownloadError;

const MAX_RESPONSE_BYTES: usize = 256 << 20;

/// The record with this id. If the service knows the id only as an alias, it names the records that have it.
pub fn by_id(machine: &Machine, id: &str) -> Result<Value> {
    // The service is case-sensitive.
    let id = advisory_id(id);
    let mut answer = request(machine, &format!("vulns/{id}"), None, &id)?;
    if let Answer::NotFound { explanation } = &answer
        && let Some(alias) = best_alias(explanation)
    {
        answer = request(machine, &format!("vulns/{alias}"), None, alias)?;
    }
    answer.into_document(&id)
}

/// Reads `... but the following aliases were: BIT-a-2024-1 GHSA-aaaa-bbbb-cccc`. GitHub's records name packages and
/// weaknesses, so one of those is best.
fn best_alias(explanation: &str) -> Option<&str> {
    let listed = pattern!(r"aliases were: ([\w -]+)").captures(explanation)?.get(1)?;
    listed.as_str().split_whitespace().min_by_key(|alias| !alias.starts_with("GHSA-"))
}

enum Answer {
    Found(Value),
    NotFound { explanation: String },
}

impl Answer {
    fn into_document(self, subject: &str) -> Result<Value> {
        match self {
            Self::Found(document) => Ok(document),
            Self::NotFound { .. } => {
                Err(bad_input(format!("OSV has no record {subject}"), "check the id, or pass the record as a file"))
            }
        }
    }
}

/// Every record about one package.
pub fn by_package(machine: &Machine, registry: &dyn Registry, package: &str) -> Result<Vec<Value>> {
    let package_url = format!("pkg:{}/{}", registry.purl_type(), package.replace('@', "%40").replace(':', "/"));
    let mut query = json!({"package": {"purl": package_url}});
    let subject = format!("about {package}");
    let mut records = Vec::new();
    loop {
        let mut page = request(machine, "query", Some(&query), &subject)?.into_document(&subject)?;
        if let Some(found) = page["vulns"].as_array_mut() {
            records.append(found);
        }
        let next_token = page["next_page_token"].as_str().unwrap_or_default();
        // A server that repeats its token would keep us here for ever.
        if next_token.is_empty() || query["page_token"] == next_token {
            return Ok(records);
        }
        query["page_token"] = json!(next_token);
    }
}

/// A GET, or a POST if there is a body. `subject` says in messages what was asked for.
fn request(machine: &Machine, route: &str, body: Option<&Value>, subject: &str) -> Result<Answer> {
    let url = url_of(route)?;
    let body = body.map(Value::to_string);
    let summary = format!("cannot get {subject} from OSV");
    let hint = "check the network, or pass records as files";
    match machine.toolchain.request(&url, body.as_deref(), MAX_RESPONSE_BYTES) {
        Ok(bytes) => match serde_json::from_slice(&bytes) {
            Ok(document) => Ok(Answer::Found(document)),
            Err(error) => Err(failure(format!("{summary}: {error}"), hint)),
        },
        Err(DownloadError::Refused { status: reqwest::StatusCode::NOT_FOUND, explanation }) => {
            Ok(Answer::NotFound { explanation })
        }
        Err(error) => Err(classified(failure_class::of_download(&error), format!("{summary}: {error}"), hint)),
    }
}

fn url_of(route: &str) -> Result<Url> {
    let service = std::env::var("AURAFORGE_OSV_URL").unwrap_or_else(|_| "https://api.osv.dev".to_owned());
    let url = format!("{}/v1/{route}", service.trim_end_matches('/'));
    url.parse().map_err(|_| bad_input("AURAFORGE_OSV_URL is not a URL", "correct it, or unset it"))
}
