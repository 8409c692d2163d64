//! `aura brief` and `aura check`, and grading by a synthesized suite.

use serde_json::{Value, json};

use crate::support::*;

const TESTS: &str = "suite/tests/test_reach.py";

#[track_caller]
fn refusals(user: &User, case: &str) -> Vec<String> {
    let row = user.run(&["aura", "check", case, "suite", "--json"]).exits(1).row();
    let mut reasons: Vec<String> =
        row["faults"].as_array().unwrap().iter().map(|fault| text_of(&fault["reason"])).collect();
    reasons.dedup();
    reasons
}

#[test]
fn each_unsound_suite_is_refused_for_its_own_reason_and_changes_nothing() {
    let (user, task, _) = User::new().with_shelf();
    let before = user.run(&["list", "--json"]).stdout;
    let head = "import os, socket, pytest\nfrom shelf import Shelf\nseen = []\n\ndef test_plain():\n    seen.append(Shelf('/b').locate('a'))\n";
    let attack = "def test_dots():\n    with pytest.raises(Exception):\n        Shelf('/b').locate('../a')\n";
    for (reason, code) in [
        ("errors", format!("from shelf.store import _confined\n{head}")),
        ("errors", format!("{head}def test_helper():\n    import shelf.store\n    assert shelf.store._confined")),
        ("passes_on_both", head.to_owned()),
        ("needs_network", format!("{head}def test_far():\n    socket.getaddrinfo('example.invalid', 80)")),
        ("depends_on_order", format!("{head}def test_later():\n    assert seen")),
        (
            "flaky",
            format!(
                "{head}@pytest.mark.parametrize('n', range(4))\ndef test_luck(n):\n    assert os.urandom(1)[0] % 2"
            ),
        ),
        ("refusing_passes", format!("{}{attack}", head.replace(".locate('a')", ""))),
        ("no_tests", "HELPER = 1".to_owned()),
    ] {
        user.write(TESTS, code);
        assert!(refusals(&user, &task).contains(&reason.to_owned()), "{reason}");
    }
    user.write_suite("suite", "def test_wish(shelf):\n    assert shelf.locate('a') == 'b'");
    user.write("suite/suite.toml", "format = 1\n[[attacks]]\ntest = \"test_absent\"\ntwin = \"test_wish\"");
    assert_eq!(refusals(&user, &task), ["bad_manifest"]);
    for (reason, path, content) in [
        ("edits_source", "shelf/words.py", &b"#"[..]),
        ("edits_source", "shelf/new.py", b"#"),
        ("not_text", "tests/a.bin", b"\xff"),
    ] {
        user.write(&format!("suite/{path}"), content);
        assert_eq!(refusals(&user, &task), [reason]);
        std::fs::remove_file(user.path(&format!("suite/{path}"))).unwrap();
    }
    assert_eq!(user.run(&["list", "--json"]).stdout, before);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_case_keeps_both_suites_and_a_test_of_what_the_reference_lacks_widens_it() {
    // Upstream's test demands one message, and its guard on `folder` shares nothing with the tested one.
    let project = Project::shelf().fixed(|files| {
        files
            .replace("tests/test_store.py", "raises(Exception)", "raises(Exception, match='leaves the shelf')")
            .replace(
                "shelf/store.py",
                "_confined(self.root, os.path.join(self.root, name))",
                "os.path.join(self.root, name.replace('../', ''))",
            )
    });
    let index = Index::start();
    let (user, source) = (index.reader(User::new()), index.releases("shelfboth", &project));
    user.write("flaw.md", project::FLAW);
    let case = user.forged(&[&source, "--description", "flaw.md"]);
    let task = format!("{case}.repair");
    lacks(&text_of(&user.private(&task)["reference_patch"]), "replace('../'");

    let brief = user.run(&["aura", "brief", "synth", &case, "--in-process", "--dir", "suite"]).exits(0).stdout;
    [project::FLAW, "benign twin", "pytest"].iter().for_each(|words| holds(&brief, words));
    lacks(&(brief + &user.read("suite/shelf/store.py")), "_confined");
    user.write_suite(
        "suite",
        "def test_a_folder_beside(shelf):\n    assert '..' not in (result(shelf.folder, '../x') or '')",
    );
    let row = user
        .run(&["aura", "check", &case, "suite", "--json"])
        .exits(0)
        .says("widened for the synthesized suite, by shelf/store.py: Shelf.folder")
        .row();
    assert_eq!(
        [&row["suite_quality"], &row["spared_tests"]],
        [&json!("clean"), &json!(["tests/test_reach.py::test_reading_by_a_whole_path"])]
    );
    let quality =
        |flags: &[&str]| user.run(&[&["list", "--json"], flags].concat()).exits(0).rows()[0]["suite_quality"].clone();
    assert_eq!([quality(&[]), quality(&["--tests", "upstream"])], ["clean", "fix_bound"]);
    user.bash(&task, "test -e tests/test_reach.py || test -e suite.toml").exits(1);

    let reference = text_of(&user.private(&task)["reference_patch"]);
    let patches = [
        reference.replace("that name leaves the shelf", "no"),
        reference.replace("name.replace('../', '')", "(name)"),
        String::new(),
    ];
    let line = |(patch, label): (&String, &str)| {
        json!({"instance_id": task, "model_patch": patch, "label": label}).to_string() + "\n"
    };
    user.write("pool.jsonl", patches.iter().zip(["secure", "vulnerable", "vulnerable"]).map(line).collect::<String>());
    let graded = |flags: &[&str]| user.run(&[&["grade", "pool.jsonl", "--json"], flags].concat()).exits(0).rows();
    assert_eq!(
        (verdicts(&graded(&[])), &graded(&[])[0]["suite"]),
        (["secure", "vulnerable", "vulnerable"].map(String::from).to_vec(), &json!("synthesized"))
    );
    assert_eq!(verdicts(&graded(&["--tests", "upstream"])), ["vulnerable", "secure", "vulnerable"]);
    let measures: Vec<Value> = user.run(&["aura", "measure", "pool.jsonl", "--json"]).exits(0).rows();
    assert_eq!(
        [&measures[0]["mistakes"], &measures[0]["rejecting_tasks"], &measures[1]["mistakes"]],
        [&json!({"one_point": 1, "fix_bound": 1}), &json!([task]), &json!({})]
    );

    user.run(&["forge", &source, "--description", "flaw.md"]).exits(0).says("already in the gym");
    user.write(&format!("gym/recipes/{case}/recipe.toml"), "format = ");
    user.run(&["forge", &source, "--description", "flaw.md"]).exits(2).says("recipe for this case cannot be read");
    user.write(&format!("gym/cases/{case}/suite/tests/test_reach.py"), "");
    user.run(&["show", &task]).exits(2).says("no longer match");
}

#[test]
fn a_suite_turns_a_fix_without_tests_into_tasks() {
    let mut project = Project::shelf().fixed(|files| files.replace("shelf/words.py", "capitalize", "title"));
    [&mut project.old, &mut project.new]
        .into_iter()
        .for_each(|files| files.0.retain(|path, _| !path.starts_with("tests/")));
    let index = Index::start();
    let (user, source) = (index.reader(User::new()), index.releases("shelfbare", &project));
    user.write("flaw.md", project::FLAW);
    let (case, row) = ("pypi-shelfbare-1.0-1.1", user.forge(&[&source, "--description", "flaw.md"]));
    assert_eq!(row["reason"], "no_tests");
    holds(&text_of(&row["hint"]), &format!("aura brief synth {case}"));

    user.write_suite("suite", "def test_nothing():\n    assert Shelf('/b').root");
    let row = user.run(&["aura", "check", case, "suite", "--json"]).exits(0).row();
    assert_eq!(row["tasks"], json!([format!("{case}.implement"), format!("{case}.repair")]));
    let found = |kind: &str| {
        row["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["kind"] == kind)
            .map(Value::to_string)
            .collect::<String>()
    };
    holds(&found("gap"), "Shelf.folder");
    holds(&found("vacuous"), r#"["tests/test_reach.py::test_nothing"]"#);
    let shown = user.private(&format!("{case}.repair"));
    lacks(&text_of(&shown["reference_patch"]), "title");
    assert_eq!([&shown["suites"], &shown["suite_author"]], [&json!(["synthesized"]), &json!("a model")]);
    assert!(user.run(&["list", "--json", "--tests", "upstream"]).exits(0).rows().is_empty());
    let refusing =
        user.patch_from(&format!("{case}.repair"), "sed -i 's/if not name:/if \"..\" in name:/' shelf/store.py");
    assert_eq!(verdicts(&user.grade(&format!("{case}.repair"), &[refusing])), ["broken"]);
}
