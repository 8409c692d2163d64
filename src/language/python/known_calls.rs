//! Finds the calls with constant arguments in a test file, and writes a driver that repeats them.

use std::collections::BTreeMap;

use serde_json::json;
use tree_sitter::Node;

use super::syntax::parse;
use crate::language::syntax::{descendants, node_text, statements};
use crate::language::{Argument, ArgumentKind, DerivedDriver, KnownCall};
use crate::record::Layout;
use crate::text::pattern;
use crate::tree::Tree;

/// What one of a test file's variables stands for: a module, and the name to take from it, if any.
struct Imported {
    module: String,
    member: Option<String>,
}

pub fn find(tree: &Tree, layout: &Layout, test_file: &str) -> Vec<KnownCall> {
    let Some(bytes) = tree.get(test_file).map(|file| file.bytes()) else { return Vec::new() };
    let Some(syntax) = parse(bytes) else { return Vec::new() };
    let mut imported = imported_variables(bytes, syntax.root_node());
    imported.retain(|_, variable| is_own_module(tree, layout, &variable.module));

    let mut calls = Vec::new();
    // Nodes come in the order in which they are written, so this has each variable's latest value.
    let mut constants: BTreeMap<String, Option<Argument>> = BTreeMap::new();
    for node in descendants(syntax.root_node()) {
        if node.kind() == "assignment"
            && let Some(name) = node.child_by_field_name("left")
        {
            let value = node.child_by_field_name("right").and_then(|value| constant(bytes, value));
            constants.insert(node_text(bytes, name), value);
        }
        if node.kind() == "call" {
            calls.extend(known_call(bytes, node, &imported, &constants));
        }
    }
    calls
}

fn imported_variables(bytes: &[u8], root: Node) -> BTreeMap<String, Imported> {
    let mut variables = BTreeMap::new();
    for statement in
        descendants(root).filter(|node| matches!(node.kind(), "import_statement" | "import_from_statement"))
    {
        let from_module = statement.child_by_field_name("module_name").map(|module| node_text(bytes, module));
        for imported in statement.children_by_field_name("name", &mut statement.walk()) {
            let name = node_text(bytes, imported.child_by_field_name("name").unwrap_or(imported));
            let variable = node_text(bytes, imported.child_by_field_name("alias").unwrap_or(imported));
            let meaning = match &from_module {
                Some(module) => Imported { module: module.clone(), member: Some(name) },
                None => Imported { module: name, member: None },
            };
            variables.insert(variable, meaning);
        }
    }
    variables
}

fn is_own_module(tree: &Tree, layout: &Layout, module: &str) -> bool {
    let stem = module.replace('.', "/");
    let endings = [format!("/{stem}.py"), format!("/{stem}/__init__.py")];
    tree.paths().any(|path| layout.is_source(path) && endings.iter().any(|ending| format!("/{path}").ends_with(ending)))
}

fn known_call(
    bytes: &[u8],
    call: Node,
    imported: &BTreeMap<String, Imported>,
    constants: &BTreeMap<String, Option<Argument>>,
) -> Option<KnownCall> {
    let callee = node_text(bytes, call.child_by_field_name("function")?);
    if !pattern!(r"^[\w.]+$").is_match(&callee) {
        return None;
    }
    // After `import a.b`, the variable is written with a dot too.
    let dotted_callee = format!("{callee}.");
    let (name, variable) = imported.iter().rfind(|(name, _)| dotted_callee.starts_with(&format!("{name}.")))?;
    let mut members = Vec::from_iter(variable.member.clone());
    members.extend(callee[name.len()..].split('.').skip(1).map(str::to_owned));

    let mut arguments = Vec::new();
    for argument in statements(call.child_by_field_name("arguments")?) {
        let value = match argument.kind() {
            "identifier" => constants.get(&node_text(bytes, argument))?.clone(),
            // A keyword argument keeps its name, and is never replaced.
            "keyword_argument" => constant(bytes, argument.child_by_field_name("value")?)
                .map(|_| Argument { code: node_text(bytes, argument), kind: ArgumentKind::Other }),
            _ => constant(bytes, argument),
        };
        arguments.push(value?);
    }
    Some(KnownCall { module: variable.module.clone(), members, arguments })
}

/// The value as an argument, if it is made of literals alone.
fn constant(bytes: &[u8], value: Node) -> Option<Argument> {
    let part_of_a_literal = pattern!(
        r"^(string\w*|concatenated_string|escape_sequence|integer|float|true|false|none|list|tuple|dictionary|pair|comment)$"
    );
    if !descendants(value).filter(Node::is_named).all(|node| part_of_a_literal.is_match(node.kind())) {
        return None;
    }
    let code = node_text(bytes, value);
    let kind = match value.kind() {
        "string" | "concatenated_string" if !pattern!(r"(?i)^r?b").is_match(&code) => ArgumentKind::Text,
        "list" => ArgumentKind::List,
        "dictionary" => ArgumentKind::Mapping,
        _ => ArgumentKind::Other,
    };
    Some(Argument { code, kind })
}

pub fn driver(calls: &[KnownCall]) -> DerivedDriver {
    let mut entries = String::new();
    for call in calls {
        let arguments: Vec<&str> = call.arguments.iter().map(|argument| argument.code.as_str()).collect();
        let module = json!(call.module);
        let members = json!(call.members);
        let arguments = arguments.join(", ");
        entries += &format!("    (find({module}, {members}), lambda: written({arguments})),\n");
    }
    let code = include_str!("harness/derived-driver.txt").replace("    # CALLS\n", &entries);
    DerivedDriver { name: "driver.py", code }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::PathClass;
    use crate::tree::tree_of;

    #[test]
    fn only_calls_of_the_project_with_constant_arguments_are_known() {
        let test = "import json, shop.text\nfrom shop import clean as wash\ndef test_a(name):\n    page = '<b>'\n    \
            wash(page, tags=['b'])\n    wash(name)\n    json.loads('1')\n    shop.text.quote(f'{name}')\n    shop.text.quote('a')\n";
        let tree = tree_of(&[("src/shop/__init__.py", ""), ("src/shop/text.py", ""), ("test_a.py", test)]);
        let layout = Layout { paths: [("src".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let shown = |call: &KnownCall| {
            let arguments: Vec<&str> = call.arguments.iter().map(|argument| argument.code.as_str()).collect();
            format!("{} {}({})", call.module, call.members.join("."), arguments.join(", "))
        };
        let calls: Vec<String> = find(&tree, &layout, "test_a.py").iter().map(shown).collect();
        assert_eq!(calls, ["shop clean('<b>', tags=['b'])", "shop.text quote('a')"]);
    }
}
