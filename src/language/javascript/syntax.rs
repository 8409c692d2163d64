//! Cuts a JavaScript or TypeScript file into segments, through its syntax tree.

use std::ops::Range;

use tree_sitter::Node;

use super::{facts, is_typescript, stubs};
use crate::language::syntax::{self, Facts, children, line_end, statements, text};
use crate::language::{Segment, SegmentKind};
use crate::text::pattern;

/// The grammar for TSX reads JavaScript too. It lags behind the language, so an error within a statement is borne.
pub fn parse(path: &str, bytes: &[u8]) -> Option<tree_sitter::Tree> {
    let grammar = match is_typescript(path) && !path.ends_with('x') {
        true => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        false => tree_sitter_typescript::LANGUAGE_TSX,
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

pub fn segments(path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(path, bytes)?;
    let mut cutter = Cutter { bytes, is_typed: is_typescript(path), cut: syntax::Cutter::new(bytes) };
    cutter.block(&statements(tree.root_node()), "", None, 0);
    Some(cutter.cut.finish())
}

/// A statement or member that gives something a name.
struct Definition<'t> {
    name: String,
    value: Node<'t>,
    is_exported: bool,
}

fn definition<'t>(bytes: &[u8], statement: Node<'t>) -> Option<Definition<'t>> {
    let field = |name| statement.child_by_field_name(name);
    let (name, mut value) = match statement.kind() {
        "export_statement" => {
            let inner = field("declaration").and_then(|inner| definition(bytes, inner));
            let unnamed = || Some(Definition { name: "default".to_owned(), value: field("value")?, is_exported: true });
            return inner.or_else(unnamed).map(|inner| Definition { is_exported: true, ..inner });
        }
        "lexical_declaration" | "variable_declaration" | "expression_statement" => {
            let [only] = statements(statement)[..] else { return None };
            return definition(bytes, only);
        }
        "assignment_expression" => (field("left")?, field("right")?),
        "pair" => (field("key")?, field("value")?),
        "variable_declarator" | "public_field_definition" => (field("name")?, field("value")?),
        "class_declaration" | "abstract_class_declaration" => (field("name")?, statement),
        _ if is_function(statement) => (field("name")?, statement),
        _ => return None,
    };
    while let Some(inner) = match value.kind() {
        "assignment_expression" => value.child_by_field_name("right"),
        "parenthesized_expression" => statements(value).pop(),
        _ => None,
    } {
        value = inner;
    }
    // `a['b']` and `'b':` name the same as `a.b` and `b:`.
    let name = pattern!(r#"\[['"]([\w$]+)['"]\]"#).replace_all(&text(bytes, name), ".$1").replace(['"', '\''], "");
    let own = pattern!(r"^(module\.)?exports\.").replace(&name, "").into_owned();
    let is_exported = own != name || own == "module.exports" || own == "exports";
    (!own.starts_with(['{', '[']) || statement.kind() != "variable_declarator").then_some(Definition {
        name: own,
        value,
        is_exported,
    })
}

/// The largest braces in a statement that no other braces hold.
fn largest_braces(statement: Node) -> Option<Node> {
    let (mut pending, mut found) = (vec![statement], Vec::new());
    while let Some(node) = pending.pop() {
        match node.kind() {
            "statement_block" | "class_body" | "object" => found.push(node),
            _ => pending.extend(statements(node)),
        }
    }
    found.into_iter().max_by_key(|node| node.byte_range().len())
}

struct Cutter<'a> {
    bytes: &'a [u8],
    is_typed: bool,
    cut: syntax::Cutter<'a>,
}

