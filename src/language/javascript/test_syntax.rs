//! Finds a test's definition by its title, and adds control tests beside it.
//!
//! A test's id is `FILE::SUITE > SUBSUITE > TITLE`. The second test with the same titles ends in ` #2`.

use std::ops::Range;

use regex::Regex;
use tree_sitter::Node;

use super::grammar::{is_function, parse};
use crate::language::FalseClaim;
use crate::language::syntax::{descendants, line_end, line_start, node_text, statements};
use crate::record::test_id::TITLE_SEPARATOR;
use crate::text::pattern;

/// How much of a file we search for its import of uvu.
const MAX_IMPORT_SEARCH_BYTES: usize = 4096;

/// A call that defines a test or a suite, such as `it('title', () => {})` or `describe('title', () => {})`.
struct TestCall<'t> {
    node: Node<'t>,
    /// The function that is called, without `.only`, `.each(...)` and the like.
    callee: String,
    /// The parts of the title that are written out. Between two parts, anything may stand when the test runs.
    title_parts: Vec<String>,
}

impl<'t> TestCall<'t> {
    fn at(bytes: &[u8], node: Node<'t>) -> Option<Self> {
        if node.kind() != "call_expression" {
            return None;
        }
        let arguments = statements(node.child_by_field_name("arguments")?);
        if !arguments.iter().any(|argument| is_function(*argument)) {
            return None;
        }
        let title = arguments[0];
        let full_callee = node_text(bytes, node.child_by_field_name("function")?);
        let modifiers =
            pattern!(r"(?s)\s*\.(only|skip|todo|concurrent|sequential|serial|cb|each|for|skipIf|runIf)\b.*");
        let callee = modifiers.replace(&full_callee, "").into_owned();
        // Such as `it`, `describe` or `t.test`.
        let usual_callee = pattern!(r"^([\w$]+\.)?(test|it|specify|describe|experiment|suite|context|tape?)$");
        let is_test_call =
            usual_callee.is_match(&callee) || (is_string(title) && may_be_uvu_test(bytes, node, &callee));
        if !is_test_call {
            return None;
        }

        let mut title_parts = written_parts(bytes, title);
        if full_callee.contains(".each") || full_callee.contains(".for") {
            // The runner fills in `%s` or `$name` from each row of a table.
            let placeholder = pattern!(r"%[a-z#$]|\$[\w.]+");
            title_parts = title_parts.iter().flat_map(|part| placeholder.split(part)).map(str::to_owned).collect();
        }
        Some(Self { node, callee, title_parts })
    }

    fn is_suite(&self) -> bool {
        pattern!(r"(^|\.)(describe|experiment|suite|context)$").is_match(&self.callee)
    }

    fn written_title(&self) -> String {
        self.title_parts.concat()
    }

    /// Whether the runner could have reported this call under `name`.
    fn matches_name(&self, name: &str) -> bool {
        let without_number = pattern!(r" #\d+$").replace(name, "");
        if let [title] = &self.title_parts[..] {
            return title.trim() == name || title.trim() == without_number;
        }
        // This rules out most calls before a regular expression is compiled.
        if !self.title_parts.iter().all(|part| name.contains(part.trim())) {
            return false;
        }
        let parts: Vec<String> = self.title_parts.iter().map(|part| regex::escape(part.trim())).collect();
        Regex::new(&format!("(?s)^{}$", parts.join(".*"))).is_ok_and(|title| title.is_match(&without_number))
    }

    /// The suites and tests around this call, innermost first.
    fn enclosing_calls(&self, bytes: &[u8]) -> Vec<TestCall<'t>> {
        ancestors(self.node).filter_map(|node| TestCall::at(bytes, node)).collect()
    }

    /// The statement that consists of this call, if it is in a block, where another statement can stand beside it.
    fn statement(&self) -> Option<Node<'t>> {
        let statement = ancestors(self.node).find(|node| node.kind() != "await_expression")?;
        let is_in_block = statement.parent().is_some_and(|block| matches!(block.kind(), "program" | "statement_block"));
        (statement.kind() == "expression_statement" && is_in_block).then_some(statement)
    }

    /// Whether the callee comes from a parameter of a function around the call, as in `(t) => { t.test(...) }`.
    fn is_callee_a_parameter(&self, bytes: &[u8]) -> bool {
        let variable = self.callee.split('.').next().unwrap_or_default();
        for function in ancestors(self.node).filter(|node| is_function(*node)) {
            let parameters = function.child_by_field_name("parameters").or(function.child_by_field_name("parameter"));
            if let Some(parameters) = parameters
                && descendants(parameters).any(|parameter| node_text(bytes, parameter) == variable)
            {
                return true;
            }
        }
        false
    }
}

fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

fn is_string(node: Node) -> bool {
    matches!(node.kind(), "string" | "template_string")
}

