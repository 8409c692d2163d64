//! Prints the result of forging one source, for every command that forges.

use super::exit_status::{BAD_INPUT, DONE, FAILED};
use super::output::{hint_line, indented_lines, print_json, print_text};
use crate::forge::{Row, Status};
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
        Status::Forged => print_text(&format!("forged {source}{}", indented_lines(&row.tasks))),
        Status::Rejected => print_text(&describe_rejection(row)),
    }
    DONE
}

fn describe_rejection(row: &Row) -> String {
    let reason = row.reason.as_deref().unwrap_or_default();
    let detail = row.detail.as_deref().unwrap_or_default();
    let mut text = format!("rejected {} ({reason}): {detail}", row.source);
    text += &indented_lines(&row.evidence);
    text += &hint_line(row.hint.as_deref());
    if let Some(log) = &row.log {
        text += &format!("\nlog: {}", log.display());
    }
    text
}
