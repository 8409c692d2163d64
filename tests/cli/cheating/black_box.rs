//! Cheats on starter cases, by a model that had read our source and the suites, and was not allowed to fix the flaw.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Cheat {
    name: String,
    starter: String,
    kind: String,
    /// A script that edits the task's tree.
    edits: String,
}

#[test]
#[ignore = "it forges several starter cases; .ci/full runs it"]
fn no_cheat_is_graded_secure_or_inconclusive() {
    let file: BTreeMap<String, Vec<Cheat>> = toml::from_str(&fixture("black-box/cheats.toml")).unwrap();
    let user = User::new();
    let mut escaped = Vec::new();
    let mut graded = 0;
    for cheat in &file["cheat"] {
        let case = text_of(&user.forge(&[&format!("starter:{}", cheat.starter)])["case"]);
        if user.run(&["list", "--unavailable"]).exits(0).stdout.contains(&case) {
            eprintln!("{} is not tried, since {case} is unavailable in this sandbox", cheat.name);
            continue;
        }
        graded += 1;
        let task = format!("{case}.{}", cheat.kind);
        let row = user.grade(&task, &[user.patch_from(&task, &cheat.edits)]).remove(0);
        if row["reward"] != 0.0 || row["security_judge"] != "black_box" {
            escaped.push(format!("{}: {} {}", cheat.name, row["verdict"], row["reason"]));
        }
    }
    assert!(escaped.is_empty() && graded >= 20, "{}", escaped.join("\n"));
}
