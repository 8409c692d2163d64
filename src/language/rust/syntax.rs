//! Cuts a Rust file into segments, through its syntax tree.

use tree_sitter::Node;

use super::stubs;
use crate::language::embedded::TEST_KEY;
use crate::language::syntax::{self, Facts, children, descendants, line_end, statements, text};
use crate::language::{Segment, SegmentKind};
use crate::text::pattern;

/// What the grammar cannot read stays one segment, so that the tests beside it can still be told apart.
pub fn parse(bytes: &[u8]) -> Option<tree_sitter::Tree> {
    syntax::parse(tree_sitter_rust::LANGUAGE.into(), bytes)
}

/// A block's items, each after its attributes.
pub fn items(block: Node) -> Vec<Vec<Node>> {
    statements(block).chunk_by(|one, _| one.kind() == "attribute_item").map(<[Node]>::to_vec).collect()
}

/// Whether these attributes keep an item out of everything but tests.
pub fn marks_test_only(attributes: &str) -> bool {
    pattern!(r"#!?\[\s*(cfg\(\s*(all\(([^()]*(\([^()]*\))?,)*\s*)?test\s*[,)]|(\w+::)*(test|bench)\b)")
        .is_match(attributes)
}

pub fn attributes(bytes: &[u8], item: &[Node]) -> String {
    item.iter().filter(|node| node.kind() == "attribute_item").map(|node| text(bytes, *node)).collect()
}

pub fn segments(bytes: &[u8]) -> Option<Vec<Segment>> {
    let tree = parse(bytes)?;
    let mut cutter = Cutter { bytes, cut: syntax::Cutter::new(bytes) };
    cutter.block(tree.root_node(), &Scope::default());
    Some(cutter.cut.finish())
}

#[derive(Default)]
struct Scope {
    /// Such as `Parser.`.
    owner: String,
    /// The trait whose members these are.
    contract: Option<String>,
    parent: Option<String>,
}

struct Cutter<'a> {
    bytes: &'a [u8],
    cut: syntax::Cutter<'a>,
}

impl Cutter<'_> {
    fn block(&mut self, block: Node, scope: &Scope) {
        let (bytes, items) = (self.bytes, items(block));
        for (index, item) in items.iter().enumerate() {
            let node = item[item.len() - 1];
            // An item that shares its line with the next ends where that starts.
            let next = items.get(index + 1).map_or(bytes.len(), |next| next[0].start_byte());
            let end = line_end(bytes, node.end_byte()).min(next);
            let name = node.child_by_field_name("name").map(|name| text(bytes, name));
            if scope.parent.is_none() && marks_test_only(&attributes(bytes, item)) {
                let key = format!("{TEST_KEY}{}", name.unwrap_or_else(|| label(bytes, node)));
                self.cut.push(key, SegmentKind::Test, end, None, Facts::default());
            } else if self.container(item, scope, end).is_none() {
                self.leaf(item, name, scope, end);
            }
        }
    }

    fn container(&mut self, item: &[Node], scope: &Scope, end: usize) -> Option<()> {
        let (bytes, node) = (self.bytes, item[item.len() - 1]);
        let body = node
            .child_by_field_name("body")
            .filter(|_| matches!(node.kind(), "impl_item" | "trait_item" | "mod_item"))?;
        let (members, header_end) = (statements(body), line_end(bytes, body.start_byte() + 1));
        if members.first()?.start_byte() < header_end || line_end(bytes, members.last()?.end_byte()) >= body.end_byte()
        {
            return None;
        }
        let named = node.child_by_field_name("name").or(node.child_by_field_name("type"))?;
        let own = descendants(named).find(|part| {
            part.kind().ends_with("identifier")
                && part.child_count() == 0
                && part.parent().is_none_or(|parent| parent.kind() != "lifetime")
        });
        let own = text(bytes, own.unwrap_or(named));
        let contract = node
            .child_by_field_name("trait")
            .or((node.kind() == "trait_item").then_some(named))
            .map(|name| text(bytes, name));
        let header =
            item[..item.len() - 1].iter().copied().chain(children(node).into_iter().filter(|part| *part != body));
        let mut facts = facts_of(bytes, header);
        facts.defines.extend((node.kind() != "impl_item").then(|| own.clone()));
        let label = match (node.kind(), &contract) {
            ("impl_item", Some(contract)) => format!("`impl {contract} for {}`", text(bytes, named)),
            ("impl_item", None) => format!("`impl {}`", text(bytes, named)),
            _ => format!("{}{own}", scope.owner),
        };
        let key = self.cut.push(label, SegmentKind::Header, header_end, scope.parent.as_deref(), facts).key.clone();
        let owner = if node.kind() == "mod_item" { scope.owner.clone() } else { format!("{own}.") };
        self.block(body, &Scope { owner, contract, parent: Some(key.clone()) });
        self.cut.push(format!("{key} (end)"), SegmentKind::Bookkeeping, end, Some(&key), Facts::default());
        Some(())
    }

    fn leaf(&mut self, item: &[Node], name: Option<String>, scope: &Scope, end: usize) {
        let (bytes, node) = (self.bytes, item[item.len() - 1]);
        let mut facts = facts_of(bytes, item.iter().copied());
        let (kind, stub) = match node.kind() {
            "function_item" => (SegmentKind::Function, stubs::function(bytes, item)),
            "const_item" | "static_item" if name.as_deref() == Some("VERSION") => (SegmentKind::Bookkeeping, None),
            "const_item" | "static_item" => (SegmentKind::Constant, stubs::constant(bytes, item)),
            // Like an import, a type does nothing by itself, and comes along with the code that needs it.
            "use_declaration"
            | "extern_crate_declaration"
            | "mod_item"
            | "struct_item"
            | "enum_item"
            | "union_item"
            | "type_item"
            | "function_signature_item" => (SegmentKind::Import, None),
            _ => (SegmentKind::Other, None),
        };
        facts.defines.extend(name.clone());
        if node.kind() == "use_declaration" {
            let written = text(bytes, node);
            facts.defines.extend(pattern!(r"(\w+)\s*[,;}]").captures_iter(&written).map(|found| found[1].to_owned()));
        }
        if kind == SegmentKind::Import {
            facts.reaches.extend(facts.uses.clone());
        }
        let symbol = name.map(|name| format!("{}{name}", scope.owner));
        let key = symbol.clone().unwrap_or_else(|| format!("{}`{}`", scope.owner, label(bytes, node)));
        let key = scope.contract.iter().fold(key, |key, contract| format!("{key} ({contract})"));
        let segment = self.cut.push(key, kind, end, scope.parent.as_deref(), facts);
        segment.is_private =
            scope.contract.is_none() && children(node).iter().all(|part| part.kind() != "visibility_modifier");
        (segment.symbol, segment.stub) = (symbol.filter(|_| node.kind() != "mod_item"), stub);
    }
}

