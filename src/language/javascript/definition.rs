//! Recognises the many ways in which JavaScript gives something a name.

use tree_sitter::Node;

use super::grammar::is_function;
use crate::language::syntax::{node_text, statements};
use crate::text::pattern;

/// A statement or member that gives something a name, such as `function a() {}`, `const a = 1`, `exports.a = 1` or `a: 1`.
pub struct Definition<'t> {
    /// As written, such as `Parser.prototype.parse`, but without a leading `exports.` or `module.exports.`.
    pub name: String,
    /// The function, class or expression that gets the name.
    pub value: Node<'t>,
    pub is_exported: bool,
}

impl<'t> Definition<'t> {
    /// `None` if the statement defines nothing, or several things.
    pub fn of(bytes: &[u8], statement: Node<'t>) -> Option<Self> {
        let field = |name| statement.child_by_field_name(name);
        let (name, value) = match statement.kind() {
            "export_statement" => return Self::of_export(bytes, statement),
            "lexical_declaration" | "variable_declaration" | "expression_statement" => {
                let [only_child] = statements(statement)[..] else { return None };
                return Self::of(bytes, only_child);
            }
            "assignment_expression" => (field("left")?, field("right")?),
            "pair" => (field("key")?, field("value")?),
            "variable_declarator" | "public_field_definition" => (field("name")?, field("value")?),
            "class_declaration" | "abstract_class_declaration" => (field("name")?, statement),
            _ if is_function(statement) => (field("name")?, statement),
            _ => return None,
        };

        let full_name = without_quotes(&node_text(bytes, name));
        let name = pattern!(r"^(module\.)?exports\.").replace(&full_name, "").into_owned();
        let is_destructuring = statement.kind() == "variable_declarator" && name.starts_with(['{', '[']);
        if is_destructuring {
            return None;
        }
        let is_exported = name != full_name || name == "module.exports" || name == "exports";
        Some(Self { name, value: innermost_value(value), is_exported })
    }

    fn of_export(bytes: &[u8], statement: Node<'t>) -> Option<Self> {
        if let Some(declaration) = statement.child_by_field_name("declaration")
            && let Some(definition) = Self::of(bytes, declaration)
        {
            return Some(Self { is_exported: true, ..definition });
        }
        let value = statement.child_by_field_name("value")?;
        Some(Self { name: "default".to_owned(), value, is_exported: true })
    }

    /// Whether it only exports what is defined elsewhere, as `exports.a = a` and `module.exports = { a, b: c }` do.
    pub fn only_exports_names(&self) -> bool {
        if !self.is_exported {
            return false;
        }
        if self.value.kind() != "object" {
            return is_name(self.value);
        }
        statements(self.value).into_iter().all(|item| is_name(item.child_by_field_name("value").unwrap_or(item)))
    }
}

fn is_name(node: Node) -> bool {
    matches!(node.kind(), "identifier" | "shorthand_property_identifier")
}

/// `a['b']` and `'b'` name the same as `a.b` and `b`.
fn without_quotes(name: &str) -> String {
    pattern!(r#"\[['"]([\w$]+)['"]\]"#).replace_all(name, ".$1").replace(['"', '\''], "")
}

/// The `c` of `a = b = (c)`.
fn innermost_value(mut value: Node) -> Node {
    loop {
        let inner = match value.kind() {
            "assignment_expression" => value.child_by_field_name("right"),
            "parenthesized_expression" => statements(value).pop(),
            _ => None,
        };
        match inner {
            Some(inner) => value = inner,
            None => return value,
        }
    }
}
