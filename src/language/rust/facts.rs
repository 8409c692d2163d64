//! Collects the names that some Rust code defines and uses, and the tokens that decide what it does.

use tree_sitter::Node;

use crate::language::syntax::{CodeFacts, children, node_text};
use crate::text::pattern;

/// How far above a name its `match` pattern may be in the syntax tree.
const MAX_PATTERN_DEPTH: usize = 4;

/// The facts of some nodes and of all beneath them.
pub fn of_nodes(bytes: &[u8], nodes: Vec<Node>) -> CodeFacts {
    let mut facts = CodeFacts::default();
    // Each node goes with the kind of its parent, which tree-sitter is slow to look up.
    let mut pending: Vec<(Node, &str)> = nodes.into_iter().map(|node| (node, "")).collect();
    while let Some((node, parent_kind)) = pending.pop() {
        if cannot_change_behaviour(bytes, node) {
            continue;
        }
        let is_token = node.child_count() == 0 || node.kind().ends_with("literal");
        if !is_token {
            for child in children(node) {
                pending.push((child, node.kind()));
            }
            continue;
        }
        // Trailing commas and carriage returns come and go with the layout.
        if node.kind() != "," {
            facts.tokens.extend(bytes[node.byte_range()].iter().filter(|byte| **byte != b'\r'));
            facts.tokens.push(0);
        }
        if node.kind().ends_with("identifier") {
            note_name(&mut facts, node_text(bytes, node), node, parent_kind);
        }
    }
    facts
}

/// Whether a node is a comment, or an attribute that only documents, lints or hints.
fn cannot_change_behaviour(bytes: &[u8], node: Node) -> bool {
    let inert_attribute = pattern!(r"^#!?\[(doc|allow|warn|deny|inline|must_use|deprecated|rustfmt)\b");
    node.kind().ends_with("comment")
        || (node.kind().ends_with("attribute_item") && inert_attribute.is_match(&node_text(bytes, node)))
}

fn note_name(facts: &mut CodeFacts, name: String, identifier: Node, parent_kind: &str) {
    note_field_or_variant(facts, &name, identifier, parent_kind);
    let is_field = identifier.kind() == "field_identifier";
    // A field, a part of a path, or a macro's argument may be defined in any file.
    if is_field || parent_kind.starts_with("scoped_") || parent_kind == "token_tree" {
        facts.external_uses.insert(name.clone());
    }
    if !is_field {
        facts.uses.insert(name);
    }
}

/// A new field does not compile until every struct literal sets it, nor a new variant until every `match` has it.
/// So the type is made to depend on those: it uses the made-up name `{NAME}`, and each of them defines it.
fn note_field_or_variant(facts: &mut CodeFacts, name: &str, identifier: Node, parent_kind: &str) {
    match (parent_kind, identifier.kind()) {
        ("field_declaration", "field_identifier") | ("enum_variant", "identifier") => {
            facts.external_uses.insert(in_braces(name));
            facts.defines.insert(name.to_owned());
        }
        ("field_initializer", "field_identifier") | ("shorthand_field_initializer", _) => {
            facts.defines.insert(in_braces(name));
        }
        // Such as `Empty` in `Error::Empty => ...`.
        ("scoped_identifier" | "scoped_type_identifier", _)
            if identifier.next_sibling().is_none() && is_in_match_pattern(identifier) =>
        {
            facts.defines.insert(in_braces(name));
        }
        _ => {}
    }
}

fn in_braces(name: &str) -> String {
    format!("{{{name}}}")
}

fn is_in_match_pattern(node: Node) -> bool {
    let ancestors = std::iter::successors(node.parent(), Node::parent);
    ancestors.take(MAX_PATTERN_DEPTH).any(|ancestor| ancestor.kind() == "match_pattern")
}
