//! Takes the implementation out of a function or a constant, in a way that still compiles.

use tree_sitter::Node;

use crate::language::Stub;
use crate::language::syntax::{dedented, indentation, newline, text};
use crate::text::pattern;

pub fn function(bytes: &[u8], item: &[Node]) -> Option<Stub> {
    let function = *item.last()?;
    let (body, indent) = (function.child_by_field_name("body")?, indentation(bytes, function));
    // The compiler learns the type behind `impl Trait` from the body.
    let returned = function.child_by_field_name("return_type").map(|kind| text(bytes, kind)).unwrap_or_default();
    let code = match returned.strip_prefix("impl ") {
        None => "todo!()".to_owned(),
        Some(bounds) if pattern!(r"^[\w:]*Iterator\b").is_match(bounds) => "todo!(); None.into_iter()".to_owned(),
        Some(bounds) if pattern!(r"^[\w:]*Future\b").is_match(bounds) => "async { todo!() }".to_owned(),
        Some(bounds) if pattern!(r"^[\w:]*(Display|Debug|ToString)\b").is_match(bounds) => "todo!() as &str".to_owned(),
        Some(bounds) => format!("todo!() as Box<dyn {bounds}>"),
    };
    Some(Stub {
        range: body.byte_range(),
        implementation: body.byte_range(),
        replacement: [b"{", newline(bytes), indent, b"    ", code.as_bytes(), newline(bytes), indent, b"}"].concat(),
        interface: dedented(bytes, function.start_byte()..body.start_byte(), indent),
        documentation: documentation(bytes, item),
    })
}

/// A constant is worked out while compiling, so it needs a value; only plain types have an empty one.
pub fn constant(bytes: &[u8], item: &[Node]) -> Option<Stub> {
    let constant = *item.last()?;
    let (kind, value) = (text(bytes, constant.child_by_field_name("type")?), constant.child_by_field_name("value")?);
    let replacement = empty_value(&kind)?;
    (replacement != text(bytes, value)).then(|| Stub {
        range: value.byte_range(),
        implementation: value.byte_range(),
        replacement: replacement.into_bytes(),
        interface: dedented(bytes, constant.start_byte()..value.start_byte(), b"") + " ...;",
        documentation: documentation(bytes, item),
    })
}

fn empty_value(kind: &str) -> Option<String> {
    if let Some(array) = pattern!(r"^\[(\w+); *(.+)\]$").captures(kind) {
        return Some(format!("[{}; {}]", empty_value(&array[1])?, &array[2]));
    }
    let values = [
        (pattern!(r"^[iu](\d+|size)$"), "0"),
        (pattern!(r"^f(32|64)$"), "0.0"),
        (pattern!(r"^bool$"), "false"),
        (pattern!(r"^char$"), r"'\0'"),
        (pattern!(r"^&('static )?str$"), "\"\""),
        (pattern!(r"^&('static )?\[[^;]*\]$"), "&[]"),
        (pattern!(r"^Option<"), "None"),
    ];
    values.iter().find(|(form, _)| form.is_match(kind)).map(|(_, value)| (*value).to_owned())
}

fn documentation(bytes: &[u8], item: &[Node]) -> String {
    let before = std::iter::successors(item[item.len() - 1].prev_sibling(), Node::prev_sibling);
    let remarks = before.take_while(|node| matches!(node.kind(), "line_comment" | "attribute_item"));
    let mut lines: Vec<String> = remarks
        .filter_map(|node| {
            text(bytes, node)
                .strip_prefix("///")
                .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end().to_owned())
        })
        .collect();
    lines.reverse();
    lines.join("\n")
}
