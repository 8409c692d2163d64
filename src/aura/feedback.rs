//! What the agent that writes a suite is told about a submission. Nothing here may show the fix.

use super::checker::Side;
use super::problem::SuiteProblem;
use crate::record::ProbeFinding;
use crate::text::pattern;

const MAX_LISTED: usize = 20;

pub fn on_refusal(problems: &[SuiteProblem]) -> String {
    let lines: Vec<String> = problems.iter().map(describe_problem).collect();
    request_changes("The suite is refused.", &lines)
}

pub fn on_acceptance(notes: &[String]) -> String {
    request_changes("The suite is accepted, but could be better. A gap may be one that no attack can show.", notes)
}

/// A problem, cut off where it would go on to say what the fixed code raised or returned. That is just what a test
/// must not come to expect.
fn describe_problem(problem: &SuiteProblem) -> String {
    let mut text = problem.to_string();
    let fixed_code = Side::Fixed.to_string();
    if let Some(start) = text.find(&fixed_code) {
        text.truncate(start + fixed_code.len());
    }
    text
}

/// A finding without the code that it quotes, since a guard's own words would invite a test of that very guard.
pub fn describe_finding(finding: &ProbeFinding) -> String {
    // As in "without its guard `size > LIMIT` in a.py".
    let quoted_guard = pattern!(r"(guard|reaches) `.*` in");
    quoted_guard.replace(&finding.to_string(), "$1 (not shown) in").into_owned()
}

fn request_changes(heading: &str, lines: &[String]) -> String {
    let list: String = lines.iter().take(MAX_LISTED).map(|line| format!("\n- {line}")).collect();
    format!("{heading}{list}\nMend what you can, and submit again.")
}
