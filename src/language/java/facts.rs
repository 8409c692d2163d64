//! Collects the names that some Java code uses, and the tokens that decide what it does.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::language::syntax::{CodeFacts, children, descendants, node_text};
use crate::text::pattern;

/// The facts of some nodes and of all beneath them, apart from what they define.
pub fn of_nodes(bytes: &[u8], nodes: Vec<Node>) -> CodeFacts {
    let locals: BTreeSet<String> = nodes.iter().flat_map(|node| local_names(bytes, *node)).collect();
    let mut facts = CodeFacts::default();
    // Each node goes with whether it follows a dot or is called, in which case it is no local variable.
    let mut pending: Vec<(Node, bool)> = nodes.into_iter().map(|node| (node, false)).collect();
    while let Some((node, is_member)) = pending.pop() {
        if cannot_change_behaviour(bytes, node) {
            continue;
        }
        if node.child_count() > 0 && node.kind() != "string_literal" {
            let member = match node.kind() {
                "field_access" => node.child_by_field_name("field"),
                "method_invocation" => node.child_by_field_name("name"),
                _ => None,
            };
            pending.extend(children(node).into_iter().map(|child| (child, Some(child) == member)));
            continue;
        }
        facts.tokens.extend(bytes[node.byte_range()].iter().filter(|byte| **byte != b'\r'));
        facts.tokens.push(0);
        if !node.kind().ends_with("identifier") {
            continue;
        }
        let name = node_text(bytes, node);
        if is_member || !locals.contains(&name) {
            // A class of the same package and an inherited member need no import, so any file may define the name.
            facts.external_uses.insert(name.clone());
            let follows_dot = bytes[..node.start_byte()].trim_ascii_end().ends_with(b".");
            if !follows_dot {
                facts.uses.insert(name);
            }
        }
    }
    facts
}

/// Whether a node is a comment, an annotation for the compiler alone, or `final`.
fn cannot_change_behaviour(bytes: &[u8], node: Node) -> bool {
    let inert_annotation = pattern!(r"^@(Override|SuppressWarnings|SuppressFBWarnings|Deprecated|SafeVarargs)\b");
    match node.kind() {
        "line_comment" | "block_comment" | "final" => true,
        "annotation" | "marker_annotation" => inert_annotation.is_match(&node_text(bytes, node)),
        _ => false,
    }
}

fn local_names(bytes: &[u8], root: Node) -> Vec<String> {
    let declares_local = |node: &Node| match node.kind() {
        "formal_parameter" | "catch_formal_parameter" | "enhanced_for_statement" | "resource" => true,
        "variable_declarator" => node.parent().is_some_and(|parent| !is_field(parent)),
        _ => false,
    };
    let names = descendants(root).filter(declares_local).filter_map(|node| node.child_by_field_name("name"));
    names.map(|name| node_text(bytes, name)).collect()
}

pub fn is_field(node: Node) -> bool {
    matches!(node.kind(), "field_declaration" | "constant_declaration")
}
