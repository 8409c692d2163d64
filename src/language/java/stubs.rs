//! Takes the implementation out of a method or a field, in a way that still compiles.

use tree_sitter::Node;

use crate::language::segment::Stub;
use crate::language::syntax::{comments_above, dedented, indentation, line_ending_of, node_text, statements};

const PLACEHOLDER: &[u8] = b"throw new UnsupportedOperationException(\"Not implemented\");";

/// `None` for a constructor that does nothing but call another, since that call has to stay.
pub fn of_method(bytes: &[u8], method: Node) -> Option<Stub> {
    let body = method.child_by_field_name("body")?;
    let inner = statements(body);
    let first_call = inner.first().filter(|first| first.kind() == "explicit_constructor_invocation");
    if first_call.is_some() && inner.len() == 1 {
        return None;
    }
    let start = first_call.map_or(body.start_byte() + 1, Node::end_byte);
    let indent = indentation(bytes, method);
    let on_own_line = inner.first().filter(|first| first.start_position().row > body.start_position().row);
    let inner_indent = on_own_line.map_or([indent, b"    "].concat(), |first| indentation(bytes, *first).to_vec());
    let line_ending = line_ending_of(bytes);
    Some(Stub {
        range: start..body.end_byte(),
        implementation: start..body.end_byte(),
        replacement: [line_ending, &inner_indent, PLACEHOLDER, line_ending, indent, b"}"].concat(),
        interface: dedented(bytes, method.start_byte()..body.start_byte(), indent),
        documentation: comments_above(bytes, method),
    })
}

/// A field gets its value when its class is loaded, so its stub cannot throw.
/// `None` if we know no empty value of its type, or if its value is already that.
pub fn of_field(bytes: &[u8], field: Node) -> Option<Stub> {
    let declarators: Vec<Node> = field.children_by_field_name("declarator", &mut field.walk()).collect();
    let [declarator] = declarators[..] else { return None };
    let value = declarator.child_by_field_name("value")?;
    let type_name = node_text(bytes, field.child_by_field_name("type")?);
    let is_array = type_name.ends_with(']') || declarator.child_by_field_name("dimensions").is_some();
    let replacement = match type_name.as_str() {
        _ if is_array => "{}",
        "byte" | "char" | "double" | "float" | "int" | "long" | "short" => "0",
        "boolean" => "false",
        "String" => "\"\"",
        "Pattern" => "Pattern.compile(\"\")",
        _ => return None,
    };
    if replacement == node_text(bytes, value) {
        return None;
    }
    Some(Stub {
        range: value.byte_range(),
        implementation: value.byte_range(),
        replacement: replacement.into(),
        interface: dedented(bytes, field.start_byte()..value.start_byte(), indentation(bytes, field)) + " ...;",
        documentation: comments_above(bytes, field),
    })
}
