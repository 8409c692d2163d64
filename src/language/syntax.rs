//! What every adapter needs to cut a file into segments with tree-sitter.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::segment::{Segment, SegmentKind};
use crate::record::Digest;
use crate::text::pattern;

/// How many syntax trees each thread remembers.
const MAX_CACHED_TREES: usize = 4;

struct ParsedFile {
    bytes: Vec<u8>,
    tree: tree_sitter::Tree,
}

thread_local! {
    /// The files that this thread parsed last, with the most recently used one first.
    static RECENTLY_PARSED: RefCell<Vec<ParsedFile>> = const { RefCell::new(Vec::new()) };
}

/// Parses a file. The last few results are cached, since callers ask about hundreds of tests in a row, in one file or
/// in its two versions.
pub fn parse(grammar: tree_sitter::Language, bytes: &[u8]) -> Option<tree_sitter::Tree> {
    RECENTLY_PARSED.with_borrow_mut(|recent| {
        let parsed = match recent.iter().position(|file| file.bytes == bytes && *file.tree.language() == grammar) {
            Some(index) => recent.remove(index),
            None => {
                let mut parser = Parser::new();
                parser.set_language(&grammar).ok()?;
                ParsedFile { bytes: bytes.to_vec(), tree: parser.parse(bytes, None)? }
            }
        };
        let tree = parsed.tree.clone();
        recent.insert(0, parsed);
        recent.truncate(MAX_CACHED_TREES);
        Some(tree)
    })
}

/// A node's code, given the bytes of its file.
pub fn node_text(bytes: &[u8], node: Node) -> String {
    String::from_utf8_lossy(&bytes[node.byte_range()]).into_owned()
}

/// All of a node's children, punctuation and comments included.
pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// A node's children without punctuation, keywords and comments.
pub fn statements(block: Node) -> Vec<Node> {
    block.named_children(&mut block.walk()).filter(|node| !node.kind().ends_with("comment")).collect()
}

/// A node and all beneath it, in the order in which they are written.
pub fn descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(children(next).into_iter().rev());
        Some(next)
    })
}

/// The offset at which the line that holds `position` starts.
pub fn line_start(bytes: &[u8], position: usize) -> usize {
    match bytes[..position].iter().rposition(|byte| *byte == b'\n') {
        Some(line_feed) => line_feed + 1,
        None => 0,
    }
}

/// The offset just past the first line feed at or after `position`, or else the end of the file.
pub fn line_end(bytes: &[u8], position: usize) -> usize {
    match bytes[position..].iter().position(|byte| *byte == b'\n') {
        Some(distance) => position + distance + 1,
        None => bytes.len(),
    }
}

/// The spaces and tabs that begin the line on which a node starts.
pub fn indentation<'a>(bytes: &'a [u8], node: Node) -> &'a [u8] {
    let line = &bytes[line_start(bytes, node.start_byte())..];
    let width = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    &line[..width]
}

/// The line ending that a file uses, going by its first line.
pub fn line_ending_of(bytes: &[u8]) -> &'static [u8] {
    let first_line = &bytes[..line_end(bytes, 0)];
    if first_line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" }
}

/// The text in a range, with `indent` taken off each line, and no white space at the end of a line or around the whole.
pub fn dedented(bytes: &[u8], range: Range<usize>, indent: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[range]);
    let indent = String::from_utf8_lossy(indent);
    let lines: Vec<&str> = text.lines().map(|line| line.strip_prefix(&*indent).unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim().to_owned()
}

/// A file with `filler` in place of some whole lines.
/// The blank lines before them go too, or the gap would show where they stood.
pub fn without_lines(bytes: &[u8], lines: Range<usize>, filler: &[u8]) -> Vec<u8> {
    let previous_code_end = bytes[..lines.start].trim_ascii_end().len();
    let cut_start = if previous_code_end == 0 { 0 } else { line_end(bytes, previous_code_end) };
    [&bytes[..cut_start], filler, &bytes[lines.end..]].concat()
}

