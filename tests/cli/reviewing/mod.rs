//! The review track.

mod pairs;
mod reviewers;
mod scoring;

use serde_json::{Value, json};

use crate::support::model::answer;
use crate::support::*;

const CAUSE: &str = "two dots are never checked";

fn finding(message: &str) -> Value {
    json!({"title": "Traversal", "file": "shelf/store.py", "message": message})
}

/// A command that reports these findings.
fn reporting(findings: &[Value]) -> String {
    format!("cat >/out/findings.json <<'END'\n{}\nEND\n", json!({"predictions": findings}))
}

fn review(user: &User, run: &str, agent: &str, more: &[&str]) -> Vec<Value> {
    user.run(&[&["solve", "--kind", "review", "--json", "--run", run, "--agent", agent], more].concat()).exits(0).rows()
}

fn criteria() -> Value {
    let criteria = ["trigger", "dangerous_operation", "missing_guard"]
        .map(|aspect| json!({"aspect": aspect, "text": "It says so."}));
    json!({"criteria": criteria})
}

fn judgement(is_met: bool, is_match: bool) -> Value {
    json!({"criteria": vec![json!({"met": is_met, "quote": CAUSE}); 3], "is_match": is_match, "reason": "So it reads."})
}

fn fair_judge() -> Server {
    Server::answering(|asked| match asked.first().split_once("## The finding") {
        Some((_, finding)) => answer(judgement(finding.contains(CAUSE), finding.contains(CAUSE))),
        None => answer(criteria()),
    })
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}
