//! Finds a test's definition by its title, and plants controls beside it.

use std::ops::Range;

use regex::Regex;
use tree_sitter::Node;

use super::syntax::{is_function, parse};
use crate::language::syntax::{descendants, line_end, line_start, statements, text};
use crate::record::test_id::WITHIN;
use crate::text::pattern;

/// A call such as `it('title', () => {})` or `describe('title', () => {})`.
struct Call<'t> {
    node: Node<'t>,
    /// Without `.only`, `.each(...)` and the like.
    callee: String,
    /// Its fixed parts, between which anything may stand.
    title: Vec<String>,
}

impl<'t> Call<'t> {
    fn at(bytes: &[u8], node: Node<'t>) -> Option<Self> {
        let arguments = statements(node.child_by_field_name("arguments").filter(|_| node.kind() == "call_expression")?);
        arguments.iter().find(|argument| is_function(**argument))?;
        let written = text(bytes, node.child_by_field_name("function")?);
        let modifiers = pattern!(r"(?s)\s*\.(only|skip|todo|concurrent|sequential|serial|each|for|skipIf|runIf)\b.*");
        let callee = modifiers.replace(&written, "").into_owned();
        let is_quoted = matches!(arguments[0].kind(), "string" | "template_string");
        let is_known = pattern!(r"^([\w$]+\.)?(test|it|specify|describe|suite|context|tape?)$").is_match(&callee);
        // uvu's suites go by any name.
        let is_statement = node.parent().is_some_and(|parent| parent.kind() == "expression_statement");
        let may_be_suite = is_quoted
            && is_statement
            && pattern!(r"^[\w$]+$").is_match(&callee)
            && !pattern!(r"^(before|after)").is_match(&callee)
            && pattern!(r#"['"]uvu['"]"#).is_match(&String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]));
        if !is_known && !may_be_suite {
            return None;
        }
        let mut title = vec![String::new(); if is_quoted { 1 } else { 2 }];
        for part in statements(arguments[0]).into_iter().filter(|_| is_quoted) {
            let last = title.last_mut()?;
            match (part.kind(), text(bytes, part)) {
                ("string_fragment", fragment) => *last += &fragment,
                ("escape_sequence", escape) if escape.ends_with(['\'', '"', '`', '\\', '/']) => *last += &escape[1..],
                _ => title.push(String::new()),
            }
        }
        if written.contains(".each") || written.contains(".for") {
            let parts = title.iter().flat_map(|part| pattern!(r"%[a-z#$]|\$[\w.]+").split(part));
            title = parts.map(str::to_owned).collect();
        }
        Some(Self { node, callee, title })
    }

    fn is_suite(&self) -> bool {
        pattern!(r"(^|\.)(describe|suite|context)$").is_match(&self.callee)
    }

    fn is_titled(&self, name: &str) -> bool {
        let bare = pattern!(r" #\d+$").replace(name, "");
        match &self.title[..] {
            [only] => only.trim() == name || only.trim() == bare,
            parts if parts.iter().all(|part| name.contains(part.trim())) => {
                let parts: Vec<String> = parts.iter().map(|part| regex::escape(part.trim())).collect();
                Regex::new(&format!("(?s)^{}$", parts.join(".*"))).is_ok_and(|title| title.is_match(&bare))
            }
            _ => false,
        }
    }

    /// The calls around it, innermost first.
    fn outer(&self, bytes: &[u8]) -> Vec<Call<'t>> {
        ancestors(self.node).filter_map(|node| Call::at(bytes, node)).collect()
    }

    /// The statement that it is, if another can stand beside that.
    fn statement(&self) -> Option<Node<'t>> {
        let statement = ancestors(self.node).find(|node| node.kind() != "await_expression")?;
        let is_in_block = statement.parent().is_some_and(|block| matches!(block.kind(), "program" | "statement_block"));
        (statement.kind() == "expression_statement" && is_in_block).then_some(statement)
    }
}

fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

fn tests<'t>(bytes: &[u8], tree: &'t tree_sitter::Tree) -> Vec<Call<'t>> {
    let calls = descendants(tree.root_node()).filter(|node| node.kind() == "call_expression");
    calls.filter_map(|node| Call::at(bytes, node)).filter(|call| !call.is_suite()).collect()
}

pub fn titles(path: &str, bytes: &[u8]) -> Vec<String> {
    let Some(tree) = parse(path, bytes) else { return Vec::new() };
    tests(bytes, &tree).iter().map(|test| test.title.concat()).filter(|title| !title.trim().is_empty()).collect()
}

