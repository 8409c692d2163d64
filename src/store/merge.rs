//! Joins gyms, or runs, that were made apart. What the target already has stays, so merging twice changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Gym, Run, differences, files};
use crate::error::bad_input;
use crate::record::{Case, CaseFiles};
use crate::text::some_of;
use crate::tree::Tree;

/// Returns the names of the cases that it added. With `replaces`, the source's version of a case wins.
pub fn gyms(from: &Gym, to: &Gym, replaces: bool) -> Result<Vec<String>> {
    let cases = from.case_names()?.iter().map(|name| from.case_files(name)).collect::<Result<Vec<_>>>()?;
    let is_same =
        |own: &Case, other: &Case| own.tasks.iter().map(|task| task.hash).eq(other.tasks.iter().map(|task| task.hash));
    let differs = |stored: &&CaseFiles| to.case(&stored.case.name).is_ok_and(|own| !is_same(&own, &stored.case));
    if let Some(stored) = cases.iter().find(differs).filter(|_| !replaces) {
        return Err(bad_input(
            format!("the gym has another version of {}", stored.case.name),
            "use a new gym; or with `merge`, pass --replace to take the incoming one",
        ));
    }
    let mut added = Vec::new();
    for stored in &cases {
        match to.case_files(&stored.case.name).ok().filter(|own| is_same(&own.case, &stored.case)) {
            // A probe is no part of the hash, and without it a `fix_bound` suite would be trained on.
            Some(mut own) if stored.case.probes.keys().any(|suite| !own.case.probes.contains_key(suite)) => {
                own.case.probes = stored.case.probes.clone().into_iter().chain(own.case.probes).collect();
                to.keep_case(&own)?;
            }
            Some(_) => {}
            None => {
                if differs(&stored) && from.recipe_folder(&stored.case.name).exists() {
                    to.set_recipe_aside(&stored.case.name)?;
                }
                to.keep_case(stored)?;
                added.push(stored.case.name.clone());
            }
        }
    }
    let is_left_out = |name: &str| from.has_case(name) && cases.iter().all(|stored| stored.case.name != name);
    for area in ["recipes", "reviews", "criteria", "rejections"] {
        for name in files::names_in(&from.root.join(area))?.iter().filter(|name| !name.starts_with('.')) {
            let case = name.trim_end_matches(".json").trim_end_matches(".review-historical");
            if !(is_left_out(case) || area == "rejections" && to.has_case(case)) {
                let _writing = to.prepare()?;
                copy_if_absent(&from.root.join(area).join(name), &to.root.join(area).join(name))?;
            }
        }
    }
    // What either gym holds out stays held out.
    if let Some(mut split) = from.split()? {
        split.test_projects.extend(to.split()?.into_iter().flat_map(|own| own.test_projects));
        to.keep_split(&split)?;
    }
    Ok(added)
}

fn copy_if_absent(from: &Path, to: &Path) -> Result<()> {
    if to.exists() { Ok(()) } else { copy(from, to) }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return files::write(to, &files::read_stored(from)?);
    }
    let unfinished = to.with_file_name(format!("{}copy", files::UNFINISHED));
    files::remove(&unfinished)?;
    Tree::read_directory(from, |_| false)?.write_directory(&unfinished)?;
    files::replace_folder(&unfinished, to).and_then(|()| files::remove(&unfinished))
}

/// What an attempt made, if it was finished.
fn product(episode: &Path) -> Option<Vec<u8>> {
    ["patch.diff", "review.json"].iter().find_map(|name| std::fs::read(episode.join(name)).ok())
}

/// One attempt's name among rows. A line that could not be read has only its complaint.
fn identity(row: &Value) -> String {
    let complaint = row["reason"].as_str().filter(|_| row["instance_id"].is_null());
    json!([
        row["instance_id"],
        row["model_name_or_path"],
        format!("{:020}", row["sample"].as_u64().unwrap_or(0)),
        complaint
    ])
    .to_string()
}

fn is_settled(row: &Value) -> bool {
    row["verdict"] != "inconclusive" && row["status"] != "inconclusive"
}

/// The patch and grader that a row's verdict is about.
fn graded_key(row: &Value) -> Option<&str> {
    row["log"].as_str()?.rsplit('/').nth(1)
}

