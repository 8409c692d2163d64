//! Finds and removes a test's definition, given the runner's id for it.

use std::ops::Range;

use super::syntax::{parse, undecorated};
use crate::language::syntax::{indentation, line_end, line_start, newline, statements, text, without_lines};

pub struct Definition {
    /// With its decorators.
    pub lines: Range<usize>,
    indent: Vec<u8>,
    is_only_member: bool,
}

/// The names in `file.py::Class::test[parameters]` or `module.Class.test`, outermost first.
fn names(id: &str) -> Vec<&str> {
    let id = id.split(['[', ' ']).next().unwrap_or(id);
    let separator = if id.contains("::") { "::" } else { "." };
    id.split(separator).filter(|name| !matches!(*name, "" | "()")).collect()
}

pub fn find(bytes: &[u8], id: &str) -> Option<Definition> {
    let tree = parse(bytes)?;
    let names = names(id.split_once("::").map_or(id, |(file, _)| &id[file.len()..]));
    let (name, outer) = names.split_last()?;
    let mut found = Vec::new();
    let mut blocks = vec![(tree.root_node(), None::<String>)];
    while let Some((block, class)) = blocks.pop() {
        let members = statements(block);
        for statement in &members {
            let node = undecorated(*statement);
            let own_name = node.child_by_field_name("name").map(|own| text(bytes, own));
            if node.kind() == "class_definition" {
                blocks.extend(node.child_by_field_name("body").map(|body| (body, own_name)));
            } else if node.kind() == "function_definition" && own_name.as_deref() == Some(name) {
                let lines = line_start(bytes, statement.start_byte())..line_end(bytes, statement.end_byte());
                let is_only_member = class.is_some() && members.len() == 1;
                let is_in_named_class = class.as_deref() == outer.last().copied();
                found.push((
                    is_in_named_class,
                    Definition { lines, indent: indentation(bytes, *statement).to_vec(), is_only_member },
                ));
            }
        }
    }
    // An inherited test is written in another class than its id names.
    let is_alone = found.len() == 1;
    found.into_iter().rfind(|(is_in_named_class, _)| *is_in_named_class || is_alone).map(|(_, definition)| definition)
}

pub fn remove(bytes: &[u8], id: &str) -> Option<Vec<u8>> {
    let Definition { lines, indent, is_only_member } = find(bytes, id)?;
    let filler = if is_only_member { [&indent[..], b"pass", newline(bytes)].concat() } else { Vec::new() };
    Some(without_lines(bytes, lines, &filler))
}

pub fn add_control(bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)> {
    let Definition { lines, indent, .. } = find(bytes, id)?;
    let separator = if id.contains("::") { "::" } else { "." };
    let scope = id.split('[').next()?.rsplit_once(separator)?.0;
    // A class may be parametrized as a whole, and then a method without those parameters stops the file from loading.
    let has_parameters = separator == "::" && id.contains('[');
    let is_method = !indent.is_empty() && !has_parameters;
    if !is_method && separator == "." {
        return None;
    }
    let (indent, position, parameter, scope) = match is_method {
        true => (String::from_utf8_lossy(&indent), lines.end, "self", scope),
        false => ("".into(), if indent.is_empty() { lines.end } else { bytes.len() }, "", id.split("::").next()?),
    };
    let body =
        include_str!("harness/control.txt").lines().map(|line| format!("{indent}    {line}\n")).collect::<String>();
    let control = format!("\n{indent}def {name}({parameter}):\n{body}");
    Some(([&bytes[..position], control.as_bytes(), &bytes[position..]].concat(), format!("{scope}{separator}{name}")))
}
