//! Finds a test's definition, given its id, and adds control tests beside it.
//!
//! An id is `FILE::method`, with any nested classes before the method and any parameters after it: `FILE::Inner.method[1]`.

use std::ops::Range;

use super::parse;
use super::segments::{is_class, members_of, modifiers_of, name_of};
use crate::language::FalseClaim;
use crate::language::control::{join_camel_case, split_camel_case};
use crate::language::syntax::{start_with_comments, statements, whole_lines};
use crate::record::test_id::{scope_and_name, without_parameters};
use crate::text::pattern;

struct TestMethod {
    /// Its name, after those of the nested classes that hold it.
    path: String,
    /// Its modifiers and annotations.
    modifiers: String,
    /// From the comments above it to its closing brace.
    range: Range<usize>,
    body: Range<usize>,
}

fn test_methods(bytes: &[u8]) -> Vec<TestMethod> {
    let Some(tree) = parse(bytes) else { return Vec::new() };
    let test_annotation = pattern!(r"@([\w.]+\.)?(\w*Test|TestFactory|TestTemplate)\b");
    let mut tests = Vec::new();
    let top_classes = statements(tree.root_node()).into_iter().filter(|node| is_class(*node));
    let mut pending_classes: Vec<_> = top_classes.map(|class| (class, String::new())).collect();
    while let Some((class, prefix)) = pending_classes.pop() {
        for member in class.child_by_field_name("body").map(members_of).unwrap_or_default() {
            let Some(name) = name_of(bytes, member) else { continue };
            let modifiers = modifiers_of(bytes, member);
            // JUnit 3 goes by the name.
            let is_test =
                test_annotation.is_match(&modifiers) || (name.starts_with("test") && modifiers.contains("public"));
            if is_class(member) {
                pending_classes.push((member, format!("{prefix}{name}.")));
            } else if is_test && let Some(body) = member.child_by_field_name("body") {
                let range = start_with_comments(bytes, member)..member.end_byte();
                tests.push(TestMethod { path: format!("{prefix}{name}"), modifiers, range, body: body.byte_range() });
            }
        }
    }
    tests
}

/// The names of a file's tests, as words.
pub fn test_names(bytes: &[u8]) -> Vec<String> {
    test_methods(bytes).iter().filter_map(|test| test.path.rsplit('.').next().map(split_camel_case)).collect()
}

/// `None` unless exactly one method has the name. An inherited test has no definition in its own file.
fn find_test(bytes: &[u8], id: &str) -> Option<TestMethod> {
    let path = without_parameters(id).rsplit("::").next()?;
    let mut tests = test_methods(bytes);
    tests.retain(|test| test.path == path);
    if tests.len() == 1 { tests.pop() } else { None }
}

/// The whole lines of a test's definition. `None` if it shares one of them with anything else.
pub fn lines_of_test(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    whole_lines(bytes, find_test(bytes, id)?.range)
}

/// Adds a control test after the test `id`, and returns the new file and the control test's id.
pub fn add_control(bytes: &[u8], id: &str, words: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
    let neighbour = find_test(bytes, id)?;
    let code = String::from_utf8_lossy(bytes);
    let annotation = if !pattern!(r"@[\w.]*Test").is_match(&neighbour.modifiers) {
        ""
    } else if code.contains("org.junit.jupiter") {
        "@org.junit.jupiter.api.Test"
    } else {
        "@org.junit.Test"
    };
    let name = join_camel_case(words);
    let (scope, _) = scope_and_name(id);
    // In JUnit 4 the parameters belong to the class, so the control test gets them too.
    let has_class_parameters = annotation != "@org.junit.jupiter.api.Test" || code.contains("@ParameterizedClass");
    let parameters = if has_class_parameters { &id[without_parameters(id).len()..] } else { "" };
    // A class that lists its tests in `suite()` would not run a new one.
    if annotation.is_empty() && (!name.starts_with("test") || code.contains(" suite(") && code.contains("addTest(new"))
    {
        return None;
    }
    let control =
        format!("\n\n    {annotation}\n    public void {name}() {{\n        {}\n    }}\n", assertion(&code, claim));
    let end = neighbour.range.end;
    Some(([&bytes[..end], control.as_bytes(), &bytes[end..]].concat(), format!("{scope}{name}{parameters}")))
}

/// Adds `claim` to the end of the test `id`.
pub fn add_false_claim(bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
    let TestMethod { modifiers, body, .. } = find_test(bytes, id)?;
    let code = String::from_utf8_lossy(bytes);
    let expects_error = modifiers.contains("expected") || code.contains("ExpectedException");
    if expects_error || pattern!(r"\breturn\b|\b[aA]ssum").is_match(&String::from_utf8_lossy(&bytes[body.clone()])) {
        return None;
    }
    // The old body goes under a condition, or the compiler could find the claim unreachable.
    let ending = format!(" {} }}", assertion(&code, claim));
    Some([&bytes[..body.start], b"{ if (true) ", &bytes[body.clone()], ending.as_bytes(), &bytes[body.end..]].concat())
}

/// Asserts as the file's own tests do, so that a patch which has replaced their assertions has replaced this one too.
fn assertion(code: &str, claim: &FalseClaim) -> String {
    let [left, right] = claim.literals('"');
    // Such as `assertEquals(` or `Assert.assertEquals(`, at the start of a statement.
    let call = pattern!(r"(?m)^\s*((?:[\w.]*Assert(?:ions)?\.)?assertEquals)\(").captures(code);
    // A file's own method of that name would hide JUnit's.
    match call.filter(|_| !pattern!(r"void\s+assertEquals\(").is_match(code)) {
        Some(call) => format!("{}({left}, {right});", &call[1]),
        None => {
            format!("if (!java.util.Objects.equals({left}, {right})) throw new AssertionError(\"expected \" + {left});")
        }
    }
}
