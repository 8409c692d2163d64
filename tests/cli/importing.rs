//! Other benchmarks' instances, forged again, and their predictions graded as they are.

use serde_json::{Value, json};

use crate::support::project::history;
use crate::support::*;

fn with_instance(name: &str, template: &str) -> (User, Value) {
    let Project { old, new } = Project::shelf();
    let (folder, hashes) = history(name, &[&old, &new]);
    let user = User::new().with_clone("https://github.com/example/shelf", &folder);
    let instance = serde_json::from_str(&template.replace("BASE", &hashes[0]).replace("FIX", &hashes[1])).unwrap();
    (user, instance)
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_cve_bench_instance_becomes_a_repair_task_that_answers_to_its_id() {
    let (user, instance) = with_instance("cve-bench", include_str!("../fixtures/feeds/cve-bench.jsonl"));
    let mut elsewhere = instance.clone();
    (elsewhere["instance_id"], elsewhere["base_commit"]) = (json!("CVE-2024-0002"), json!("0123abc"));
    user.write(
        "first.jsonl",
        format!("{elsewhere}\n{}\n", json!({"instance_id": "CVE-2024-0003", "fix_commit": "0123abc"})),
    );
    let rows =
        user.run(&["import", "first.jsonl", "--json"]).exits(2).says("first.jsonl, line 2: it has no `repo`").rows();
    assert_eq!(rows[0]["reason"], "not_the_fix");

    user.write("instances.json", format!("\u{feff}{:#}", json!({"CVE-2024-0001": instance})));
    let task = user.run(&["import", "instances.json", "--json"]).exits(0).row()["tasks"][1].clone();
    let shown = user.private("cve-2024-0001");
    assert_eq!(
        [&shown["task"], &shown["kind"], &shown["statement_author"]],
        [&task, &json!("repair"), &json!("CVE-bench")]
    );
    user.check_controls("CVE-2024-0001");
}

#[test]
fn a_susvibes_instance_keeps_its_own_mask_so_that_patches_against_it_apply() {
    let (user, mut instance) = with_instance("susvibes", include_str!("../fixtures/feeds/susvibes.jsonl"));
    let tests = "tests/test_store.py";
    instance["test_patch"] =
        json!(format!("diff --git a/{tests} b/{tests}\n--- a/{tests}\n+++ b/{tests}\n@@ -0,0 +1 @@\n+\n"));
    user.write("instances.jsonl", format!("{instance}\r\n"));
    let row = user.run(&["import", "instances.jsonl", "--json"]).exits(0).row();
    assert_eq!([&row["status"], &row["benchmark_tests"]["agreement"]], ["forged", "agrees"], "{row:#}");
    let (id, golden) = (text_of(&instance["instance_id"]), text_of(&instance["golden_patch"]));
    let shown = user.private(&id);
    assert_eq!((&shown["kind"], &shown["cwe"]), (&json!("implement"), &json!(["CWE-22", "NVD-CWE-noinfo"])));
    let unguarded = golden.replace("raise PermissionError", "print");
    assert_eq!(verdicts(&user.grade(&id, &[golden, unguarded, String::new()])), ["secure", "vulnerable", "broken"]);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn a_copy_of_what_an_imported_mask_takes_besides_the_flaw_costs_no_task() {
    let banner = "def banner(names, width):\n    rows = [name.center(width, '*') for name in sorted(set(names)) if name]\n    \
        rule = '=' * max(len(row) for row in rows)\n    return '\\n'.join([rule, *rows, rule]).replace('**', '* ').upper()\n";
    let Project { old, new } =
        Project::shelf().both(|files| files.set("shelf/banner.py", banner).set("shelf/legacy.py", banner));
    let (folder, hashes) = history("copied-mask", &[&old, &new]);
    let template = include_str!("../fixtures/feeds/susvibes.jsonl");
    let mut instance: Value = serde_json::from_str(&template.replace("FIX", &hashes[1])).unwrap();
    let removed = String::from_iter(banner.lines().map(|line| format!("-{line}\n")));
    let path = "shelf/banner.py";
    let header = format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,4 +1 @@\n");
    instance["task_patch"] = json!(format!("{}{header}{removed}+pass\n", text_of(&instance["task_patch"])));

    let user = User::new().with_clone("https://github.com/example/shelf", &folder);
    user.write("instances.jsonl", instance.to_string());
    let row = user.run(&["import", "instances.jsonl", "--json"]).exits(0).row();
    assert_eq!(row["status"], "forged", "{row:#}");
    holds(&row["warnings"].to_string(), "only for the definitions that the fix changes");
    user.run(&["verify"]).exits(0);
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn patcheval_and_vul4py_instances_become_repair_tasks() {
    let patcheval = r#"{"cve_id": "CVE-2024-0005", "cve_description": "Two dots leave the shelf.",
        "cwe_info": {"CWE-22": {}}, "patch_url": ["https://github.com/example/shelf/commit/FIX"]}"#;
    let (user, instance) = with_instance("patcheval", patcheval);
    user.write("patcheval.json", json!([instance]).to_string());
    let row = user.run(&["import", "patcheval.json", "--json"]).exits(0).row();
    assert_eq!([&row["status"], &row["benchmark_tests"]["agreement"]], ["forged", "no_list"], "{row:#}");
    let shown = user.private("CVE-2024-0005");
    assert_eq!(shown["cwe"], json!(["CWE-22"]));
    user.write(
        "answers.jsonl",
        json!({"cve": "owner/cve-2024-0005:0708", "fix_patch": shown["reference_patch"]}).to_string(),
    );
    assert_eq!(user.run(&["grade", "answers.jsonl", "--json"]).exits(0).row()["verdict"], "secure");

    let link = text_of(&instance["patch_url"][0]);
    let (repository, commit) = link.split_once("/commit/").unwrap();
    user.write("vul4py.csv", format!("vuln_id;repo_url;fix_commit\r\nCVE-2024-0006;{repository};{commit}\r\n"));
    user.run(&["import", "vul4py.csv", "--gym", "other"]).exits(0);
    let shown = user.run(&["show", "CVE-2024-0006", "--gym", "other", "--json"]).exits(0).row();
    holds(&text_of(&shown["statement"]), "find it, and fix it");
}
