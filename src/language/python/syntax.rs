//! Cuts a Python file into segments, through its syntax tree.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::language::syntax::{self, Facts, children, dedented, indentation, line_end, newline, statements, text};
use crate::language::{Segment, SegmentKind, Stub};

pub fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    syntax::parse(tree_sitter_python::LANGUAGE.into(), bytes).filter(|tree| !tree.root_node().has_error())
}

pub fn undecorated(node: Node) -> Node {
    node.child_by_field_name("definition").unwrap_or(node)
}

fn colon(definition: Node) -> Option<Node> {
    children(definition).into_iter().find(|node| node.kind() == ":")
}

fn is_docstring(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node.named_child_count() == 1
        && node.named_child(0).is_some_and(|only| only.kind() == "string")
}

pub fn segments(bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(bytes)?;
    let mut cutter = Cutter { bytes, cut: syntax::Cutter::new(bytes) };
    cutter.block(tree.root_node(), "", None);
    Some(cutter.cut.finish())
}

struct Cutter<'a> {
    bytes: &'a [u8],
    cut: syntax::Cutter<'a>,
}

impl Cutter<'_> {
    fn block(&mut self, block: Node, scope: &str, parent: Option<&str>) {
        let statements = statements(block);
        // Statements that share a line stay together.
        for line in statements.chunk_by(|one, next| next.start_byte() < line_end(self.bytes, one.end_byte())) {
            let end = line_end(self.bytes, line[line.len() - 1].end_byte());
            if let [statement] = line
                && self
                    .definition(*statement, scope, parent, end)
                    .or_else(|| self.conditional(*statement, scope, parent))
                    .is_some()
            {
                continue;
            }
            let facts = facts_of(self.bytes, line.iter().copied());
            let is_import = line.iter().all(|node| node.kind().contains("import"));
            let label = match line[0].child_by_field_name("module_name") {
                Some(module) => format!("from {}", text(self.bytes, module)),
                None if is_docstring(line[0]) => "documentation".to_owned(),
                None => text(self.bytes, line[0]).lines().next().unwrap_or_default().trim().chars().take(60).collect(),
            };
            let kind = if is_import { SegmentKind::Import } else { SegmentKind::Other };
            self.cut.push(format!("{scope}`{label}`"), kind, end, parent, facts);
        }
    }

    /// Opens an `if` or a `try` that holds functions or classes, so that each is a segment of its own.
    fn conditional(&mut self, statement: Node, scope: &str, parent: Option<&str>) -> Option<()> {
        if !matches!(statement.kind(), "if_statement" | "try_statement") {
            return None;
        }
        let bytes = self.bytes;
        let later = children(statement).into_iter().filter(|child| child.kind().ends_with("_clause"));
        let clauses = std::iter::once(statement).chain(later).map(|clause| {
            let (colon, block) = (colon(clause)?, children(clause).into_iter().find(|child| child.kind() == "block")?);
            (block.start_byte() >= line_end(bytes, colon.end_byte())).then_some((clause, colon, block))
        });
        let clauses = clauses.collect::<Option<Vec<_>>>()?;
        clauses
            .iter()
            .flat_map(|(_, _, block)| statements(*block))
            .find(|member| member.kind().ends_with("_definition"))?;
        for (clause, colon, block) in clauses {
            let facts = facts_of(bytes, children(clause).into_iter().take_while(|child| *child != colon));
            let label: String = dedented(bytes, clause.start_byte()..colon.end_byte(), b"").chars().take(60).collect();
            let key = self
                .cut
                .push(
                    format!("{scope}`{label}`"),
                    SegmentKind::Header,
                    line_end(bytes, colon.end_byte()),
                    parent,
                    facts,
                )
                .key
                .clone();
            self.block(block, scope, Some(&key));
        }
        Some(())
    }

    fn definition(&mut self, statement: Node, scope: &str, parent: Option<&str>, end: usize) -> Option<()> {
        let bytes = self.bytes;
        let node =
            if statement.kind() == "expression_statement" { statement.named_child(0)? } else { undecorated(statement) };
        let name = node.child_by_field_name(if node.kind() == "assignment" { "left" } else { "name" });
        let name = text(bytes, name.filter(|name| name.kind() == "identifier")?);
        let symbol = format!("{scope}{name}");
        let is_special = name.starts_with("__") && name.ends_with("__");
        let members = node.child_by_field_name("body").filter(|body| {
            node.kind() == "class_definition"
                && colon(node).is_some_and(|colon| body.start_byte() >= line_end(bytes, colon.end_byte()))
        });
        let (kind, stub) = match node.kind() {
            "function_definition" => (SegmentKind::Function, function_stub(bytes, statement, end)),
            "assignment" if is_special || name.eq_ignore_ascii_case("version") => (SegmentKind::Bookkeeping, None),
            "assignment" => (SegmentKind::Constant, constant_stub(bytes, node, end)),
            "class_definition" => (if members.is_some() { SegmentKind::Header } else { SegmentKind::Other }, None),
            _ => return None,
        };
        let (mut facts, end) = match members {
            None => (facts_of(bytes, [statement]), end),
            Some(_) => {
                let decorators = children(statement).into_iter().filter(|child| child.kind() == "decorator");
                (
                    facts_of(bytes, decorators.chain(node.child_by_field_name("superclasses"))),
                    line_end(bytes, colon(node)?.end_byte()),
                )
            }
        };
        facts.defines = BTreeSet::from([name.clone()]);
        let segment = self.cut.push(symbol.clone(), kind, end, parent, facts);
        (segment.symbol, segment.stub, segment.is_private) =
            (Some(symbol.clone()), stub, name.starts_with('_') && !is_special);
        if let Some(members) = members {
            let key = segment.key.clone();
            self.block(members, &format!("{symbol}."), Some(&key));
        }
        Some(())
    }
}

