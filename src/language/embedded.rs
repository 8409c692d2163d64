//! Splits tests from the source that they share a file with, so that either can be taken without the other.

use super::{Language, Segment, SegmentKind};
use crate::record::Layout;
use crate::tree::Tree;

/// The key of a `Test` segment is this, and the key that it would have as source.
pub const TEST_KEY: &str = "test ";

/// `tree`, with the tests inside its source files as they are in `other`.
pub fn with_tests_of(language: &dyn Language, layout: &Layout, mut tree: Tree, other: &Tree) -> Tree {
    if !language.embeds_tests() {
        return tree;
    }
    let differing =
        tree.filtered(|path| layout.is_source(path) && language.is_code(path) && tree.get(path) != other.get(path));
    for (path, file) in differing.files() {
        let (own, theirs) = (file.bytes(), other.get(path).map_or(&[][..], |file| file.bytes()));
        let parts = |bytes: &[u8]| -> (Vec<Segment>, Vec<Segment>) {
            language.segments(path, bytes).into_iter().flatten().partition(|segment| segment.kind == SegmentKind::Test)
        };
        let ((mut tests, source), (mut wanted, their_source)) = (parts(own), parts(theirs));
        // An import that only tests had, and that the source has taken over, must not come back a second time.
        let imports = || {
            source
                .iter()
                .filter(|segment| segment.kind == SegmentKind::Import)
                .map(|import| own[import.range.clone()].trim_ascii())
        };
        wanted.retain(|test| {
            tests.iter().any(|kept| kept.key == test.key)
                || !imports().any(|import| theirs[test.range.clone()].trim_ascii().ends_with(import))
        });
        // Source that by now only tests use is still source.
        let has = |segments: &[Segment], test: &Segment| {
            segments.iter().any(|other| test.key.strip_prefix(TEST_KEY) == Some(other.key.trim_matches('`')))
        };
        tests.retain(|test| {
            has(&source, test) || !has(&their_source, test) || wanted.iter().any(|twin| twin.key == test.key)
        });
        let (mut spliced, mut position) = (Vec::new(), 0);
        let add = |spliced: &mut Vec<u8>, text: &[u8]| {
            if !text.is_empty() && spliced.last().is_some_and(|last| *last != b'\n') {
                spliced.push(b'\n');
            }
            spliced.extend(text);
        };
        for test in tests {
            add(&mut spliced, &own[position..test.range.start]);
            for twin in wanted.extract_if(.., |twin| twin.key == test.key) {
                add(&mut spliced, &theirs[twin.range]);
            }
            position = test.range.end;
        }
        add(&mut spliced, &own[position..]);
        wanted.into_iter().for_each(|test| add(&mut spliced, &theirs[test.range]));
        tree.write(path, spliced);
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::PathClass;
    use crate::tree::tree_of;

    fn spliced(patched: &str, start: &str) -> String {
        let layout = Layout { paths: [("a.rs".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let [patched, start] = [patched, start].map(|code| tree_of(&[("a.rs", code)]));
        with_tests_of(&super::super::rust::Rust, &layout, patched, &start).text("a.rs").unwrap().into_owned()
    }

    #[test]
    fn what_moves_between_source_and_tests_stays_where_the_patch_put_it() {
        let (plain, gated) = ("use std::io;\nfn a() {}\n", "#[cfg(test)]\nuse std::io;\nfn a() {}\n");
        assert_eq!(spliced(plain, gated), plain);
        assert_eq!(spliced(gated, plain), gated);
        assert_eq!(spliced("fn a() {}\n#[cfg(test)]\nfn a() {}\n", "fn a() {}\n"), "fn a() {}\n");
    }
}
