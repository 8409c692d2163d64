//! Variations that are as secure as the reference, and differ only in what no solver could have been told.

use std::collections::{BTreeMap, BTreeSet};

use super::editor::{FixSite, MAX_PER_KIND, ReferenceEditor, Variation, code_before};
use crate::language::SiteKind;
use crate::text::pattern;

/// The reference with other messages, other kinds of error, and other names. `test_code` is the text of the test files.
pub fn secure_rewrites(editor: &ReferenceEditor, test_code: &str) -> Vec<Variation> {
    let mut rewrites = Vec::new();
    rewrites.extend(with_other_messages(editor));
    rewrites.extend(with_other_error_kinds(editor));
    rewrites.extend(with_other_names(editor, test_code));
    rewrites
}

/// Rewords every message that the project's source did not have before the fix.
fn with_other_messages(editor: &ReferenceEditor) -> Option<Variation> {
    let project = editor.project;
    let source_files = project.vulnerable.files().filter(|(path, _)| project.layout.is_source(path));
    let old_sources: Vec<_> = source_files.map(|(_, file)| file.text()).collect();
    let mut edits = Vec::new();
    for message in editor.new_sites(SiteKind::Message) {
        if !old_sources.iter().any(|source| source.contains(&message.text)) {
            edits.push(message.replace_with(reword(&message.text)));
        }
    }
    editor.apply("with other error messages", edits)
}

/// Turns each word of a message into "no".
fn reword(message: &str) -> String {
    // Group 1 is what has to stay: a placeholder (`%s`, `%(name)d`, `{name}`) or an escape (`\n`, `\x1b`, `\N{...}`).
    let kept_or_word = pattern!(r"(%(?:\(\w+\))?[-+#\d.]*\w|\{[^}]*\}|\\(?:[NU]\S*|[xu][0-9a-fA-F]*|.))|[A-Za-z]+");
    let replacement = |found: &regex::Captures| found.get(1).map_or("no", |kept| kept.as_str()).to_owned();
    kept_or_word.replace_all(message, replacement).into_owned()
}

/// Swaps each kind of error that the fix was free to choose.
///
/// A kind is part of the interface if the changed code already raised it, or said so. Nor may one be changed that the
/// code itself catches.
fn with_other_error_kinds(editor: &ReferenceEditor) -> Option<Variation> {
    let old_definitions: Vec<_> =
        editor.changes.list.iter().filter_map(|change| code_before(editor.project, change)).collect();
    let mut edits = Vec::new();
    for error in editor.new_sites(SiteKind::ErrorKind) {
        let was_raised = old_definitions.iter().any(|code| mentions_outside_handlers(code, &error.text));
        if was_raised || is_caught_in_its_file(editor, error) {
            continue;
        }
        if let Some(other_kind) = editor.dialect.standard_errors.iter().find(|kind| **kind != error.text) {
            edits.push(error.replace_with(*other_kind));
        }
    }
    editor.apply("with another kind of error", edits)
}

fn mentions_outside_handlers(code: &str, error_kind: &str) -> bool {
    let handler_line = pattern!(r"^\s*(except|catch)\b");
    let other_lines = code.lines().filter(|line| !handler_line.is_match(line));
    other_lines.flat_map(|line| pattern!(r"\w+").find_iter(line)).any(|word| word.as_str() == error_kind)
}

fn is_caught_in_its_file(editor: &ReferenceEditor, error: &FixSite) -> bool {
    // As in `except (KeyError, ValueError)` or `instanceof TypeError`.
    let handler = pattern!(r"(?m)^\s*except\b[^:]*|instanceof \w+");
    let code = editor.reference.text(&error.path).unwrap_or_default();
    handler.find_iter(&code).any(|found| found.as_str().contains(&error.text))
}

/// One variation for each name that the fix coins. Only a name that the tests mention can matter to them.
fn with_other_names(editor: &ReferenceEditor, test_code: &str) -> Vec<Variation> {
    let words_in_tests: BTreeSet<&str> = pattern!(r"[\w$]+").find_iter(test_code).map(|word| word.as_str()).collect();
    let mut sites_by_name: BTreeMap<&str, Vec<&FixSite>> = BTreeMap::new();
    for site in &editor.sites {
        if matches!(site.kind, SiteKind::Name { .. }) {
            sites_by_name.entry(&site.text).or_default().push(site);
        }
    }
    sites_by_name.retain(|name, sites| words_in_tests.contains(name) && can_be_renamed(editor, name, sites));

    let mut variations = Vec::new();
    for (name, sites) in sites_by_name.into_iter().take(MAX_PER_KIND) {
        let edits = sites.into_iter().map(|site| site.replace_with(format!("{name}2"))).collect();
        variations.extend(editor.apply(format!("with another name for `{name}`"), edits));
    }
    variations
}

/// Whether changing a name at these sites leaves the code's behaviour as it is.
fn can_be_renamed(editor: &ReferenceEditor, name: &str, sites: &[&FixSite]) -> bool {
    let is_defined_by_fix = sites.iter().any(|site| site.kind == SiteKind::Name { is_defined_here: true });
    // A name that the fix never uses itself may be a hook that something else calls, and so is one like `__eq__`.
    let may_be_hook = sites.len() <= 1 || name.ends_with("__");
    editor.changes.new_names.contains(name)
        && is_defined_by_fix
        && !may_be_hook
        && !sites.iter().any(|site| is_quoted_in(editor, &site.path, name))
}

/// A name that also occurs as a string may be looked up by that string.
fn is_quoted_in(editor: &ReferenceEditor, path: &str, name: &str) -> bool {
    let Some(code) = editor.reference.text(path) else { return false };
    code.contains(&format!("\"{name}\"")) || code.contains(&format!("'{name}'"))
}
