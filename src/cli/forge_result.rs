//! Prints the result of forging one source, for every command that forges.

use super::exit_status::{BAD_INPUT, DONE, FAILED};
use super::output::{hint_line, indented_lines, print_json, print_text};
use crate::forge::{Agreement, Row, Status};
use crate::progress;

/// Prints what became of a source, and returns the exit status that it calls for. A rejection is no failure.
pub fn print_forge_result(row: &Row, as_json: bool) -> u8 {
    let source = &row.source;
    for warning in &row.warnings {
        progress::say(&format!("warning: {source}: {warning}"));
    }
    if as_json {
        print_json(row);
    }
    match row.status {
        Status::Failed => {
            let reason = row.reason.as_deref().unwrap_or_default();
            progress::say(&format!("error: {source}: {reason}{}", hint_line(row.hint.as_deref())));
            return if row.is_bad_input { BAD_INPUT } else { FAILED };
        }
        Status::Forged | Status::Rejected if as_json => {}
        Status::Forged => {
            print_text(&format!("forged {source}{}{}", indented_lines(&row.tasks), describe_agreement(row)))
        }
        Status::Rejected => print_text(&describe_rejection(row)),
    }
    DONE
}

fn describe_agreement(row: &Row) -> String {
    let Some(tests) = &row.benchmark_tests else { return String::new() };
    match tests.agreement {
        Agreement::Agrees => "\nits security tests agree with the benchmark's".to_owned(),
        Agreement::NoList => "\nthe benchmark names no tests to compare with".to_owned(),
        Agreement::Differs => {
            let theirs = tests.only_theirs.iter().map(|test| format!("only the benchmark's: {test}"));
            let ours = tests.only_ours.iter().map(|test| format!("only ours: {test}"));
            let lines: Vec<String> = theirs.chain(ours).collect();
            format!("\nits security tests differ from the benchmark's{}", indented_lines(&lines))
        }
    }
}

fn describe_rejection(row: &Row) -> String {
    let reason = row.reason.as_deref().unwrap_or_default();
    let detail = row.detail.as_deref().unwrap_or_default();
    let mut text = format!("rejected {} ({reason}): {detail}", row.source);
    text += &indented_lines(&row.evidence);
    if let Some(name) = &row.candidate {
        text += &format!("\ncandidate: {name} lacks only a suite, which `forge --model` has a model write");
    }
    text += &hint_line(row.hint.as_deref());
    if let Some(log) = &row.log {
        text += &format!("\nlog: {}", log.display());
    }
    text
}