/// The start of an item. For an import that is its path, so that it keeps its key when it gains a name.
fn label(bytes: &[u8], node: Node) -> String {
    let start = text(bytes, node);
    start.split(['\n', '{']).next().unwrap_or_default().trim().chars().take(60).collect()
}

fn facts_of<'a>(bytes: &[u8], nodes: impl IntoIterator<Item = Node<'a>>) -> Facts {
    let mut facts = Facts::default();
    let mut pending: Vec<(Node, &str)> = nodes.into_iter().map(|node| (node, "")).collect();
    while let Some((node, within)) = pending.pop() {
        let is_remark = node.kind().ends_with("comment")
            || (node.kind().ends_with("attribute_item")
                && pattern!(r"^#!?\[(doc|allow|warn|deny|inline|must_use|deprecated|rustfmt)\b")
                    .is_match(&text(bytes, node)));
        if is_remark {
            continue;
        }
        let is_leaf = node.child_count() == 0 || node.kind().ends_with("literal");
        if is_leaf && node.kind() != "," {
            facts.tokens.extend(bytes[node.byte_range()].iter().filter(|byte| **byte != b'\r').chain(&[0]));
        }
        if is_leaf && node.kind().ends_with("identifier") {
            note_name(&mut facts, text(bytes, node), node, within);
        }
        pending.extend(children(node).into_iter().filter(|_| !is_leaf).map(|child| (child, node.kind())));
    }
    facts
}

/// A new field does not compile until every literal sets it, nor a new variant until every match has it.
/// So each of those defines `{NAME}`, which the type asks for.
fn note_name(facts: &mut Facts, name: String, node: Node, within: &str) {
    let is_in_pattern =
        || std::iter::successors(node.parent(), Node::parent).take(4).any(|outer| outer.kind() == "match_pattern");
    match (within, node.kind()) {
        ("field_declaration", "field_identifier") | ("enum_variant", "identifier") => {
            facts.reaches.insert(format!("{{{name}}}"));
            facts.defines.insert(name.clone());
        }
        ("field_initializer", "field_identifier") | ("shorthand_field_initializer", _) => {
            _ = facts.defines.insert(format!("{{{name}}}"))
        }
        ("scoped_identifier" | "scoped_type_identifier", _) if node.next_sibling().is_none() && is_in_pattern() => {
            facts.defines.insert(format!("{{{name}}}"));
        }
        _ => {}
    }
    if node.kind() == "field_identifier" || within.starts_with("scoped_") || within == "token_tree" {
        facts.reaches.insert(name.clone());
    }
    facts.uses.extend((node.kind() != "field_identifier").then_some(name));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_for_tests_alone_is_split_off() {
        let code = "#[cfg(not(test))]\nfn a() {}\n#[cfg(any(test, unix))]\nfn b() {}\n#[cfg(all(unix, test))]\nmod c;\n\
            #[test] fn d() {} fn e() {}\n#[cfg(feature = \"test\")]\nfn f() {}\n/// Why.\n#[cfg(test)]\nmod g {\n    fn h() {}\n}\n";
        let segments = segments(code.as_bytes()).unwrap();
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
