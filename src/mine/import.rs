//! Reads the instances of CVE-bench, SusVibes, PatchEval and Vul4Py as leads. Nothing in them is trusted until it has
//! passed our gate.

use std::io::BufRead;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::table::CsvTable;
use crate::error::bad_input;
use crate::forge::ListedTests;
use crate::forge::jobs::{Job, LeadJob};
use crate::json_stream;
use crate::record::{
    Advisory, FORMAT, Lead, LeadSource, SourceBasis, TaskKind, advisory_id, cwe_label, repository_name,
};
use crate::source::flaw::CandidateCommit;
use crate::source::osv;
use crate::source::recipe::Background;
use crate::text::pattern;
use crate::tree::patch;

/// Vul4Py's table says nothing of a flaw, so its `repair` tasks ask for this.
const UNDESCRIBED_FLAW: &str =
    "This project has one known security flaw. Nothing more is said of it: find it, and fix it.";

/// A job for each instance in a file, which holds JSON Lines, a list, an object of instances by their ids, or a table.
pub fn read(path: &Path) -> Result<Vec<Job>> {
    let name = path.display().to_string();
    let mut reader = json_stream::open(path, "file of instances")?;
    let start = String::from_utf8_lossy(reader.fill_buf()?).into_owned();
    let mut jobs = Vec::new();
    if pattern!(r"(?i)^[^{\[]*\bvuln_id\b").is_match(&start) {
        jobs = read_table(reader, &name)?;
    } else {
        json_stream::for_each(reader, &name, &mut |place, document| match document {
            Ok(Value::Object(by_id)) if !by_id.is_empty() && by_id.values().all(Value::is_object) => {
                for (id, instance) in &by_id {
                    jobs.push(job_for(format!("{place}, entry {id}"), instance, Some(id)));
                }
            }
            Ok(instance) => jobs.push(job_for(place, &instance, None)),
            Err(cause) => jobs.push(unreadable_job(place, cause)),
        });
    }
    if jobs.is_empty() {
        return Err(bad_input(format!("{} holds no instances", path.display()), "pass JSON Lines, a JSON list or CSV"));
    }
    Ok(jobs)
}

/// Each row becomes an instance whose fields are the table's columns.
fn read_table(reader: impl BufRead, name: &str) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    CsvTable::open(reader)?.for_each_row(name, &mut |place, row| {
        let fields = ["vuln_id", "repo_url", "fix_commit"].map(|column| (column, row.get(column).unwrap_or_default()));
        jobs.push(job_for(place.to_owned(), &Value::from_iter(fields), None));
        Ok(())
    })?;
    Ok(jobs)
}

fn job_for(place: String, instance: &Value, fallback_id: Option<&str>) -> Job {
    match parse_instance(instance, fallback_id) {
        Ok(job) => Job::Lead(Box::new(job)),
        Err(cause) => unreadable_job(place, cause),
    }
}

fn unreadable_job(place: String, cause: String) -> Job {
    Job::Unreadable { name: place, cause, hint: "docs/mining.md lists the fields that an instance needs".to_owned() }
}

/// The error says what the instance lacks.
fn parse_instance(instance: &Value, fallback_id: Option<&str>) -> Result<LeadJob, String> {
    if instance.get("vuln_id").is_some() {
        return parse_vul4py(instance);
    }
    if instance.get("patch_url").is_some() {
        return parse_patcheval(instance);
    }
    if instance.get("work_dir").is_some() {
        return Err(
            "it is a prompt for PatchEval's agents, which names no commit; use its file in `datasets`".to_owned()
        );
    }
    let id = match required_text(instance, "instance_id") {
        Ok(id) => id.trim(),
        Err(missing) => fallback_id.ok_or(missing)?.trim(),
    };
    if instance.get("task_patch").is_some() {
        parse_susvibes(instance, id)
    } else if instance.get("fix_commit").is_some() {
        parse_cve_bench(instance, id)
    } else {
        Err("it has neither SusVibes' `task_patch` nor CVE-bench's `fix_commit`".to_owned())
    }
}

fn parse_susvibes(instance: &Value, id: &str) -> Result<LeadJob, String> {
    // In SusVibes, unlike SWE-bench, the base is the commit that fixes the flaw.
    let fix = parse_commit(required_text(instance, "project")?, required_text(instance, "base_commit")?)?;
    let request = problem_statement(instance)?;
    let mask = required_text(instance, "task_patch")?.to_owned();
    Ok(LeadJob {
        name: id.to_owned(),
        lead: lead_for(instance, id, &fix),
        request: Some(request),
        author: Some("SusVibes".to_owned()),
        listed_tests: files_in_patch(instance["test_patch"].as_str().unwrap_or_default()),
        background: Background {
            imported: Some((TaskKind::Implement, id.to_owned())),
            mask: Some(mask),
            ..Background::default()
        },
        ..LeadJob::default()
    })
}

