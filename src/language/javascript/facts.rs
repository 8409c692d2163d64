//! The names in some JavaScript or TypeScript, and its tokens less all that cannot change what it does.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::language::syntax::{Facts, children, descendants, statements, text};
use crate::text::pattern;
use crate::tree::file_name;

pub fn of(bytes: &[u8], nodes: &[Node]) -> Facts {
    let mut facts = Facts::default();
    nodes.iter().for_each(|node| add(&mut facts, bytes, *node, 0..bytes.len()));
    facts
}

/// For the part of a statement that lies in a range.
pub fn within(bytes: &[u8], statement: Node, range: Range<usize>) -> Facts {
    let mut facts = Facts::default();
    add(&mut facts, bytes, statement, range);
    facts
}

fn add(facts: &mut Facts, bytes: &[u8], root: Node, range: Range<usize>) {
    // A stack, since generated tables can nest deeper than a thread's own would allow.
    let mut pending = vec![(root, 0u16, true)];
    while let Some((node, depth, counts)) = pending.pop() {
        let kind = node.kind();
        if kind == "comment" || node.end_byte() <= range.start || node.start_byte() >= range.end {
            continue;
        }
        let counts = counts && !matches!(kind, "type_annotation" | "type_parameters" | "type_arguments");
        let names = match kind {
            "identifier" | "shorthand_property_identifier" | "type_identifier" => Some(&mut facts.uses),
            "property_identifier" | "private_property_identifier" | "shorthand_property_identifier_pattern" => {
                Some(&mut facts.reaches)
            }
            _ => None,
        };
        names.map(|names| names.insert(text(bytes, node)));
        // `a['b']` is `a.b`.
        let key = node.child_by_field_name("index").filter(|index| index.kind() == "string");
        if let Some((object, key)) = node.child_by_field_name("object").zip(key.and_then(|key| key.named_child(0)))
            && key.next_named_sibling().is_none()
        {
            facts.reaches.insert(text(bytes, key));
            facts.tokens.extend(b"member_expression".iter().chain(&depth.to_le_bytes()).filter(|_| counts));
            pending.extend([object, key].map(|part| (part, depth.wrapping_add(1), counts)));
            continue;
        }
        let is_layout =
            matches!(kind, "(" | ")" | "{" | "}" | "," | ";" | "." | "'" | "\"" | "parenthesized_expression")
                || matches!(kind, "formal_parameters" | "required_parameter")
                || (kind == "statement_block" && statements(node).len() == 1 && !is_arrow_body(node));
        if counts && !is_layout {
            let token = if node.child_count() == 0 { &bytes[node.byte_range()] } else { kind.as_bytes() };
            facts.tokens.extend(token.iter().filter(|byte| **byte != b'\r').chain(&depth.to_le_bytes()));
        }
        pending
            .extend(children(node).into_iter().map(|child| (child, depth.wrapping_add(u16::from(!is_layout)), counts)));
    }
}

fn is_arrow_body(block: Node) -> bool {
    block.parent().is_some_and(|parent| parent.kind() == "arrow_function")
}

/// The module that a statement does nothing but import.
pub fn imported_module(bytes: &[u8], statement: Node) -> Option<String> {
    let source = match statement.kind() {
        "import_statement" => descendants(statement).find(|node| node.kind() == "string").map(|name| text(bytes, name)),
        "lexical_declaration" | "variable_declaration" | "variable_declarator" | "expression_statement" => {
            let required = pattern!(r#"^(?:[^=(]*=\s*)?require\(\s*(['"][^'"]+['"])\s*\)[\w$.]*;?$"#);
            let start = &bytes[statement.start_byte()..statement.end_byte().min(statement.start_byte() + 4000)];
            let code = String::from_utf8_lossy(start);
            required.captures(&code).filter(|_| !code.contains("exports")).map(|found| found[1].to_owned())
        }
        _ => None,
    };
    source.map(|source| source.trim_matches(['"', '\'']).to_owned())
}

pub fn note_import(bytes: &[u8], statement: Node, module: &str, facts: &mut Facts) {
    facts.reaches.extend(std::mem::take(&mut facts.uses));
    let is_bound = |node: &Node| {
        let alias = node.parent().and_then(|parent| parent.child_by_field_name("alias"));
        matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern")
            && alias.is_none_or(|alias| alias == *node)
    };
    facts.defines = descendants(statement).filter(is_bound).map(|name| text(bytes, name)).collect();
    [&mut facts.defines, &mut facts.reaches].into_iter().for_each(|names| _ = names.remove("require"));
    let own = module.starts_with('.').then(|| file_name(module).split('.').next()).flatten();
    facts.reaches.insert(own.or(super::imports::package_of(module)).unwrap_or(module).to_owned());
}

/// What a type, a list of exports or a declaration of several things names.
pub fn declared_names(bytes: &[u8], statement: Node) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut pending = vec![statement];
    while let Some(node) = pending.pop() {
        let named = ["alias", "name", "key", "property"].iter().find_map(|field| node.child_by_field_name(field));
        let named = if node.kind().starts_with("shorthand_property") { Some(node) } else { named };
        names.extend(
            named.filter(|name| name.child_count() == 0 && node.kind() != "generic_type").map(|name| text(bytes, name)),
        );
        if !matches!(node.kind(), "variable_declarator" | "public_field_definition") {
            pending.extend(statements(node));
        }
        pending.extend(named.filter(|name| name.kind() == "object_pattern"));
    }
    names.remove("exports");
    names
}