/// In uvu, a test is defined by calling its suite, which is a variable with any name.
fn may_be_uvu_test(bytes: &[u8], call: Node, callee: &str) -> bool {
    let is_statement = call.parent().is_some_and(|parent| parent.kind() == "expression_statement");
    let is_variable = pattern!(r"^[\w$]+$").is_match(callee);
    let is_hook = callee.starts_with("before") || callee.starts_with("after");
    if !is_statement || !is_variable || is_hook {
        return false;
    }
    let start_of_file = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_IMPORT_SEARCH_BYTES)]);
    pattern!(r#"['"]uvu['"]"#).is_match(&start_of_file)
}

/// Splits a title at each `${...}` and each escape that we do not decode. A title that is no string could be anything.
fn written_parts(bytes: &[u8], title: Node) -> Vec<String> {
    if !is_string(title) {
        return vec![String::new(), String::new()];
    }
    let mut parts = Vec::new();
    let mut current = String::new();
    for piece in statements(title) {
        let code = node_text(bytes, piece);
        match piece.kind() {
            "string_fragment" => current.push_str(&code),
            "escape_sequence" if code.ends_with(['\'', '"', '`', '\\', '/']) => current.push_str(&code[1..]),
            _ => parts.push(std::mem::take(&mut current)),
        }
    }
    parts.push(current);
    parts
}

/// The tests of a file, without its suites, in the order in which they are written.
fn all_tests<'t>(bytes: &[u8], tree: &'t tree_sitter::Tree) -> Vec<TestCall<'t>> {
    let calls = descendants(tree.root_node()).filter_map(|node| TestCall::at(bytes, node));
    calls.filter(|call| !call.is_suite()).collect()
}

/// The titles of a file's tests, as far as they are written out.
pub fn titles(path: &str, bytes: &[u8]) -> Vec<String> {
    let Some(tree) = parse(path, bytes) else { return Vec::new() };
    all_tests(bytes, &tree).iter().map(TestCall::written_title).filter(|title| !title.trim().is_empty()).collect()
}

/// How well a test with a matching title fits an id. Greater is better, and the fields are compared in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    all_enclosing_calls_match: bool,
    is_title_literal: bool,
    matching_enclosing_calls: usize,
    written_title_length: usize,
}

impl Fit {
    /// `enclosing_names` are those of the id, outermost first.
    fn of(bytes: &[u8], test: &TestCall, enclosing_names: &[&str]) -> Self {
        let enclosing = test.enclosing_calls(bytes);
        let pairs = enclosing.iter().zip(enclosing_names.iter().rev());
        let matching = pairs.take_while(|(call, name)| call.matches_name(name)).count();
        Self {
            all_enclosing_calls_match: matching == enclosing.len(),
            is_title_literal: test.title_parts.len() == 1,
            matching_enclosing_calls: matching,
            written_title_length: test.written_title().len(),
        }
    }
}

/// The test that fits the id best: by the titles around it, then by how much of its own title is written out.
fn best_match<'t>(bytes: &[u8], tree: &'t tree_sitter::Tree, id: &str) -> Option<TestCall<'t>> {
    let (_, names) = id.split_once("::")?;
    let names: Vec<&str> = names.split(TITLE_SEPARATOR).collect();
    let (name, enclosing_names) = names.split_last()?;

    let mut candidates = Vec::new();
    for test in all_tests(bytes, tree) {
        if test.matches_name(name) {
            candidates.push((Fit::of(bytes, &test, enclosing_names), test));
        }
    }
    let best = candidates.iter().map(|(fit, _)| *fit).max()?;
    // With the wrong titles around it, it is another test of the same name; unless the id gives none.
    if !best.all_enclosing_calls_match && !enclosing_names.is_empty() {
        return None;
    }
    candidates.retain(|(fit, _)| *fit == best);
    let index = repeat_number(name).unwrap_or(1).clamp(1, candidates.len()) - 1;
    let (_, test) = candidates.swap_remove(index);
    Some(test)
}

/// The 2 of `title #2`.
fn repeat_number(name: &str) -> Option<usize> {
    pattern!(r" #(\d+)$").captures(name)?[1].parse().ok()
}

/// The whole lines of a test's definition. `None` if it shares a line with other code.
pub fn find(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    let (file, _) = id.split_once("::")?;
    let tree = parse(file, bytes)?;
    let test = best_match(bytes, &tree, id)?;
    if test.written_title().trim().is_empty() {
        return None;
    }
    let statement = test.statement()?;
    let lines = line_start(bytes, statement.start_byte())..line_end(bytes, statement.end_byte());
    let before = bytes[lines.start..statement.start_byte()].trim_ascii();
    let after = bytes[statement.end_byte()..lines.end].trim_ascii();
    let stands_alone = before.is_empty() && (after.is_empty() || after.starts_with(b"//"));
    stands_alone.then_some(lines)
}

