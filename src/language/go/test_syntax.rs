//! Finds a test's definition, given its id, and adds control tests beside it.
//!
//! An id is `FILE::TestName`, or `FILE::TestName[subtest]`. A subtest shares the definition of the test that starts it.

use std::ops::Range;

use super::parse;
use crate::language::FalseClaim;
use crate::language::control::{join_camel_case, split_camel_case};
use crate::language::syntax::{node_text, start_with_comments, statements, whole_lines};
use crate::record::test_id::{scope_and_name, without_parameters};
use crate::text::pattern;

struct TestFunction {
    name: String,
    /// The name of its parameter, which is usually `t`.
    parameter: String,
    /// What its file calls the package `testing`, with the dot.
    qualifier: String,
    /// From the comments above it to its closing brace.
    range: Range<usize>,
    body: Range<usize>,
}

fn test_functions(bytes: &[u8]) -> Vec<TestFunction> {
    let Some(tree) = parse(bytes) else { return Vec::new() };
    let signature = pattern!(r"^func\s+((?:Test|Fuzz)\w*)\s*\(\s*(\w*)\s*\*\s*((?:\w+\.)?)[TF]\s*,?\s*\)");
    let mut tests = Vec::new();
    for function in statements(tree.root_node()).into_iter().filter(|node| node.kind() == "function_declaration") {
        let Some(body) = function.child_by_field_name("body") else { continue };
        let code = node_text(bytes, function);
        let Some(found) = signature.captures(&code) else { continue };
        let (_, parts) = found.extract();
        let [name, parameter, qualifier] = parts.map(str::to_owned);
        let range = start_with_comments(bytes, function)..function.end_byte();
        tests.push(TestFunction { name, parameter, qualifier, range, body: body.byte_range() });
    }
    tests
}

/// The names of a file's tests, as words.
pub fn test_names(bytes: &[u8]) -> Vec<String> {
    test_functions(bytes).iter().map(|test| split_camel_case(&test.name)).collect()
}

fn find_test(bytes: &[u8], id: &str) -> Option<TestFunction> {
    let (_, name) = scope_and_name(id);
    test_functions(bytes).into_iter().find(|test| test.name == name)
}

/// The whole lines of a test's definition. `None` if it shares one of them with anything else.
pub fn lines_of_test(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    whole_lines(bytes, find_test(bytes, id)?.range)
}

/// Adds a control test after the test `id`, and returns the new file and the control test's id.
pub fn add_control(bytes: &[u8], id: &str, words: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
    let TestFunction { range, qualifier, .. } = find_test(bytes, id)?;
    // A fuzz test's first word is not `Test`.
    let (_, later_words) = words.split_once('_')?;
    let name = join_camel_case(&format!("Test_{later_words}"));
    let control = format!("\n\nfunc {name}(t *{qualifier}T) {{\n\t{}\n}}\n", assertion("t", claim));
    let file = [&bytes[..range.end], control.as_bytes(), &bytes[range.end..]].concat();
    let (scope, _) = scope_and_name(id);
    Some((file, format!("{scope}{name}")))
}

/// Adds `claim` to the end of the test `id`.
pub fn add_false_claim(bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
    let TestFunction { name, parameter, body, .. } = find_test(bytes, id)?;
    let code = String::from_utf8_lossy(&bytes[body.clone()]);
    let may_end_elsewhere = pattern!(r"\b(return|defer|Run|Cleanup|Skip\w*)\b").is_match(&code);
    let is_plain_test =
        name.starts_with("Test") && without_parameters(id) == id && !matches!(parameter.as_str(), "" | "_");
    if may_end_elsewhere || !is_plain_test {
        return None;
    }
    // The old body becomes a block within the new one, since it may give the parameter's name to something else.
    let ending = format!("; {} }}", assertion(&parameter, claim));
    Some([&bytes[..body.start], b"{ ", &bytes[body.clone()], ending.as_bytes(), &bytes[body.end..]].concat())
}

fn assertion(parameter: &str, claim: &FalseClaim) -> String {
    let [left, right] = claim.literals('"');
    format!("if got, want := {left}, {right}; got != want {{ {parameter}.Errorf(\"got %v, want %v\", got, want) }}")
}
