//! Reads an advisory as RustSec's main branch keeps it, in Markdown after a block of TOML, and gives it OSV's form.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::text::{describe_toml_error, pattern};

#[derive(Deserialize)]
struct FrontMatter {
    advisory: Fields,
    #[serde(default)]
    versions: Versions,
}

#[derive(Deserialize)]
struct Fields {
    id: String,
    package: String,
    date: String,
    url: Option<String>,
    #[serde(default)]
    references: Vec<String>,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    categories: Vec<String>,
    informational: Option<String>,
    withdrawn: Option<String>,
}

#[derive(Default, Deserialize)]
struct Versions {
    /// Requirements such as `>= 0.6.14, < 1.0.0`, one for each line of releases that has the fix.
    #[serde(default)]
    patched: Vec<String>,
}

pub fn is_markdown_record(text: &str) -> bool {
    text.trim_start().starts_with("```toml")
}

/// The error says in one line what is wrong.
pub fn as_osv(text: &str) -> Result<Value, String> {
    let toml_title_and_details = pattern!(r"(?s)^\s*```toml\s*\n(.*?)\n```\s*#+ *([^\r\n]*)(.*)$");
    let parts = toml_title_and_details.captures(text).ok_or("no title follows its block of TOML")?;
    let FrontMatter { advisory, versions } =
        toml::from_str(&parts[1]).map_err(|error| describe_toml_error(&parts[1], &error))?;

    let events: Vec<Value> = versions.patched.iter().filter_map(|requirement| event_for(requirement)).collect();
    let ranges: Vec<Value> =
        events.iter().map(|event| json!({"type": "SEMVER", "events": [{"introduced": "0.0.0-0"}, event]})).collect();
    let links = advisory.url.iter().chain(&advisory.references);
    let references: Vec<Value> = links.map(|url| json!({"type": "WEB", "url": url})).collect();
    Ok(json!({
        "id": advisory.id,
        "aliases": advisory.aliases,
        "summary": parts[2].trim(),
        "details": parts[3].trim(),
        "published": advisory.date,
        "withdrawn": advisory.withdrawn,
        "references": references,
        "affected": [{
            "package": {"ecosystem": "crates", "name": advisory.package},
            "ranges": ranges,
            "database_specific": {"categories": advisory.categories, "informational": advisory.informational},
        }],
    }))
}

/// The event at the lower bound of a requirement.
fn event_for(requirement: &str) -> Option<Value> {
    let requirement = semver::VersionReq::parse(requirement).ok()?;
    let bound =
        requirement.comparators.iter().find(|bound| !matches!(bound.op, semver::Op::Less | semver::Op::LessEq))?;
    let mut version = semver::Version::new(bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0));
    version.pre = bound.pre.clone();
    let kind = if bound.op == semver::Op::Greater { "last_affected" } else { "fixed" };
    Some(json!({kind: version.to_string()}))
}
