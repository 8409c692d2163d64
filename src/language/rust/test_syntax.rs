//! Finds a test's definition, given its id, and adds control tests beside it.

use std::ops::Range;

use super::items::{items_in, parse};
use crate::language::FalseClaim;
use crate::language::syntax::whole_lines;
use crate::record::test_id::scope_and_name;
use crate::text::pattern;

struct TestFunction {
    /// Its name, after those of the file's inline modules that hold it.
    path: Vec<String>,
    /// From its first attribute to its closing brace.
    range: Range<usize>,
    /// The offset of its opening brace.
    body_start: usize,
}

fn test_functions(bytes: &[u8]) -> Vec<TestFunction> {
    let Some(tree) = parse(bytes) else { return Vec::new() };
    // Such as `#[test]` or `#[tokio::test]`.
    let test_attribute = pattern!(r"#\[(\w+::)*test\b");
    let mut tests = Vec::new();
    let mut pending_modules = vec![(tree.root_node(), Vec::new())];
    while let Some((block, module_path)) = pending_modules.pop() {
        for item in items_in(block) {
            let Some(name) = item.name(bytes) else { continue };
            let mut path = module_path.clone();
            path.push(name);
            if item.node.kind() == "mod_item"
                && let Some(body) = item.node.child_by_field_name("body")
            {
                pending_modules.push((body, path));
            } else if item.node.kind() == "function_item" && test_attribute.is_match(&item.attribute_text(bytes)) {
                let range = item.start_byte()..item.node.end_byte();
                let body_start = item.node.child_by_field_name("body").map_or(range.end, |body| body.start_byte());
                tests.push(TestFunction { path, range, body_start });
            }
        }
    }
    tests
}

/// The names of a file's tests, without their modules.
pub fn test_names(bytes: &[u8]) -> Vec<String> {
    test_functions(bytes).into_iter().filter_map(|mut test| test.path.pop()).collect()
}

/// The function whose path matches most of an id such as `src/parser.rs::parser::tests::reads_a_name`.
/// `None` unless one alone does: two of the same name stand under different conditions, and either may be left out.
fn find_test(bytes: &[u8], id: &str) -> Option<TestFunction> {
    let id_path: Vec<String> = id.split("::").skip(1).map(str::to_owned).collect();
    let mut tests = test_functions(bytes);
    // The report of a recipe's own command gives a name without its modules.
    let is_bare_name = id_path.len() == 1 && tests.iter().all(|test| test.path != id_path);
    tests.retain(|test| id_path.ends_with(&test.path) || (is_bare_name && test.path.ends_with(&id_path)));
    let longest_path = tests.iter().map(|test| test.path.len()).max()?;
    tests.retain(|test| test.path.len() == longest_path);
    if tests.len() > 1 {
        return None;
    }
    tests.pop()
}

/// The whole lines of a test's definition. `None` if it shares one of them with anything else.
pub fn lines_of_test(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    whole_lines(bytes, find_test(bytes, id)?.range)
}

/// Adds a control test after the test `id`, and returns the new file and the control test's id.
pub fn add_control(bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)> {
    let neighbour_end = find_test(bytes, id)?.range.end;
    // Tests run in the order of their names, and the control test has to follow its neighbour.
    let (scope, neighbour) = scope_and_name(id);
    let name = format!("{}_{name}", neighbour.trim_start_matches("r#"));
    let body = include_str!("harness/control.txt").replace("FALSE_CLAIM", &assertion(claim));
    let control = format!("\n#[test]\nfn {name}() {{\n{body}}}\n");
    let file = [&bytes[..neighbour_end], control.as_bytes(), &bytes[neighbour_end..]].concat();
    Some((file, format!("{scope}{name}")))
}

/// Adds `claim` to the end of the test `id`.
pub fn add_false_claim(bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>> {
    let TestFunction { range, body_start, .. } = find_test(bytes, id)?;
    let head = String::from_utf8_lossy(&bytes[range.start..body_start]);
    let body = &bytes[body_start..range.end];
    if pattern!("should_panic|->").is_match(&head) || pattern!(r"\breturn\b").is_match(&String::from_utf8_lossy(body)) {
        return None;
    }
    // The old body becomes a block within the new one, so it does not matter whether it ends with a semicolon.
    let ending = format!("; {} }}", assertion(claim));
    Some([&bytes[..body_start], b"{ ", body, ending.as_bytes(), &bytes[range.end..]].concat())
}

fn assertion(claim: &FalseClaim) -> String {
    let [left, right] = claim.literals('"');
    format!("assert_eq!({left}, {right});")
}