/// Adds a control test called `name` beside the test `id`. Returns the new file and the control's id.
pub fn add_control(bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
    let (file, names) = id.split_once("::")?;
    let tree = parse(file, bytes)?;
    let test = best_match(bytes, &tree, id)?;

    // One more subtest would upset its parent's plan, so the control goes beside the outermost test.
    let mut neighbour = test;
    let mut levels_up = 0;
    for (index, call) in neighbour.enclosing_calls(bytes).into_iter().enumerate() {
        if !call.is_suite() {
            neighbour = call;
            levels_up = index + 1;
        }
    }
    // Nor can it be added to a test whose call we cannot see, or to a file that announces its number of tests.
    let file_has_plan = pattern!(r"(?m)^[\w$]+\.plan\(").is_match(&String::from_utf8_lossy(bytes));
    if neighbour.is_callee_a_parameter(bytes) || file_has_plan {
        return None;
    }

    let end = neighbour.statement()?.end_byte();
    let control =
        format!("\n// @ts-ignore\n;{}('{name}', function () {{ {} }});\n", neighbour.callee, control_body(claim));
    let new_file = [&bytes[..end], control.as_bytes(), &bytes[end..]].concat();

    let mut names: Vec<&str> = names.split(TITLE_SEPARATOR).collect();
    names.truncate(names.len().saturating_sub(levels_up + 1));
    names.push(name);
    Some((new_file, format!("{file}::{}", names.join(TITLE_SEPARATOR))))
}

/// The control's code as a single line, which one `@ts-ignore` covers.
fn control_body(claim: &FalseClaim) -> String {
    let lines = include_str!("harness/control.txt").lines().map(str::trim);
    let code: Vec<&str> = lines.filter(|line| !line.starts_with("//")).collect();
    code.join(" ").replace("MESSAGE", &failure_message(claim))
}

/// The message of a failed comparison, as a string literal.
fn failure_message(claim: &FalseClaim) -> String {
    let [left, right] = claim.literals('\'');
    format!("\"expected {left} to equal {right}\"")
}

/// Adds `claim` to the end of the test `id`.
pub fn add_false_claim(bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
    let (file, _) = id.split_once("::")?;
    let tree = parse(file, bytes)?;
    let test = best_match(bytes, &tree, id)?;
    // A subtest's failure would fail its parent too, and a title that is put together may stand for many tests.
    let is_subtest = test.enclosing_calls(bytes).iter().any(|call| !call.is_suite());
    if is_subtest || test.title_parts.len() > 1 {
        return None;
    }
    let function =
        statements(test.node.child_by_field_name("arguments")?).into_iter().find(|node| is_function(*node))?;
    let body = function.child_by_field_name("body").filter(|body| body.kind() == "statement_block")?;
    if pattern!(r"\breturn\b|\.(plan|test)\(").is_match(&node_text(bytes, body)) {
        return None;
    }

    let message = failure_message(claim);
    let last = *statements(body).last()?;
    let last_code = node_text(bytes, last);
    let has_parameters = function.child_by_field_name("parameters").is_none_or(|list| !statements(list).is_empty());
    let (position, code) = if !has_parameters {
        (last.end_byte(), format!("; throw new Error({message});"))
    } else {
        // Of the tests that are handed something, only those that end themselves on their last line are surely over.
        let test_object = &pattern!(r"^([\w$]+)\.end\(\);?$").captures(&last_code)?[1];
        (last.start_byte(), format!("{test_object}.fail({message}); "))
    };
    Some([&bytes[..position], code.as_bytes(), &bytes[position..]].concat())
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

    fn claim() -> FalseClaim {
        FalseClaim { left: "12".to_owned(), right: "3".to_owned() }
    }

    #[test]
    fn a_false_claim_goes_only_where_a_passing_test_must_reach_it_last() {
        let altered = |code: &str| {
            add_false_claim(code.as_bytes(), "f.js::a", &claim()).map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(
            altered("it('a', async () => { await b() })").unwrap(),
            "it('a', async () => { await b(); throw new Error(\"expected 12 to equal 3\"); })"
        );
        assert_eq!(
            altered("test('a', (t) => { b(); t.end() })").unwrap(),
            "test('a', (t) => { b(); t.fail(\"expected 12 to equal 3\"); t.end() })"
        );
        for code in ["it('a', (done) => { b(done) })", "it('a', () => { return b() })", "it('a', () => b())"] {
            assert_eq!(altered(code), None, "{code}");
        }
    }

    #[test]
    fn a_control_goes_into_a_suite_but_never_into_a_test() {
        let id = |id: &str| add_control(FILE.as_bytes(), id, "new one", &claim()).unwrap().1;
        assert_eq!([id("f.js::a > row 1"), id("f.js::c > d 1")], ["f.js::a > new one", "f.js::new one"]);
    }
}
