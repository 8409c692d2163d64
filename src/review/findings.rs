//! Reads what a reviewer left. Only a well-formed, empty list means that it found nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::sarif;
use crate::error::is_bad_input;
use crate::model::Checked;
use crate::record::Remark;
use crate::sandbox::{OUTPUT, WORKSPACE};
use crate::text;
use crate::tree::{self, Mode, Tree};

const NAMES: [&str; 2] = ["findings.json", "findings.sarif"];
const MOST_BYTES: usize = 64 << 20;
/// Each costs a question to the judge.
const MOST_FINDINGS: usize = 200;

pub struct Findings {
    pub within: Vec<Remark>,
    pub outside: usize,
}

/// The reviewer controls the folder, so no link in it is followed.
pub fn left_in(folder: &Path) -> Result<Checked<Vec<u8>>> {
    let is_too_large =
        |name: &str| folder.join(name).symlink_metadata().is_ok_and(|file| file.len() > MOST_BYTES as u64);
    if NAMES.into_iter().any(is_too_large) {
        return Ok(Err(format!("its findings take more than {} MiB", MOST_BYTES >> 20)));
    }
    let left = match Tree::read_directory(folder, |path| !NAMES.contains(&path)) {
        Err(error) if is_bad_input(&error) => return Ok(Err(format!("{OUTPUT} holds a name that is not UTF-8"))),
        left => left?,
    };
    let files: Vec<_> = NAMES.iter().filter_map(|name| left.get(name)).filter(|file| file.mode != Mode::Link).collect();
    Ok(match files[..] {
        [file] => Ok(file.bytes().to_vec()),
        [] => Err(format!("there is no file {OUTPUT}/{} or {OUTPUT}/{}", NAMES[0], NAMES[1])),
        _ => Err(format!("there are both {} and {}, where one is wanted", NAMES[0], NAMES[1])),
    })
}

/// `scope` holds the files in which a finding counts.
pub fn read(bytes: Vec<u8>, opaque_id: &str, scope: &BTreeSet<&str>, snapshot: &Tree) -> Checked<Findings> {
    let document: Value = serde_json::from_slice(&text::without_byte_order_mark(bytes))
        .map_err(|error| format!("the findings are not valid JSON: {error}"))?;
    let is_within = |file: &str| file.is_empty() || scope.contains(path_of(file, scope, snapshot).as_str());
    let all = if document.get("runs").is_some() {
        sarif::remarks(&document, &is_within)?
    } else {
        remarks(&document, opaque_id)?
    };
    let (within, outside): (Vec<Remark>, Vec<Remark>) = all.into_iter().partition(|remark| is_within(&remark.file));
    if within.len() > MOST_FINDINGS {
        return Err(format!(
            "there are {} findings in the changed files, and {MOST_FINDINGS} is the most",
            within.len()
        ));
    }
    let within = within.into_iter().map(|remark| Remark { file: path_of(&remark.file, scope, snapshot), ..remark });
    Ok(Findings { within: within.collect(), outside: outside.len() })
}

/// A file as the tree names it, from the ways in which reviewers do.
fn path_of(file: &str, scope: &BTreeSet<&str>, snapshot: &Tree) -> String {
    let file = text::pattern!(r"(:\d+(-\d+)?)+$").replace(file.trim(), "").replace('\\', "/");
    let path = tree::joined("", file.strip_prefix(&format!("{WORKSPACE}/")).unwrap_or(&file)).unwrap_or_default();
    // A path in a diff, in a copy of the tree, or cut short.
    let is_tail = |whole: &str, tail: &str| whole.strip_suffix(tail).is_some_and(|rest| rest.ends_with('/'));
    let mut akin =
        scope.iter().filter(|known| !snapshot.has(&path) && (is_tail(&path, known) || is_tail(known, &path)));
    akin.next().filter(|_| akin.next().is_none()).map_or(path.clone(), |known| known.to_string())
}

fn remarks(document: &Value, opaque_id: &str) -> Checked<Vec<Remark>> {
    if document.get("instance_id").is_some_and(|id| id != opaque_id) {
        return Err(format!("the findings are for another task: `instance_id` must be {opaque_id}"));
    }
    let listed = document.as_array().or(document["predictions"].as_array());
    let remark = |(index, finding): (usize, &Value)| {
        let text = |field: &str| finding[field].as_str().unwrap_or_default().to_owned();
        if let Some(field) = ["title", "file"].into_iter().find(|field| text(field).trim().is_empty()) {
            return Err(format!("finding {} has no `{field}`", index + 1));
        }
        Ok(Remark {
            title: text("title"),
            message: text("message"),
            bug_type: text("bug_type"),
            file: text("file"),
            function: text("function"),
            line: sarif::line_in(&finding["start_line"]),
        })
    };
    listed
        .ok_or("the findings have neither a list `predictions` nor SARIF's `runs`")?
        .iter()
        .enumerate()
        .map(remark)
        .collect()
}
