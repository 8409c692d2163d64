//! Cuts a Go file into segments, through its syntax tree.

use tree_sitter::Node;

use super::imports::{self, Import};
use super::{facts, parse, stubs};
use crate::language::segment::{Segment, SegmentKind};
use crate::language::syntax::{CodeFacts, SegmentCollector, descendants, line_end, node_text, segment_end, statements};

pub fn of_file(bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(bytes)?;
    let imports = imports::of_root(bytes, tree.root_node());
    let mut segmenter = Segmenter { bytes, imports, collector: SegmentCollector::new(bytes) };
    let nodes = statements(tree.root_node());
    for (index, node) in nodes.iter().enumerate() {
        let end = segment_end(bytes, &nodes, index);
        let is_import = |node: &Node| node.kind() == "import_declaration";
        match node.kind() {
            "package_clause" => segmenter.add_without_facts("package".to_owned(), end, None),
            "import_declaration" if nodes.get(index + 1).is_some_and(is_import) => {}
            "import_declaration" => segmenter.add_imports(end),
            "function_declaration" | "method_declaration" => segmenter.add_function(*node, end),
            "const_declaration" | "var_declaration" => segmenter.add_values(*node, end),
            _ => segmenter.add_declaration(*node, end),
        }
    }
    Some(segmenter.collector.finish())
}

struct Segmenter<'a> {
    bytes: &'a [u8],
    imports: Vec<Import>,
    collector: SegmentCollector<'a>,
}

impl Segmenter<'_> {
    fn add_without_facts(&mut self, key: String, end: usize, parent: Option<&str>) {
        self.collector.push(key, SegmentKind::Bookkeeping, end, parent, CodeFacts::default());
    }

    /// All imports are one segment, since `imports::matched_to_code` makes either version fit any mix of the rest.
    fn add_imports(&mut self, end: usize) {
        let mut facts =
            CodeFacts { defines: self.imports.iter().map(facts::name_for_import).collect(), ..CodeFacts::default() };
        facts.tokens = facts.defines.iter().flat_map(|name| name.bytes()).collect();
        self.collector.push("imports".to_owned(), SegmentKind::Import, end, None, facts);
    }

    fn add_function(&mut self, function: Node, end: usize) {
        let bytes = self.bytes;
        let name = function.child_by_field_name("name").map(|name| node_text(bytes, name)).unwrap_or_default();
        let receiver = function.child_by_field_name("receiver");
        let receiver_type = receiver.and_then(|list| descendants(list).find(|node| node.kind() == "type_identifier"));
        let symbol = match receiver_type {
            Some(receiver_type) => format!("{}.{name}", node_text(bytes, receiver_type)),
            None => name.clone(),
        };
        let mut facts = facts::of_node(bytes, function, &self.imports);
        facts.defines.insert(name.clone());
        let segment = self.collector.push(symbol.clone(), SegmentKind::Function, end, None, facts);
        segment.symbol = Some(symbol);
        segment.is_private = !name.starts_with(char::is_uppercase);
        segment.stub = stubs::of_function(bytes, function);
    }

    /// A list of constants or variables becomes a header, its members and an end, unless their order matters.
    fn add_values(&mut self, declaration: Node, end: usize) {
        let bytes = self.bytes;
        let list = statements(declaration).into_iter().find(|node| node.kind() == "var_spec_list");
        let specs = statements(list.unwrap_or(declaration));
        let (Some(first), Some(last)) = (specs.first(), specs.last()) else {
            return self.add_declaration(declaration, end);
        };
        let header_end = line_end(bytes, declaration.start_byte());
        let is_on_own_lines =
            header_end <= first.start_byte() && line_end(bytes, last.end_byte()) < declaration.end_byte();
        let counts = descendants(declaration).any(|node| node.kind() == "iota");
        let repeats =
            specs.iter().any(|spec| spec.kind() == "const_spec" && spec.child_by_field_name("value").is_none());

        if counts || repeats || (specs.len() > 1 && !is_on_own_lines) {
            self.add_declaration(declaration, end);
        } else if !is_on_own_lines {
            self.add_value(*first, declaration, end, None);
        } else {
            let key = format!("`{} (`", declaration.kind().trim_end_matches("_declaration"));
            let facts = CodeFacts { tokens: key.clone().into_bytes(), ..CodeFacts::default() };
            let header_key = self.collector.push(key, SegmentKind::Header, header_end, None, facts).key.clone();
            for (index, spec) in specs.iter().enumerate() {
                self.add_value(*spec, *spec, segment_end(bytes, &specs, index), Some(&header_key));
            }
            self.add_without_facts(format!("{header_key} (end)"), end, Some(&header_key));
        }
    }

    /// `statement` is the declaration if `spec` is its only member, and otherwise `spec` again.
    fn add_value(&mut self, spec: Node, statement: Node, end: usize, parent: Option<&str>) {
        let bytes = self.bytes;
        let names = names_of(bytes, spec);
        let name = names.first().cloned().unwrap_or_default();
        let kind = if name.eq_ignore_ascii_case("version") {
            SegmentKind::Bookkeeping
        } else if spec.child_by_field_name("value").is_none() {
            SegmentKind::Declaration
        } else {
            SegmentKind::Constant
        };
        let mut facts = facts::of_node(bytes, spec, &self.imports);
        facts.defines.extend(names.into_iter().filter(|name| name != "_"));
        // Such as `var _ io.Reader = (*File)(nil)`, which has no name to go by.
        let key = if name == "_" { format!("`{}`", first_line(bytes, spec)) } else { name.clone() };
        let segment = self.collector.push(key, kind, end, parent, facts);
        if kind == SegmentKind::Constant && name != "_" {
            segment.stub = stubs::of_value(bytes, spec, statement);
            segment.is_private = !name.starts_with(char::is_uppercase);
            segment.symbol = Some(name);
        }
    }

    /// Adds types, an enumeration, or code that the grammar cannot read.
    fn add_declaration(&mut self, declaration: Node, end: usize) {
        let bytes = self.bytes;
        let defining = ["type_spec", "type_alias", "const_spec", "var_spec", "field_declaration", "method_elem"];
        let definitions = descendants(declaration).filter(|node| defining.contains(&node.kind()));
        let names: Vec<String> = definitions.flat_map(|node| names_of(bytes, node)).collect();
        let key = names.first().cloned().unwrap_or_else(|| format!("`{}`", first_line(bytes, declaration)));
        let kind = if declaration.is_error() { SegmentKind::Other } else { SegmentKind::Declaration };
        let mut facts = facts::of_node(bytes, declaration, &self.imports);
        facts.defines.extend(names);
        self.collector.push(key, kind, end, None, facts);
    }
}