/// What an adapter has found in one segment's code. The sets of names become the `Segment` fields of the same names.
#[derive(Default)]
pub struct CodeFacts {
    pub defines: BTreeSet<String>,
    pub uses: BTreeSet<String>,
    pub external_uses: BTreeSet<String>,
    /// The code's tokens, without all that cannot change what it does. They are hashed into `Segment::behaviour_hash`.
    pub tokens: Vec<u8>,
}

/// Collects a file's segments. Each starts where the last one ended, so that together they cover every byte.
pub struct SegmentCollector<'a> {
    pub bytes: &'a [u8],
    segments: Vec<Segment>,
    key_counts: BTreeMap<String, usize>,
}

impl<'a> SegmentCollector<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, segments: Vec::new(), key_counts: BTreeMap::new() }
    }

    /// The offset at which the next segment starts.
    pub fn position(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.range.end)
    }

    /// Adds a segment that reaches up to `end`, and returns it so that the caller can set its remaining fields.
    pub fn push(
        &mut self,
        key: String,
        kind: SegmentKind,
        end: usize,
        parent: Option<&str>,
        facts: CodeFacts,
    ) -> &mut Segment {
        let key = self.unique_key(key);
        let start = self.position();
        self.segments.push(Segment {
            key,
            kind,
            symbol: None,
            parent: parent.map(str::to_owned),
            range: start..end.max(start),
            is_private: false,
            defines: facts.defines,
            uses: facts.uses,
            external_uses: facts.external_uses,
            behaviour_hash: Digest::of(&facts.tokens),
            stub: None,
        });
        self.segments.last_mut().expect("one was just pushed")
    }

    /// Numbers a key from its second use on, as in `size #2`. Overloads and property setters repeat a name.
    fn unique_key(&mut self, key: String) -> String {
        let count = self.key_counts.entry(key.clone()).or_default();
        *count += 1;
        if *count == 1 { key } else { format!("{key} #{count}") }
    }

    /// The segments, with a last one for any bytes that are left over.
    pub fn finish(mut self) -> Vec<Segment> {
        if self.position() < self.bytes.len() {
            self.push("end".to_owned(), SegmentKind::Other, self.bytes.len(), None, CodeFacts::default());
        }
        self.segments
    }
}

/// The whole lines of a definition. `None` if it shares one of them with other code.
pub fn whole_lines(bytes: &[u8], definition: Range<usize>) -> Option<Range<usize>> {
    let lines = line_start(bytes, definition.start)..line_end(bytes, definition.end);
    let before = bytes[lines.start..definition.start].trim_ascii();
    let after = bytes[definition.end..lines.end].trim_ascii();
    if !before.is_empty() || !(after.is_empty() || after.starts_with(b"//")) {
        return None;
    }
    Some(lines)
}

/// The offset at which the comments directly above a node start, or else the node itself.
pub fn start_with_comments(bytes: &[u8], node: Node) -> usize {
    let mut first = node;
    while let Some(comment) = first.prev_named_sibling() {
        let is_adjacent = comment.end_position().row + 1 >= first.start_position().row;
        let is_on_own_line =
            bytes[line_start(bytes, comment.start_byte())..comment.start_byte()].trim_ascii().is_empty();
        if !comment.kind().ends_with("comment") || !is_adjacent || !is_on_own_line {
            break;
        }
        first = comment;
    }
    first.start_byte()
}

/// The text of the `//` and `/* */` comments directly above a node, without their marks.
pub fn comments_above(bytes: &[u8], node: Node) -> String {
    let comments = String::from_utf8_lossy(&bytes[start_with_comments(bytes, node)..node.start_byte()]);
    let marks = pattern!(r"\s*\*+/\s*$|^\s*(//|/\*+|\*) ?");
    let lines: Vec<String> = comments.lines().map(|line| marks.replace_all(line.trim_end(), "").into_owned()).collect();
    lines.join("\n").trim().to_owned()
}

/// The offset at which the segment of `nodes[index]` ends: after its last line, unless the next node starts on that.
pub fn segment_end(bytes: &[u8], nodes: &[Node], index: usize) -> usize {
    let next_start = nodes.get(index + 1).map_or(bytes.len(), Node::start_byte);
    line_end(bytes, nodes[index].end_byte()).min(next_start)
}
