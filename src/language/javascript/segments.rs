//! Cuts a JavaScript or TypeScript file into segments, through its syntax tree.

use tree_sitter::Node;

use super::definition::Definition;
use super::facts;
use super::grammar::{is_class, is_function, parse};
use super::paths::is_typescript;
use super::stubs::StubTarget;
use crate::language::syntax::{CodeFacts, SegmentCollector, children, line_end, node_text, statements};
use crate::language::{Segment, SegmentKind};
use crate::text::pattern;

/// How many containers deep we cut. Anything deeper stays in one piece.
const MAX_DEPTH: usize = 8;
/// A function is cut into its members if it defines this many functions or classes, and they fill this much of its body.
const MIN_FACTORY_DEFINITIONS: usize = 3;
const MIN_FACTORY_PERCENT: usize = 70;
/// How much of a statement that has no name goes into its key.
const MAX_LABEL_BYTES: usize = 200;
const MAX_LABEL_WORDS: usize = 6;

/// `None` if the file does not parse.
pub fn segments(path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(path, bytes)?;
    let mut segmenter = Segmenter { bytes, is_typescript: is_typescript(path), cutter: SegmentCollector::new(bytes) };
    segmenter.cut_block(&statements(tree.root_node()), Scope { prefix: "", parent: None, depth: 0 });
    Some(segmenter.cutter.finish())
}

/// Where in a file some statements stand.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// What their symbols start with, such as `Parser.` in that class.
    prefix: &'a str,
    /// The key of the header that they stand under.
    parent: Option<&'a str>,
    depth: usize,
}

/// Braces whose members become segments of their own: a class, an object of methods, a wrapper around a module, or a
/// function that is little but definitions.
struct Container<'t> {
    braces: Node<'t>,
    members: Vec<Node<'t>>,
    /// The end of the line with the opening brace.
    header_end: usize,
    /// The end of the last member's line.
    members_end: usize,
}

impl<'t> Container<'t> {
    fn find(bytes: &[u8], statement: Node<'t>, definition: Option<&Definition<'t>>) -> Option<Self> {
        let function = definition.map(|definition| definition.value).filter(|value| is_function(*value));
        let braces = match function {
            Some(function) => function.child_by_field_name("body").filter(|body| body.kind() == "statement_block")?,
            None => largest_braces(statement)?,
        };
        let members = statements(braces);

        let mut definition_count = 0;
        let mut definition_bytes = 0;
        for member in &members {
            if Definition::of(bytes, *member).is_some_and(|inner| is_function(inner.value) || is_class(inner.value)) {
                definition_count += 1;
                definition_bytes += member.byte_range().len();
            }
        }
        let is_container = if function.is_some() {
            definition_count >= MIN_FACTORY_DEFINITIONS
                && definition_bytes * 100 >= braces.byte_range().len() * MIN_FACTORY_PERCENT
        } else {
            definition_count > 0 || braces.kind() == "class_body"
        };

        // Segments are whole lines, so no member may share a line with a brace.
        let header_end = line_end(bytes, braces.start_byte() + 1);
        let members_end = line_end(bytes, members.last()?.end_byte());
        if !is_container || members[0].start_byte() < header_end || members_end >= braces.end_byte() {
            return None;
        }
        Some(Self { braces, members, header_end, members_end })
    }
}

/// The largest braces in a statement that no other braces hold.
fn largest_braces(statement: Node) -> Option<Node> {
    let mut found = Vec::new();
    let mut pending = vec![statement];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "statement_block" | "class_body" | "object" => found.push(node),
            _ => pending.extend(statements(node)),
        }
    }
    found.into_iter().max_by_key(|node| node.byte_range().len())
}

/// Walks through one file, and pushes its segments in order.
struct Segmenter<'a> {
    bytes: &'a [u8],
    is_typescript: bool,
    cutter: SegmentCollector<'a>,
}

