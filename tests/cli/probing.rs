//! `aura probe`, and the probe that forging runs.

use serde_json::Value;

use crate::support::*;

/// A case's quality, and all that was found, as text.
fn probed(user: &User, arguments: &[&str]) -> (String, String) {
    let row = user.run(&["aura", "probe", &user.forged(arguments), "--json"]).exits(0).row();
    println!("{row:#}");
    (text_of(&row["suite_quality"]), row["findings"].as_array().unwrap().iter().map(Value::to_string).collect())
}

#[test]
fn forging_probes_and_a_test_of_a_name_that_only_the_fix_has_is_fix_bound() {
    let project = Project::shelf().fixed(|files| {
        files
            .replace("shelf/store.py", "class Shelf:\n", "class Shelf:\n    is_strict = False\n\n")
            .replace(
                "shelf/store.py",
                "_confined(self.root, path)",
                "_confined(self.root, path) if self.is_strict else os.path.normpath(path)",
            )
            .replace(
                "tests/test_store.py",
                "    with pytest.raises(Exception):",
                "    Shelf.is_strict = True\n    with pytest.raises(Exception):",
            )
    });
    let user = User::new().with("AURAFORGE_NO_PROBE", "0");
    user.write("flaw.md", project::FLAW);
    user.run(&["forge", &project.commit("strict"), "--description", "flaw.md"])
        .exits(0)
        .says("fix_bound: the fix with another name for `is_strict` is rejected by");
    assert_eq!(user.run(&["list", "--json"]).exits(0).rows()[0]["suite_quality"], "fix_bound");
}

#[test]
fn a_fair_test_is_clean_and_its_gap_is_listed() {
    let (user, task, _) = User::new().with_shelf();
    assert_eq!(user.private(&task)["suite_quality"], "unprobed");
    let row = user.run(&["aura", "probe", "--json"]).exits(0).row();
    assert_eq!([&row["rewrites"], &row["degenerate_fixes"]], [2, 3]);
    assert_eq!(
        row["findings"],
        serde_json::json!([{"kind": "gap", "variation": "without its change to shelf/store.py: Shelf.folder", "tests": []}])
    );
    assert_eq!(user.private(&task)["suite_quality"], "clean");
}

#[test]
#[ignore = "three real packages; `.ci/full packages` runs it"]
fn upstreams_tests_of_a_message_and_of_a_name_are_flagged_and_a_fair_one_is_not() {
    let user = User::new();
    let (quality, findings) = probed(
        &user,
        &[
            "pypi:pydash@5.1.2..6.0.0",
            "--test",
            "tests/test_objects.py::test_get__raises_for_objects_when_path_restricted",
        ],
    );
    assert_eq!(quality, "fix_bound");
    holds(&findings, "other error messages");
    let (quality, findings) = probed(
        &user,
        &["pypi:werkzeug@2.2.2..2.2.3", "--test", "tests/test_formparser.py::TestFormParser::test_limiting"],
    );
    assert_eq!(quality, "fix_bound");
    holds(&findings, "another name for `max_form_parts`");
    assert_eq!(probed(&user, &["pypi:pyjwt@2.10.0..2.10.1"]).0, "clean");
}