/// The test that fits the id best: by the titles around it, then by how much of its own is written out.
fn best_fit<'t>(bytes: &[u8], tree: &'t tree_sitter::Tree, id: &str) -> Option<Call<'t>> {
    let names: Vec<&str> = id.split_once("::")?.1.split(WITHIN).collect();
    let (own, outer) = names.split_last()?;
    let fit = |test: &Call| {
        let around = test.outer(bytes);
        let shared = around.iter().zip(outer.iter().rev()).take_while(|(call, name)| call.is_titled(name)).count();
        (shared == around.len(), test.title.len() == 1, shared, test.title.concat().len())
    };
    let mut fitting: Vec<_> =
        tests(bytes, tree).into_iter().filter(|test| test.is_titled(own)).map(|test| (fit(&test), test)).collect();
    let best = fitting.iter().map(|(fit, _)| *fit).max()?;
    fitting.retain(|(fit, _)| *fit == best);
    let repeat = pattern!(r" #(\d+)$").captures(own).and_then(|found| found[1].parse::<usize>().ok()).unwrap_or(1);
    let index = repeat.clamp(1, fitting.len()) - 1;
    // With the wrong titles around it, it is another test of the same name; unless the id gives none.
    (best.0 || outer.is_empty()).then(|| fitting.swap_remove(index).1)
}

/// The whole lines of a test's definition.
pub fn find(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    let tree = parse(id.split_once("::")?.0, bytes)?;
    let statement = best_fit(bytes, &tree, id).filter(|test| !test.title.concat().trim().is_empty())?.statement()?;
    let lines = line_start(bytes, statement.start_byte())..line_end(bytes, statement.end_byte());
    let (before, after) = (&bytes[lines.start..statement.start_byte()], &bytes[statement.end_byte()..lines.end]);
    let stands_alone =
        before.trim_ascii().is_empty() && (after.trim_ascii().is_empty() || after.trim_ascii().starts_with(b"//"));
    stands_alone.then_some(lines)
}

pub fn add_control(bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)> {
    let (file, names) = id.split_once("::")?;
    let tree = parse(file, bytes)?;
    let test = best_fit(bytes, &tree, id)?;
    // One more subtest would upset its parent's plan, so the control goes beside the outermost test.
    let mut around = test.outer(bytes);
    let depth = around.iter().rposition(|call| !call.is_suite()).map_or(0, |index| index + 1);
    let neighbour = if depth == 0 { test } else { around.swap_remove(depth - 1) };
    let owner = neighbour.callee.split('.').next()?;
    let is_handed_in = ancestors(neighbour.node).filter(|node| is_function(*node)).any(|function| {
        let parameters = function.child_by_field_name("parameters").or(function.child_by_field_name("parameter"));
        parameters.into_iter().flat_map(descendants).any(|parameter| text(bytes, parameter) == owner)
    });
    let is_planned = pattern!(r"(?m)^[\w$]+\.plan\(").is_match(&String::from_utf8_lossy(bytes));
    let end = neighbour.statement().filter(|_| !is_handed_in && !is_planned)?.end_byte();
    let code = include_str!("harness/control.txt").lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let body = code.collect::<Vec<_>>().join(" ");
    let control = format!("\n// @ts-ignore\n;{}('{name}', function () {{ {body} }});\n", neighbour.callee);
    let mut names: Vec<&str> = names.split(WITHIN).collect();
    names.truncate(names.len().saturating_sub(depth + 1));
    names.push(name);
    Some(([&bytes[..end], control.as_bytes(), &bytes[end..]].concat(), format!("{file}::{}", names.join(WITHIN))))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "describe('a', () => {\n  it('it\\'s', () => one)\n  it('it\\'s', () => two)\n  \
        it.each([1])('row %s', () => three)\n})\ndescribe('b', () => {\n  it('it\\'s', () => four)\n})\n\
        test('c', (t) => {\n  t.test(`d ${1}`, () => five)\n})\n";

    #[test]
    fn a_test_is_told_from_its_namesakes() {
        let ids = [
            ("a > it's", "one"),
            ("a > it's #2", "two"),
            ("a > row 1", "three"),
            ("b > it's", "four"),
            ("c > d 1", "five"),
        ];
        for (id, body) in ids {
            let definition = &FILE[find(FILE.as_bytes(), &format!("f.js::{id}")).unwrap()];
            assert!(definition.contains(body) && definition.lines().count() == 1, "{id}: {definition}");
        }
        assert_eq!(find(FILE.as_bytes(), "f.js::z > it's"), None);
    }

    #[test]
    fn a_control_goes_into_a_suite_but_never_into_a_test() {
        let id = |id: &str| add_control(FILE.as_bytes(), id, "new one").unwrap().1;
        assert_eq!([id("f.js::a > row 1"), id("f.js::c > d 1")], ["f.js::a > new one", "f.js::new one"]);
    }
}
