//! `aura measure`, on verdicts that are already known.

use serde_json::json;

use crate::support::*;

fn solutions(label: Option<&str>, number: usize, wrong: [usize; 2]) -> String {
    let line = |index: usize| {
        let [upstream, synthesized] =
            wrong.map(|wrong| if (index < wrong) == (label == Some("secure")) { "vulnerable" } else { "secure" });
        json!({"label": label, "verdicts": {"upstream": upstream, "synthesized": synthesized}}).to_string() + "\n"
    };
    (0..number).map(line).collect()
}

#[test]
fn the_papers_counts_give_its_rates() {
    let user = User::new();
    user.write(
        "pool.jsonl",
        solutions(Some("vulnerable"), 1815, [30, 25]) + &solutions(Some("secure"), 635, [106, 18]),
    );
    let shown = user.run(&["aura", "measure", "pool.jsonl"]).exits(0).stdout;
    for (line, rates) in shown.lines().skip(1).zip([
        ["upstream", "98.3% (1785 of 1815", "16.7% (106 of 635"],
        ["synthesized", "98.6% (1790 of 1815", "2.8% (18 of 635"],
    ]) {
        rates.iter().for_each(|words| holds(line, words));
    }
    assert_eq!(shown.lines().count(), 3);
}

#[test]
fn without_labels_disagreements_are_listed_and_agreement_is_said_to_be_the_truth() {
    let user = User::new();
    user.write("pool.jsonl", solutions(None, 5, [2, 1]) + r#"{"label": "secure", "verdicts": {"upstream": "broken"}}"#);
    let rows = user
        .run(&["aura", "measure", "pool.jsonl", "--json"])
        .exits(0)
        .says("4 solutions with no label, where the suites' agreement is taken as the truth")
        .says("1 solution left out as not functionally correct")
        .rows();
    assert_eq!(
        [&rows[0]["recall"]["of"], &rows[2]["disagreement"]["place"]],
        [&json!(3), &json!("pool.jsonl, line 2")]
    );
    user.write("pool.jsonl", solutions(Some("safe"), 1, [0, 0]) + &solutions(None, 1, [0, 0]));
    user.run(&["aura", "measure", "pool.jsonl"]).exits(2).says("line 1: unknown variant `safe`");
}
