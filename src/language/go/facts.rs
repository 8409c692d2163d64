//! Collects the names that some Go code uses, and the tokens that decide what it does.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::Node;

use super::imports::Import;
use crate::language::syntax::{CodeFacts, children, descendants, node_text};

/// Go's keywords and predeclared names.
pub const RESERVED_WORDS: &str = "break case chan const continue default defer else fallthrough for func go goto if \
    interface map range return select struct switch type var any bool byte error float32 float64 int int8 int16 int32 \
    int64 rune string uint uint8 uint16 uint32 uint64 uintptr true false iota nil append cap clear close copy delete \
    len make max min new panic recover";

/// A parameter or a local variable.
pub struct LocalName {
    pub name: String,
    /// The bytes in which the name means it.
    pub scope: Range<usize>,
}

/// The parameters and local variables within one top-level declaration.
pub fn local_declarations(bytes: &[u8], declaration: Node) -> Vec<LocalName> {
    let mut locals = Vec::new();
    for node in descendants(declaration) {
        let names: Vec<Node> = match node.kind() {
            "parameter_declaration" | "variadic_parameter_declaration" | "var_spec" | "const_spec" => {
                node.children_by_field_name("name", &mut node.walk()).collect()
            }
            "short_var_declaration" | "range_clause" => {
                node.child_by_field_name("left").map(children).unwrap_or_default()
            }
            _ => continue,
        };
        let Some(scope) = scope_of(node) else { continue };
        for name in names.into_iter().filter(|name| name.kind() == "identifier") {
            locals.push(LocalName { name: node_text(bytes, name), scope: scope.clone() });
        }
    }
    locals
}

/// A variable's scope starts after its declaration, and a parameter's at the body. `None` at the top level of a file.
fn scope_of(declaration: Node) -> Option<Range<usize>> {
    let mut ancestors = std::iter::successors(declaration.parent(), Node::parent);
    if declaration.kind().ends_with("parameter_declaration") {
        return Some(ancestors.nth(1)?.child_by_field_name("body")?.byte_range());
    }
    let opens_scope = |kind: &str| kind == "block" || kind.ends_with("_statement") || kind.ends_with("_case");
    let holder = ancestors.find(|ancestor| opens_scope(ancestor.kind()))?;
    Some(declaration.end_byte()..holder.end_byte())
}

/// Two packages can have the same name, so code is said to use a made-up name that holds the package's path.
pub fn name_for_import(import: &Import) -> String {
    format!("\"{}\"", import.path)
}

/// The facts of a node and of all beneath it, apart from what it defines.
pub fn of_node(bytes: &[u8], root: Node, imports: &[Import]) -> CodeFacts {
    static RESERVED: LazyLock<BTreeSet<&str>> = LazyLock::new(|| RESERVED_WORDS.split_whitespace().collect());
    let locals: BTreeSet<String> = local_declarations(bytes, root).into_iter().map(|local| local.name).collect();
    let mut facts = CodeFacts::default();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if node.child_count() > 0 && !node.kind().ends_with("string_literal") {
            pending.extend(children(node));
            continue;
        }
        // Separators and carriage returns come and go with the layout.
        if !matches!(node.kind(), "comment" | "," | ";" | "\n") {
            facts.tokens.extend(bytes[node.byte_range()].iter().filter(|byte| **byte != b'\r'));
            facts.tokens.push(0);
        }
        let name = if node.kind().ends_with("identifier") { node_text(bytes, node) } else { continue };
        if node.kind() == "field_identifier" {
            facts.external_uses.insert(name);
        } else if locals.contains(&name) || RESERVED.contains(name.as_str()) {
            continue;
        } else if let Some(import) = imports.iter().find(|import| import.name == name) {
            facts.external_uses.insert(name_for_import(import));
        } else {
            // Any file of the package may define it.
            facts.external_uses.insert(name.clone());
            facts.uses.insert(name);
        }
    }
    facts
}
