//! Parses JavaScript and TypeScript with tree-sitter.

use tree_sitter::Node;

use super::paths::is_typescript;
use crate::language::syntax;

/// The grammar for TSX reads JavaScript too. The grammars lag behind the language, so an error within a statement is
/// tolerated.
pub fn parse(path: &str, bytes: &[u8]) -> Option<tree_sitter::Tree> {
    let grammar = if is_typescript(path) && !path.ends_with(".tsx") {
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT
    } else {
        tree_sitter_typescript::LANGUAGE_TSX
    };
    syntax::parse(grammar.into(), bytes).filter(|tree| !tree.root_node().is_error())
}

pub fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "function_declaration"
            | "generator_function_declaration"
            | "function_expression"
            | "generator_function"
            | "arrow_function"
            | "method_definition"
    )
}

/// A class declaration, abstract or not, or a class expression.
pub fn is_class(node: Node) -> bool {
    node.kind().contains("class")
}
