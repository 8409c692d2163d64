//! Parses findings in SARIF 2.1.0, as static analysers write them.
//!
//! Texts are cut before they are combined, since a short log can repeat one long text any number of times.

use serde_json::Value;
use url::Url;

use crate::model::Checked;
use crate::model::wire_helpers::items;
use crate::record::ReviewFinding;
use crate::sandbox::WORKSPACE;
use crate::text::{pattern, shortened};

const MAX_RESULTS: usize = 20_000;
const MAX_TEXT_BYTES: usize = 4000;
const MAX_NAME_BYTES: usize = 400;
const MAX_ARGUMENTS: usize = 20;
const MAX_TAGS: usize = 20;

/// The findings of all the log's runs. `is_in_scope` says whether a file is under review.
pub fn parse_log(log: &Value, is_in_scope: &dyn Fn(&str) -> bool) -> Checked<Vec<ReviewFinding>> {
    let runs = items(&log["runs"]);
    if runs.is_empty() {
        return Err("the SARIF log holds no run".to_owned());
    }
    let mut findings = Vec::new();
    for run in runs {
        // The standard tells a tool that failed, whose results are null, from one that found nothing.
        let results = run["results"].as_array().ok_or("a SARIF run has no list of results")?;
        if findings.len() + results.len() > MAX_RESULTS {
            return Err(format!("the SARIF log has more than {MAX_RESULTS} results; analyse only the changed files"));
        }
        findings.extend(parse_run(run, results, is_in_scope)?);
    }
    Ok(findings)
}

fn parse_run(run: &Value, results: &[Value], is_in_scope: &dyn Fn(&str) -> bool) -> Checked<Vec<ReviewFinding>> {
    if items(&run["invocations"]).iter().any(|invocation| invocation["executionSuccessful"] == false) {
        return Err("the SARIF log says that the tool failed".to_owned());
    }
    let mut findings = Vec::new();
    for result in results {
        if is_reported_problem(result) {
            findings.push(parse_result(run, result)?);
        }
    }
    // A tool that could not read the change, and so says nothing of it, has not found it clean.
    if let Some(error) = first_error_in_scope(run, is_in_scope)
        && !findings.iter().any(|finding| is_in_scope(&finding.file))
    {
        let message = error["message"]["text"].as_str().unwrap_or_default();
        return Err(format!("the tool could not analyse the change: {message}"));
    }
    Ok(findings)
}

/// The first notification in which the tool reports an error of its own that concerns the change.
fn first_error_in_scope<'a>(run: &'a Value, is_in_scope: &dyn Fn(&str) -> bool) -> Option<&'a Value> {
    for invocation in items(&run["invocations"]) {
        for field in ["toolExecutionNotifications", "toolConfigurationNotifications"] {
            for notification in items(&invocation[field]) {
                if notification["level"] == "error" && is_in_scope(&file_of(run, &notification["locations"][0])) {
                    return Some(notification);
                }
            }
        }
    }
    None
}

fn is_reported_problem(result: &Value) -> bool {
    let is_suppressed = items(&result["suppressions"])
        .iter()
        .any(|suppression| matches!(suppression["status"].as_str(), None | Some("accepted")));
    let is_no_problem = matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"));
    let is_gone_since_baseline = result["baselineState"] == "absent";
    !is_suppressed && !is_no_problem && !is_gone_since_baseline
}

fn parse_result(run: &Value, result: &Value) -> Checked<ReviewFinding> {
    let rule_id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
    let rule = find_rule(run, result, rule_id).unwrap_or(&Value::Null);
    let location = &result["locations"][0];
    Ok(ReviewFinding {
        title: title_of(rule, rule_id),
        message: message_of(&result["message"], rule)?,
        bug_type: cwe_of(rule).unwrap_or_default(),
        file: file_of(run, location),
        function: location["logicalLocations"][0]["name"].as_str().unwrap_or_default().to_owned(),
        line: line_number(&location["physicalLocation"]["region"]["startLine"]),
    })
}

