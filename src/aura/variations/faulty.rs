//! Variations that a good suite rejects: fixes that are incomplete, and code that does not work.

use std::collections::BTreeSet;

use super::editor::{Edit, FixSite, MAX_PER_KIND, ReferenceEditor, Variation};
use crate::analysis::Change;
use crate::language::{Segment, SegmentKind, SiteKind};
use crate::text::{shortened, some_of};

const MAX_QUOTED_GUARD_BYTES: usize = 120;

/// A function of the reference.
struct Function<'a> {
    path: &'a str,
    segment: &'a Segment,
}

/// The fix without one of its changed definitions, or without one of its guards.
pub fn partial_fixes(editor: &ReferenceEditor) -> Vec<Variation> {
    let mut variations = with_one_change_undone(editor);
    let new_guards = editor.sites.iter().filter(|site| site.is_new && matches!(site.kind, SiteKind::Guard { .. }));
    variations.extend(with_each_guard_replaced(
        editor,
        new_guards,
        editor.dialect.false_condition,
        "without its guard",
    ));
    variations
}

/// Code that stops the attack by not working.
pub fn degenerate_fixes(editor: &ReferenceEditor) -> Vec<Variation> {
    let mut variations = Vec::new();
    variations.extend(always_refusing(editor));
    if let Some(early_return) = editor.dialect.return_statement {
        variations.extend(with_first_statement(editor, &feature_functions(editor), early_return, "does nothing"));
    }
    let raising_guards = editor.new_sites(SiteKind::Guard { raises: true });
    let always = editor.dialect.true_condition;
    variations.extend(with_each_guard_replaced(editor, raising_guards, always, "refuses whatever reaches"));
    variations
}

/// Code in which the feature raises an error, whatever its input.
pub fn always_refusing(editor: &ReferenceEditor) -> Option<Variation> {
    with_first_statement(editor, &feature_functions(editor), editor.dialect.raise_statement, "always refuses")
}

/// Code that ends the process as soon as the feature is reached. `masked` names what else is part of the feature.
pub fn exiting_on_entry(editor: &ReferenceEditor, masked: &[String]) -> Option<Variation> {
    let mut functions = feature_functions(editor);
    for (path, segment) in editor.changes.new_code.segments() {
        let is_masked = segment.symbol.as_ref().is_some_and(|symbol| masked.contains(&format!("{path}: {symbol}")));
        if is_masked && segment.kind == SegmentKind::Function {
            functions.push(Function { path, segment });
        }
    }
    let names: BTreeSet<_> = functions.iter().filter_map(|function| function.segment.symbol.as_ref()).collect();
    with_first_statement(editor, &functions, editor.dialect.abort_statement, &some_of(names, 3))
}

fn with_one_change_undone(editor: &ReferenceEditor) -> Vec<Variation> {
    let changes = &editor.changes;
    let modified = changes.matching(|change| change.is_substantial() && change.old.is_some() && change.new.is_some());
    // Undoing the only change would just give the vulnerable code again.
    if modified.len() <= 1 {
        return Vec::new();
    }
    let mut variations = Vec::new();
    for index in modified.iter().take(MAX_PER_KIND) {
        let mut others = changes.matching(|_| true);
        others.remove(index);
        let label = format!("without its change to {}", changes.list[*index].label());
        variations.push(Variation { label, tree: changes.tree_with(&others) });
    }
    variations
}

/// One variation for each guard, in which its condition is `condition`.
fn with_each_guard_replaced<'a>(
    editor: &ReferenceEditor,
    guards: impl Iterator<Item = &'a FixSite>,
    condition: &str,
    label_start: &str,
) -> Vec<Variation> {
    let vary = |guard: &FixSite| {
        let code = shortened(&guard.text, MAX_QUOTED_GUARD_BYTES);
        let on_one_line = code.split_whitespace().collect::<Vec<_>>().join(" ");
        editor.apply(format!("{label_start} `{on_one_line}` in {}", guard.path), vec![guard.replace_with(condition)])
    };
    guards.filter_map(vary).take(MAX_PER_KIND).collect()
}

/// The functions that the fix changes, and those that use a constant that it changes.
fn feature_functions<'a>(editor: &'a ReferenceEditor) -> Vec<Function<'a>> {
    let changes = &editor.changes;
    let substantial: Vec<&Change> =
        changes.list.iter().filter(|change| change.is_substantial() && !change.is_whole_file).collect();
    // What the fix adds are helpers for the rest of it. If there is no rest, the additions override something.
    let only_adds = substantial.iter().all(|change| change.old.is_none());

    let mut functions = Vec::new();
    for change in substantial {
        let Some(segment) = &change.new else { continue };
        let is_helper = change.old.is_none() && !only_adds;
        if is_helper {
            continue;
        }
        let path = change.path.as_str();
        if segment.kind == SegmentKind::Constant {
            functions.extend(changes.new_code.users((path, segment)).map(|(path, segment)| Function { path, segment }));
        }
        functions.push(Function { path, segment });
    }
    functions.retain(|function| function.segment.kind == SegmentKind::Function);
    functions
}

/// The reference with `statement` at the start of each of these functions.
fn with_first_statement(
    editor: &ReferenceEditor,
    functions: &[Function],
    statement: &str,
    label: &str,
) -> Option<Variation> {
    // A set, since a function may be listed twice.
    let mut insertions = BTreeSet::new();
    for Function { path, segment } in functions {
        let Some(file) = editor.reference.get(path) else { continue };
        if let Some((position, text)) = editor.dialect.insertion_at_entry(path, file.bytes(), segment, statement) {
            insertions.insert((*path, position, text));
        }
    }
    let edits = insertions.into_iter().map(|(path, position, text)| Edit { path, range: position..position, text });
    editor.apply(label, edits.collect())
}
