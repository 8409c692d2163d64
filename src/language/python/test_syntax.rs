//! Finds a test's definition by the runner's id for it, removes it, or adds a control test beside it.
//!
//! pytest's ids look like `file.py::Class::test[parameters]`, and unittest's like `module.Class.test`.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{parse, undecorated};
use crate::language::FalseClaim;
use crate::language::syntax::{
    indentation, line_end, line_ending_of, line_start, node_text, statements, without_lines,
};
use crate::text::pattern;

const PYTEST_SEPARATOR: &str = "::";
const UNITTEST_SEPARATOR: &str = ".";
/// The body of a control test. It returns early, and so passes, if something has disarmed one of the usual assertions.
const CONTROL_BODY: &str = include_str!("harness/control.txt");

/// Where and how a test function is written in its file.
pub struct TestDefinition {
    /// The bytes of its whole lines, with its decorators.
    pub lines: Range<usize>,
    indent: Vec<u8>,
    /// The indentation of its body, unless that shares a line with the `def`.
    body_indent: Option<Vec<u8>>,
    /// The class that directly holds it.
    class: Option<String>,
    is_only_member_of_class: bool,
}

/// Every name in a file that begins with `test` and is followed by a parenthesis.
pub fn test_names(bytes: &[u8]) -> Vec<String> {
    let code = String::from_utf8_lossy(bytes);
    pattern!(r"\b(test\w*)\(").captures_iter(&code).map(|found| found[1].to_owned()).collect()
}

fn separator_in(id: &str) -> &'static str {
    if id.contains(PYTEST_SEPARATOR) { PYTEST_SEPARATOR } else { UNITTEST_SEPARATOR }
}

/// The names in an id, outermost first, without pytest's file and parameters.
fn names_in(id: &str) -> Vec<&str> {
    let after_file = &id[id.find(PYTEST_SEPARATOR).unwrap_or(0)..];
    // A space comes before the number that our reporter gives to a repeated id.
    let names = after_file.split(['[', ' ']).next().unwrap_or(after_file);
    // Old releases of pytest write `()` for the instance of a class.
    names.split(separator_in(names)).filter(|name| !matches!(*name, "" | "()")).collect()
}

/// The definition of the test `id`, if this file has it.
pub fn find(bytes: &[u8], id: &str) -> Option<TestDefinition> {
    let tree = parse(bytes)?;
    let mut names = names_in(id);
    let function_name = names.pop()?;
    let class_name = names.pop();
    let mut candidates = functions_named(bytes, tree.root_node(), function_name);
    // An inherited test is written in another class than its id names, so a sole candidate is taken wherever it is.
    if candidates.len() == 1 {
        return candidates.pop();
    }
    // Of two definitions in one class, Python keeps the last.
    candidates.into_iter().rfind(|candidate| candidate.class.as_deref() == class_name)
}

/// The functions of this name at the top of a module or in its classes, however deeply those nest.
fn functions_named(bytes: &[u8], module: Node, wanted_name: &str) -> Vec<TestDefinition> {
    let mut found = Vec::new();
    let mut blocks_with_class: Vec<(Node, Option<String>)> = vec![(module, None)];
    while let Some((block, class)) = blocks_with_class.pop() {
        let members = statements(block);
        for &statement in &members {
            let node = undecorated(statement);
            let name = node.child_by_field_name("name").map(|name| node_text(bytes, name));
            if node.kind() == "class_definition" {
                if let Some(body) = node.child_by_field_name("body") {
                    blocks_with_class.push((body, name));
                }
            } else if node.kind() == "function_definition" && name.as_deref() == Some(wanted_name) {
                found.push(TestDefinition {
                    lines: line_start(bytes, statement.start_byte())..line_end(bytes, statement.end_byte()),
                    indent: indentation(bytes, statement).to_vec(),
                    body_indent: body_indentation(bytes, node),
                    class: class.clone(),
                    is_only_member_of_class: class.is_some() && members.len() == 1,
                });
            }
        }
    }
    found
}

fn body_indentation(bytes: &[u8], function: Node) -> Option<Vec<u8>> {
    let first = *statements(function.child_by_field_name("body")?).first()?;
    let before = &bytes[line_start(bytes, first.start_byte())..first.start_byte()];
    before.trim_ascii().is_empty().then(|| before.to_vec())
}

