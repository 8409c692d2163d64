//! Separates tests from the source that they share a file with, so that either can be taken without the other.

use super::adapter::Language;
use super::segment::{Segment, SegmentKind, TEST_KEY_PREFIX};
use crate::record::Layout;
use crate::tree::Tree;

/// `tree`, with the tests inside its source files as they are in `other`.
pub fn with_embedded_tests_of(language: &dyn Language, layout: &Layout, mut tree: Tree, other: &Tree) -> Tree {
    if !language.embeds_tests() {
        return tree;
    }
    let differing =
        tree.filtered(|path| layout.is_source(path) && language.is_code(path) && tree.get(path) != other.get(path));
    for (path, file) in differing.files() {
        let other_bytes = other.get(path).map_or(&[][..], |file| file.bytes());
        let own_file = SplitFile::new(language, path, file.bytes());
        let other_file = SplitFile::new(language, path, other_bytes);
        tree.write(path, replace_tests(&own_file, &other_file));
    }
    tree
}

/// One version of a file, with its segments sorted into tests and source.
struct SplitFile<'a> {
    bytes: &'a [u8],
    tests: Vec<Segment>,
    source: Vec<Segment>,
}

impl<'a> SplitFile<'a> {
    fn new(language: &dyn Language, path: &str, bytes: &'a [u8]) -> Self {
        let segments = language.segments(path, bytes).unwrap_or_default();
        let (tests, source) = segments.into_iter().partition(|segment| segment.kind == SegmentKind::Test);
        Self { bytes, tests, source }
    }

    fn code_of(&self, segment: &Segment) -> &'a [u8] {
        &self.bytes[segment.range.clone()]
    }

    fn has_test(&self, key: &str) -> bool {
        self.tests.iter().any(|test| test.key == key)
    }

    /// Whether this file's source has a definition of the same name as a test segment.
    fn has_as_source(&self, test: &Segment) -> bool {
        let source_key = test.key.strip_prefix(TEST_KEY_PREFIX);
        self.source.iter().any(|segment| source_key == Some(segment.key.trim_matches('`')))
    }

    /// Whether a test segment's code is one of this file's imports, apart from the attribute that confines it to tests.
    fn has_as_import(&self, test_code: &[u8]) -> bool {
        let mut imports = self.source.iter().filter(|segment| segment.kind == SegmentKind::Import);
        imports.any(|import| test_code.trim_ascii().ends_with(self.code_of(import).trim_ascii()))
    }
}

/// The source of `own`, with the tests of `other`. A test that both have keeps its place, and new ones go to the end.
fn replace_tests(own: &SplitFile, other: &SplitFile) -> Vec<u8> {
    let mut incoming = Vec::new();
    for test in &other.tests {
        // An import that only tests had, and that the source has taken over, must not come back a second time.
        if own.has_test(&test.key) || !own.has_as_import(other.code_of(test)) {
            incoming.push(test);
        }
    }

    let mut outgoing = Vec::new();
    for test in &own.tests {
        // Source that by now only tests use is still source, so it stays unless a test takes its place.
        let was_source = other.has_as_source(test) && !own.has_as_source(test);
        if !was_source || incoming.iter().any(|replacement| replacement.key == test.key) {
            outgoing.push(test);
        }
    }

    let mut result = Vec::new();
    let mut position = 0;
    for test in outgoing {
        append_on_new_line(&mut result, &own.bytes[position..test.range.start]);
        for replacement in incoming.extract_if(.., |candidate| candidate.key == test.key) {
            append_on_new_line(&mut result, other.code_of(replacement));
        }
        position = test.range.end;
    }
    append_on_new_line(&mut result, &own.bytes[position..]);
    for test in incoming {
        append_on_new_line(&mut result, other.code_of(test));
    }
    result
}

fn append_on_new_line(file: &mut Vec<u8>, code: &[u8]) {
    if !code.is_empty() && file.last().is_some_and(|last| *last != b'\n') {
        file.push(b'\n');
    }
    file.extend(code);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::PathClass;
    use crate::tree::tree_of;

    fn spliced(patched: &str, start: &str) -> String {
        let layout = Layout { paths: [("a.rs".to_owned(), PathClass::Source)].into(), ..Layout::default() };
        let rust = crate::language::named("rust").unwrap();
        let patched = tree_of(&[("a.rs", patched)]);
        let start = tree_of(&[("a.rs", start)]);
        with_embedded_tests_of(rust, &layout, patched, &start).text("a.rs").unwrap().into_owned()
    }

    #[test]
    fn what_moves_between_source_and_tests_stays_where_the_patch_put_it() {
        let plain = "use std::io;\nfn a() {}\n";
        let gated = "#[cfg(test)]\nuse std::io;\nfn a() {}\n";
        assert_eq!(spliced(plain, gated), plain);
        assert_eq!(spliced(gated, plain), gated);
        assert_eq!(spliced("fn a() {}\n#[cfg(test)]\nfn a() {}\n", "fn a() {}\n"), "fn a() {}\n");
    }
}