impl Cutter<'_> {
    fn block(&mut self, members: &[Node], scope: &str, parent: Option<&str>, depth: usize) {
        let bytes = self.bytes;
        // Statements that share a line stay together, and a decorator stays with its method.
        let together =
            |one: &Node, next: &Node| one.kind() == "decorator" || next.start_byte() < line_end(bytes, one.end_byte());
        for line in members.chunk_by(together) {
            let (last, end) = (line[line.len() - 1], line_end(bytes, line[line.len() - 1].end_byte()));
            let is_single = line[..line.len() - 1].iter().all(|node| node.kind() == "decorator");
            let defined = is_single.then(|| definition(bytes, last)).flatten();
            let declarators = if last.kind().ends_with("_declaration") { statements(last) } else { Vec::new() };
            let is_list = declarators.len() > 1
                && declarators
                    .windows(2)
                    .all(|pair| pair[0].kind() == "variable_declarator" && !together(&pair[0], &pair[1]));
            if is_single && is_list {
                self.block(&declarators, scope, parent, depth);
            } else if !is_single || self.container(last, defined.as_ref(), scope, parent, depth).is_none() {
                self.leaf(line, defined, scope, parent, end);
            }
        }
    }

    /// Opens a class, an object of methods, a wrapper around a module, or a function that is little but definitions.
    fn container(
        &mut self,
        statement: Node,
        defined: Option<&Definition>,
        scope: &str,
        parent: Option<&str>,
        depth: usize,
    ) -> Option<()> {
        const DEEPEST: usize = 8;
        let bytes = self.bytes;
        let function = defined.map(|defined| defined.value).filter(|value| is_function(*value));
        let braces = match function {
            Some(function) => function.child_by_field_name("body").filter(|body| body.kind() == "statement_block"),
            None => largest_braces(statement),
        };
        let braces = braces.filter(|_| depth < DEEPEST)?;
        let members = statements(braces);
        let is_code = |member: &&Node| {
            definition(bytes, **member)
                .is_some_and(|inner| is_function(inner.value) || inner.value.kind().contains("class"))
        };
        let sizes: Vec<usize> = members.iter().filter(is_code).map(|member| member.byte_range().len()).collect();
        let is_factory = sizes.len() >= 3 && sizes.iter().sum::<usize>() * 10 >= braces.byte_range().len() * 7;
        let opens = if function.is_some() { is_factory } else { !sizes.is_empty() || braces.kind() == "class_body" };
        let header_end = line_end(bytes, braces.start_byte() + 1);
        let members_end = line_end(bytes, members.last()?.end_byte());
        if !opens || members[0].start_byte() < header_end || members_end >= braces.end_byte() {
            return None;
        }
        let symbol = defined.map(|defined| format!("{scope}{}", defined.name));
        let mut facts = facts::within(bytes, statement, 0..header_end);
        facts.defines.extend(symbol.as_deref().map(own_name));
        let label = symbol.clone().unwrap_or_else(|| format!("{scope}`{}`", self.label(statement)));
        let header = self.cut.push(label, SegmentKind::Header, header_end, parent, facts);
        header.symbol = symbol.clone();
        let key = header.key.clone();
        // What a function defines is known by its own name, and so is what a module exports.
        let owner = symbol.filter(|symbol| braces.kind() != "statement_block" && !symbol.ends_with("exports"));
        self.block(&members, &owner.map_or(scope.to_owned(), |owner| owner + "."), Some(&key), depth + 1);
        let end = line_end(bytes, statement.end_byte());
        let facts = with_comma(facts::within(bytes, statement, members_end..end), statement);
        self.cut.push(format!("{key} (end)"), SegmentKind::Bookkeeping, end, Some(&key), facts);
        Some(())
    }

    fn leaf(&mut self, line: &[Node], defined: Option<Definition>, scope: &str, parent: Option<&str>, end: usize) {
        let (bytes, statement) = (self.bytes, line[line.len() - 1]);
        let mut facts = with_comma(facts::of(bytes, line), statement);
        if let Some(module) = facts::imported_module(bytes, statement) {
            facts::note_import(bytes, statement, &module, &mut facts);
            self.cut.push(format!("{scope}`from {module}`"), SegmentKind::Import, end, parent, facts);
            return;
        }
        let only_exports = |defined: &Definition| {
            let is_name = |node: &Node| matches!(node.kind(), "identifier" | "shorthand_property_identifier");
            let lists_names = defined.value.kind() == "object"
                && statements(defined.value)
                    .iter()
                    .all(|item| is_name(&item.child_by_field_name("value").unwrap_or(*item)));
            defined.is_exported && (is_name(&defined.value) || lists_names)
        };
        let inner = statement.child_by_field_name("declaration").unwrap_or(statement);
        let is_type = pattern!("^(interface|type_alias|ambient)_declaration$|_signature$").is_match(inner.kind());
        let is_export_list = inner.kind() == "export_statement" && defined.is_none();
        let is_shorthand = inner.kind() == "shorthand_property_identifier";
        if is_type || is_export_list || is_shorthand || defined.as_ref().is_some_and(only_exports) {
            facts.defines = facts::declared_names(bytes, statement);
            let name =
                defined.map(|defined| defined.name).or(inner.child_by_field_name("name").map(|name| text(bytes, name)));
            let label =
                name.unwrap_or_else(|| if is_export_list { "export".to_owned() } else { self.label(statement) });
            self.cut.push(format!("{scope}`declare {label}`"), SegmentKind::Bookkeeping, end, parent, facts);
            return;
        }
        let Some(Definition { name, value, is_exported }) = defined else {
            if inner.kind().ends_with("_declaration") || inner.kind().ends_with("_definition") {
                facts.defines = facts::declared_names(bytes, statement);
            }
            self.cut.push(format!("{scope}`{}`", self.label(line[0])), SegmentKind::Other, end, parent, facts);
            return;
        };
        let (symbol, own) = (format!("{scope}{name}"), own_name(&name));
        let place = stubs::Place { bytes, statement, value, is_typed: self.is_typed };
        let (kind, stub) = match value.kind() {
            _ if is_function(value) => (SegmentKind::Function, place.function()),
            _ if own.eq_ignore_ascii_case("version") => (SegmentKind::Bookkeeping, None),
            kind if kind.contains("class") => (SegmentKind::Other, None),
            _ => (SegmentKind::Constant, Some(place.constant())),
        };
        let is_marked =
            own.starts_with(['_', '#']) || children(statement).iter().any(|word| text(bytes, *word) == "private");
        facts.defines = [own].into();
        let segment = self.cut.push(symbol.clone(), kind, end, parent, facts);
        segment.is_private = !is_exported && (is_marked || !symbol.contains('.')) && statement.kind() != "pair";
        (segment.symbol, segment.stub) = (Some(symbol), stub);
    }

    /// The start of a statement, less what a change of style would alter.
    fn label(&self, statement: Node) -> String {
        let Range { start, end } = statement.byte_range();
        let line = String::from_utf8_lossy(&self.bytes[start..end.min(start + 200)]);
        let words = pattern!(r"[\w$.]+").find_iter(line.lines().next().unwrap_or_default());
        words.map(|word| word.as_str()).take(6).collect::<Vec<_>>().join(" ")
    }
}

fn own_name(symbol: &str) -> String {
    symbol.rsplit('.').next().unwrap_or(symbol).to_owned()
}

/// An item of a list needs its comma once another follows, so gaining one is more than a change of style.
fn with_comma(mut facts: Facts, item: Node) -> Facts {
    facts.tokens.extend(item.next_sibling().filter(|next| next.kind() == ",").map(|_| b','));
    facts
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
        let behaviour = |code: &str| segments("a.ts", code.as_bytes()).unwrap()[0].behaviour;
        let plain = behaviour("function f (a) {\n  if (a) return a.b('c')\n  g()\n}");
        assert_eq!(plain, behaviour("function f(a: A): B {\n\tif (a) { return a['b'](\"c\"); } // why\n\tg();\n}"));
        assert_ne!(plain, behaviour("function f (a) {\n  if (a) { return a.b('c')\n  g() }\n}"));
        assert_ne!(behaviour("const a = /x/"), behaviour("const a = /x/i"));
        assert_ne!(behaviour("const a = (b + c) * d"), behaviour("const a = b + c * d"));
    }
}
