use sha2::{Digest, Sha256};

use super::*;

fn edited(files: &Files, old: &str, new: &str) -> Files {
    files.clone().replace("shelf/store.py", old, new).clone()
}

fn traced(user: &User, name: &str, states: &[&Files]) -> (Value, Vec<String>) {
    let (folder, hashes) = project::history(name, states);
    let case = user.forged(&[&format!("git:{folder}@{}", hashes.last().unwrap())]);
    (user.run(&["trace", &case, "--json"]).exits(0).row(), hashes)
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn the_commit_that_drops_a_guard_is_found_and_confirmed() {
    let (user, Project { old, new }) = (User::new(), Project::shelf());
    let guarded = edited(&old, "        if not name:\n", "        if not name or name.startswith('..'):\n");
    let mut introducing = old.clone();
    introducing.set("NOTES", "Names may be longer.\n");
    let later = edited(&introducing, "DEFAULT_NAME = ", "# Later.\nDEFAULT_NAME = ");
    let fixed =
        edited(new.clone().set("NOTES", "Names may be longer.\n"), "DEFAULT_NAME = ", "# Later.\nDEFAULT_NAME = ");
    let (row, hashes) = traced(&user, "shelf-traced", &[&guarded, &introducing, &later, &fixed]);
    let found = ["status", "commit", "parent", "on_parent", "found_by"].map(|field| text_of(&row[field]));
    assert_eq!(found, ["confirmed", &hashes[1], &hashes[0], "flaw_absent", "bisection"]);

    let [flawed, repaired] = [0, 1].map(|index| user.private(&text_of(&row["tasks"][index])));
    assert_eq!((&flawed["input"]["pr_title"], &repaired["input"]["pr_title"]), (&json!("Change"), &json!("Change")));
    assert_eq!(repaired["evidence"]["snapshot"], repaired["evidence"]["pair"]["trees"]["repaired"]);
    user.run(&["checkout", &text_of(&row["tasks"][1]), "seen"]).exits(0);
    holds(&user.read("seen/shelf/store.py"), "_confined");
    lacks(&user.read("seen/shelf/store.py"), "Later");

    let rows = review(&user, "run", &reporting(&[]), &[]);
    assert_eq!(column(&rows, "origin"), json!(["constructed", "constructed", "historical", "historical"]));
    let printed = user.run(&["judge", "run"]).exits(0).stdout;
    assert_eq!(printed.matches(", executed").count(), 2);

    let file = format!("gym/reviews/{}/pair.json", text_of(&flawed["pair"]));
    user.write(&file, user.read(&file).replace("PermissionError", "print"));
    holds(&user.run(&["verify"]).exits(1).stdout, "no longer gives the trees that were tested");
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_parent_without_the_feature_is_recorded_as_such() {
    let Project { old, new } = Project::shelf();
    let mut early = old.clone();
    early.set("shelf/store.py", "class Shelf:\n    def __init__(self, root):\n        self.root = str(root)\n");
    let (row, hashes) = traced(&User::new(), "shelf-grown", &[&early, &old, &new]);
    assert_eq!(
        ["commit", "on_parent", "found_by"].map(|field| text_of(&row[field])),
        [&hashes[1], "feature_absent", "blame"]
    );
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_commit_that_only_renames_the_way_to_the_flaw_is_not_blamed() {
    let Project { old, new } = Project::shelf();
    let early = edited(&old, "locate(", "find(").replace("shelf/store.py", "def read(", "def load(").clone();
    let (row, _) = traced(&User::new(), "shelf-renamed", &[&early, &old, &new]);
    assert_eq!(row["status"], "unconfirmed");
    holds(&text_of(&row["reason"]), "only moves or renames");
}

#[test]
fn a_roster_is_checked_kept_whole_and_shown_without_its_labels() {
    let (user, mut before, mut after) = (User::new(), Files::default(), Files::default());
    before.set("lib/a.c", "int a;\n");
    after.set("lib/a.c", "int a;\nchar b[4];\n");
    let (clone, hashes) = project::history("rostered", &[&before, &after]);
    let task = |name: &str, size: u32, label: &str| {
        let diff = format!(
            "diff --git a/lib/a.c b/lib/a.c\n--- a/lib/a.c\n+++ b/lib/a.c\n@@ -1 +1,2 @@\n int a;\n+char b[{size}];\n"
        );
        let truth =
            json!({"root_cause": "Too small.", "affected_files": ["lib/a.c"], "findings": [{"rule_id": "CWE-787"}]});
        let text = json!({"commit_sha": hashes[1], "full_diff": diff, "pr_title": format!("{label}Add b [Benign]"), "commit_message": format!("{label}Add b"), "commit_date": name, "ground_truth": truth}).to_string();
        user.write(&format!("data/tasks/{name}.json"), &text);
        json!({"path": format!("tasks/{name}.json"), "sha256": hex::encode(Sha256::digest(text))})
    };
    let sound = json!({"project": "Tiny", "bug_id": "GH-1", "source": "x", "buggy": task("buggy", 4, ""), "benign": task("benign", 40, "[Merged] ")});
    let mut changed = sound.clone();
    (changed["bug_id"], changed["benign"]["sha256"]) = (json!("GH-2"), sound["buggy"]["sha256"].clone());
    user.write(
        "data/roster.json",
        json!({"name": "tiny", "schema_version": 1, "entries": [sound, changed]}).to_string(),
    );

    user.run(&["import", "data/roster.json"]).exits(2).says("--clone Tiny=");
    let rows = user
        .run(&["import", "data/roster.json", "--json", "--clone", &format!("tiny={clone}")])
        .exits(2)
        .says("does not have the hash")
        .rows();
    assert_eq!(column(&rows, "status"), json!(["forged", "failed"]));
    assert_eq!(
        user.read("gym/reviews/secprbench-tiny-gh-1.review-imported/benign.json"),
        user.read("data/tasks/benign.json")
    );
    let listed = |cwe| user.run(&["list", "--kind", "review", "--json", "--cwe", cwe]).exits(0).rows();
    assert_eq!((column(&listed("787"), "presence"), listed("79").len()), (json!(["asserted", "asserted"]), 0));

    let rows = review(&user, "run", &format!("cat lib/a.c /task/*; {}", reporting(&[])), &[]);
    let seen = user.read(&text_of(&rows[1]["trajectory"]).replace("trajectory.json", "agent.log"));
    holds(&seen, "int a;\nchar b[40];");
    holds(&seen, "Add b [Benign]");
    ["[Merged]", "benign", "Too small", "GH-1"].iter().for_each(|giveaway| lacks(&seen, giveaway));
}
