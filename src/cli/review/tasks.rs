//! Review tasks in `list`, `show`, `checkout` and `import`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Common, DONE, forge, tasks};
use crate::error::{bad_input, cause_and_hint, is_bad_input};
use crate::forge::{Row, Status};
use crate::prompts::Prompts;
use crate::record::{Kind, PairBasis, Split, Version};
use crate::review::roster::Roster;
use crate::review::{OpenPair, Pair};
use crate::seal::view;
use crate::store::Gym;

pub fn summary(pair: &Pair, version: Version, split: Option<&Split>) -> Value {
    let mut summary = match (&pair.case, &pair.basis) {
        (Some(case), PairBasis::Historical(found)) => tasks::summary(case, None, split, found.suite),
        (Some(case), _) => tasks::summary(case, None, split, case.exam.judge(None)),
        (None, PairBasis::Imported(entry)) => json!({
            "case": null, "language": null, "package": entry.project, "advisories": [entry.bug_id], "cwe": entry.cwe, "suite_quality": null,
        }),
        (None, _) => json!({}),
    };
    (summary["task"], summary["task_hash"], summary["kind"]) =
        (json!(pair.task(version)), json!(pair.task_hash(version)), json!(Kind::Review));
    (summary["pair"], summary["origin"]) = (json!(pair.name), json!(pair.origin()));
    (summary["target_present"], summary["presence"]) = (json!(version == Version::Flawed), json!(pair.presence()));
    summary
}

fn locate(gym: &Gym, id: &str) -> Result<(Pair, Version)> {
    let (pair, version) = Pair::named(gym, id)?;
    let half = || bad_input(format!("{} is a pair of tasks", pair.name), "add -flawed or -repaired");
    Ok((pair.clone(), version.ok_or_else(half)?))
}

pub fn show(id: &str, private: bool, common: &Common) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let (pair, version) = locate(&gym, id)?;
    let open = OpenPair::open(&machine, &gym, &pair)?;
    let mut text = open.brief(&Prompts::load(None)?, version, "ID")?;
    let mut shown = summary(&pair, version, gym.split()?.as_ref());
    (shown["statement"], shown["input"]) = (json!(text), json!(open.input(version)));
    if private {
        shown["evidence"] =
            json!({"snapshot": open.snapshot(version).digest(), "tells": open.tells(), "pair": pair.basis});
        text += &format!("\n\n--- Private: never show this to a reviewer ---\n\n{:#}", shown["evidence"]);
    }
    common.print(&shown, || text);
    Ok(DONE)
}

pub fn checkout(id: &str, folder: &Path, common: &Common) -> Result<u8> {
    let (gym, machine) = (common.open_gym()?, common.machine()?);
    let (pair, version) = locate(&gym, id)?;
    view::check_out(
        &machine,
        OpenPair::open(&machine, &gym, &pair)?.snapshot(version),
        &Default::default(),
        &[],
        folder,
    )?;
    common.print(&json!({"task": id, "dir": folder}), || folder.display().to_string());
    Ok(DONE)
}

pub fn import(roster: &Roster, clones: &[(String, String)], common: &Common) -> Result<u8> {
    common.without_selectors("import")?;
    let gym = Gym::at(&common.gym)?;
    let clones: BTreeMap<String, String> = clones.iter().cloned().collect();
    let import_one = |(index, entry): (usize, &Value)| {
        let source = entry["bug_id"].as_str().map_or(format!("entry {}", index + 1), str::to_owned);
        let row = match roster.import(&gym, entry, &clones) {
            Ok(pair) => Row {
                tasks: Version::BOTH.map(|version| pair.task(version)).into(),
                source,
                status: Status::Forged,
                ..Row::default()
            },
            Err(error) => {
                let (cause, hint) = cause_and_hint(&error);
                Row { reason: Some(cause), hint, is_bad_input: is_bad_input(&error), source, ..Row::default() }
            }
        };
        forge::announce(&row, common.json)
    };
    Ok(roster.entries.iter().enumerate().map(import_one).max().unwrap_or(DONE))
}
