//! Findings in SARIF 2.1.0, as static analysers write them.

use serde_json::Value;
use url::Url;

use crate::model::Checked;
use crate::model::content::items;
use crate::record::Remark;
use crate::sandbox::WORKSPACE;
use crate::text::{pattern, shortened};

const MOST_RESULTS: usize = 20_000;
const MOST_TEXT_BYTES: usize = 4000;
const MOST_NAME_BYTES: usize = 400;
const MOST_ARGUMENTS: usize = 20;

pub fn remarks(log: &Value, is_within: &dyn Fn(&str) -> bool) -> Checked<Vec<Remark>> {
    let runs = log["runs"].as_array().filter(|runs| !runs.is_empty()).ok_or("the SARIF log holds no run")?;
    let mut remarks = Vec::new();
    for run in runs {
        // The standard tells a tool that failed, whose results are null, from one that found nothing.
        let results = run["results"].as_array().ok_or("a SARIF run has no list of results")?;
        if remarks.len() + results.len() > MOST_RESULTS {
            return Err(format!("the SARIF log has more than {MOST_RESULTS} results; analyse only the changed files"));
        }
        let invocations = items(&run["invocations"]);
        if invocations.iter().any(|invocation| invocation["executionSuccessful"] == false) {
            return Err("the SARIF log says that the tool failed".to_owned());
        }
        let found = results.iter().filter(|result| is_reported(result)).map(|result| remark(run, result));
        let found = found.collect::<Checked<Vec<_>>>()?;
        let notifications = invocations.iter().flat_map(|invocation| {
            ["toolExecutionNotifications", "toolConfigurationNotifications"]
                .map(|field| items(&invocation[field]))
                .into_iter()
                .flatten()
        });
        let mut errors =
            notifications.filter(|note| note["level"] == "error" && is_within(&file(run, &note["locations"][0])));
        if let Some(error) = errors.next().filter(|_| !found.iter().any(|remark| is_within(&remark.file))) {
            return Err(format!(
                "the tool could not analyse the change: {}",
                error["message"]["text"].as_str().unwrap_or_default()
            ));
        }
        remarks.extend(found);
    }
    Ok(remarks)
}

fn is_reported(result: &Value) -> bool {
    let is_suppressed = items(&result["suppressions"])
        .iter()
        .any(|suppression| suppression["status"].as_str().is_none_or(|status| status == "accepted"));
    let is_no_problem = matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"));
    !is_suppressed && !is_no_problem && result["baselineState"] != "absent"
}

fn remark(run: &Value, result: &Value) -> Checked<Remark> {
    let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
    let rules = items(&run["tool"]["driver"]["rules"]);
    let by_id = rules.iter().find(|rule| id.is_some() && rule["id"].as_str() == id);
    let rule = by_id.or_else(|| rules.get(result["ruleIndex"].as_u64()? as usize)).unwrap_or(&Value::Null);
    let message = &result["message"];
    let template =
        message["text"].as_str().or_else(|| rule["messageStrings"][message["id"].as_str()?]["text"].as_str());
    // Everything is cut first, since a short log can repeat a long text without end.
    let template = shortened(template.ok_or("a SARIF result has no message")?, MOST_TEXT_BYTES);
    let filled = pattern!(r"\{(\d+)\}").replacen(&template, MOST_ARGUMENTS, |place: &regex::Captures| {
        let argument = place[1].parse().ok().and_then(|index: usize| message["arguments"][index].as_str());
        shortened(argument.unwrap_or(&place[0]), MOST_NAME_BYTES)
    });
    let (location, text) = (&result["locations"][0], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let names = [id.or(rule["id"].as_str()), rule["shortDescription"]["text"].as_str().or(rule["name"].as_str())];
    let mut tags = items(&rule["properties"]["tags"]).iter().take(MOST_ARGUMENTS).filter_map(Value::as_str);
    Ok(Remark {
        title: names.into_iter().flatten().map(|name| shortened(name, MOST_NAME_BYTES)).collect::<Vec<_>>().join(" "),
        message: filled.into_owned(),
        bug_type: tags
            .find_map(|tag| pattern!(r"(?i)cwe-\d{1,6}").find(tag))
            .map(|label| label.as_str().to_uppercase())
            .unwrap_or_default(),
        file: file(run, location),
        function: text(&location["logicalLocations"][0]["name"]),
        line: line_in(&location["physicalLocation"]["region"]["startLine"]),
    })
}

/// Scripts write 12 as `12.0` or `"12"` too.
pub fn line_in(value: &Value) -> Option<u64> {
    let number: f64 = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

/// Empty for a location with no file.
fn file(run: &Value, location: &Value) -> String {
    let own = &location["physicalLocation"]["artifactLocation"];
    let artifact = own["index"]
        .as_u64()
        .filter(|_| own["uri"].is_null())
        .map_or(own, |index| &run["artifacts"][index as usize]["location"]);
    let Some(uri) = artifact["uri"].as_str().filter(|uri| uri.len() <= MOST_TEXT_BYTES) else { return String::new() };
    let base = artifact["uriBaseId"].as_str().and_then(|id| run["originalUriBaseIds"][id]["uri"].as_str());
    let base = base.filter(|base| base.len() <= MOST_TEXT_BYTES);
    let root = Url::from_directory_path(WORKSPACE).expect("the workspace's path is absolute");
    let place = root
        .join(base.unwrap_or_default())
        .and_then(|base| base.join(uri))
        .ok()
        .and_then(|place| place.to_file_path().ok());
    place.map_or(uri.to_owned(), |place| place.to_string_lossy().into_owned())
}
