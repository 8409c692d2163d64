//! Cuts a Rust file into segments, through its syntax tree.

use tree_sitter::Node;

use super::items::{Item, items_in, marks_test_only, parse};
use super::{facts, stubs};
use crate::language::segment::{Segment, SegmentKind, Stub, TEST_KEY_PREFIX};
use crate::language::syntax::{CodeFacts, SegmentCollector, children, descendants, line_end, node_text, statements};
use crate::text::pattern;

/// How much of its code stands in the key of an item that has no name.
const MAX_LABEL_CHARS: usize = 60;

pub fn of_file(bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(bytes)?;
    let mut segmenter = Segmenter { bytes, collector: SegmentCollector::new(bytes) };
    segmenter.add_block(tree.root_node(), &Scope::default());
    Some(segmenter.collector.finish())
}

/// What the items of one block stand inside. The default is the top level of a file.
#[derive(Default)]
struct Scope {
    /// What their symbols start with, such as `Parser.`.
    symbol_prefix: String,
    /// The trait that they declare or implement.
    trait_name: Option<String>,
    /// The key of the block's header segment.
    header_key: Option<String>,
}

/// An `impl`, a trait or an inline module whose members become segments of their own.
struct Container<'tree> {
    /// Its name, or for an `impl` the type.
    name: Node<'tree>,
    body: Node<'tree>,
    /// The end of the line that holds the opening brace.
    header_end: usize,
}

impl<'tree> Container<'tree> {
    /// `None` for any other item, and for one that is empty or has a member on the line of either brace.
    fn of(bytes: &[u8], node: Node<'tree>) -> Option<Self> {
        if !matches!(node.kind(), "impl_item" | "trait_item" | "mod_item") {
            return None;
        }
        let body = node.child_by_field_name("body")?;
        let members = statements(body);
        let header_end = line_end(bytes, body.start_byte() + 1);
        let shares_first_line = members.first()?.start_byte() < header_end;
        let shares_last_line = line_end(bytes, members.last()?.end_byte()) >= body.end_byte();
        if shares_first_line || shares_last_line {
            return None;
        }
        let name = node.child_by_field_name("name").or(node.child_by_field_name("type"))?;
        Some(Self { name, body, header_end })
    }

    /// The first identifier in the name that is no lifetime, such as `Parser` in `&'a Parser<T>`.
    fn plain_name(&self, bytes: &[u8]) -> String {
        for part in descendants(self.name) {
            let is_identifier = part.kind().ends_with("identifier") && part.child_count() == 0;
            if is_identifier && part.parent().is_none_or(|parent| parent.kind() != "lifetime") {
                return node_text(bytes, part);
            }
        }
        node_text(bytes, self.name)
    }
}

struct Segmenter<'a> {
    bytes: &'a [u8],
    collector: SegmentCollector<'a>,
}

impl Segmenter<'_> {
    fn add_block(&mut self, block: Node, scope: &Scope) {
        let bytes = self.bytes;
        let items = items_in(block);
        for (index, item) in items.iter().enumerate() {
            // An item that shares its line with the next ends where that starts.
            let next_start = items.get(index + 1).map_or(bytes.len(), Item::start_byte);
            let end = line_end(bytes, item.node.end_byte()).min(next_start);
            let is_top_level = scope.header_key.is_none();
            if is_top_level && marks_test_only(&item.attribute_text(bytes)) {
                self.add_test(item, end);
            } else if let Some(container) = Container::of(bytes, item.node) {
                self.add_container(item, &container, scope, end);
            } else {
                self.add_whole_item(item, scope, end);
            }
        }
    }

    fn add_test(&mut self, item: &Item, end: usize) {
        let name = item.name(self.bytes).unwrap_or_else(|| label(self.bytes, item.node));
        self.collector.push(format!("{TEST_KEY_PREFIX}{name}"), SegmentKind::Test, end, None, CodeFacts::default());
    }

    /// Adds a segment for the header, the segments of the members, and one for the closing brace.
    fn add_container(&mut self, item: &Item, container: &Container, scope: &Scope, end: usize) {
        let bytes = self.bytes;
        let node = item.node;
        let full_name = node_text(bytes, container.name);
        let plain_name = container.plain_name(bytes);
        let trait_name = match node.child_by_field_name("trait") {
            Some(implemented) => Some(node_text(bytes, implemented)),
            None if node.kind() == "trait_item" => Some(full_name.clone()),
            None => None,
        };

        let mut header_nodes = item.attributes.clone();
        header_nodes.extend(children(node).into_iter().filter(|part| *part != container.body));
        let mut facts = facts::of_nodes(bytes, header_nodes);
        if node.kind() != "impl_item" {
            facts.defines.insert(plain_name.clone());
        }
        let key = match (node.kind(), &trait_name) {
            ("impl_item", Some(trait_name)) => format!("`impl {trait_name} for {full_name}`"),
            ("impl_item", None) => format!("`impl {full_name}`"),
            _ => format!("{}{plain_name}", scope.symbol_prefix),
        };
        let parent = scope.header_key.as_deref();
        let header = self.collector.push(key, SegmentKind::Header, container.header_end, parent, facts);
        let header_key = header.key.clone();

        let symbol_prefix =
            if node.kind() == "mod_item" { scope.symbol_prefix.clone() } else { format!("{plain_name}.") };
        self.add_block(container.body, &Scope { symbol_prefix, trait_name, header_key: Some(header_key.clone()) });

        let end_key = format!("{header_key} (end)");
        self.collector.push(end_key, SegmentKind::Bookkeeping, end, Some(&header_key), CodeFacts::default());
    }

    fn add_whole_item(&mut self, item: &Item, scope: &Scope, end: usize) {
        let bytes = self.bytes;
        let node = item.node;
        let name = item.name(bytes);
        let kind = segment_kind(node, name.as_deref());
        let symbol = name.map(|name| format!("{}{name}", scope.symbol_prefix));

        let mut key = match &symbol {
            Some(symbol) => symbol.clone(),
            None => format!("{}`{}`", scope.symbol_prefix, label(bytes, node)),
        };
        // A type may have methods of the same name from several traits.
        if let Some(trait_name) = &scope.trait_name {
            key = format!("{key} ({trait_name})");
        }

        let facts = facts_of_item(bytes, item, kind);
        let segment = self.collector.push(key, kind, end, scope.header_key.as_deref(), facts);
        let has_visibility = children(node).iter().any(|part| part.kind() == "visibility_modifier");
        segment.is_private = scope.trait_name.is_none() && !has_visibility;
        segment.stub = stub(bytes, node, kind);
        if node.kind() != "mod_item" {
            segment.symbol = symbol;
        }
    }
}