fn names_of(bytes: &[u8], definition: Node) -> Vec<String> {
    let mut cursor = definition.walk();
    let names = definition.children_by_field_name("name", &mut cursor).filter(Node::is_named);
    names.map(|name| node_text(bytes, name)).collect()
}

fn first_line(bytes: &[u8], node: Node) -> String {
    node_text(bytes, node).lines().next().unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = "package a\n\nimport \"regexp\"\nimport \"os\"\n\nvar (\n\tname = regexp.MustCompile(`a+`)\n\tseen bool\n)\n\n\
        const (\n\tOne = iota\n\tTwo\n)\n\ntype List[T any] struct{ size int }\n\n\
        // Add adds.\nfunc (l *List[T]) Add(item T) {\n\tlimit := most\n\tl.size = limit + os.X\n}\n\nconst most = 10 // why\n";

    #[test]
    fn a_file_is_cut_into_definitions_and_lists_into_their_members() {
        let segments = of_file(EXAMPLE.as_bytes()).unwrap();
        let keys: Vec<&str> = segments.iter().map(|segment| segment.key.as_str()).collect();
        let expected =
            ["package", "imports", "`var (`", "name", "seen", "`var (` (end)", "One", "List", "List.Add", "most"];
        assert_eq!(keys, expected);
        let add = &segments[8];
        assert_eq!(Vec::from_iter(&add.external_uses), ["\"os\"", "Add", "List", "T", "X", "most", "size"]);
        assert_eq!(add.stub.as_ref().unwrap().documentation, "Add adds.");
        assert_eq!(segments[3].stub.as_ref().unwrap().replacement, b"regexp.MustCompile(\"\")");
    }

    #[test]
    fn layout_and_comments_are_no_behaviour() {
        let behaviour = |body: &str| of_file(format!("func f() {{{body}}}").as_bytes()).unwrap()[0].behaviour_hash;
        assert_eq!(behaviour("g(1, \"a b\"); h()"), behaviour("\n\tg(\n1, // why\n\"a b\",\n)\r\n\th()\n"));
        assert_ne!(behaviour("g(\"a b\")"), behaviour("g(\"a  b\")"));
    }
}