/// The rule that a result refers to, by its id or else by its index.
fn find_rule<'a>(run: &'a Value, result: &Value, rule_id: Option<&str>) -> Option<&'a Value> {
    let rules = items(&run["tool"]["driver"]["rules"]);
    if let Some(id) = rule_id
        && let Some(rule) = rules.iter().find(|rule| rule["id"] == id)
    {
        return Some(rule);
    }
    rules.get(result["ruleIndex"].as_u64()? as usize)
}

/// The rule's id, then its short description or name.
fn title_of(rule: &Value, rule_id: Option<&str>) -> String {
    let id = rule_id.or(rule["id"].as_str());
    let description = rule["shortDescription"]["text"].as_str().or(rule["name"].as_str());
    let parts: Vec<String> = id.into_iter().chain(description).map(|part| shortened(part, MAX_NAME_BYTES)).collect();
    parts.join(" ")
}

/// A result's message, which may be one of its rule's templates, with `{0}`, `{1}` and so on filled in.
fn message_of(message: &Value, rule: &Value) -> Checked<String> {
    let rules_template = message["id"].as_str().and_then(|id| rule["messageStrings"][id]["text"].as_str());
    let template = message["text"].as_str().or(rules_template).ok_or("a SARIF result has no message")?;
    let template = shortened(template, MAX_TEXT_BYTES);
    let filled = pattern!(r"\{(\d+)\}").replacen(&template, MAX_ARGUMENTS, |placeholder: &regex::Captures| {
        let index = placeholder[1].parse::<usize>().ok();
        let argument = index.and_then(|index| message["arguments"][index].as_str());
        shortened(argument.unwrap_or(&placeholder[0]), MAX_NAME_BYTES)
    });
    Ok(filled.into_owned())
}

/// The first CWE label in a rule's tags, such as that of `external/cwe/cwe-079`.
fn cwe_of(rule: &Value) -> Option<String> {
    let mut tags = items(&rule["properties"]["tags"]).iter().take(MAX_TAGS).filter_map(Value::as_str);
    let label = tags.find_map(|tag| pattern!(r"(?i)cwe-\d{1,6}").find(tag))?;
    Some(label.as_str().to_uppercase())
}

/// Reads a line's number. Scripts write 12 as `12.0` or `"12"` too.
pub fn line_number(value: &Value) -> Option<u64> {
    let number: f64 = match value {
        Value::String(text) => text.trim().parse().ok()?,
        _ => value.as_f64()?,
    };
    let is_whole = number >= 0.0 && number.fract() == 0.0;
    is_whole.then_some(number as u64)
}

/// The path that a location names, or an empty text if it names no file.
fn file_of(run: &Value, location: &Value) -> String {
    let mut artifact = &location["physicalLocation"]["artifactLocation"];
    if artifact["uri"].is_null()
        && let Some(index) = artifact["index"].as_u64()
    {
        artifact = &run["artifacts"][index as usize]["location"];
    }
    let Some(uri) = bounded_uri(artifact) else { return String::new() };
    let base = artifact["uriBaseId"].as_str().and_then(|id| bounded_uri(&run["originalUriBaseIds"][id]));
    path_in_workspace(base.unwrap_or_default(), uri).unwrap_or_else(|| uri.to_owned())
}

fn bounded_uri(artifact: &Value) -> Option<&str> {
    artifact["uri"].as_str().filter(|uri| uri.len() <= MAX_TEXT_BYTES)
}

/// Resolves `uri` against `base`, and that against the workspace.
fn path_in_workspace(base: &str, uri: &str) -> Option<String> {
    let workspace = Url::from_directory_path(WORKSPACE).expect("the workspace's path is absolute");
    let resolved = workspace.join(base).ok()?.join(uri).ok()?;
    Some(resolved.to_file_path().ok()?.to_string_lossy().into_owned())
}