fn function_stub(bytes: &[u8], statement: Node, end: usize) -> Option<Stub> {
    let function = undecorated(statement);
    let signature_end = colon(function)?.end_byte();
    let body = statements(function.child_by_field_name("body")?);
    let first = *body.first()?;
    let on_own_line = first.start_byte() >= line_end(bytes, signature_end);
    let indent = [indentation(bytes, first), if on_own_line { b"" } else { b"    " }].concat();
    let docstring = is_docstring(first).then_some(first);
    let lines = docstring.map(|node| &bytes[node.byte_range()]).into_iter().chain([&b"raise NotImplementedError"[..]]);
    let mut replacement: Vec<u8> = lines.flat_map(|line| [newline(bytes), &indent, line].concat()).collect();
    replacement.extend(newline(bytes));
    let content = docstring
        .and_then(|node| children(node.named_child(0)?).into_iter().find(|part| part.kind() == "string_content"));
    Some(Stub {
        range: signature_end..end,
        implementation: docstring.map_or(signature_end, |node| node.end_byte())..end,
        replacement,
        interface: dedented(bytes, statement.start_byte()..signature_end, indentation(bytes, statement)),
        documentation: content.map(|content| dedented(bytes, content.byte_range(), &indent)).unwrap_or_default(),
    })
}

fn constant_stub(bytes: &[u8], assignment: Node, end: usize) -> Option<Stub> {
    let mut value = assignment.child_by_field_name("right")?;
    while value.kind() == "assignment" {
        value = value.child_by_field_name("right")?;
    }
    Some(Stub {
        range: value.start_byte()..end,
        implementation: value.start_byte()..end,
        replacement: [b"NotImplemented", newline(bytes)].concat(),
        interface: dedented(bytes, assignment.start_byte()..value.start_byte(), b"") + " ...",
        documentation: String::new(),
    })
}

fn facts_of<'a>(bytes: &[u8], nodes: impl IntoIterator<Item = Node<'a>>) -> Facts {
    let mut facts = Facts::default();
    // A stack, since generated tables can nest deeper than a thread's own would allow.
    let mut pending: Vec<(Node, Option<&str>, &str, usize, bool)> =
        nodes.into_iter().map(|node| (node, None, "", 0, true)).collect();
    while let Some((node, field, within, depth, counts)) = pending.pop() {
        if node.kind() == "comment" || is_docstring(node) {
            continue;
        }
        let counts = counts && node.kind() != "type";
        if node.kind() == "identifier" {
            note_name(&mut facts, text(bytes, node), field, within);
        } else if matches!(node.kind(), "import_statement" | "import_from_statement") {
            note_import(&mut facts, bytes, node);
        }
        let is_leaf = node.child_count() == 0 || node.kind() == "string_content";
        let is_layout = matches!(
            node.kind(),
            "(" | ")" | "," | ":" | "->" | "string_end" | "line_continuation" | "parenthesized_expression"
        );
        // With its annotation gone, a typed parameter is a plain one.
        let is_layout = is_layout || node.kind() == "typed_parameter";
        if counts && !is_layout {
            let token =
                if is_leaf { &bytes[node.byte_range()] } else { node.kind().trim_start_matches("typed_").as_bytes() };
            let token = token
                .iter()
                .filter(|byte| **byte != b'\r' && !(node.kind() == "string_start" && b"'\"".contains(byte)));
            facts.tokens.extend(token.chain(&(depth as u16).to_le_bytes()));
        }
        let mut cursor = node.walk();
        let mut has_next = !is_leaf && cursor.goto_first_child();
        while has_next {
            pending.push((cursor.node(), cursor.field_name(), node.kind(), depth + usize::from(!is_layout), counts));
            has_next = cursor.goto_next_sibling();
        }
    }
    facts
}

fn note_name(facts: &mut Facts, name: String, field: Option<&str>, within: &str) {
    let names = match (within, field) {
        ("dotted_name" | "aliased_import", _) => return,
        ("attribute", Some("attribute")) | ("keyword_argument", Some("name")) => &mut facts.reaches,
        ("function_definition" | "class_definition", Some("name")) | ("assignment", Some("left")) => &mut facts.defines,
        _ => &mut facts.uses,
    };
    names.insert(name);
}

fn note_import(facts: &mut Facts, bytes: &[u8], statement: Node) {
    for imported in statement.children_by_field_name("name", &mut statement.walk()) {
        let path = text(bytes, imported.child_by_field_name("name").unwrap_or(imported));
        let first = path.split('.').next().unwrap_or_default().to_owned();
        facts.defines.insert(imported.child_by_field_name("alias").map_or(first, |alias| text(bytes, alias)));
        facts.reaches.extend(path.rsplit('.').next().map(str::to_owned));
    }
    let module = statement.child_by_field_name("module_name").map(|module| text(bytes, module));
    facts.reaches.extend(module.and_then(|module| module.rsplit('.').next().map(str::to_owned)));
}
