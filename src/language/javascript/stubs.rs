//! Takes the implementation out of a function or a constant, in a way that still type-checks.

use tree_sitter::Node;

use crate::language::Stub;
use crate::language::syntax::{children, dedented, descendants, indentation, newline, statements, text};
use crate::text::pattern;

pub struct Place<'a> {
    pub bytes: &'a [u8],
    pub statement: Node<'a>,
    pub value: Node<'a>,
    pub is_typed: bool,
}

impl Place<'_> {
    pub fn function(&self) -> Option<Stub> {
        let Self { bytes, statement, value, .. } = *self;
        let body = value.child_by_field_name("body")?;
        let (outer, first) = (indentation(bytes, statement), statements(body).first().copied());
        let inner = first.map(|first| indentation(bytes, first)).filter(|inner| inner.len() > outer.len());
        let inner = inner.map_or([outer, b"  "].concat(), <[u8]>::to_vec);
        // A subclass's constructor does not compile without it.
        let call_of_super = first.map(|first| text(bytes, first)).filter(|first| first.starts_with("super("));
        let lines = call_of_super.into_iter().chain(["throw new Error('Not implemented');".to_owned()]);
        let mut block = b"{".to_vec();
        lines.for_each(|line| block.extend([newline(bytes), &inner, line.as_bytes()].concat()));
        block.extend([newline(bytes), outer, b"}"].concat());

        // The type that was inferred goes with the body, and callers need one.
        let is_inferred = self.is_typed && value.child_by_field_name("return_type").is_none();
        let gives_a_value = body.kind() != "statement_block"
            || descendants(body).any(|node| {
                (node.kind() == "return_statement" && node.named_child_count() > 0) || node.kind() == "yield_expression"
            });
        let has = |word: &str| children(value).iter().any(|node| node.kind() == word);
        let is_special =
            has("set") || value.child_by_field_name("name").is_some_and(|name| text(bytes, name) == "constructor");
        let parameters =
            value.child_by_field_name("parameters").filter(|_| is_inferred && gives_a_value && !is_special);
        let start = parameters.map_or(body.start_byte(), |parameters| parameters.end_byte());
        let annotation = match parameters {
            Some(_) if has("async") && !has("*") => ": Promise<any>",
            Some(_) => ": any",
            None => "",
        };
        Some(Stub {
            range: start..body.end_byte(),
            implementation: body.byte_range(),
            replacement: [annotation.as_bytes(), &bytes[start..body.start_byte()], &block].concat(),
            interface: dedented(bytes, statement.start_byte()..body.start_byte(), outer) + " { ... }",
            documentation: self.documentation(),
        })
    }

    pub fn constant(&self) -> Stub {
        let Self { bytes, statement, value, .. } = *self;
        let is_annotated = value.parent().is_some_and(|declarator| declarator.child_by_field_name("type").is_some());
        let replacement = match value.kind() {
            _ if !self.is_typed => "undefined",
            _ if is_annotated => "undefined as any",
            "regex" => "undefined as unknown as RegExp",
            "string" | "template_string" => "undefined as unknown as string",
            "number" => "undefined as unknown as number",
            "array" => "undefined as unknown as any[]",
            _ => "undefined as any",
        };
        Stub {
            range: value.byte_range(),
            implementation: value.byte_range(),
            replacement: replacement.into(),
            interface: dedented(bytes, statement.start_byte()..value.start_byte(), b"") + " ...",
            documentation: self.documentation(),
        }
    }

    fn documentation(&self) -> String {
        let comment = self.statement.prev_sibling().map(|comment| text(self.bytes, comment)).unwrap_or_default();
        let content = comment.strip_prefix("/**").and_then(|rest| rest.strip_suffix("*/")).unwrap_or_default();
        pattern!(r"(?m)^[ \t]*\* ?|\r").replace_all(content, "").trim().to_owned()
    }
}
