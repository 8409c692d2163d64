//! Cuts a Java file into segments, through its syntax tree.

use tree_sitter::Node;

use super::{facts, parse, stubs};
use crate::language::segment::{Segment, SegmentKind};
use crate::language::syntax::{CodeFacts, SegmentCollector, children, line_end, node_text, segment_end, statements};
use crate::text::{pattern, without_spaces};

pub fn of_file(bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(bytes)?;
    let mut segmenter = Segmenter { bytes, collector: SegmentCollector::new(bytes) };
    segmenter.add_members(&statements(tree.root_node()), None);
    Some(segmenter.collector.finish())
}

pub fn is_class(node: Node) -> bool {
    matches!(node.kind(), "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration")
}

/// The methods, fields and classes in a class's body. An enum's constants are not among them.
pub fn members_of(body: Node) -> Vec<Node> {
    if body.kind() != "enum_body" {
        return statements(body);
    }
    let declarations = statements(body).into_iter().find(|node| node.kind() == "enum_body_declarations");
    declarations.map(statements).unwrap_or_default()
}

pub fn name_of(bytes: &[u8], definition: Node) -> Option<String> {
    Some(node_text(bytes, definition.child_by_field_name("name")?))
}

/// The code of a definition's modifiers and annotations.
pub fn modifiers_of(bytes: &[u8], definition: Node) -> String {
    let modifiers = definition.child(0).filter(|first| first.kind() == "modifiers");
    modifiers.map(|node| node_text(bytes, node)).unwrap_or_default()
}

struct Segmenter<'a> {
    bytes: &'a [u8],
    collector: SegmentCollector<'a>,
}

impl Segmenter<'_> {
    /// `class` is the key of the header of the class that holds them, such as `Outer.Inner`.
    fn add_members(&mut self, members: &[Node], class: Option<&str>) {
        for (index, member) in members.iter().enumerate() {
            let end = segment_end(self.bytes, members, index);
            match member.kind() {
                "package_declaration" => {
                    self.collector.push(
                        "package".to_owned(),
                        SegmentKind::Bookkeeping,
                        end,
                        None,
                        CodeFacts::default(),
                    );
                }
                "import_declaration" => self.add_import(*member, end),
                _ if is_class(*member) => self.add_class(*member, end, class),
                _ => self.add_whole(*member, end, class),
            }
        }
    }

    fn add_import(&mut self, import: Node, end: usize) {
        let code = node_text(self.bytes, import);
        let mut facts = CodeFacts { tokens: without_spaces(&code).into_bytes(), ..CodeFacts::default() };
        // What is imported may be new, and the import does not compile without it.
        let names: Vec<&str> = pattern!(r"\w+|\*").find_iter(&code).map(|name| name.as_str()).collect();
        facts.external_uses.extend(names.iter().rev().take(2).map(|name| name.to_string()));
        facts.defines.extend(names.last().filter(|name| **name != "*").map(|name| name.to_string()));
        self.collector.push(format!("`{code}`"), SegmentKind::Import, end, None, facts);
    }

    /// Adds a segment for the header, the segments of the members, and one for the closing brace.
    /// A class that has a member on the line of either brace stays whole.
    fn add_class(&mut self, class: Node, end: usize, outer: Option<&str>) {
        let bytes = self.bytes;
        let Some(body) = class.child_by_field_name("body") else { return self.add_whole(class, end, outer) };
        let members = members_of(body);
        let (Some(first), Some(last)) = (members.first(), members.last()) else {
            return self.add_whole(class, end, outer);
        };
        let mut header_nodes = children(class);
        header_nodes.retain(|part| *part != body);
        let constants: Vec<Node> = statements(body).into_iter().filter(|node| node.kind() == "enum_constant").collect();
        // An enum's header reaches to the semicolon after its constants.
        let opening = first.parent().map_or(body.start_byte(), |holder| holder.start_byte());
        let header_end = line_end(bytes, opening);
        if first.start_byte() < header_end || line_end(bytes, last.end_byte()) >= body.end_byte() {
            return self.add_whole(class, end, outer);
        }

        let name = name_of(bytes, class).unwrap_or_default();
        let mut facts = facts::of_nodes(bytes, [header_nodes, constants.clone()].concat());
        facts.defines.extend(constants.iter().filter_map(|constant| name_of(bytes, *constant)));
        facts.defines.insert(name.clone());
        let header = self.collector.push(qualified(outer, &name), SegmentKind::Header, header_end, outer, facts);
        let key = header.key.clone();
        self.add_members(&members, Some(&key));
        self.collector.push(format!("{key} (end)"), SegmentKind::Bookkeeping, end, Some(&key), CodeFacts::default());
    }

    fn add_whole(&mut self, member: Node, end: usize, class: Option<&str>) {
        let bytes = self.bytes;
        let declarators: Vec<Node> = member.children_by_field_name("declarator", &mut member.walk()).collect();
        let names: Vec<String> = declarators.iter().chain([&member]).filter_map(|node| name_of(bytes, *node)).collect();
        let has_value = declarators.iter().any(|declarator| declarator.child_by_field_name("value").is_some());
        let is_callable = matches!(
            member.kind(),
            "method_declaration" | "constructor_declaration" | "compact_constructor_declaration"
        );
        let kind = match names.first().map(String::as_str) {
            _ if is_callable && member.child_by_field_name("body").is_some() => SegmentKind::Function,
            Some("serialVersionUID" | "VERSION") => SegmentKind::Bookkeeping,
            _ if has_value => SegmentKind::Constant,
            _ if is_callable || facts::is_field(member) => SegmentKind::Declaration,
            _ => SegmentKind::Other,
        };

        let symbol = names.first().map(|name| qualified(class, name));
        let key = match &symbol {
            Some(symbol) if is_callable => format!("{symbol}({})", parameter_types(bytes, member).join(", ")),
            Some(symbol) => symbol.clone(),
            None => {
                qualified(class, &format!("`{}`", node_text(bytes, member).lines().next().unwrap_or_default().trim()))
            }
        };
        let mut facts = facts::of_nodes(bytes, vec![member]);
        // A constructor has the name of its class, which it does not define.
        if !member.kind().ends_with("constructor_declaration") {
            facts.defines.extend(names);
        }
        let segment = self.collector.push(key, kind, end, class, facts);
        segment.symbol = symbol;
        // Java itself calls the methods with which an object is serialised.
        let is_called_by_name =
            segment.name().is_some_and(|name| pattern!(r"^(read|write)(Object|Resolve|Replace)$").is_match(name));
        segment.is_private = pattern!(r"\bprivate\b").is_match(&modifiers_of(bytes, member)) && !is_called_by_name;
        segment.stub = match kind {
            SegmentKind::Function => stubs::of_method(bytes, member),
            SegmentKind::Constant => stubs::of_field(bytes, member),
            _ => None,
        };
    }
}

