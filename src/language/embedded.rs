//! Splits tests from the source that they share a file with, so that either can be taken without the other.

use super::{Language, Segment, SegmentKind};
use crate::record::Layout;
use crate::tree::Tree;

/// `tree`, with the tests inside its source files as they are in `other`.
pub fn with_tests_of(language: &dyn Language, layout: &Layout, mut tree: Tree, other: &Tree) -> Tree {
    if !language.embeds_tests() {
        return tree;
    }
    let differing =
        tree.filtered(|path| layout.is_source(path) && language.is_code(path) && tree.get(path) != other.get(path));
    for (path, file) in differing.files() {
        let (own, theirs) = (file.bytes(), other.get(path).map_or(&[][..], |file| file.bytes()));
        let tests = |bytes: &[u8]| -> Vec<Segment> {
            let segments = language.segments(path, bytes).into_iter().flatten();
            segments.filter(|segment| segment.kind == SegmentKind::Test).collect()
        };
        let (mut wanted, mut spliced, mut position) = (tests(theirs), Vec::new(), 0);
        let add = |spliced: &mut Vec<u8>, text: &[u8]| {
            if !text.is_empty() && spliced.last().is_some_and(|last| *last != b'\n') {
                spliced.push(b'\n');
            }
            spliced.extend(text);
        };
        for test in tests(own) {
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
