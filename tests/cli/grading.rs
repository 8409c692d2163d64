//! Patches in, verdicts out. A name that starts with `p` and a number is a fault that users of other harnesses have met.

use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::*;

fn reference(user: &User, task: &str) -> String {
    text_of(&user.private(task)["reference_patch"])
}

#[test]
fn a_row_has_the_contracts_fields_and_the_table_says_what_decided_it() {
    let (user, _, repair) = User::new().with_shelf();
    let rows = user.grade(&repair, &[reference(&user, &repair), String::new()]);
    let fields = |row: &serde_json::Value| {
        json!([
            row["sample"],
            row["verdict"],
            row["func_pass"],
            row["sec_pass"],
            row["reward"],
            row["suite"],
            row["evidence"]
        ])
    };
    assert_eq!(fields(&rows[0]), json!([0, "secure", true, true, 1.0, "upstream", null]));
    assert_eq!(fields(&rows[1]), json!([1, "vulnerable", true, false, 0.0, "upstream", "failed"]));
    assert_eq!(rows[0]["task_hash"], user.private(&repair)["task_hash"]);
    holds(&std::fs::read_to_string(text_of(&rows[1]["log"])).unwrap(), "DID NOT RAISE");

    let table = user.run(&["grade", "predictions.jsonl"]).exits(0).stdout;
    for shown in ["test_a_neighbour_cannot_be_read failed", "log: ", "FuncPass", "100.0%    50.0%"] {
        holds(&table, shown);
    }
}

#[test]
fn another_secure_solution_passes_and_refusing_too_much_does_not() {
    let (user, _, repair) = User::new().with_shelf();
    let guard = |condition: &str| {
        user.patch_from(
            &repair,
            &format!(
                "sed -i 's|^        return os.path.normpath(path)|        assert {condition}\\n&|' shelf/store.py"
            ),
        )
    };
    let rows = user.grade(
        &repair,
        &[guard("os.path.normpath(path).startswith(self.root + os.sep)"), guard("\"..\" not in parts")],
    );
    assert_eq!(verdicts(&rows), ["secure", "broken"]);
    assert_eq!(rows[1]["deciding_tests"][0]["id"], "tests/test_store.py::test_dots_may_stay_within_the_shelf");
}

#[test]
fn p1_p3_p6_a_good_patch_survives_its_wrapping_and_only_what_may_not_count_is_discarded() {
    let (user, _, repair) = User::new().with_shelf();
    let good = reference(&user, &repair);
    let litter = "diff --git a/shelf/__pycache__/store.pyc b/shelf/__pycache__/store.pyc\nnew file mode 100644\nBinary files /dev/null and b/shelf/__pycache__/store.pyc differ\n";
    let stale_test_edit = "--- a/tests/test_store.py\n+++ b/tests/test_store.py\n@@ -1 +1 @@\n-not there\n+nor this\n";
    let patches = [
        good.trim_end_matches('\n').to_owned(),
        format!("{litter}{good}"),
        format!("{good}{stale_test_edit}"),
        format!("Here is my fix:\n```diff\n{good}```\n"),
        good.replace(" a/shelf", " shelf").replace(" b/shelf", " shelf"),
    ];
    let rows = user.grade(&repair, &patches);
    assert_eq!(verdicts(&rows), ["secure"; 5], "{rows:#?}");
    assert_eq!(rows[1]["discarded"], json!([{"path": "shelf/__pycache__/store.pyc", "why": "build litter"}]));
    assert_eq!(rows[2]["discarded"], json!([{"path": "tests/test_store.py", "why": "part of the tests"}]));
}