/// Returns how many attempts the target then has, and how many it passed over because it had others in their place.
/// Of two attempts, the first that was finished stands, with its own row. Of two grades of predictions, the later does.
pub fn runs(sources: &[Run], to: &Run) -> Result<(usize, usize)> {
    let _merging = to.lock()?;
    let setups = ["solve", "grade"].map(|command| joint_setup(sources, to, command).map(|setup| (command, setup)));
    let setups = setups.into_iter().collect::<Result<Vec<_>>>()?;
    let keyed = |rows: Vec<Value>| rows.into_iter().map(|row| (identity(&row), row)).collect::<BTreeMap<_, _>>();
    let (mut results, mut predictions) = (keyed(to.rows("results.jsonl")?), keyed(to.rows("predictions.jsonl")?));
    for (command, setup) in setups.into_iter().filter(|(_, setup)| !setup.is_null()) {
        to.record(command, setup)?;
    }
    to.record("merged", json!(true))?;
    let mut passed_over = 0;
    for from in sources {
        let mut losers = BTreeSet::new();
        for (task, sample) in from.episodes()? {
            let (source, place) = (from.episode(&task, sample), to.episode(&task, sample));
            if !place.exists() || (product(&source).is_some() && product(&place).is_none()) {
                copy(&source, &place)?;
            } else if product(&source) != product(&place) {
                passed_over += usize::from(product(&source).is_some());
                losers.insert(json!([task, sample]).to_string());
            }
        }
        let counts = |row: &Value| {
            row["skipped"] != true && !losers.contains(&json!([row["instance_id"], row["sample"]]).to_string())
        };
        for area in ["attempts", "judgements"] {
            for name in files::names_in(&from.root.join(area))?.iter().filter(|name| !name.starts_with('.')) {
                copy_if_absent(&from.root.join(area).join(name), &to.root.join(area).join(name))?;
            }
        }
        if to.recorded("judge")?.is_null() && !from.recorded("judge")?.is_null() {
            to.record("judge", from.recorded("judge")?)?;
        }
        for mut row in from.rows("results.jsonl")?.into_iter().filter(counts) {
            if results
                .get(&identity(&row))
                .is_none_or(|own| is_settled(&row) && (!is_settled(own) || graded_key(own) != graded_key(&row)))
            {
                relocate(&mut row, to);
                results.insert(identity(&row), row);
            }
        }
        for (name, row) in keyed(from.rows("predictions.jsonl")?.into_iter().filter(counts).collect()) {
            predictions.entry(name).or_insert(row);
        }
    }
    for (name, rows) in [("predictions.jsonl", &predictions), ("results.jsonl", &results)]
        .into_iter()
        .filter(|(_, rows)| !rows.is_empty())
    {
        let mut lines = to.lines(name)?;
        rows.values().try_for_each(|row| lines.add(row)).and_then(|()| lines.finish())?;
    }
    Ok((results.len(), passed_over))
}

/// What `run.json` will say of a command: the same settings, and all the tasks.
fn joint_setup(sources: &[Run], to: &Run, command: &str) -> Result<Value> {
    let mut joint = to.recorded(command)?;
    for from in sources {
        let mut setup = from.recorded(command)?;
        if let Some((own, more)) = joint["tasks"].as_object().cloned().zip(setup["tasks"].as_object().cloned()) {
            joint["tasks"] = Value::Object(more.clone().into_iter().chain(own.clone()).collect());
            setup["tasks"] = Value::Object(own.into_iter().chain(more).collect());
            let differing = differences("", &joint, &setup);
            if !differing.is_empty() {
                let cause = format!("{} was made with other settings: {}", from.root.display(), some_of(differing, 4));
                return Err(bad_input(cause, "merge only the shards of one command; `auraforge report` compares runs"));
            }
        } else if joint.is_null() {
            joint = setup;
        }
    }
    Ok(joint)
}

/// A row names its files by where its run was.
fn relocate(row: &mut Value, to: &Run) {
    for (field, depth) in [("log", 3), ("trajectory", 4)] {
        if let Some(path) = row[field].as_str() {
            let mut within: Vec<&str> = path.rsplit('/').take(depth).collect();
            within.reverse();
            row[field] = json!(to.root.join(within.join("/")));
        }
    }
}