fn segment_kind(node: Node, name: Option<&str>) -> SegmentKind {
    match node.kind() {
        "function_item" => SegmentKind::Function,
        "const_item" | "static_item" if name == Some("VERSION") => SegmentKind::Bookkeeping,
        "const_item" | "static_item" => SegmentKind::Constant,
        // Like an import, a type does nothing by itself, and comes along with the code that needs it.
        "use_declaration"
        | "extern_crate_declaration"
        | "mod_item"
        | "struct_item"
        | "enum_item"
        | "union_item"
        | "type_item"
        | "function_signature_item" => SegmentKind::Import,
        _ => SegmentKind::Other,
    }
}

fn stub(bytes: &[u8], node: Node, kind: SegmentKind) -> Option<Stub> {
    match kind {
        SegmentKind::Function => stubs::of_function(bytes, node),
        SegmentKind::Constant => stubs::of_constant(bytes, node),
        _ => None,
    }
}

fn facts_of_item(bytes: &[u8], item: &Item, kind: SegmentKind) -> CodeFacts {
    let mut facts = facts::of_nodes(bytes, item.nodes());
    if let Some(name) = item.name(bytes) {
        facts.defines.insert(name);
    }
    if item.node.kind() == "use_declaration" {
        // Finds `Read` and `W` in `use std::io::{Read, Write as W};`.
        let imported_name = pattern!(r"(\w+)\s*[,;}]");
        for found in imported_name.captures_iter(&node_text(bytes, item.node)) {
            facts.defines.insert(found[1].to_owned());
        }
    }
    if kind == SegmentKind::Import {
        facts.external_uses.extend(facts.uses.clone());
    }
    facts
}

/// The start of an item's code, which stands in for a name.
/// For an import that is its path up to any brace, so that it keeps its key when it gains a name.
fn label(bytes: &[u8], node: Node) -> String {
    let code = node_text(bytes, node);
    let start = code.split(['\n', '{']).next().unwrap_or_default();
    start.trim().chars().take(MAX_LABEL_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_for_tests_alone_is_split_off() {
        let code = "#[cfg(not(test))]\nfn a() {}\n#[cfg(any(test, unix))]\nfn b() {}\n#[cfg(all(unix, test))]\nmod c;\n\
            #[test] fn d() {} fn e() {}\n#[cfg(feature = \"test\")]\nfn f() {}\n/// Why.\n#[cfg(test)]\nmod g {\n    fn h() {}\n}\n";
        let segments = of_file(code.as_bytes()).unwrap();
        let tests = segments.iter().filter(|segment| segment.kind == SegmentKind::Test);
        let tests: Vec<&str> = tests.map(|segment| code[segment.range.clone()].trim()).collect();
        assert_eq!(
            tests,
            [
                "#[cfg(all(unix, test))]\nmod c;",
                "#[test] fn d() {}",
                "/// Why.\n#[cfg(test)]\nmod g {\n    fn h() {}\n}"
            ]
        );
    }
}
