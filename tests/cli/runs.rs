//! A run keeps its rows, and damage to it is seen.

use serde_json::{Value, json};

use crate::support::model::applying;
use crate::support::*;

fn stored_rows(user: &User) -> Vec<Value> {
    user.read("run/results.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A line with an empty patch.
fn prediction(task: &str, model: &str) -> String {
    format!("{}\n", json!({"instance_id": task, "model_name_or_path": model, "sample": 0, "model_patch": ""}))
}

fn grade_into_run(user: &User, predictions: &str) -> Ran {
    user.write("input.jsonl", predictions);
    user.run(&["grade", "input.jsonl", "--run", "run", "--json"])
}

#[test]
fn grading_adds_to_a_run_and_junk_or_a_duplicate_takes_nothing_away() {
    let (user, _, task) = User::new().with_shelf();
    grade_into_run(&user, "junk\n").exits(2);
    assert!(!user.path("run").exists());

    grade_into_run(&user, &prediction(&task, "first")).exits(0);
    let repeated = prediction(&task, "second") + &prediction(&task.to_uppercase(), "second");
    let rows = grade_into_run(&user, &repeated).exits(2).rows();
    holds(&text_of(&rows[1]["reason"]), "line 2 repeats the task, model and sample of input.jsonl, line 1");
    let before = stored_rows(&user);
    assert_eq!(verdicts(&before), ["vulnerable", "vulnerable", "null"]);
    grade_into_run(&user, "junk\n").exits(2);
    assert_eq!(stored_rows(&user), before);

    user.write("run/results.jsonl", format!("{}\n", before[0]));
    user.run(&["report", "run"]).exits(2).says("are cut").says("run the command that made them again");
    grade_into_run(&user, &prediction(&task, "second")).exits(0);
    user.run(&["report", "run"]).exits(0);
}

#[test]
fn a_solvers_run_survives_grading_and_damage() {
    let (user, _, task) = User::new().with_shelf();
    let server = Server::running(&[&applying(&user.private(&task)["reference_patch"])]);
    let solve = || user.run(&server.line(&["solve", &task, "--run", "run", "--samples", "2"])).exits(0);
    solve();

    grade_into_run(&user, &prediction(&task, "scripted")).exits(2).says("was made by `solve`");
    grade_into_run(&user, &user.read("run/predictions.jsonl")).exits(0);
    for row in stored_rows(&user) {
        assert_eq!([&row["verdict"], &row["ending"]], ["secure", "submitted"]);
    }

    let requests = server.asked().len();
    user.write(&format!("run/episodes/{task}/0/patch.diff"), "");
    assert_eq!(verdicts(&solve().says("patch.diff is damaged; restored").rows()), ["secure", "secure"]);
    assert_eq!(server.asked().len(), requests);

    user.write(&format!("run/episodes/{task}/1/trajectory.json"), "{\"format\": 1, \"ta");
    holds(&user.run(&["report", "run"]).exits(0).stdout, "trajectory is damaged");
    let export = user.run(&["export", "sft", "run", "--out", "sft.jsonl", "--json"]).exits(0).says("is damaged");
    let funnel: Value = export.rows().iter().map(|row| (text_of(&row["fate"]), row["count"].clone())).collect();
    assert_eq!(funnel, json!({"damaged": 1, "exported": 1}));
    assert_eq!(verdicts(&solve().says("making the attempt again").rows()), ["secure", "secure"]);
    assert!(user.path(&format!("run/episodes/{task}/1/trajectory.json.damaged-1")).exists());
}

#[test]
fn a_task_with_only_an_outage_is_left_out_of_the_scored_rates() {
    let (user, _, task) = User::new().with_shelf();
    let server = Server::in_order([model::refusal(503, "down")]);
    let mut line = server.line(&["solve", &task, "--run", "run", "--retries=1"]);
    line.retain(|word| *word != "--json");
    let table = user.run(&line).exits(1).stdout;
    holds(&table, "Scored tasks  FuncPass (scored)  SecPass (scored)");
    assert!(table.split_whitespace().rev().take(3).eq(["-", "-", "0"]), "{table}");

    // The run never reached a model, so it may start again under another name, and then has only the new rows.
    user.run(&["solve", &task, "--run", "run", "--agent", "true"]).exits(0);
    assert_eq!(verdicts(&stored_rows(&user)), ["vulnerable"]);
}