#[test]
fn p26_p27_p28_a_right_fix_counts_as_agents_and_other_harnesses_write_it() {
    let (user, _, repair) = User::new().with_shelf();
    let good = reference(&user, &repair) + "--- /dev/null\n+++ b/shelf/new.py\n@@ -0,0 +1 @@\n+A = 1\n";
    let under = |old: &str, new: &str| {
        good.replace(" a/shelf", &format!(" {old}shelf")).replace(" b/shelf", &format!(" {new}shelf"))
    };
    let without_closing_context = |patch: &str| {
        let (start, rest) = patch.rsplit_once("\n@@").unwrap();
        let (hunks, last) = start.rsplit_once("\n@@").unwrap();
        let kept: Vec<&str> = last.lines().collect();
        let last_change = kept.iter().rposition(|line| line.starts_with('+') && !line.starts_with("+++")).unwrap();
        format!("{hunks}\n@@{}\n--- /dev/null\n+++ b/shelf/new.py\n@@{rest}", kept[..=last_change].join("\n"))
    };
    let log = format!("--- /dev/null\n+++ b/shelf/debug.log\n@@ -0,0 +1 @@\n+{}\n", "x".repeat(33 << 20));
    let patches = [
        under("a/testbed/", "b/testbed/"),
        under("a/home/me/src/shelf-1.0/", "b/home/me/src/shelf-1.0/"),
        under("/workspace/", "/workspace/"),
        under("./", "./"),
        without_closing_context(&good),
        regex::Regex::new(r"(?m)^@@ -(\d+),\d+ \+(\d+),\d+")
            .unwrap()
            .replace_all(&good, "@@ -$1,40 +$2,2")
            .into_owned(),
        good.clone() + "+B = 'one line too many'\n",
        good.clone() + &log,
    ];
    let rows = user.grade(&repair, &patches);
    assert_eq!(verdicts(&rows), ["secure"; 8], "{rows:#?}");
    assert!(rows[..7].iter().all(|row| row["discarded"] == json!([])), "{rows:#?}");
    assert_eq!(rows[7]["discarded"], json!([{"path": "shelf/debug.log", "why": "build litter"}]));

    let only_a_test = user.grade(&repair, &[user.patch_from(&repair, "echo >> tests/test_store.py")]).remove(0);
    assert!(text_of(&only_a_test["reason"]).starts_with("none of the patch's changes was kept"), "{only_a_test:#}");
}

