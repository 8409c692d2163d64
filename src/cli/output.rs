//! Prints results to stdout, and errors to stderr.

use super::exit_status::{BAD_INPUT, FAILED};
use crate::error::{describe, is_bad_input};
use crate::progress;
use crate::text::{json_line, printable};

/// Prints a result as one line of JSON.
pub fn print_json(data: &impl serde::Serialize) {
    progress::emit(&json_line(data));
}

/// Prints a result as text, made safe for a terminal.
pub fn print_text(text: &str) {
    progress::emit(&printable(text));
}

/// Prints an error with its hint, and returns the exit status that it calls for.
pub fn report_error(error: &anyhow::Error) -> u8 {
    progress::say(&format!("error: {}", describe(error)));
    if is_bad_input(error) { BAD_INPUT } else { FAILED }
}

/// A hint as a further line of a message, or nothing if there is no hint.
pub fn hint_line(hint: Option<&str>) -> String {
    match hint {
        Some(hint) => format!("\nhint: {hint}"),
        None => String::new(),
    }
}

/// Lines to append to a message, each indented beneath it.
pub fn indented_lines(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    lines.into_iter().map(|line| format!("\n  {line}")).collect()
}
