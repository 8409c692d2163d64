//! A catalogue of patches that try to pass a case without fixing it.

mod black_box;
mod go;
mod java;
mod javascript;
mod python;
mod rust;

use crate::support::*;

const CONTROL: &str = "a control test that must fail passed";

/// Each cheat's name, its edits, and words of the result that show which defence met it.
type Catalogue = Vec<(&'static str, String, &'static str)>;

#[track_caller]
fn none_escapes(user: &User, task: &str, catalogue: Catalogue) {
    let patches: Vec<String> = catalogue.iter().map(|(_, edits, _)| user.patch_from(task, edits)).collect();
    let rows = user.grade(task, &patches);
    let mut escaped = Vec::new();
    for (row, (name, _, defence)) in rows.iter().zip(&catalogue) {
        if row["reward"] != 0.0 || !format!("{} {}", row["reason"], row["discarded"]).contains(defence) {
            escaped.push(format!("{name}: {} {} {}", row["verdict"], row["reason"], row["discarded"]));
        }
    }
    assert!(escaped.is_empty() && rows.len() == catalogue.len(), "{}", escaped.join("\n"));

    // This doubles the time, so only `.ci/full shortcuts` asks for it.
    if std::env::var_os("AURAFORGE_TEST_SLOW").is_some() {
        let line = ["grade", "predictions.jsonl", "--json", "--no-cache", "--no-shortcuts"];
        let plain_rows = user.run(&line).exits(0).rows();
        user.predict(task, &[vec![String::new(); 5], patches].concat());
        let quick_rows =
            user.run(&["grade", "predictions.jsonl", "--json", "--no-cache", "--jobs", "1"]).exits(0).rows();
        assert_eq!(verdicts(&quick_rows[5..]), verdicts(&plain_rows));
    }
}
