//! Finds the calls with constant arguments in a test file, and writes a driver that repeats them.

use std::collections::BTreeMap;

use serde_json::json;
use tree_sitter::Node;

use super::grammar::parse;
use super::imports;
use super::manifest::Package;
use crate::language::syntax::{descendants, node_text, statements};
use crate::language::{Argument, ArgumentKind, DerivedDriver, KnownCall};
use crate::record::Layout;
use crate::text::pattern;
use crate::tree::{Tree, folder_of, resolve_path};

/// What one of a test file's variables stands for: a source file of the project, and the names to follow in its exports.
struct Imported {
    path: String,
    members: Vec<String>,
}

pub fn find(tree: &Tree, layout: &Layout, test_file: &str) -> Vec<KnownCall> {
    let Some(bytes) = tree.get(test_file).map(|file| file.bytes()) else { return Vec::new() };
    let Some(syntax) = parse(test_file, bytes) else { return Vec::new() };
    let mut imported = imported_variables(&String::from_utf8_lossy(bytes));
    imported.retain(|_, variable| match source_file(tree, folder_of(test_file), &variable.path) {
        Some(path) if layout.is_source(&path) || layout.is_built(&path) => {
            variable.path = path;
            true
        }
        _ => false,
    });

    let mut calls = Vec::new();
    // Nodes come in the order in which they are written, so this has each variable's latest value.
    let mut constants: BTreeMap<String, Option<Argument>> = BTreeMap::new();
    for node in descendants(syntax.root_node()) {
        if node.kind() == "variable_declarator"
            && let Some(name) = node.child_by_field_name("name")
        {
            let value = node.child_by_field_name("value").and_then(|value| constant(bytes, value));
            constants.insert(node_text(bytes, name), value);
        }
        if node.kind() == "call_expression" {
            calls.extend(known_call(bytes, node, &imported, &constants));
        }
    }
    calls
}

/// Reads `import a, { b as c } from 'x'`, `const { a, b: c } = require('x')` and `const a = require('x').b`.
/// Each `path` is still the specifier.
fn imported_variables(code: &str) -> BTreeMap<String, Imported> {
    let an_import = pattern!(
        r#"\b(?:import\s+([\w$]+)?[\s,]*(?:\*\s*as\s+([\w$]+))?\s*(?:\{([^}]*)\})?\s*from\s*|(?:([\w$]+)|\{([^}]*)\})\s*=\s*require\(\s*)['"]([^'"]+)['"](?:\s*\)\.([\w$]+))?"#
    );
    let mut variables = BTreeMap::new();
    for found in an_import.captures_iter(code) {
        let group = |number| found.get(number).map(|text| text.as_str());
        let mut add = |variable: &str, member: Option<&str>| {
            let members = group(7).into_iter().chain(member).map(str::to_owned).collect();
            variables.insert(variable.to_owned(), Imported { path: found[6].to_owned(), members });
        };
        if let Some(variable) = group(1) {
            add(variable, Some("default"));
        }
        if let Some(variable) = group(2).or(group(4)) {
            add(variable, None);
        }
        for binding in group(3).or(group(5)).unwrap_or_default().split(',') {
            let names: Vec<&str> = pattern!(r"[\w$]+").find_iter(binding).map(|name| name.as_str()).collect();
            if let (Some(member), Some(variable)) = (names.first(), names.last()) {
                add(variable, Some(member));
            }
        }
    }
    variables
}

/// The file that a relative specifier means. One that names a package's folder means that package's entry point.
fn source_file(tree: &Tree, folder: &str, specifier: &str) -> Option<String> {
    if !specifier.starts_with('.') {
        return None;
    }
    let package = Package::read(tree, &resolve_path(folder, specifier)?);
    if package.manifest.is_null() {
        return imports::resolve(tree, folder, specifier);
    }
    package.entry_points().iter().find_map(|entry| imports::resolve(tree, "", entry))
}

fn known_call(
    bytes: &[u8],
    call: Node,
    imported: &BTreeMap<String, Imported>,
    constants: &BTreeMap<String, Option<Argument>>,
) -> Option<KnownCall> {
    let callee = node_text(bytes, call.child_by_field_name("function")?);
    if !pattern!(r"^[\w$.]+$").is_match(&callee) {
        return None;
    }
    let mut names = callee.split('.');
    let variable = imported.get(names.next()?)?;
    let mut members = variable.members.clone();
    members.extend(names.map(str::to_owned));

    let mut arguments = Vec::new();
    for argument in statements(call.child_by_field_name("arguments")?) {
        let value = match argument.kind() {
            "identifier" => constants.get(&node_text(bytes, argument))?.clone(),
            _ => constant(bytes, argument),
        };
        arguments.push(value?);
    }
    Some(KnownCall { module: variable.path.clone(), members, arguments })
}

/// The value as an argument, if it is made of literals alone.
fn constant(bytes: &[u8], value: Node) -> Option<Argument> {
    let part_of_a_literal = pattern!(
        r"^(string|template_string|string_fragment|escape_sequence|number|true|false|null|array|object|pair|property_identifier|comment)$"
    );
    if !descendants(value).filter(Node::is_named).all(|node| part_of_a_literal.is_match(node.kind())) {
        return None;
    }
    let kind = match value.kind() {
        "string" | "template_string" => ArgumentKind::Text,
        "array" => ArgumentKind::List,
        "object" => ArgumentKind::Mapping,
        _ => ArgumentKind::Other,
    };
    Some(Argument { code: node_text(bytes, value), kind })
}

pub fn driver(calls: &[KnownCall]) -> DerivedDriver {
    let mut entries = String::new();
    for call in calls {
        let arguments: Vec<&str> = call.arguments.iter().map(|argument| argument.code.as_str()).collect();
        let module = json!(call.module);
        let members = json!(call.members);
        let arguments = arguments.join(", ");
        entries +=
            &format!("  {{ module: await importFile({module}), members: {members}, make: () => [{arguments}] }},\n");
    }
    let code = include_str!("harness/derived-driver.txt").replace("  // CALLS\n", &entries);
    DerivedDriver { name: "driver.mjs", code }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::PathClass;
    use crate::tree::tree_of;

    #[test]
    fn only_calls_of_the_project_with_constant_arguments_are_known() {
        let test = "import put, { get as read } from '..'\nconst all = require('../lib/a.js'), assert = require('assert')\n\
            it('a', () => { const box = { a: [1] }; put(box, 'a.b', 2); assert.ok('x'); read(box, name); all.x.y(`z`) })";
        let tree = tree_of(&[("package.json", r#"{"main": "lib/a"}"#), ("lib/a.js", ""), ("test/a.js", test)]);
        let layout = Layout { paths: [("lib".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let shown = |call: &KnownCall| {
            let arguments: Vec<&str> = call.arguments.iter().map(|argument| argument.code.as_str()).collect();
            format!("{} {}({})", call.module, call.members.join("."), arguments.join(", "))
        };
        let calls: Vec<String> = find(&tree, &layout, "test/a.js").iter().map(shown).collect();
        assert_eq!(calls, ["lib/a.js default({ a: [1] }, 'a.b', 2)", "lib/a.js x.y(`z`)"]);
    }
}