impl Segmenter<'_> {
    fn cut_block(&mut self, members: &[Node], scope: Scope) {
        let bytes = self.bytes;
        for group in members.chunk_by(|one, next| stay_together(bytes, *one, *next)) {
            let Some((&statement, before)) = group.split_last() else { continue };
            let is_one_statement = before.iter().all(|node| node.kind() == "decorator");
            if !is_one_statement {
                self.push_leaf(group, None, scope);
                continue;
            }
            if let Some(declarators) = declarators_on_own_lines(bytes, statement) {
                self.cut_block(&declarators, scope);
                continue;
            }
            let definition = Definition::of(bytes, statement);
            if scope.depth < MAX_DEPTH
                && let Some(container) = Container::find(bytes, statement, definition.as_ref())
            {
                self.cut_container(statement, &container, definition, scope);
            } else {
                self.push_leaf(group, definition, scope);
            }
        }
    }

    /// Pushes a header, then the members, then the lines that close the container.
    fn cut_container(&mut self, statement: Node, container: &Container, definition: Option<Definition>, scope: Scope) {
        let bytes = self.bytes;
        let Scope { prefix, parent, depth } = scope;
        let symbol = definition.map(|definition| format!("{prefix}{}", definition.name));
        let mut header_facts = facts::within(bytes, statement, 0..container.header_end);
        let key = match &symbol {
            Some(symbol) => {
                header_facts.defines.insert(last_name(symbol).to_owned());
                symbol.clone()
            }
            None => format!("{prefix}`{}`", label(bytes, statement)),
        };
        let header = self.cutter.push(key, SegmentKind::Header, container.header_end, parent, header_facts);
        header.symbol = symbol.clone();
        let header_key = header.key.clone();

        let member_prefix = match symbol {
            Some(symbol) if container.braces.kind() != "statement_block" && !symbol.ends_with("exports") => {
                format!("{symbol}.")
            }
            // What a function defines is known by its own name, and so is what a module exports.
            _ => prefix.to_owned(),
        };
        let member_scope = Scope { prefix: &member_prefix, parent: Some(&header_key), depth: depth + 1 };
        self.cut_block(&container.members, member_scope);

        let end = line_end(bytes, statement.end_byte());
        let mut end_facts = facts::within(bytes, statement, container.members_end..end);
        add_trailing_comma(&mut end_facts, statement);
        self.cutter.push(format!("{header_key} (end)"), SegmentKind::Bookkeeping, end, Some(&header_key), end_facts);
    }

    /// Pushes statements that stay together as one segment. The last of them decides its kind.
    fn push_leaf(&mut self, group: &[Node], definition: Option<Definition>, scope: Scope) {
        let bytes = self.bytes;
        let Scope { prefix, parent, .. } = scope;
        let statement = group[group.len() - 1];
        let declaration = without_export(statement);
        let end = line_end(bytes, statement.end_byte());
        let mut facts = facts::of(bytes, group);
        add_trailing_comma(&mut facts, statement);

        if let Some(module) = facts::imported_module(bytes, statement) {
            facts::record_import(bytes, statement, &module, &mut facts);
            self.cutter.push(format!("{prefix}`from {module}`"), SegmentKind::Import, end, parent, facts);
        } else if let Some(name) = type_or_export_name(bytes, statement, definition.as_ref()) {
            facts.defines = facts::declared_names(bytes, statement);
            self.cutter.push(format!("{prefix}`declare {name}`"), SegmentKind::Bookkeeping, end, parent, facts);
        } else if let Some(definition) = definition {
            self.push_definition(statement, &definition, facts, scope);
        } else {
            if declaration.kind().ends_with("_declaration") || declaration.kind().ends_with("_definition") {
                facts.defines = facts::declared_names(bytes, statement);
            }
            self.cutter.push(format!("{prefix}`{}`", label(bytes, group[0])), SegmentKind::Other, end, parent, facts);
        }
    }

    fn push_definition(&mut self, statement: Node, definition: &Definition, mut facts: CodeFacts, scope: Scope) {
        let bytes = self.bytes;
        let value = definition.value;
        let symbol = format!("{}{}", scope.prefix, definition.name);
        let name = last_name(&definition.name);
        let target = StubTarget { bytes, statement, value, is_typescript: self.is_typescript };
        let (kind, stub) = if is_function(value) {
            (SegmentKind::Function, target.function_stub())
        } else if name.eq_ignore_ascii_case("version") {
            (SegmentKind::Bookkeeping, None)
        } else if is_class(value) {
            (SegmentKind::Other, None)
        } else {
            (SegmentKind::Constant, Some(target.constant_stub()))
        };
        let is_marked_private =
            name.starts_with(['_', '#']) || children(statement).iter().any(|word| node_text(bytes, *word) == "private");
        let is_member = symbol.contains('.');
        facts.defines = [name.to_owned()].into();

        let end = line_end(bytes, statement.end_byte());
        let segment = self.cutter.push(symbol.clone(), kind, end, scope.parent, facts);
        segment.is_private = !definition.is_exported && (is_marked_private || !is_member) && statement.kind() != "pair";
        segment.symbol = Some(symbol);
        segment.stub = stub;
    }
}

/// Statements that share a line stay together, and a decorator stays with its method.
fn stay_together(bytes: &[u8], one: Node, next: Node) -> bool {
    one.kind() == "decorator" || next.start_byte() < line_end(bytes, one.end_byte())
}

