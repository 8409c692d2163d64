//! Parses Python with tree-sitter, and answers small questions about its nodes.

use tree_sitter::Node;

use crate::language::syntax::{self, children, line_end};

/// The syntax tree of a file, unless it has a syntax error.
pub fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    syntax::parse(tree_sitter_python::LANGUAGE.into(), bytes).filter(|tree| !tree.root_node().has_error())
}

/// The function or class beneath a statement's decorators. Any other statement is returned as it is.
pub fn undecorated(statement: Node) -> Node {
    statement.child_by_field_name("definition").unwrap_or(statement)
}

/// The colon that ends the header of a definition or a clause.
pub fn header_colon(node: Node) -> Option<Node> {
    children(node).into_iter().find(|child| child.kind() == ":")
}

/// Whether `node` starts on a later line than the one on which `earlier` ends.
pub fn starts_below(bytes: &[u8], node: Node, earlier: Node) -> bool {
    node.start_byte() >= line_end(bytes, earlier.end_byte())
}

/// Whether a statement is a string and nothing else.
pub fn is_docstring(statement: Node) -> bool {
    statement.kind() == "expression_statement"
        && statement.named_child_count() == 1
        && statement.named_child(0).is_some_and(|only| only.kind() == "string")
}
