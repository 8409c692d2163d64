//! Takes the implementation out of a function or a constant, in a way that still type-checks.

use tree_sitter::Node;

use crate::language::Stub;
use crate::language::syntax::{children, dedented, descendants, indentation, line_ending_of, node_text, statements};
use crate::sandbox::EVENTS;
use crate::text::pattern;

const PLACEHOLDER: &str = "throw new Error('Not implemented');";

/// A definition for which a stub is to be made.
pub struct StubTarget<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    pub statement: Node<'a>,
    /// The function or expression that the statement defines.
    pub value: Node<'a>,
    pub is_typescript: bool,
}

impl StubTarget<'_> {
    /// Replaces the function's body with one that throws. `None` if it has no body.
    pub fn function_stub(&self) -> Option<Stub> {
        let Self { bytes, statement, value, .. } = *self;
        let body = value.child_by_field_name("body")?;

        let mut start = body.start_byte();
        let mut replacement = Vec::new();
        if let Some(parameters) = value.child_by_field_name("parameters")
            && let Some(annotation) = self.return_type_to_add(body)
        {
            start = parameters.end_byte();
            replacement.extend(annotation.as_bytes());
            replacement.extend(&bytes[start..body.start_byte()]);
        }
        replacement.extend(self.throwing_body(body));

        let signature = dedented(bytes, statement.start_byte()..body.start_byte(), indentation(bytes, statement));
        Some(Stub {
            range: start..body.end_byte(),
            implementation: body.byte_range(),
            replacement,
            interface: signature + " { ... }",
            documentation: self.documentation(),
        })
    }

    /// A block that throws, indented like the body that it replaces.
    fn throwing_body(&self, body: Node) -> Vec<u8> {
        let bytes = self.bytes;
        let outer_indent = indentation(bytes, self.statement);
        let mut inner_indent = [outer_indent, b"  "].concat();
        let mut lines = Vec::new();
        if let Some(&first) = statements(body).first() {
            let first_indent = indentation(bytes, first);
            if first_indent.len() > outer_indent.len() {
                inner_indent = first_indent.to_vec();
            }
            // A subclass's constructor does not compile without its call of `super`.
            let code = node_text(bytes, first);
            if code.starts_with("super(") {
                lines.push(code);
            }
        }
        lines.push(PLACEHOLDER.to_owned());

        let mut block = b"{".to_vec();
        for line in lines {
            block.extend([line_ending_of(bytes), &inner_indent, line.as_bytes()].concat());
        }
        block.extend([line_ending_of(bytes), outer_indent, b"}"].concat());
        block
    }

    /// A return type that TypeScript inferred is lost with the body, and callers need one.
    fn return_type_to_add(&self, body: Node) -> Option<&'static str> {
        let function = self.value;
        let is_inferred = self.is_typescript && function.child_by_field_name("return_type").is_none();
        if !is_inferred || !returns_a_value(body) {
            return None;
        }
        let has_keyword = |keyword: &str| children(function).iter().any(|node| node.kind() == keyword);
        let name = function.child_by_field_name("name");
        let is_constructor = name.is_some_and(|name| node_text(self.bytes, name) == "constructor");
        if has_keyword("set") || is_constructor {
            // TypeScript allows neither to have a return type.
            None
        } else if has_keyword("async") && !has_keyword("*") {
            Some(": Promise<any>")
        } else {
            Some(": any")
        }
    }

    /// Replaces the constant's value with `undefined`, cast to the type that TypeScript would have inferred.
    pub fn constant_stub(&self) -> Stub {
        let Self { bytes, statement, value, .. } = *self;
        let is_annotated = value.parent().is_some_and(|declarator| declarator.child_by_field_name("type").is_some());
        let replacement = if !self.is_typescript {
            "undefined"
        } else if is_annotated {
            "undefined as any"
        } else {
            match value.kind() {
                "regex" => "undefined as unknown as RegExp",
                "string" | "template_string" => "undefined as unknown as string",
                "number" => "undefined as unknown as number",
                "array" => "undefined as unknown as any[]",
                _ => "undefined as any",
            }
        };
        Stub {
            range: value.byte_range(),
            implementation: value.byte_range(),
            replacement: replacement.into(),
            interface: dedented(bytes, statement.start_byte()..value.start_byte(), b"") + " ...",
            documentation: self.documentation(),
        }
    }

    /// The text of the `/** ... */` comment before the statement, without the star that starts each line.
    fn documentation(&self) -> String {
        let comment = self.statement.prev_sibling().map(|comment| node_text(self.bytes, comment)).unwrap_or_default();
        let content = comment.strip_prefix("/**").and_then(|rest| rest.strip_suffix("*/")).unwrap_or_default();
        pattern!(r"(?m)^[ \t]*\* ?|\r").replace_all(content, "").trim().to_owned()
    }
}

/// A function's stub that first says that it was reached. TypeScript does not check what is given to `eval`. An
/// ECMAScript module has no `require`, and so reports nothing.
pub fn reporting_stub(stub: &Stub) -> Option<Vec<u8>> {
    let report = format!(r#"eval('require')('fs').appendFileSync('{EVENTS}', '{{"event": "reached"}}\n');"#);
    let (before, after) = std::str::from_utf8(&stub.replacement).ok()?.rsplit_once(PLACEHOLDER)?;
    Some(format!("{before}{report} {PLACEHOLDER}{after}").into_bytes())
}

fn returns_a_value(body: Node) -> bool {
    let is_expression = body.kind() != "statement_block";
    is_expression
        || descendants(body).any(|node| match node.kind() {
            "return_statement" => node.named_child_count() > 0,
            "yield_expression" => true,
            _ => false,
        })
}