/// The parts of a declaration such as `var a = 1, b = 2`, if there are several and no two share a line.
fn declarators_on_own_lines<'t>(bytes: &[u8], statement: Node<'t>) -> Option<Vec<Node<'t>>> {
    if !statement.kind().ends_with("_declaration") {
        return None;
    }
    let declarators = statements(statement);
    let are_apart = declarators
        .windows(2)
        .all(|pair| pair[0].kind() == "variable_declarator" && !stay_together(bytes, pair[0], pair[1]));
    (declarators.len() > 1 && are_apart).then_some(declarators)
}

/// The declaration after `export`, or else the statement itself.
fn without_export(statement: Node) -> Node {
    statement.child_by_field_name("declaration").unwrap_or(statement)
}

/// A name for a statement that only declares a type or lists exports. `None` for any other statement.
fn type_or_export_name(bytes: &[u8], statement: Node, definition: Option<&Definition>) -> Option<String> {
    let declaration = without_export(statement);
    let kind = declaration.kind();
    let is_type = matches!(kind, "interface_declaration" | "type_alias_declaration" | "ambient_declaration")
        || kind.ends_with("_signature");
    let is_export_list = kind == "export_statement" && definition.is_none();
    let is_shorthand = kind == "shorthand_property_identifier";
    if !is_type && !is_export_list && !is_shorthand && !definition.is_some_and(Definition::only_exports_names) {
        return None;
    }

    if let Some(definition) = definition {
        Some(definition.name.clone())
    } else if let Some(name) = declaration.child_by_field_name("name") {
        Some(node_text(bytes, name))
    } else if is_export_list {
        Some("export".to_owned())
    } else {
        Some(label(bytes, statement))
    }
}

/// The first words of a statement, without the punctuation and spacing that a change of style would alter.
fn label(bytes: &[u8], statement: Node) -> String {
    let code = &bytes[statement.byte_range()];
    let start = String::from_utf8_lossy(&code[..code.len().min(MAX_LABEL_BYTES)]);
    let first_line = start.lines().next().unwrap_or_default();
    let words: Vec<&str> =
        pattern!(r"[\w$.]+").find_iter(first_line).take(MAX_LABEL_WORDS).map(|word| word.as_str()).collect();
    words.join(" ")
}

/// The `parse` of `Parser.prototype.parse`.
fn last_name(symbol: &str) -> &str {
    symbol.rsplit('.').next().unwrap_or(symbol)
}

/// An item of a list needs its comma once another follows, so gaining one is more than a change of style.
fn add_trailing_comma(facts: &mut CodeFacts, item: Node) {
    if item.next_sibling().is_some_and(|next| next.kind() == ",") {
        facts.tokens.push(b',');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols(path: &str, code: &str) -> Vec<String> {
        let maskable = segments(path, code.as_bytes()).unwrap().into_iter().filter(|segment| segment.stub.is_some());
        maskable.filter_map(|segment| segment.symbol).collect()
    }

    #[test]
    fn definitions_are_found_in_every_usual_form() {
        let code = "(function (root, make) { make() })(this, function () {\n  var a = /x/,\n    b = 2\n  \
            function C() {}\n  C.prototype['d'] = function () {}\n  exports.e = () => 1\n  \
            var f = {\n    g() {},\n    h: function () {}\n  }\n  module.exports = { a, b }\n})\n";
        assert_eq!(symbols("a.js", code), ["a", "b", "C", "C.prototype.d", "e", "f.g", "f.h"]);
        let code = "import { x } from 'y'\nexport interface I { a: 1 }\nexport class A<T> {\n  limit = 3\n  @log\n  \
            private b(): T { return x }\n}\nexport const c = async <T>(d: T) => d\nexport default function () {}\n";
        assert_eq!(symbols("a.ts", code), ["A.limit", "A.b", "c", "default"]);
    }

    #[test]
    fn a_change_of_style_is_no_change_of_behaviour_but_moving_a_brace_is() {
        let behaviour = |code: &str| segments("a.ts", code.as_bytes()).unwrap()[0].behaviour_hash;
        let plain = behaviour("function f (a) {\n  if (a) return a.b('c')\n  g()\n}");
        assert_eq!(plain, behaviour("function f(a: A): B {\n\tif (a) { return a['b'](\"c\"); } // why\n\tg();\n}"));
        assert_ne!(plain, behaviour("function f (a) {\n  if (a) { return a.b('c')\n  g() }\n}"));
        assert_ne!(behaviour("const a = /x/"), behaviour("const a = /x/i"));
        assert_ne!(behaviour("const a = (b + c) * d"), behaviour("const a = b + c * d"));
    }
}
