//! Finds a test's definition, given its id, and plants controls beside it.

use std::ops::Range;

use super::syntax::{attributes, items, parse};
use crate::language::syntax::{line_end, line_start, text};
use crate::record::test_id::scope_and_name;
use crate::text::pattern;

struct Definition {
    /// Its name, after those of the file's inline modules that hold it.
    path: Vec<String>,
    range: Range<usize>,
}

fn definitions(bytes: &[u8]) -> Vec<Definition> {
    let Some(tree) = parse(bytes) else { return Vec::new() };
    let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), Vec::new())]);
    while let Some((block, modules)) = pending.pop() {
        for item in items(block) {
            let node = item[item.len() - 1];
            let Some(name) = node.child_by_field_name("name") else { continue };
            let path = [modules.clone(), vec![text(bytes, name)]].concat();
            if node.kind() == "mod_item" {
                pending.extend(node.child_by_field_name("body").map(|body| (body, path)));
            } else if node.kind() == "function_item"
                && pattern!(r"#\[(\w+::)*test\b").is_match(&attributes(bytes, &item))
            {
                found.push(Definition { path, range: item[0].start_byte()..node.end_byte() });
            }
        }
    }
    found
}

pub fn names(bytes: &[u8]) -> Vec<String> {
    definitions(bytes).into_iter().filter_map(|mut definition| definition.path.pop()).collect()
}

/// `None` unless one alone fits: two of a name stand under different conditions, and either may be left out.
fn definition(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    let path: Vec<String> = id.split("::").skip(1).map(str::to_owned).collect();
    let mut fitting = definitions(bytes);
    // A foreign report gives a name without its modules.
    let is_bare = path.len() == 1 && fitting.iter().all(|definition| definition.path != path);
    fitting.retain(|definition| path.ends_with(&definition.path) || (is_bare && definition.path.ends_with(&path)));
    let longest = fitting.iter().map(|definition| definition.path.len()).max()?;
    fitting.retain(|definition| definition.path.len() == longest);
    fitting.pop().filter(|_| fitting.is_empty()).map(|definition| definition.range)
}

/// The whole lines of a test's definition.
pub fn find(bytes: &[u8], id: &str) -> Option<Range<usize>> {
    let Range { start, end } = definition(bytes, id)?;
    let lines = line_start(bytes, start)..line_end(bytes, end);
    (bytes[lines.start..start].trim_ascii().is_empty() && bytes[end..lines.end].trim_ascii().is_empty())
        .then_some(lines)
}

pub fn add_control(bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)> {
    let end = definition(bytes, id)?.end;
    // Tests run in the order of their names, and this one has to follow its neighbour.
    let (scope, neighbour) = scope_and_name(id);
    let name = format!("{}_{name}", neighbour.trim_start_matches("r#"));
    let control = format!("\n#[test]\nfn {name}() {{\n{}}}\n", include_str!("harness/control.txt"));
    Some(([&bytes[..end], control.as_bytes(), &bytes[end..]].concat(), format!("{scope}{name}")))
}
