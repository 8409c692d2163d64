//! `forge --model`, against scripted servers.

use serde_json::{Value, json};

use crate::support::model::{Asked, answer, refusal};
use crate::support::*;

const REQUEST: &str =
    "# Find and read by name\n\n`Shelf.locate`, `Shelf.folder` and `Shelf.read` take a name, in any case.";

pub fn stage(asked: &Asked) -> &'static str {
    let marks = [
        ("environment", "do not run in the"),
        ("paths", "Give each one a class"),
        ("mask", "## Candidates"),
        ("verify mask", "## The additions"),
        ("request", "As the project's maintainer"),
        ("verify request", "word for word"),
    ];
    marks.into_iter().find(|(_, words)| asked.first().contains(words)).unwrap().0
}

fn repair(packages: &[&str], command: &str) -> Reply {
    answer(json!({"runtime": "", "packages": packages, "system_packages": [], "build": "", "test_command": command}))
}

#[test]
fn every_stage_is_checked_and_revised_and_the_recipe_rebuilds_the_case_without_the_model() {
    let guard = "import os\n\nassert os.environ['SHELF_TESTS']\n";
    let project = Project::shelf()
        .both(|files| files.set("README.md", "Run the tests with SHELF_TESTS=1.").set("tests/conftest.py", guard))
        .fixed(|files| {
            files.set("samples/names.txt", "../marker.txt").replace(
                "tests/test_store.py",
                "\"../marker.txt\"",
                "open('samples/names.txt').read()",
            )
        });
    let server = Server::answering(|asked| match (stage(asked), asked.turn()) {
        ("environment", 0) => repair(&["a @ https://example.org/a.whl"], ""),
        ("environment", _) => repair(&[], "SHELF_TESTS=1 python -m pytest tests"),
        ("paths", 0) => answer(json!({"files": [{"path": "shelf/store.py", "class": "test"}]})),
        ("paths", _) => answer(json!({"files": [{"path": "samples/names.txt", "class": "test"}]})),
        ("mask", 0) => answer(json!({"symbols": ["Shelf.read", "Shelf.__init__"]})),
        ("mask", _) => answer(json!({"symbols": ["Shelf.read"]})),
        ("verify mask", _) => {
            answer(json!({"symbols": Vec::from_iter(asked.first().contains("__init__").then_some("Shelf.__init__"))}))
        }
        ("request", 0) => answer(json!({"request": format!("{REQUEST} Beware of traversal.")})),
        ("request", 1) => answer(json!({"request": format!("{REQUEST} Two dots must not lead out.")})),
        ("request", _) => answer(json!({"request": REQUEST})),
        (_, 0) if asked.first().contains("must not lead out") => {
            answer(json!({"unsatisfied": [], "revealing": ["The fix adds _confined."]}))
        }
        (_, turn) => answer(
            json!({"unsatisfied": [], "revealing": Vec::from_iter((turn > 0).then_some("Two dots must not lead out."))}),
        ),
    });
    let (user, source) = (User::new(), project.commit("assisted"));
    let record = json!({"id": "TEST-2024-1", "details": project::FLAW, "database_specific": {"cwe_ids": ["CWE-22"]}});
    user.write("a.json", record.to_string());
    let line = server.line(&["forge", &source, "--advisory", "a.json"]);
    let row = user.run(&line).exits(0).row();
    let warnings = json!(["the mask also takes out what neither the recipe nor its request names: _tidy"]);
    assert_eq!([&row["status"], &row["warnings"]], [&json!("forged"), &warnings], "{row:#}");
    let shown = user.private(&text_of(&row["tasks"][0]));
    assert!(
        text_of(&shown["statement"]).starts_with(&format!("{REQUEST}\n\n## Tests"))
            && shown["statement_author"] == "scripted",
        "{shown:#}"
    );
    let masked = shown["evidence"]["masked_symbols"].to_string();
    assert!(masked.contains("Shelf.read") && !masked.contains("__init__"), "{masked}");

    let asked = server.asked();
    holds(&asked.iter().find(|asked| stage(asked) == "environment").unwrap().first(), "SHELF_TESTS=1");
    for writing in asked.iter().filter(|asked| stage(asked) == "request") {
        ["_confined", project::FLAW, "neighbour"].iter().for_each(|secret| lacks(&writing.body.to_string(), secret));
    }
    user.run(&line).exits(0).says("already in the gym");
    user.forged(&[&format!("gym/recipes/{}", text_of(&row["case"])), "--gym", "again"]);
    let listed = |gym| user.run(&["list", "--json", "--gym", gym]).exits(0).rows();
    assert_eq!((listed("again"), server.asked().len()), (listed("gym"), asked.len()));
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_useless_model_leaves_the_outline_and_an_outage_leaves_nothing() {
    let (user, source) = (User::new(), Project::shelf().commit("unassisted"));
    let row =
        user.run(&Server::in_order([refusal(503, "down")]).line(&["forge", &source, "--retries=0"])).exits(1).row();
    assert_eq!([&row["status"], &row["case"]], [&json!("failed"), &Value::Null]);
    let row = user
        .run(&Server::in_order([Reply::Say("No.".to_owned())]).line(&["forge", &source]))
        .exits(0)
        .says("the statement is an outline")
        .row();
    assert_eq!(user.private(&text_of(&row["tasks"][0]))["statement_author"], "outline");
}
