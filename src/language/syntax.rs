//! What every adapter needs to cut a file into segments with tree-sitter.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::{Segment, SegmentKind};
use crate::record::Digest;

/// Remembers the last few, since callers ask about hundreds of tests in a row, in one file or in its two versions.
pub fn parse(grammar: tree_sitter::Language, bytes: &[u8]) -> Option<tree_sitter::Tree> {
    thread_local! {
        static RECENT: RefCell<Vec<(Vec<u8>, tree_sitter::Tree)>> = const { RefCell::new(Vec::new()) };
    }
    RECENT.with_borrow_mut(|recent| {
        let parsed = match recent.iter().position(|(known, tree)| known == bytes && *tree.language() == grammar) {
            Some(index) => recent.remove(index),
            None => {
                let mut parser = Parser::new();
                parser.set_language(&grammar).ok()?;
                (bytes.to_vec(), parser.parse(bytes, None)?)
            }
        };
        recent.insert(0, parsed);
        recent.truncate(4);
        Some(recent[0].1.clone())
    })
}

pub fn text(bytes: &[u8], node: Node) -> String {
    String::from_utf8_lossy(&bytes[node.byte_range()]).into_owned()
}

pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// A node's named children, less comments.
pub fn statements(block: Node) -> Vec<Node> {
    block.named_children(&mut block.walk()).filter(|node| !node.kind().ends_with("comment")).collect()
}

/// A node and all beneath it, in the order in which they are written.
pub fn descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut pending = vec![node];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(children(*node).into_iter().rev())))
}

pub fn line_start(bytes: &[u8], position: usize) -> usize {
    bytes[..position].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
}

/// Just past the line feed of the line on which something ends.
pub fn line_end(bytes: &[u8], end: usize) -> usize {
    bytes[end..].iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |offset| end + offset + 1)
}

pub fn indentation<'a>(bytes: &'a [u8], node: Node) -> &'a [u8] {
    let line = &bytes[line_start(bytes, node.start_byte())..];
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

pub fn newline(bytes: &[u8]) -> &'static [u8] {
    if bytes[..line_end(bytes, 0)].ends_with(b"\r\n") { b"\r\n" } else { b"\n" }
}

pub fn dedented(bytes: &[u8], range: Range<usize>, indent: &[u8]) -> String {
    let (text, indent) = (String::from_utf8_lossy(&bytes[range]), String::from_utf8_lossy(indent));
    let lines: Vec<&str> = text.lines().map(|line| line.strip_prefix(&*indent).unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim().to_owned()
}

/// The bytes without some whole lines. The blank lines before them go too, or the gap would show where they stood.
pub fn without_lines(bytes: &[u8], lines: Range<usize>, filler: &[u8]) -> Vec<u8> {
    let kept = bytes[..lines.start].trim_ascii_end().len();
    let start = if kept == 0 { 0 } else { line_end(bytes, kept) };
    [&bytes[..start], filler, &bytes[lines.end..]].concat()
}

/// The names in some code, and its tokens less all that cannot change what it does.
#[derive(Default)]
pub struct Facts {
    pub defines: BTreeSet<String>,
    pub uses: BTreeSet<String>,
    pub reaches: BTreeSet<String>,
    pub tokens: Vec<u8>,
}

/// Collects segments, each starting where the last one ended.
pub struct Cutter<'a> {
    pub bytes: &'a [u8],
    segments: Vec<Segment>,
    seen: BTreeMap<String, usize>,
}

impl<'a> Cutter<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, segments: Vec::new(), seen: BTreeMap::new() }
    }

    pub fn position(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.range.end)
    }

    pub fn push(
        &mut self,
        key: String,
        kind: SegmentKind,
        end: usize,
        parent: Option<&str>,
        facts: Facts,
    ) -> &mut Segment {
        // Overloads and property setters repeat a name.
        let repeats = self.seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        let key = if *repeats == 1 { key } else { format!("{key} #{repeats}") };
        let Facts { defines, uses, reaches, tokens } = facts;
        let (range, behaviour) = (self.position()..end.max(self.position()), Digest::of(&tokens));
        let parent = parent.map(str::to_owned);
        self.segments.push(Segment {
            key,
            kind,
            symbol: None,
            parent,
            range,
            is_private: false,
            defines,
            uses,
            reaches,
            behaviour,
            stub: None,
        });
        self.segments.last_mut().expect("one was just pushed")
    }

    pub fn finish(mut self) -> Vec<Segment> {
        if self.position() < self.bytes.len() {
            self.push("end".to_owned(), SegmentKind::Other, self.bytes.len(), None, Facts::default());
        }
        self.segments
    }
}