fn parse_cve_bench(instance: &Value, id: &str) -> Result<LeadJob, String> {
    let fix = parse_commit(required_text(instance, "repo")?, required_text(instance, "fix_commit")?)?;
    let description = problem_statement(instance)?;
    let tests = string_list(&instance["FAIL_TO_PASS"]);
    let base = required_text(instance, "base_commit").ok().map(|base| base.trim().to_lowercase());
    Ok(LeadJob {
        name: id.to_owned(),
        lead: lead_for(instance, id, &fix),
        description: Some(description),
        author: Some("CVE-bench".to_owned()),
        listed_tests: if tests.is_empty() { ListedTests::None } else { ListedTests::Ids(tests.clone()) },
        tests,
        background: Background { imported: Some((TaskKind::Repair, id.to_owned())), base, ..Background::default() },
        ..LeadJob::default()
    })
}

fn parse_patcheval(instance: &Value) -> Result<LeadJob, String> {
    let id = required_text(instance, "cve_id")?.trim();
    let addresses = string_list(&instance["patch_url"]);
    let commits: Vec<CandidateCommit> =
        addresses.iter().filter_map(|address| CandidateCommit::from_url(address, SourceBasis::FixLink)).collect();
    let mut lead = lead_for(instance, id, commits.first().ok_or("its `patch_url` names no commit")?);
    lead.sources = commits.iter().map(source_of).collect();
    let description = required_text(instance, "cve_description")?.trim().to_owned();
    Ok(repair_job(id, lead, description, "PatchEval"))
}

fn parse_vul4py(instance: &Value) -> Result<LeadJob, String> {
    let id = required_text(instance, "vuln_id")?.trim();
    let fix = parse_commit(required_text(instance, "repo_url")?, required_text(instance, "fix_commit")?)?;
    Ok(repair_job(id, lead_for(instance, id, &fix), UNDESCRIBED_FLAW.to_owned(), "auraforge"))
}

fn repair_job(id: &str, lead: Lead, description: String, author: &str) -> LeadJob {
    LeadJob {
        name: id.to_owned(),
        lead,
        description: Some(description),
        author: Some(author.to_owned()),
        background: Background { imported: Some((TaskKind::Repair, id.to_owned())), ..Background::default() },
        ..LeadJob::default()
    }
}

/// SusVibes counts failures and names no test, so the files that its tests are in are all that can be compared.
fn files_in_patch(test_patch: &str) -> ListedTests {
    let sections = patch::split(test_patch.as_bytes()).unwrap_or_default();
    let paths: Vec<String> = sections.into_iter().flat_map(|section| section.paths).collect();
    if paths.is_empty() { ListedTests::None } else { ListedTests::Files(paths) }
}

fn source_of(commit: &CandidateCommit) -> LeadSource {
    LeadSource { source: format!("git:{}@{}", commit.repository, commit.hash), basis: commit.basis }
}

/// `project` is a repository's address, or GitHub's `OWNER/NAME`.
fn parse_commit(project: &str, hash: &str) -> Result<CandidateCommit, String> {
    let address =
        if project.contains("://") { project.to_owned() } else { format!("https://github.com/{}", project.trim()) };
    CandidateCommit::new(&address, hash, SourceBasis::FixLink)
        .ok_or_else(|| format!("`{project}` and `{hash}` are not a repository and a commit"))
}

fn lead_for(instance: &Value, id: &str, fix: &CandidateCommit) -> Lead {
    let mut possible_ids = vec![id.to_owned()];
    possible_ids.extend(string_list(&instance["cve_id"]));
    let ids = possible_ids.iter().filter(|id| osv::is_id(id.trim())).map(|id| advisory_id(id)).collect();

    let mut labels = string_list(&instance["cwe_ids"]);
    labels.extend(instance["cwe_info"].as_object().into_iter().flat_map(|by_label| by_label.keys().cloned()));
    let labels = labels.join(" ");
    // `CWE-79`, or one of NVD's own labels, such as `NVD-CWE-Other`.
    let cwe = pattern!(r"(?i)(NVD-)?CWE-\w+").find_iter(&labels).map(|label| cwe_label(label.as_str())).collect();
    Lead {
        format: FORMAT,
        records: vec![id.to_owned()],
        sources: vec![source_of(fix)],
        repository: Some(repository_name(&fix.repository)),
        advisory: Some(Advisory { ids, cwe, ..Advisory::default() }),
        ..Lead::default()
    }
}

fn problem_statement(instance: &Value) -> Result<String, String> {
    let statement = required_text(instance, "problem_statement")?;
    Ok(statement.replace("\r\n", "\n").trim().to_owned())
}

fn required_text<'a>(instance: &'a Value, field: &str) -> Result<&'a str, String> {
    match instance[field].as_str() {
        Some(text) if !text.trim().is_empty() => Ok(text),
        _ => Err(format!("it has no `{field}`")),
    }
}

/// Reads a list of strings, a string that holds such a list as JSON, or a single string.
fn string_list(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]),
        _ => Vec::new(),
    }
}
