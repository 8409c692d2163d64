//! Takes the implementation out of a function or a constant, in a way that still compiles.

use tree_sitter::Node;

use crate::language::segment::Stub;
use crate::language::syntax::{dedented, indentation, line_ending_of, node_text};
use crate::text::pattern;

pub fn of_function(bytes: &[u8], function: Node) -> Option<Stub> {
    let body = function.child_by_field_name("body")?;
    let return_type =
        function.child_by_field_name("return_type").map(|node| node_text(bytes, node)).unwrap_or_default();
    let placeholder = placeholder_body(&return_type);
    let indent = indentation(bytes, function);
    let line_ending = line_ending_of(bytes);
    Some(Stub {
        range: body.byte_range(),
        implementation: body.byte_range(),
        replacement: [b"{", line_ending, indent, b"    ", placeholder.as_bytes(), line_ending, indent, b"}"].concat(),
        interface: dedented(bytes, function.start_byte()..body.start_byte(), indent),
        documentation: documentation(bytes, function),
    })
}

/// Code that panics, and that compiles as the body of a function with this return type.
fn placeholder_body(return_type: &str) -> String {
    let Some(bounds) = return_type.strip_prefix("impl ") else { return "todo!()".to_owned() };
    // The compiler learns the type behind `impl Trait` from the body, so the body has to name one that fits.
    // Each pattern allows a path before the trait's name, as in `fmt::Display`.
    if pattern!(r"^[\w:]*Iterator\b").is_match(bounds) {
        "todo!(); None.into_iter()".to_owned()
    } else if pattern!(r"^[\w:]*Future\b").is_match(bounds) {
        "async { todo!() }".to_owned()
    } else if pattern!(r"^[\w:]*(Display|Debug|ToString)\b").is_match(bounds) {
        "todo!() as &str".to_owned()
    } else {
        format!("todo!() as Box<dyn {bounds}>")
    }
}

/// A constant is evaluated while compiling, so its stub needs a real value.
/// `None` if its type has no empty value that we know, or if its value is already that.
pub fn of_constant(bytes: &[u8], constant: Node) -> Option<Stub> {
    let type_name = node_text(bytes, constant.child_by_field_name("type")?);
    let value = constant.child_by_field_name("value")?;
    let replacement = empty_value(&type_name)?;
    if replacement == node_text(bytes, value) {
        return None;
    }
    Some(Stub {
        range: value.byte_range(),
        implementation: value.byte_range(),
        replacement: replacement.into_bytes(),
        interface: dedented(bytes, constant.start_byte()..value.start_byte(), b"") + " ...;",
        documentation: documentation(bytes, constant),
    })
}

fn empty_value(type_name: &str) -> Option<String> {
    // Such as `[u8; 16]`.
    let array_type = pattern!(r"^\[(\w+); *(.+)\]$");
    if let Some(array) = array_type.captures(type_name) {
        let element = empty_value(&array[1])?;
        let length = &array[2];
        return Some(format!("[{element}; {length}]"));
    }
    let empty_values = [
        (pattern!(r"^[iu](\d+|size)$"), "0"),
        (pattern!(r"^f(32|64)$"), "0.0"),
        (pattern!(r"^bool$"), "false"),
        (pattern!(r"^char$"), r"'\0'"),
        (pattern!(r"^&('static )?str$"), "\"\""),
        // A slice, but not a reference to an array.
        (pattern!(r"^&('static )?\[[^;]*\]$"), "&[]"),
        (pattern!(r"^Option<"), "None"),
    ];
    let (_, value) = empty_values.into_iter().find(|(type_pattern, _)| type_pattern.is_match(type_name))?;
    Some(value.to_owned())
}

/// The text of the `///` comments before an item.
fn documentation(bytes: &[u8], item: Node) -> String {
    let mut lines = Vec::new();
    for node in std::iter::successors(item.prev_sibling(), Node::prev_sibling) {
        if !matches!(node.kind(), "line_comment" | "attribute_item") {
            break;
        }
        if let Some(line) = node_text(bytes, node).strip_prefix("///") {
            lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end().to_owned());
        }
    }
    lines.reverse();
    lines.join("\n")
}
