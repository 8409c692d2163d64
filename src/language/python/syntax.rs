//! Cuts a Python file into segments, through its syntax tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::language::{Segment, SegmentKind, Stub};
use crate::record::Digest;

pub fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    parser.parse(bytes, None).filter(|tree| !tree.root_node().has_error())
}

pub fn text(bytes: &[u8], node: Node) -> String {
    String::from_utf8_lossy(&bytes[node.byte_range()]).into_owned()
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

pub fn statements(block: Node) -> Vec<Node> {
    block.named_children(&mut block.walk()).filter(|node| node.kind() != "comment").collect()
}

pub fn undecorated(node: Node) -> Node {
    node.child_by_field_name("definition").unwrap_or(node)
}

pub fn line_start(bytes: &[u8], position: usize) -> usize {
    bytes[..position].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
}

/// Just past the line feed of the line on which something ends.
pub fn line_end(bytes: &[u8], end: usize) -> usize {
    bytes[end..].iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |offset| end + offset + 1)
}

pub fn indentation<'a>(bytes: &'a [u8], node: Node) -> &'a [u8] {
    let line = &bytes[line_start(bytes, node.start_byte())..];
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

pub fn newline(bytes: &[u8]) -> &'static [u8] {
    if bytes[..line_end(bytes, 0)].ends_with(b"\r\n") { b"\r\n" } else { b"\n" }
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
    let mut cutter = Cutter { bytes, segments: Vec::new(), seen: BTreeMap::new() };
    cutter.block(tree.root_node(), "", None);
    if cutter.position() < bytes.len() {
        cutter.push("end".to_owned(), SegmentKind::Other, bytes.len(), None, Facts::default());
    }
    Some(cutter.segments)
}

struct Cutter<'a> {
    bytes: &'a [u8],
    segments: Vec<Segment>,
    seen: BTreeMap<String, usize>,
}

impl Cutter<'_> {
    fn position(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.range.end)
    }

    fn push(&mut self, key: String, kind: SegmentKind, end: usize, parent: Option<&str>, facts: Facts) -> &mut Segment {
        // Overloads and property setters repeat a name.
        let repeats = self.seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        let key = if *repeats == 1 { key } else { format!("{key} #{repeats}") };
        let Facts { defines, uses, reaches, tokens } = facts;
        let (range, behaviour) = (self.position()..end, Digest::of(&tokens));
        let parent = parent.map(str::to_owned);
        self.segments.push(Segment {
            key,
            kind,
            symbol: None,
            parent,
            range,
            is_private: false,
            defines,
            uses,
            reaches,
            behaviour,
            stub: None,
        });
        self.segments.last_mut().expect("one was just pushed")
    }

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
            let facts = Facts::of(self.bytes, line.iter().copied());
            let is_import = line.iter().all(|node| node.kind().contains("import"));
            let label = match line[0].child_by_field_name("module_name") {
                Some(module) => format!("from {}", text(self.bytes, module)),
                None if is_docstring(line[0]) => "documentation".to_owned(),
                None => text(self.bytes, line[0]).lines().next().unwrap_or_default().trim().chars().take(60).collect(),
            };
            let kind = if is_import { SegmentKind::Import } else { SegmentKind::Other };
            self.push(format!("{scope}`{label}`"), kind, end, parent, facts);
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
            let facts = Facts::of(bytes, children(clause).into_iter().take_while(|child| *child != colon));
            let label: String = dedented(bytes, clause.start_byte()..colon.end_byte(), b"").chars().take(60).collect();
            let key = self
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
            None => (Facts::of(bytes, [statement]), end),
            Some(_) => {
                let decorators = children(statement).into_iter().filter(|child| child.kind() == "decorator");
                (
                    Facts::of(bytes, decorators.chain(node.child_by_field_name("superclasses"))),
                    line_end(bytes, colon(node)?.end_byte()),
                )
            }
        };
        facts.defines = BTreeSet::from([name.clone()]);
        let segment = self.push(symbol.clone(), kind, end, parent, facts);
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

fn dedented(bytes: &[u8], range: Range<usize>, indent: &[u8]) -> String {
    let (text, indent) = (String::from_utf8_lossy(&bytes[range]), String::from_utf8_lossy(indent));
    text.lines()
        .map(|line| line.strip_prefix(&*indent).unwrap_or(line).trim_end())
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}

/// The names in some code, and its tokens less all that cannot change what it does.
#[derive(Default)]
struct Facts {
    defines: BTreeSet<String>,
    uses: BTreeSet<String>,
    reaches: BTreeSet<String>,
    tokens: Vec<u8>,
}

impl Facts {
    fn of<'a>(bytes: &[u8], nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut facts = Self::default();
        // A stack, since generated tables can nest deeper than a thread's own would allow.
        let mut pending: Vec<(Node, Option<&str>, &str, usize, bool)> =
            nodes.into_iter().map(|node| (node, None, "", 0, true)).collect();
        while let Some((node, field, within, depth, counts)) = pending.pop() {
            if node.kind() == "comment" || is_docstring(node) {
                continue;
            }
            let counts = counts && node.kind() != "type";
            if node.kind() == "identifier" {
                facts.name(text(bytes, node), field, within);
            } else if matches!(node.kind(), "import_statement" | "import_from_statement") {
                facts.import(bytes, node);
            }
            let is_leaf = node.child_count() == 0 || node.kind() == "string_content";
            let is_layout = matches!(
                node.kind(),
                "(" | ")" | "," | ":" | "->" | "string_end" | "line_continuation" | "parenthesized_expression"
            );
            // With its annotation gone, a typed parameter is a plain one.
            let is_layout = is_layout || node.kind() == "typed_parameter";
            if counts && !is_layout {
                let token = if is_leaf {
                    &bytes[node.byte_range()]
                } else {
                    node.kind().trim_start_matches("typed_").as_bytes()
                };
                let token = token
                    .iter()
                    .filter(|byte| **byte != b'\r' && !(node.kind() == "string_start" && b"'\"".contains(byte)));
                facts.tokens.extend(token.chain(&(depth as u16).to_le_bytes()));
            }
            let mut cursor = node.walk();
            let mut has_next = !is_leaf && cursor.goto_first_child();
            while has_next {
                pending.push((
                    cursor.node(),
                    cursor.field_name(),
                    node.kind(),
                    depth + usize::from(!is_layout),
                    counts,
                ));
                has_next = cursor.goto_next_sibling();
            }
        }
        facts
    }

    fn name(&mut self, name: String, field: Option<&str>, within: &str) {
        let names = match (within, field) {
            ("dotted_name" | "aliased_import", _) => return,
            ("attribute", Some("attribute")) | ("keyword_argument", Some("name")) => &mut self.reaches,
            ("function_definition" | "class_definition", Some("name")) | ("assignment", Some("left")) => {
                &mut self.defines
            }
            _ => &mut self.uses,
        };
        names.insert(name);
    }

    fn import(&mut self, bytes: &[u8], statement: Node) {
        for imported in statement.children_by_field_name("name", &mut statement.walk()) {
            let path = text(bytes, imported.child_by_field_name("name").unwrap_or(imported));
            let first = path.split('.').next().unwrap_or_default().to_owned();
            self.defines.insert(imported.child_by_field_name("alias").map_or(first, |alias| text(bytes, alias)));
            self.reaches.extend(path.rsplit('.').next().map(str::to_owned));
        }
        let module = statement.child_by_field_name("module_name").map(|module| text(bytes, module));
        self.reaches.extend(module.and_then(|module| module.rsplit('.').next().map(str::to_owned)));
    }
}
