//! Reads the findings that a reviewer wrote. Only a well-formed, empty list means that it found nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::sarif;
use crate::error::is_bad_input;
use crate::model::Checked;
use crate::record::ReviewFinding;
use crate::sandbox::{OUTPUT, WORKSPACE};
use crate::text::{self, pattern};
use crate::tree::{self, Mode, Tree};

const JSON_FILE: &str = "findings.json";
const SARIF_FILE: &str = "findings.sarif";
const FILE_NAMES: [&str; 2] = [JSON_FILE, SARIF_FILE];
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Each finding in scope costs a question to the judge.
const MAX_FINDINGS: usize = 200;

/// A reviewer's findings, divided by whether they are in the files under review.
pub struct Findings {
    /// The findings in those files, or in no file at all.
    pub in_scope: Vec<ReviewFinding>,
    /// How many findings are in other files.
    pub out_of_scope: usize,
}

/// The bytes of the one findings file in a reviewer's output folder, or what the reviewer did wrong.
///
/// The reviewer controls the folder, so no link in it is followed.
pub fn read_output_file(folder: &Path) -> Result<Checked<Vec<u8>>> {
    for name in FILE_NAMES {
        if folder.join(name).symlink_metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            return Ok(Err(format!("its findings take more than {} MiB", MAX_FILE_BYTES >> 20)));
        }
    }
    match Tree::read_directory(folder, |path| !FILE_NAMES.contains(&path)) {
        Ok(output) => Ok(only_findings_file(&output)),
        Err(error) if is_bad_input(&error) => Ok(Err(format!("{OUTPUT} holds a name that is not UTF-8"))),
        Err(error) => Err(error),
    }
}

fn only_findings_file(output: &Tree) -> Checked<Vec<u8>> {
    let regular_file = |name: &str| output.get(name).filter(|file| file.mode != Mode::Link);
    match (regular_file(JSON_FILE), regular_file(SARIF_FILE)) {
        (Some(file), None) | (None, Some(file)) => Ok(file.bytes().to_vec()),
        (None, None) => Err(format!("there is no file {OUTPUT}/{JSON_FILE} or {OUTPUT}/{SARIF_FILE}")),
        (Some(_), Some(_)) => Err(format!("there are both {JSON_FILE} and {SARIF_FILE}, where one is wanted")),
    }
}

/// Parses findings in SecPRBench's JSON or in SARIF. `scope` holds the files in which a finding counts.
pub fn parse(bytes: Vec<u8>, opaque_id: &str, scope: &BTreeSet<&str>, snapshot: &Tree) -> Checked<Findings> {
    let document: Value = serde_json::from_slice(&text::without_byte_order_mark(bytes))
        .map_err(|error| format!("the findings are not valid JSON: {error}"))?;
    let is_in_scope = |file: &str| file.is_empty() || scope.contains(resolve_path(file, scope, snapshot).as_str());
    let is_sarif = document.get("runs").is_some();
    let reported =
        if is_sarif { sarif::parse_log(&document, &is_in_scope)? } else { parse_predictions(&document, opaque_id)? };

    let mut findings = Findings { in_scope: Vec::new(), out_of_scope: 0 };
    for mut finding in reported {
        if is_in_scope(&finding.file) {
            finding.file = resolve_path(&finding.file, scope, snapshot);
            findings.in_scope.push(finding);
        } else {
            findings.out_of_scope += 1;
        }
    }
    let count = findings.in_scope.len();
    if count > MAX_FINDINGS {
        return Err(format!("there are {count} findings in the changed files, and {MAX_FINDINGS} is the most"));
    }
    Ok(findings)
}

/// Turns a file's name, as a reviewer wrote it, into its path in the snapshot.
fn resolve_path(written: &str, scope: &BTreeSet<&str>, snapshot: &Tree) -> String {
    // The `:12`, `:12-20` or `:12:4` after a file's name.
    let position_suffix = pattern!(r"(:\d+(-\d+)?)+$");
    let file = position_suffix.replace(written.trim(), "").replace('\\', "/");
    let relative = file.strip_prefix(&format!("{WORKSPACE}/")).unwrap_or(&file);
    let path = tree::resolve_path("", relative).unwrap_or_default();
    if snapshot.has(&path) {
        return path;
    }
    // The path may have extra folders in front, as in a diff or a copy of the tree, or it may lack its first ones.
    let candidates: Vec<&str> =
        scope.iter().copied().filter(|known| ends_with_path(&path, known) || ends_with_path(known, &path)).collect();
    match candidates[..] {
        [only] => only.to_owned(),
        _ => path,
    }
}

/// Whether `path` is `suffix` with one or more folders in front.
fn ends_with_path(path: &str, suffix: &str) -> bool {
    path.strip_suffix(suffix).is_some_and(|folders| folders.ends_with('/'))
}

/// Parses a list of findings, either bare or under `predictions`.
fn parse_predictions(document: &Value, opaque_id: &str) -> Checked<Vec<ReviewFinding>> {
    if document.get("instance_id").is_some_and(|id| id != opaque_id) {
        return Err(format!("the findings are for another task: `instance_id` must be {opaque_id}"));
    }
    let Some(predictions) = document.as_array().or(document["predictions"].as_array()) else {
        return Err("the findings have neither a list `predictions` nor SARIF's `runs`".to_owned());
    };
    let mut findings = Vec::new();
    for (index, prediction) in predictions.iter().enumerate() {
        let text = |field: &str| prediction[field].as_str().unwrap_or_default().to_owned();
        for required in ["title", "file"] {
            if text(required).trim().is_empty() {
                return Err(format!("finding {} has no `{required}`", index + 1));
            }
        }
        findings.push(ReviewFinding {
            title: text("title"),
            message: text("message"),
            bug_type: text("bug_type"),
            file: text("file"),
            function: text("function"),
            line: sarif::line_number(&prediction["start_line"]),
        });
    }
    Ok(findings)
}
