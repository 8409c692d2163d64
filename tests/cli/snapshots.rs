//! What commands print, whole, on the stored gyms and runs of format 1. A change to a snapshot is a change that users see.

use crate::formats::with_fixtures;
use crate::support::*;

const REPAIR: &str = "pypi-shelfstored-1.0-1.1.repair";

/// Each command line with its exit status and its output, as a terminal would show them.
fn transcript(user: &User, lines: &[&str], with_stderr: bool) -> String {
    let mut text = String::new();
    for line in lines {
        let ran = user.run(&line.split(' ').collect::<Vec<_>>());
        let stderr = if with_stderr { ran.stderr.as_str() } else { "" };
        text += &format!("$ auraforge {line}\n{}{stderr}[exit {}]\n\n", ran.stdout, ran.status);
    }
    text
}

/// Hides what differs between machines and runs.
fn assert_snapshot(name: &str, text: String) {
    let filters = vec![
        (r#""(\w*seconds)":[\d.]+"#, r#""$1":"[time]""#),
        (r"(auraforge +Gym +Date\n.*) \d{4}-\d\d-\d\d", "$1 [today]"),
        (r" \(\d+ of them earlier[^)]*\)", ""),
        (r#""seed":\d+"#, r#""seed":"[drawn]""#),
        (r#""cached":\w+"#, r#""cached":"[depends on the cache]""#),
        (r#"[^\s"]*/(verdicts|attempts)/\w+/test\.log"#, "[log]"),
    ];
    insta::with_settings!({filters => filters, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn listing_and_showing() {
    let lines = [
        "list",
        "list --json",
        "list --gym gym-with-suite --tests upstream",
        "list --kind review",
        &format!("show {REPAIR}"),
        "show pypi-shelfstored-1.0-1.1.implement",
        &format!("show {REPAIR} --private"),
    ];
    assert_snapshot("listing_and_showing", transcript(&with_fixtures(1), &lines, false));
}

#[test]
fn grading() {
    let user = with_fixtures(1);
    let reference = text_of(&user.private(REPAIR)["reference_patch"]);
    user.predict(REPAIR, &[&reference, "", "no patch at all"]);
    let lines = ["grade predictions.jsonl", "grade predictions.jsonl --json", "verify"];
    assert_snapshot("grading", transcript(&user, &lines, false));
}

#[test]
fn reporting_and_auditing() {
    let lines = ["report --gym gym", "report run solved", "audit solved", "audit solved --json"];
    assert_snapshot("reporting_and_auditing", transcript(&with_fixtures(1), &lines, false));
}

#[test]
fn bad_input() {
    let lines = [
        "show nothing",
        "show shelfstored",
        "list --gym nowhere",
        "list --language cobol",
        "forge pypi:shelf",
        "forge leads.jsonl --kind repair",
        "grade missing.jsonl",
        "report nowhere",
        "unbundle leads.jsonl",
    ];
    assert_snapshot("bad_input", transcript(&with_fixtures(1), &lines, true));
}
