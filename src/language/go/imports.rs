//! Reads a file's imports, and makes them fit its code after we have edited that. Go refuses an unused import.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::facts::local_declarations;
use super::parse;
use crate::language::syntax::{descendants, line_end, line_ending_of, line_start, node_text, statements, whole_lines};
use crate::text::pattern;

/// One imported package.
#[derive(Clone)]
pub struct Import {
    pub path: String,
    /// The name that the file's code uses. Without an alias it is a guess, since the package itself decides.
    pub name: String,
    /// The import as it is written in a list.
    code: String,
    /// The bytes that have to go in order to remove it.
    range: Range<usize>,
}

pub fn of_root(bytes: &[u8], root: Node) -> Vec<Import> {
    let mut imports = Vec::new();
    for declaration in statements(root).into_iter().filter(|node| node.kind() == "import_declaration") {
        for spec in descendants(declaration).filter(|node| node.kind() == "import_spec") {
            let Some(literal) = spec.child_by_field_name("path") else { continue };
            let path = node_text(bytes, literal).trim_matches(['"', '`']).to_owned();
            let name =
                spec.child_by_field_name("name").map_or_else(|| usual_name(&path), |alias| node_text(bytes, alias));
            let removable = if spec.parent() == Some(declaration) { declaration } else { spec };
            let range = whole_lines(bytes, removable.byte_range()).unwrap_or(removable.byte_range());
            imports.push(Import { path, name, code: node_text(bytes, spec), range });
        }
    }
    imports
}

/// The paths that a file imports. This is quicker than parsing, which matters for a whole repository.
pub fn paths_in(code: &str) -> Vec<&str> {
    let declarations = pattern!(r"(?m)^import\s*(\([^)]*\)|.*)");
    let mut paths = Vec::new();
    for declaration in declarations.find_iter(code) {
        let quoted = pattern!(r#""([^"\s]+)""#).find_iter(declaration.as_str());
        paths.extend(quoted.map(|path| path.as_str().trim_matches('"')));
    }
    paths
}

/// Such as `yaml` for `gopkg.in/yaml.v2`, and `jose` for `example.org/go-jose/v3`.
pub fn usual_name(path: &str) -> String {
    let unversioned = pattern!(r"[./]v\d+$").replace(path, "");
    let last_part = unversioned.rsplit('/').next().unwrap_or_default();
    pattern!(r"^go-|[.-]go$|-").replace_all(last_part, "").into_owned()
}

/// The names that stand before a dot and are no local variable, such as `strings` in `strings.Cut`.
fn qualifiers(bytes: &[u8], root: Node) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for declaration in statements(root) {
        let locals = local_declarations(bytes, declaration);
        for node in descendants(declaration) {
            let qualifier = match node.kind() {
                "selector_expression" => node.child_by_field_name("operand").filter(|part| part.kind() == "identifier"),
                "qualified_type" => node.child_by_field_name("package"),
                _ => None,
            };
            let Some(qualifier) = qualifier else { continue };
            let name = node_text(bytes, qualifier);
            if !locals.iter().any(|local| local.name == name && local.scope.contains(&qualifier.start_byte())) {
                names.insert(name);
            }
        }
    }
    names
}

/// `edited` without the imports that it no longer uses, and with those of `originals` that it lacks.
pub fn matched_to_code(edited: Vec<u8>, originals: &[&[u8]]) -> Vec<u8> {
    // An import that its own file uses by the name that we guessed is one whose name we know.
    let mut known = Vec::new();
    for original in originals {
        let Some(tree) = parse(original) else { continue };
        let used = qualifiers(original, tree.root_node());
        known.extend(of_root(original, tree.root_node()).into_iter().filter(|import| used.contains(&import.name)));
    }
    let Some(tree) = parse(&edited) else { return edited };
    let root = tree.root_node();
    let mut needed = qualifiers(&edited, root);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for import in of_root(&edited, root) {
        let is_used = needed.remove(&import.name);
        if !is_used && known.iter().any(|other| other.code == import.code) {
            edits.push((import.range, String::new()));
        }
    }
    for import in known.iter().filter(|import| needed.remove(&import.name)) {
        edits.push(insertion(&edited, root, import));
    }

    let mut result = edited.clone();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    for (range, text) in edits.into_iter().rev() {
        result.splice(range, text.into_bytes());
    }
    result
}

/// Where a missing import goes, and its text there: into the first list, or else onto a line of its own.
fn insertion(bytes: &[u8], root: Node, import: &Import) -> (Range<usize>, String) {
    let line_ending = String::from_utf8_lossy(line_ending_of(bytes));
    let mut header = statements(root);
    header.retain(|node| matches!(node.kind(), "package_clause" | "import_declaration"));
    let Some(list) = header.iter().find(|node| node.end_position().row > node.start_position().row) else {
        let offset = header.last().map_or(0, |last| line_end(bytes, last.end_byte()));
        return (offset..offset, format!("{line_ending}import {}{line_ending}", import.code));
    };
    // gofmt sorts by path, and by custom the standard library comes first.
    let order = |path: &str| (path.split('/').next().is_some_and(|first| first.contains('.')), path.to_owned());
    let in_list = of_root(bytes, root).into_iter().filter(|other| list.byte_range().contains(&other.range.start));
    let next = in_list.into_iter().find(|other| order(&other.path) > order(&import.path));
    let offset = next.map_or(line_start(bytes, list.end_byte() - 1), |next| next.range.start);
    (offset..offset, format!("\t{}{line_ending}", import.code))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(imports: &[&str], body: &str) -> String {
        let lines: String = imports.iter().map(|import| format!("\t{import}\n")).collect();
        format!("package a\n\nimport (\n{lines})\n\nfunc f() {{\n{body}\n}}\n")
    }

    fn matched(edited: &str, originals: &[&str]) -> String {
        let originals: Vec<&[u8]> = originals.iter().map(|original| original.as_bytes()).collect();
        String::from_utf8(matched_to_code(edited.into(), &originals)).unwrap()
    }

    #[test]
    fn only_an_import_that_is_known_to_be_unused_goes() {
        let all = [r#"_ "embed""#, r#""net/url""#, r#""os""#, r#""example.org/odd-name""#, r#""gopkg.in/yaml.v2""#];
        let original = file(&all, "url := url.Parse(); os.Exit(yaml.N); other.Call()");
        let body = "url := other.Call(); os.Exit(url.Port)";
        assert_eq!(matched(&file(&all, body), &[&original]), file(&[all[0], all[2], all[3]], body));
        assert_eq!(matched(&original, &[&original]), original);
    }

    #[test]
    fn a_missing_import_comes_from_either_original() {
        let new = file(&[r#"p "path""#], "p.Clean()");
        let edited = file(&[r#""os""#, r#""strings""#], "os.Open(p.Clean(strings.X))");
        let expected = file(&[r#""os""#, r#"p "path""#, r#""strings""#], "os.Open(p.Clean(strings.X))");
        assert_eq!(matched(&edited, &[&new]), expected);
        assert_eq!(matched("package a\nvar b = p.X\n", &[&new]), "package a\n\nimport p \"path\"\nvar b = p.X\n");
    }
}