/// The file without the test `id`. A class that would be left empty gets a `pass`.
pub fn remove(bytes: &[u8], id: &str) -> Option<Vec<u8>> {
    let test = find(bytes, id)?;
    let mut filler = Vec::new();
    if test.is_only_member_of_class {
        filler = [&test.indent[..], b"pass", line_ending_of(bytes)].concat();
    }
    Some(without_lines(bytes, test.lines, &filler))
}

/// Adds a control test called `name` beside the test `id`. Returns the new file and the control test's id.
pub fn add_control(bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
    let test = find(bytes, id)?;
    let separator = separator_in(id);
    let is_pytest = separator == PYTEST_SEPARATOR;
    let without_parameters = id.split('[').next()?;
    let (test_scope, _) = without_parameters.rsplit_once(separator)?;
    let failure = failing_statement(id, claim);
    let is_in_class = !test.indent.is_empty();
    // A class may be parametrized as a whole, and then a method without those parameters stops the file from loading.
    let has_parameters = is_pytest && id.contains('[');

    if is_in_class && !has_parameters {
        let method = control_source(name, "self", &String::from_utf8_lossy(&test.indent), &failure);
        return Some((inserted(bytes, test.lines.end, &method), format!("{test_scope}{separator}{name}")));
    }
    // unittest runs only methods.
    if !is_pytest {
        return None;
    }
    let function = control_source(name, "", "", &failure);
    let position = if is_in_class { bytes.len() } else { test.lines.end };
    let file = id.split(PYTEST_SEPARATOR).next()?;
    Some((inserted(bytes, position, &function), format!("{file}{separator}{name}")))
}

fn control_source(name: &str, parameters: &str, indent: &str, failure: &str) -> String {
    let body: String = CONTROL_BODY.lines().chain([failure]).map(|line| format!("{indent}    {line}\n")).collect();
    format!("\n{indent}def {name}({parameters}):\n{body}")
}

/// Adds `claim` to the end of the test `id`.
pub fn add_false_claim(bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
    let test = find(bytes, id)?;
    let code = String::from_utf8_lossy(&bytes[test.lines.clone()]);
    // A decorator may expect an error, or run the test many times. Marks and mocks do neither.
    let is_unknown_decorator = |line: &str| {
        line.trim_start().starts_with('@') && !pattern!(r"^\s*@([\w.]+\.)?(mark\.|patch|skip)").is_match(line)
    };
    let may_end_early = pattern!(r"\b(return|yield)\b").is_match(&code) || code.lines().any(is_unknown_decorator);
    // Another test that calls this one would be cut short.
    let name = names_in(id).pop()?;
    let is_called = test_names(bytes).iter().filter(|other| *other == name).count() > 1;
    if may_end_early || is_called {
        return None;
    }
    let indent = String::from_utf8_lossy(test.body_indent.as_ref()?);
    Some(inserted(bytes, test.lines.end, &format!("\n{indent}{}\n", failing_statement(id, claim))))
}

/// Fails in the runner's own words. A plain `assert` would have no message where pytest has not rewritten it.
fn failing_statement(id: &str, claim: &FalseClaim) -> String {
    let [left, right] = claim.literals('\'');
    if separator_in(id) == PYTEST_SEPARATOR {
        format!("raise AssertionError(\"assert {left} == {right}\")")
    } else {
        format!("raise AssertionError(\"{left} != {right}\")")
    }
}

fn inserted(bytes: &[u8], position: usize, code: &str) -> Vec<u8> {
    [&bytes[..position], code.as_bytes(), &bytes[position..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_false_claim_goes_only_where_a_passing_test_must_reach_it() {
        let claim = FalseClaim { left: "12".to_owned(), right: "3".to_owned() };
        let altered = |code: &str| add_false_claim(code.as_bytes(), "t.py::test_a", &claim);
        assert_eq!(
            altered("@pytest.mark.slow\ndef test_a():\n\tif b:\n\t\tc()").unwrap(),
            b"@pytest.mark.slow\ndef test_a():\n\tif b:\n\t\tc()\n\traise AssertionError(\"assert 12 == 3\")\n"
        );
        for code in [
            "def test_a(): c()",
            "def test_a():\n  if b: return",
            "@raises(KeyError)\ndef test_a():\n  c()",
            "def test_a():\n  c()\ndef test_b():\n  test_a()",
        ] {
            assert_eq!(altered(code), None, "{code}");
        }
    }
}