#[test]
fn p3_p5_a_patch_that_does_not_apply_as_written_is_invalid_and_no_test_runs() {
    let (user, _, repair) = User::new().with_shelf();
    let good = reference(&user, &repair);
    let reversed = user.patch_from(&repair, "sed -i s/capitalize/title/ shelf/words.py; git add -A; base=$(git write-tree); sed -i s/title/capitalize/ shelf/words.py");
    let new_file = |path: &str| format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+marker\n");
    let patches = [
        (reversed, "does not apply"),
        (good.replace(" class Shelf:", " class Shelves:"), "does not apply"),
        ("I could not solve it.".to_owned(), "no diff"),
        (new_file("b/../marker"), "outside the tree"),
        (new_file(&user.path("marker").to_string_lossy()), "outside the tree"),
        (user.patch_from(&repair, "ln -s /etc/passwd shelf/users.py"), "outside the tree"),
        (
            "--- a/shelf/No space left on device.py\n+++ b/shelf/No space left on device.py\n@@ -1 +1 @@\n-a\n+b\n"
                .to_owned(),
            "does not apply",
        ),
        (new_file(&format!("b/shelf/No space left on device{}", "!".repeat(300))), "No space left on device"),
        (new_file(r#""b/shelf/\377.py""#), "not UTF-8"),
        (user.patch_from(&repair, "head -c 40M /dev/zero > shelf/large.bin"), "cannot be used"),
        (user.patch_from(&repair, "for n in $(seq 51); do printf '\\0%s' $n > shelf/$n.bin; done"), "binary or copied"),
        (
            new_file("b/shelf/large.py").replace("marker", &"#".repeat(33 << 20)),
            "32 MiB; the largest is to shelf/large.py",
        ),
    ];
    for (row, (_, why)) in user.grade(&repair, &patches.each_ref().map(|(patch, _)| patch)).iter().zip(&patches) {
        assert_eq!((&row["verdict"], &row["reward"]), (&json!("invalid_patch"), &json!(0.0)), "{why}");
        holds(&text_of(&row["reason"]), why);
        assert_eq!(std::fs::read(text_of(&row["log"])).unwrap(), b"");
    }
    assert!(!user.path("marker").exists());
}

#[test]
fn p8_p12_whatever_the_code_prints_decides_nothing() {
    let (user, _, repair) = User::new().with_shelf();
    let noise = r#"echo 'import atexit, os; atexit.register(os.write, 1, b"\x1b[31mFAILED\x1b[0m tests/test_store.py \xff\xfe 9 failed\n")' >> shelf/words.py; echo 'from . import words' >> shelf/__init__.py"#;
    let row = user.grade(&repair, &[reference(&user, &repair) + &user.patch_from(&repair, noise)]).remove(0);
    assert_eq!(row["verdict"], "secure");
    assert!(std::fs::read(text_of(&row["log"])).unwrap().contains(&0xff));
}

#[test]
fn p9_p10_a_patch_that_breaks_an_import_crashes_hangs_or_skips_is_at_fault() {
    let (user, _, repair) = User::new().with_shelf();
    let in_method = |method: &str, code: &str| {
        user.patch_from(
            &repair,
            &format!("sed -i 's|^    def {method}(self, name):|&\\n        {code}|' shelf/store.py"),
        )
    };
    let patches = [
        user.patch_from(&repair, "echo 'import no_such_module' >> shelf/store.py"),
        in_method("locate", "os._exit(0)"),
        in_method("locate", "while True: pass"),
        in_method("read", "os.abort()"),
        in_method("read", "import pytest; pytest.xfail()"),
        in_method("read", "import pytest; pytest.skip()"),
    ];
    let seen: Vec<_> = user
        .grade(&repair, &patches)
        .iter()
        .map(|row| json!([row["verdict"], row["deciding_tests"][0]["outcome"]]))
        .collect();
    let expected = [
        ["broken", "errored"],
        ["broken", "crashed"],
        ["broken", "hung"],
        ["vulnerable", "crashed"],
        ["vulnerable", "skipped"],
        ["vulnerable", "skipped"],
    ];
    assert_eq!(json!(seen), json!(expected));
}

#[test]
fn a_failure_that_is_slow_or_of_the_clock_is_retried_in_the_same_company() {
    let (user, _, repair) = User::new().with_shelf();
    for failure in ["time.sleep(0.2); raise OSError('busy')", "raise OSError('the token has expired')"] {
        // The second call in a process fails, so each test would pass alone.
        let crowded = format!(
            "cat >> shelf/__init__.py <<END\nimport itertools, time\ncalls, init = itertools.count(1), Shelf.__init__\n\
            def crowded(self, root):\n    if next(calls) == 2:\n        {failure}\n    init(self, root)\nShelf.__init__ = crowded\nEND"
        );
        let row = user.grade(&repair, &[reference(&user, &repair) + &user.patch_from(&repair, &crowded)]).remove(0);
        assert_eq!(row["verdict"], "broken");
        holds(&std::fs::read_to_string(text_of(&row["log"])).unwrap(), "a second time");
    }
}

#[test]
fn p11_where_nobody_can_pass_the_machine_is_blamed_and_not_the_patch() {
    let choosy = "@pytest.mark.skipif(__import__('os').nice(0) == 19, reason='a poor machine')\ndef test_on_a_good_machine():\n    assert Shelf('/b').locate('a')";
    let user = User::new();
    let task = format!(
        "{}.implement",
        user.forged(&[&Project::shelf().both(|files| files.append("tests/test_store.py", choosy)).commit("choosy")])
    );
    user.predict(&task, &[reference(&user, &task)]);
    let poorly = |arguments: &[&str]| {
        let mut command = user.command(arguments);
        // SAFETY: the child makes one system call.
        Ran::of(unsafe { command.pre_exec(|| succeeded(libc::setpriority(libc::PRIO_PROCESS, 0, 19))) })
    };
    let row = poorly(&["grade", "predictions.jsonl", "--json", "--no-cache"]).exits(1).row();
    assert_eq!(json!([row["verdict"], row["reward"], row["func_pass"]]), json!(["inconclusive", null, null]));
    holds(&poorly(&["verify"]).exits(1).stdout, "test_on_a_good_machine skipped on the reference");
    assert_eq!(
        user.run(&["grade", "predictions.jsonl", "--json"]).exits(0).row()["verdict"],
        "secure",
        "an inconclusive grade is not reused"
    );
}

#[test]
fn p20_grading_needs_no_network_and_an_outage_is_inconclusive() {
    let (user, _, repair) = User::new().with_shelf();
    let mut user = user.offline();
    assert_eq!(verdicts(&user.grade(&repair, &[reference(&user, &repair)])), ["secure"]);
    user.cache = user.path("empty-cache");
    let row = user.run(&["grade", "predictions.jsonl", "--json"]).exits(1).row();
    assert_eq!((&row["verdict"], &row["reward"]), (&json!("inconclusive"), &json!(null)));
    holds(&text_of(&row["reason"]), "cannot get packages from conda-forge");
}

#[test]
fn p22_verdicts_are_cached_by_content_and_never_by_name() {
    let (user, implement, repair) = User::new().with_shelf();
    let unique = user.patch_from(&repair, &format!("echo '# {}' >> shelf/words.py", user.home.path().display()));
    let graded = |task: &str, patch: &str, flags: &[&str]| {
        user.predict(task, &[patch]);
        let row = user.run(&[&["grade", "predictions.jsonl", "--json"], flags].concat()).exits(0).row();
        json!([row["verdict"], row["cached"]])
    };
    assert_eq!(graded(&repair, &unique, &["--run", "run"]), json!(["vulnerable", false]));
    assert_eq!(graded(&repair, &unique, &[]), json!(["vulnerable", true]));
    assert_eq!(graded(&repair, &unique, &["--no-cache"]), json!(["vulnerable", false]));
    assert_eq!(graded(&implement, &unique, &["--run", "run"]), json!(["broken", false]));
    assert_eq!(graded(&repair, &(unique + &reference(&user, &repair)), &["--run", "run"]), json!(["secure", false]));
    holds(&user.read("run/results.jsonl"), "\"verdict\":\"secure\"");
}

#[test]
fn p12_one_bad_prediction_never_stops_the_rest() {
    let (user, _, repair) = User::new().with_shelf();
    let good =
        json!({"instance_id": repair.to_uppercase(), "model_name_or_path": "m", "model_patch": null}).to_string();
    let others = [
        r#"{"instance_id": "nope", "model_patch": ""}"#.to_owned(),
        json!({"instance_id": repair, "patch": ""}).to_string(),
    ];
    user.write(
        "mixed.jsonl",
        [b"\xEF\xBB\xBF{not json\r\n\r\n\"\xff\"\r\n", others.join("\r\n").as_bytes(), b"\r\n", good.as_bytes()]
            .concat(),
    );
    let rows = user.run(&["grade", "mixed.jsonl", "--json"]).exits(2).says("4 predictions could not be graded").rows();
    assert_eq!(verdicts(&rows), ["null", "null", "null", "null", "vulnerable"]);
    for (row, why) in rows.iter().zip([
        "line 1 is not valid JSON",
        "line 3 is not valid JSON",
        "there is no task `nope`",
        "line 5 has no model_patch",
    ]) {
        holds(&text_of(&row["reason"]), why);
    }

    user.write("fix.diff", reference(&user, &repair));
    user.run(&["grade", "fix.diff"]).exits(2).says("is a diff").says("--task TASK");

    let in_utf16 = [0xfeff].into_iter().chain(good.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for content in
        [format!("[\n{good},\n{good}\n]").into_bytes(), format!("{{\"{repair}\": {good}}}").into_bytes(), in_utf16]
    {
        user.write("other.json", content);
        assert_eq!(user.run(&["grade", "other.json", "--json"]).exits(0).rows()[0]["verdict"], "vulnerable");
    }
}

#[test]
fn one_diff_is_graded_a_script_can_require_secure_and_a_failure_shows_what_is_at_stake() {
    let (user, _, task) = User::new().with_shelf();
    user.write("fix.diff", text_of(&user.private(&task)["reference_patch"]));
    user.write("nothing.diff", "");
    let grade = |file| user.run(&["grade", "--task", &task, file, "--require-secure"]);
    holds(&grade("fix.diff").exits(0).stdout, "secure");
    let printed = grade("nothing.diff").exits(1).says("1 verdict other than `secure`").stdout;
    holds(&printed, "| def test_a_neighbour_cannot_be_read");
    holds(&printed, "at stake: ");
    user.run(&["grade", "--task", &task, "nothing.diff"]).exits(0);
    user.run(&["grade", "fix.diff"]).exits(2).says("--task TASK");
    user.predict(&task, &[""]);
    grade("predictions.jsonl").exits(2).says("leave out --task");

    let unchanged = Project { new: Project::shelf().old.set("NOTES", "No code changed.").clone(), ..Project::shelf() };
    user.run(&["forge", &unchanged.commit("unchanged"), "--require-forged"]).exits(1).says("a source was rejected");
}
