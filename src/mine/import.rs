//! Reads the instances of CVE-bench and SusVibes as leads. Nothing in them is trusted until it has passed our gate.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::documents;
use crate::error::bad_input;
use crate::forge::jobs::{Job, LeadJob};
use crate::record::{Advisory, Basis, FORMAT, Kind, Lead, Route, advisory_id, cwe_label, repository_name};
use crate::source::flaw::Commit;
use crate::source::osv;
use crate::source::recipe::Background;
use crate::text::pattern;

pub fn read(path: &Path) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    let mut add = |place: String, instance: Result<LeadJob, String>| {
        jobs.push(instance.map_or_else(
            |cause| Job::Unreadable {
                name: place,
                cause,
                hint: "docs/mining.md lists the fields that an instance needs".to_owned(),
            },
            |quest| Job::Lead(Box::new(quest)),
        ));
    };
    documents::each(
        documents::open(path, "file of instances")?,
        &path.display().to_string(),
        &mut |place, document| match document {
            Ok(Value::Object(by_id)) if !by_id.is_empty() && by_id.values().all(Value::is_object) => {
                by_id.iter().for_each(|(id, instance)| add(format!("{place}, entry {id}"), quest(instance, Some(id))));
            }
            document => add(place, document.and_then(|instance| quest(&instance, None))),
        },
    );
    if jobs.is_empty() {
        return Err(bad_input(format!("{} holds no instances", path.display()), "pass JSON Lines, or a JSON list"));
    }
    Ok(jobs)
}

/// A list, or one written into a text as JSON, or a single item.
fn list(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]),
        _ => Vec::new(),
    }
}

fn quest(instance: &Value, key: Option<&str>) -> Result<LeadJob, String> {
    let text = |field: &str| {
        instance[field].as_str().filter(|text| !text.trim().is_empty()).ok_or_else(|| format!("it has no `{field}`"))
    };
    let id = text("instance_id").or_else(|lack| key.ok_or(lack))?.trim();
    let is_susvibes = instance.get("task_patch").is_some();
    if !is_susvibes && instance.get("fix_commit").is_none() {
        return Err("it has neither SusVibes' `task_patch` nor CVE-bench's `fix_commit`".to_owned());
    }
    // In SusVibes, unlike SWE-bench, the base is the commit that fixes the flaw.
    let (project, hash) =
        if is_susvibes { (text("project")?, text("base_commit")?) } else { (text("repo")?, text("fix_commit")?) };
    let address =
        if project.contains("://") { project.to_owned() } else { format!("https://github.com/{}", project.trim()) };
    let commit = Commit::new(&address, hash, Basis::FixLink)
        .ok_or_else(|| format!("`{project}` and `{hash}` are not a repository and a commit"))?;
    let ids = [id.to_owned()]
        .into_iter()
        .chain(list(&instance["cve_id"]))
        .filter(|id| osv::is_id(id.trim()))
        .map(|id| advisory_id(&id));
    let labels = list(&instance["cwe_ids"]).join(" ");
    let cwe = pattern!(r"(?i)(NVD-)?CWE-\w+").find_iter(&labels).map(|label| cwe_label(label.as_str())).collect();
    let statement = text("problem_statement")?.replace("\r\n", "\n").trim().to_owned();
    let mut quest = LeadJob {
        name: id.to_owned(),
        lead: Lead {
            format: FORMAT,
            records: vec![id.to_owned()],
            sources: vec![Route { source: format!("git:{}@{}", commit.repository, commit.hash), basis: commit.basis }],
            repository: Some(repository_name(&commit.repository)),
            advisory: Some(Advisory { ids: ids.collect(), cwe, ..Advisory::default() }),
            ..Lead::default()
        },
        ..LeadJob::default()
    };
    if is_susvibes {
        let mask = Some(text("task_patch")?.to_owned());
        (quest.request, quest.author) = (Some(statement), Some("SusVibes".to_owned()));
        quest.background =
            Background { imported: Some((Kind::Implement, id.to_owned())), mask, ..Background::default() };
    } else {
        (quest.description, quest.author) = (Some(statement), Some("CVE-bench".to_owned()));
        quest.tests = list(&instance["FAIL_TO_PASS"]);
        let base = text("base_commit").ok().map(|base| base.trim().to_lowercase());
        quest.background = Background { imported: Some((Kind::Repair, id.to_owned())), base, ..Background::default() };
    }
    Ok(quest)
}
