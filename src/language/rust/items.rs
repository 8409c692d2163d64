//! Parses Rust, and groups each item with the attributes before it, which tree-sitter keeps as separate nodes.

use tree_sitter::Node;

use crate::language::syntax::{self, node_text, statements};
use crate::text::pattern;

/// A tree with syntax errors is returned too. What the grammar cannot read stays one segment, so that the tests beside
/// it can still be told apart.
pub fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    syntax::parse(tree_sitter_rust::LANGUAGE.into(), bytes)
}

/// A function, type, module, import or the like, with its attributes.
pub struct Item<'tree> {
    pub attributes: Vec<Node<'tree>>,
    /// The item itself. In broken code whose block ends with an attribute, this is that attribute.
    pub node: Node<'tree>,
}

/// The items of a file, or of the body of a module, a trait or an `impl`.
pub fn items_in(block: Node) -> Vec<Item> {
    let mut items = Vec::new();
    for group in statements(block).chunk_by(|previous, _| is_attribute(*previous)) {
        if let Some((node, attributes)) = group.split_last() {
            items.push(Item { attributes: attributes.to_vec(), node: *node });
        }
    }
    items
}

fn is_attribute(node: Node) -> bool {
    node.kind() == "attribute_item"
}

impl<'tree> Item<'tree> {
    /// The attributes, and then the item itself.
    pub fn nodes(&self) -> Vec<Node<'tree>> {
        let mut nodes = self.attributes.clone();
        nodes.push(self.node);
        nodes
    }

    /// Where the first attribute starts, or else the item itself.
    pub fn start_byte(&self) -> usize {
        self.attributes.first().unwrap_or(&self.node).start_byte()
    }

    pub fn name(&self, bytes: &[u8]) -> Option<String> {
        Some(node_text(bytes, self.node.child_by_field_name("name")?))
    }

    /// The code of all the attributes, with nothing between them.
    pub fn attribute_text(&self, bytes: &[u8]) -> String {
        self.nodes().into_iter().filter(|node| is_attribute(*node)).map(|node| node_text(bytes, node)).collect()
    }
}

/// Whether these attributes keep an item out of everything but tests.
pub fn marks_test_only(attributes: &str) -> bool {
    // Matches `#[cfg(test)]`, `#[cfg(all(unix, test))]`, `#[test]`, `#[tokio::test]` and `#[bench]`,
    // but neither `#[cfg(not(test))]` nor `#[cfg(any(test, unix))]`.
    pattern!(r"#!?\[\s*(cfg\(\s*(all\(([^()]*(\([^()]*\))?,)*\s*)?test\s*[,)]|(\w+::)*(test|bench)\b)")
        .is_match(attributes)
}