fn qualified(class: Option<&str>, name: &str) -> String {
    class.map_or(name.to_owned(), |class| format!("{class}.{name}"))
}

/// The types that tell overloads apart: without packages and type arguments, such as `List` for `java.util.List<T>`.
fn parameter_types(bytes: &[u8], method: Node) -> Vec<String> {
    let mut types = Vec::new();
    for parameter in method.child_by_field_name("parameters").map(statements).unwrap_or_default() {
        let Some(written) = statements(parameter).into_iter().find(|part| part.kind() != "modifiers") else { continue };
        let mut text = without_spaces(&pattern!(r"(?s)<.*>|\w+\s*\.").replace_all(&node_text(bytes, written), ""));
        if let Some(dimensions) = parameter.child_by_field_name("dimensions") {
            text += &without_spaces(&node_text(bytes, dimensions));
        }
        if parameter.kind() == "spread_parameter" {
            text += "...";
        }
        types.push(text);
    }
    types
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = "package a;\nimport java.util.List;\npublic class Shelf {\n    private static final int MOST = 10;\n    int size;\n\
        \x20   Shelf(int size) {\n        this();\n        this.size = size;\n    }\n\
        \x20   /**\n     * Reads.\n     */\n    String read(final java.util.List<String> names, byte data[]) { return null; }\n\
        \x20   String read(String... names) { return null; }\n    enum Kind {\n        A, B;\n        void f() {}\n    }\n}\n";

    #[test]
    fn overloads_are_told_apart_by_their_parameters() {
        let segments = of_file(EXAMPLE.as_bytes()).unwrap();
        let keys: Vec<&str> = segments.iter().map(|segment| segment.key.as_str()).collect();
        let members =
            ["Shelf.MOST", "Shelf.size", "Shelf.Shelf(int)", "Shelf.read(List, byte[])", "Shelf.read(String...)"];
        assert_eq!(keys[3..8], members);
        assert_eq!(keys[8..], ["Shelf.Kind", "Shelf.Kind.f()", "Shelf.Kind (end)", "Shelf (end)"]);
        let matching = |name: &str| segments.iter().filter(|segment| segment.matches_symbol(name)).count();
        assert_eq!(
            ["Shelf.read", "read(List,byte[])", "Shelf.read(String...)", "ead(String...)"].map(matching),
            [2, 1, 1, 0]
        );
    }

    #[test]
    fn a_stub_keeps_the_documentation_and_a_constructors_first_call() {
        let segments = of_file(EXAMPLE.as_bytes()).unwrap();
        let stub = |index: usize| segments[index].stub.clone().unwrap();
        assert_eq!(stub(6).documentation, "Reads.");
        assert!(EXAMPLE[..stub(5).range.start].ends_with("this();"));
        assert_eq!(stub(3).replacement, b"0");
    }
}
