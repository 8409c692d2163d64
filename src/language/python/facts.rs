//! Collects the names that some Python code defines and uses, and the tokens that decide what it does.
//!
//! Two versions that differ only in formatting, comments, docstrings and type annotations give the same tokens.

use tree_sitter::Node;

use super::syntax::is_docstring;
use crate::language::syntax::{CodeFacts, node_text};

/// A node that is still to be visited, with what we know of its place in the tree.
struct PendingNode<'tree> {
    node: Node<'tree>,
    /// Empty for a node at which the walk starts.
    parent_kind: &'tree str,
    /// Which field of its parent the node is, such as `name`.
    field: Option<&'tree str>,
    /// How many ancestors it has, not counting those that are mere formatting.
    depth: usize,
    is_within_annotation: bool,
}

/// The facts of some nodes and of all beneath them.
pub fn facts_of<'tree>(bytes: &[u8], nodes: impl IntoIterator<Item = Node<'tree>>) -> CodeFacts {
    let mut facts = CodeFacts::default();
    // No recursion, since generated tables can nest deeper than a thread's stack would allow.
    let mut stack = Vec::new();
    for node in nodes {
        stack.push(PendingNode { node, parent_kind: "", field: None, depth: 0, is_within_annotation: false });
    }
    while let Some(pending) = stack.pop() {
        let node = pending.node;
        if node.kind() == "comment" || is_docstring(node) {
            continue;
        }
        match node.kind() {
            "identifier" => add_name(&mut facts, bytes, &pending),
            "import_statement" | "import_from_statement" => add_import(&mut facts, bytes, node),
            _ => {}
        }
        let is_within_annotation = pending.is_within_annotation || node.kind() == "type";
        let mut depth = pending.depth;
        if !is_formatting(node) {
            if !is_within_annotation {
                add_token(&mut facts, bytes, node, depth);
            }
            depth += 1;
        }
        if is_leaf(node) {
            continue;
        }
        let mut cursor = node.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            let field = cursor.field_name();
            stack.push(PendingNode {
                node: cursor.node(),
                parent_kind: node.kind(),
                field,
                depth,
                is_within_annotation,
            });
            has_child = cursor.goto_next_sibling();
        }
    }
    facts
}

/// A string's content counts as one token, although it has a child for each escape sequence.
fn is_leaf(node: Node) -> bool {
    node.child_count() == 0 || node.kind() == "string_content"
}

/// Whether a node says nothing that the shape of the tree does not say already.
fn is_formatting(node: Node) -> bool {
    match node.kind() {
        "(" | ")" | "," | ":" | "->" | "string_end" | "line_continuation" | "parenthesized_expression" => true,
        // With its annotation gone, a typed parameter is a plain one.
        "typed_parameter" => true,
        _ => false,
    }
}

/// Adds a leaf's text or another node's kind, and then its depth, so that the tokens also tell how the code nests.
fn add_token(facts: &mut CodeFacts, bytes: &[u8], node: Node, depth: usize) {
    let token = if is_leaf(node) {
        &bytes[node.byte_range()]
    } else {
        // With its annotation gone, a `typed_default_parameter` is a `default_parameter`.
        node.kind().trim_start_matches("typed_").as_bytes()
    };
    // Line endings do not matter. Nor do a string's quotes, although a prefix such as `f` or `b` does.
    let ignored_bytes: &[u8] = if node.kind() == "string_start" { b"\r'\"" } else { b"\r" };
    facts.tokens.extend(token.iter().filter(|byte| !ignored_bytes.contains(byte)));
    facts.tokens.extend((depth as u16).to_le_bytes());
}

fn add_name(facts: &mut CodeFacts, bytes: &[u8], identifier: &PendingNode) {
    let names = match (identifier.parent_kind, identifier.field) {
        // These are parts of an import, which `add_import` has read.
        ("dotted_name" | "aliased_import", _) => return,
        ("attribute", Some("attribute")) | ("keyword_argument", Some("name")) => &mut facts.external_uses,
        ("function_definition" | "class_definition", Some("name")) | ("assignment", Some("left")) => &mut facts.defines,
        _ => &mut facts.uses,
    };
    names.insert(node_text(bytes, identifier.node));
}

/// `import a.b` defines `a` and refers to `b`. `from a.b import c as d` defines `d`, and refers to `b` and `c`.
fn add_import(facts: &mut CodeFacts, bytes: &[u8], statement: Node) {
    for imported in statement.children_by_field_name("name", &mut statement.walk()) {
        let dotted_name = node_text(bytes, imported.child_by_field_name("name").unwrap_or(imported));
        let local_name = match imported.child_by_field_name("alias") {
            Some(alias) => node_text(bytes, alias),
            None => dotted_name.split('.').next().unwrap_or_default().to_owned(),
        };
        facts.defines.insert(local_name);
        facts.external_uses.insert(last_part(&dotted_name));
    }
    if let Some(module) = statement.child_by_field_name("module_name") {
        facts.external_uses.insert(last_part(&node_text(bytes, module)));
    }
}

fn last_part(dotted_name: &str) -> String {
    dotted_name.rsplit('.').next().unwrap_or_default().to_owned()
}
