//! Collects the names in some JavaScript or TypeScript, and its tokens less all that cannot change what it does.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::imports::package_of;
use super::paths::stem;
use crate::language::syntax::{CodeFacts, children, descendants, node_text, statements};
use crate::text::pattern;

/// How much of a statement we read to see whether it is only a `require`.
const MAX_REQUIRE_BYTES: usize = 4000;

/// The facts of whole statements.
pub fn of(bytes: &[u8], nodes: &[Node]) -> CodeFacts {
    let mut facts = CodeFacts::default();
    for node in nodes {
        collect(&mut facts, bytes, *node, 0..bytes.len());
    }
    facts
}

/// The facts of the part of a statement that lies in a range.
pub fn within(bytes: &[u8], statement: Node, range: Range<usize>) -> CodeFacts {
    let mut facts = CodeFacts::default();
    collect(&mut facts, bytes, statement, range);
    facts
}

/// A node that is yet to be visited.
struct PendingNode<'t> {
    node: Node<'t>,
    /// Goes into the tokens, so that they show how the code nests although brackets are left out.
    depth: u16,
    /// Names in a type annotation are collected, but its tokens are not.
    is_in_type: bool,
}

fn collect(facts: &mut CodeFacts, bytes: &[u8], root: Node, range: Range<usize>) {
    // There is no recursion here, since generated tables can nest deeper than a thread's stack would allow.
    let mut pending = vec![PendingNode { node: root, depth: 0, is_in_type: false }];
    while let Some(PendingNode { node, depth, is_in_type }) = pending.pop() {
        let kind = node.kind();
        if kind == "comment" || node.end_byte() <= range.start || node.start_byte() >= range.end {
            continue;
        }
        let is_in_type = is_in_type || matches!(kind, "type_annotation" | "type_parameters" | "type_arguments");
        collect_name(facts, bytes, node);

        let mut token = None;
        let inner_nodes = if let Some([object, key]) = subscript_with_string(node) {
            // `a['b']` gives the same facts as `a.b`.
            facts.external_uses.insert(node_text(bytes, key));
            token = Some("member_expression".as_bytes());
            vec![object, key]
        } else {
            if !is_only_style(node) {
                token = Some(if node.child_count() == 0 { &bytes[node.byte_range()] } else { kind.as_bytes() });
            }
            children(node)
        };
        if let Some(token) = token
            && !is_in_type
        {
            facts.tokens.extend(token.iter().filter(|byte| **byte != b'\r'));
            facts.tokens.extend(depth.to_le_bytes());
        }
        let depth = if token.is_some() { depth.wrapping_add(1) } else { depth };
        pending.extend(inner_nodes.into_iter().map(|node| PendingNode { node, depth, is_in_type }));
    }
}

fn collect_name(facts: &mut CodeFacts, bytes: &[u8], node: Node) {
    match node.kind() {
        "identifier" | "shorthand_property_identifier" | "type_identifier" => {
            facts.uses.insert(node_text(bytes, node));
        }
        "property_identifier" | "private_property_identifier" | "shorthand_property_identifier_pattern" => {
            facts.external_uses.insert(node_text(bytes, node));
        }
        _ => {}
    }
}

/// The `a` and the `b` of `a['b']`.
fn subscript_with_string(node: Node) -> Option<[Node; 2]> {
    let string = node.child_by_field_name("index").filter(|index| index.kind() == "string")?;
    let key = string.named_child(0).filter(|key| key.next_named_sibling().is_none())?;
    Some([node.child_by_field_name("object")?, key])
}

/// Whether a formatter could add or remove this node without changing what the code does.
fn is_only_style(node: Node) -> bool {
    match node.kind() {
        "(" | ")" | "{" | "}" | "," | ";" | "." | "'" | "\"" => true,
        "parenthesized_expression" | "formal_parameters" | "required_parameter" => true,
        // Braces around one statement are optional, but `() => { a }` returns nothing where `() => a` returns `a`.
        "statement_block" => statements(node).len() == 1 && !is_arrow_body(node),
        _ => false,
    }
}

fn is_arrow_body(block: Node) -> bool {
    block.parent().is_some_and(|parent| parent.kind() == "arrow_function")
}

/// The module that a statement imports, if it does nothing else.
pub fn imported_module(bytes: &[u8], statement: Node) -> Option<String> {
    let quoted = match statement.kind() {
        "import_statement" => node_text(bytes, descendants(statement).find(|node| node.kind() == "string")?),
        "lexical_declaration" | "variable_declaration" | "variable_declarator" | "expression_statement" => {
            required_module(&bytes[statement.byte_range()])?
        }
        _ => return None,
    };
    Some(quoted.trim_matches(['"', '\'']).to_owned())
}

/// The `'a'` of `require('a')` or `const b = require('a').b;`. A statement that exports the module is no plain import.
fn required_module(statement: &[u8]) -> Option<String> {
    let code = String::from_utf8_lossy(&statement[..statement.len().min(MAX_REQUIRE_BYTES)]);
    if code.contains("exports") {
        return None;
    }
    let found = pattern!(r#"^(?:[^=(]*=\s*)?require\(\s*(['"][^'"]+['"])\s*\)[\w$.]*;?$"#).captures(&code)?;
    Some(found[1].to_owned())
}

/// Corrects the facts of an import: it defines the names that it binds, and what it mentions lies in another file.
pub fn record_import(bytes: &[u8], statement: Node, module: &str, facts: &mut CodeFacts) {
    facts.external_uses.append(&mut facts.uses);
    facts.defines =
        descendants(statement).filter(|node| is_bound_name(*node)).map(|name| node_text(bytes, name)).collect();
    facts.defines.remove("require");
    facts.external_uses.remove("require");
    let module_name = if module.starts_with('.') { stem(module) } else { package_of(module).unwrap_or(module) };
    facts.external_uses.insert(module_name.to_owned());
}

/// In `import { a as b }`, only `b` is bound.
fn is_bound_name(node: Node) -> bool {
    let alias = node.parent().and_then(|parent| parent.child_by_field_name("alias"));
    matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern")
        && alias.is_none_or(|alias| alias == node)
}

/// The names in a type, in a list of exports, or in a declaration of several things.
pub fn declared_names(bytes: &[u8], statement: Node) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut pending = vec![statement];
    while let Some(node) = pending.pop() {
        // The value of a variable or a field declares nothing.
        if !matches!(node.kind(), "variable_declarator" | "public_field_definition") {
            pending.extend(statements(node));
        }
        let Some(name) = name_of(node) else { continue };
        // The name of a generic type, as in `Array<T>`, is a use and no declaration.
        if name.child_count() == 0 && node.kind() != "generic_type" {
            names.insert(node_text(bytes, name));
        }
        if name.kind() == "object_pattern" {
            pending.push(name);
        }
    }
    names.remove("exports");
    names
}

fn name_of(node: Node) -> Option<Node> {
    if node.kind().starts_with("shorthand_property") {
        return Some(node);
    }
    ["alias", "name", "key", "property"].into_iter().find_map(|field| node.child_by_field_name(field))
}
