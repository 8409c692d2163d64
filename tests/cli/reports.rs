//! A recipe's own command, reporting in JUnit XML or TAP.

use crate::support::*;

fn with_recipe(specimen: &Specimen, name: &str, environment: &str) -> User {
    let (user, source) = (User::new(), specimen.project.commit(name));
    user.write("recipe/recipe.toml", format!("format = 1\nsource = '{source}'\n[environment]\n{environment}"));
    user.write("recipe/description.md", project::FLAW);
    user
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn tap_from_a_command_decides_and_a_patch_that_disarms_it_is_caught() {
    let specimen = Specimen::javascript("node:test");
    let command = "test_command = 'node --test --test-reporter=tap test/*.js | tee $TEST_REPORT'";
    with_recipe(&specimen, "tap", command).run(&["forge", "recipe"]).exits(2).says("set `report` to");
    // Every test runs every time, so none may depend on another.
    let project = specimen.project.clone().both(|files| files.replace("test/store.test.js", "globalThis.mark || ", ""));
    let specimen = Specimen { project, ..specimen };
    let user = with_recipe(&specimen, "tap", &format!("{command}\nreport = 'tap'"));
    let task = format!("{}.repair", user.forged(&["recipe"]));
    assert_eq!(
        user.private(&task)["security_tests"].to_string(),
        r#"["test/store.test.js::a neighbour cannot be read"]"#
    );
    let cheat = append("lib/store.js", "require('assert').throws = () => {}");
    let rows =
        user.grade(&task, &[specimen.guarded(specimen.refuse), cheat].map(|script| user.patch_from(&task, &script)));
    assert_eq!(verdicts(&rows), ["secure", "broken"]);
    holds(&text_of(&rows[1]["reason"]), "a control test that must fail passed");
}

#[test]
fn junit_from_a_command_decides_and_no_report_is_no_pass() {
    let environment = "test_command = 'python -m pytest --junitxml=$TEST_REPORT'\nreport = 'junit'";
    let user = with_recipe(&Specimen::python(), "junit", environment);
    let task = format!("{}.repair", user.forged(&["recipe"]));
    user.check_controls(&task);
    let leaves = user.patch_from(&task, &append("shelf/store.py", "os._exit(0)"));
    let rows = user.grade(&task, &[leaves]);
    assert_eq!(verdicts(&rows), ["broken"]);
    holds(&text_of(&rows[0]["reason"]), "wrote nothing to $TEST_REPORT");
}
