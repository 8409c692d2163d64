//! Takes the implementation out of a function, a constant or a variable, in a way that still compiles.

use tree_sitter::Node;

use crate::language::segment::Stub;
use crate::language::syntax::{comments_above, dedented, line_ending_of, node_text, statements};

pub fn of_function(bytes: &[u8], function: Node) -> Option<Stub> {
    let body = function.child_by_field_name("body")?;
    let line_ending = line_ending_of(bytes);
    Some(Stub {
        range: body.byte_range(),
        implementation: body.byte_range(),
        replacement: [b"{", line_ending, b"\tpanic(\"not implemented\")", line_ending, b"}"].concat(),
        interface: dedented(bytes, function.start_byte()..body.start_byte(), b""),
        documentation: comments_above(bytes, function),
    })
}

/// A value is worked out before any test starts, so its stub cannot panic. `statement` is the code that holds `spec`.
/// `None` if we know no empty value of its type, or if its value is already that.
pub fn of_value(bytes: &[u8], spec: Node, statement: Node) -> Option<Stub> {
    let [value] = statements(spec.child_by_field_name("value")?)[..] else { return None };
    let replacement = empty_value(bytes, value)?;
    if replacement == node_text(bytes, value) {
        return None;
    }
    Some(Stub {
        range: value.byte_range(),
        implementation: value.byte_range(),
        replacement: replacement.into_bytes(),
        interface: dedented(bytes, statement.start_byte()..value.start_byte(), b"") + " ...",
        documentation: comments_above(bytes, statement),
    })
}

/// The type often follows from the value alone, so the empty one has to have the same form.
fn empty_value(bytes: &[u8], value: Node) -> Option<String> {
    let field = |name: &str| value.child_by_field_name(name);
    let text = match value.kind() {
        "interpreted_string_literal" | "raw_string_literal" => "\"\"".to_owned(),
        "int_literal" => "0".to_owned(),
        "float_literal" => "0.0".to_owned(),
        "true" => "false".to_owned(),
        // Such as `1 << 20`, or texts that are joined.
        "binary_expression" => {
            let left = empty_value(bytes, field("left")?)?;
            let is_of_one_type = empty_value(bytes, field("right")?)? == left;
            if !is_of_one_type {
                return None;
            }
            left
        }
        "composite_literal" => format!("{}{{}}", node_text(bytes, field("type")?)),
        "call_expression" => {
            let function = node_text(bytes, field("function")?);
            if !function.starts_with("regexp.MustCompile") {
                return None;
            }
            format!("{function}(\"\")")
        }
        _ => return None,
    };
    Some(text)
}
