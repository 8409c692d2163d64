//! Works out how to mask a function or a constant: its implementation goes, and its interface stays.

use tree_sitter::Node;

use super::syntax::{header_colon, is_docstring, starts_below, undecorated};
use crate::language::Stub;
use crate::language::syntax::{children, dedented, indentation, line_ending_of, statements};
use crate::sandbox::EVENTS;

const PLACEHOLDER: &str = "raise NotImplementedError";

/// Keeps a function's decorators, signature and docstring, and raises `NotImplementedError` in place of the rest.
/// `end` is where the function's last line ends.
pub fn function_stub(bytes: &[u8], statement: Node, end: usize) -> Option<Stub> {
    let function = undecorated(statement);
    let colon = header_colon(function)?;
    let signature_end = colon.end_byte();
    let first_statement = *statements(function.child_by_field_name("body")?).first()?;

    let mut body_indent = indentation(bytes, first_statement).to_vec();
    if !starts_below(bytes, first_statement, colon) {
        // The body of `def f(): return 1` moves to a line of its own.
        body_indent.extend(b"    ");
    }
    let line_break = line_ending_of(bytes);
    let next_body_line = [line_break, &body_indent].concat();

    let mut replacement = Vec::new();
    let mut implementation_start = signature_end;
    let mut documentation = String::new();
    if is_docstring(first_statement) {
        replacement.extend_from_slice(&next_body_line);
        replacement.extend_from_slice(&bytes[first_statement.byte_range()]);
        implementation_start = first_statement.end_byte();
        documentation = docstring_text(bytes, first_statement, &body_indent).unwrap_or_default();
    }
    replacement.extend_from_slice(&next_body_line);
    replacement.extend_from_slice(PLACEHOLDER.as_bytes());
    replacement.extend_from_slice(line_break);

    Some(Stub {
        range: signature_end..end,
        implementation: implementation_start..end,
        replacement,
        interface: dedented(bytes, statement.start_byte()..signature_end, indentation(bytes, statement)),
        documentation,
    })
}

/// A function's stub that first says that it was reached. It uses no name that the project may have given a meaning.
pub fn reporting_stub(stub: &Stub) -> Option<Vec<u8>> {
    let report = format!(r#"(lambda os: os.write(os.open("{EVENTS}", os.O_WRONLY), b'{{"event": "reached"}}\n'))"#);
    let (before, after) = std::str::from_utf8(&stub.replacement).ok()?.rsplit_once(PLACEHOLDER)?;
    Some(format!("{before}{report}(__import__('posix')); {PLACEHOLDER}{after}").into_bytes())
}

/// What stands between a docstring's quotes, less `indent` on each line.
fn docstring_text(bytes: &[u8], docstring: Node, indent: &[u8]) -> Option<String> {
    let string = docstring.named_child(0)?;
    let content = children(string).into_iter().find(|part| part.kind() == "string_content")?;
    Some(dedented(bytes, content.byte_range(), indent))
}

/// Replaces an assignment's value with `NotImplemented`. `end` is where the assignment's last line ends.
pub fn constant_stub(bytes: &[u8], assignment: Node, end: usize) -> Option<Stub> {
    let mut value = assignment.child_by_field_name("right")?;
    // In `A = B = 1`, both names stay.
    while value.kind() == "assignment" {
        value = value.child_by_field_name("right")?;
    }
    Some(Stub {
        range: value.start_byte()..end,
        implementation: value.start_byte()..end,
        replacement: [b"NotImplemented", line_ending_of(bytes)].concat(),
        interface: dedented(bytes, assignment.start_byte()..value.start_byte(), b"") + " ...",
        documentation: String::new(),
    })
}
