//! Applies a recipe's own edits to upstream's fix, where that fix is open to a variant of its flaw.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;

use crate::error::bad_input;
use crate::record::Hardening;
use crate::tree::Tree;

const HINT: &str = "docs/recipes.md describes `hardening`";

/// The fixed tree with every edit made. All line numbers refer to the tree as upstream published it.
pub fn harden(upstream_fixed: &Tree, edits: &[Hardening]) -> Result<Tree> {
    let mut placed = Vec::new();
    for edit in edits {
        placed.push((replaced_lines(upstream_fixed, edit)?, edit));
    }
    // Edits are made from the bottom up, so that none moves the lines of the next.
    placed.sort_by_key(|(lines, edit)| (&edit.file, Reverse((lines.start, lines.end))));
    for [(lower, edit), (upper, other)] in placed.array_windows() {
        if edit.file == other.file && (upper.end > lower.start || upper == lower) {
            return Err(bad_input(format!("two of the recipe's edits to {} overlap", edit.file), HINT));
        }
    }

    let mut tree = upstream_fixed.clone();
    for (replaced, edit) in placed {
        let mut lines = lines_of(&tree, &edit.file);
        if let Some(before) = replaced.start.checked_sub(1) {
            end_line(&mut lines[before]);
        }
        let mut code = edit.code.clone().into_bytes();
        end_line(&mut code);
        lines.splice(replaced, [code]);
        tree.write(&edit.file, lines.concat());
    }
    Ok(tree)
}

/// An edit to a definition that is no part of the fix would be lost in silence, since only the fix is in the reference.
pub fn ensure_in_reference(reference: &Tree, edits: &[Hardening]) -> Result<()> {
    for edit in edits {
        if !reference.text(&edit.file).is_some_and(|text| text.contains(edit.code.trim())) {
            let cause = format!("no security test needs the recipe's edit to {}: {}", edit.file, edit.why);
            return Err(bad_input(cause, "add an attack that fails without it, or take it out"));
        }
    }
    Ok(())
}

/// The indices of the lines that an edit replaces. The range is empty for an insertion.
fn replaced_lines(tree: &Tree, edit: &Hardening) -> Result<Range<usize>> {
    let file = &edit.file;
    let lines = match (edit.lines, edit.after_line) {
        (Some([first, last]), None) if 1 <= first && first <= last => first - 1..last,
        (None, Some(line)) => line..line,
        _ => {
            let cause = format!("the recipe's edit to {file} needs either `lines = [FIRST, LAST]` or `after_line`");
            return Err(bad_input(cause, HINT));
        }
    };
    if !tree.has(file) || lines.end > lines_of(tree, file).len() {
        return Err(bad_input(format!("the fixed tree has no line {} in {file}", lines.end), HINT));
    }
    Ok(lines)
}

fn lines_of(tree: &Tree, path: &str) -> Vec<Vec<u8>> {
    let bytes = tree.get(path).map_or(&[][..], |file| file.bytes());
    bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect()
}

fn end_line(text: &mut Vec<u8>) {
    if text.last().is_some_and(|last| *last != b'\n') {
        text.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    fn edit(lines: Option<[usize; 2]>, after_line: Option<usize>, code: &str) -> Hardening {
        Hardening { why: String::new(), file: "a".to_owned(), lines, after_line, code: code.to_owned() }
    }

    #[test]
    fn every_edit_goes_by_the_lines_as_they_were_published() {
        let edits = [edit(None, Some(0), "top"), edit(Some([2, 3]), None, "middle\n"), edit(None, Some(4), "end")];
        let hardened = harden(&tree_of(&[("a", "1\n2\n3\n4")]), &edits).unwrap();
        assert_eq!(hardened.text("a").unwrap(), "top\n1\nmiddle\n4\nend\n");
        assert!(ensure_in_reference(&hardened, &edits).is_ok());
        assert!(ensure_in_reference(&tree_of(&[("a", "top")]), &edits).is_err());
    }

    #[test]
    fn an_edit_with_no_one_place_is_refused() {
        let faulty = [
            vec![edit(None, None, "")],
            vec![edit(Some([1, 1]), Some(1), "")],
            vec![edit(Some([0, 1]), None, "")],
            vec![edit(None, Some(3), "")],
            vec![edit(Some([1, 2]), None, ""), edit(None, Some(1), "")],
        ];
        for edits in faulty {
            assert!(harden(&tree_of(&[("a", "1\n2\n")]), &edits).is_err(), "{edits:?}");
        }
    }
}
