//! Builds a file that has some of its segments from the fixed version, and the rest from the vulnerable one.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag};

use super::code::SourceIndex;
use crate::language::{Segment, SegmentKind};
use crate::tree::Tree;

/// One version of a source file, with its segments.
#[derive(Clone, Copy)]
pub struct FileVersion<'a> {
    pub bytes: &'a [u8],
    pub segments: &'a [Segment],
}

impl<'a> FileVersion<'a> {
    /// Gives nothing if the tree lacks the file, or the file is not readable code.
    pub fn of(tree: &'a Tree, code: &'a SourceIndex, path: &str) -> Option<Self> {
        Some(Self { bytes: tree.get(path)?.bytes(), segments: code.files.get(path)? })
    }

    pub fn bytes_of(&self, segment: &Segment) -> &'a [u8] {
        &self.bytes[segment.range.clone()]
    }
}

/// A segment, and the version of the file that it comes from.
enum Piece<'a> {
    Old(&'a Segment),
    New(&'a Segment),
}

/// The old file, in which the segments with the `taken` keys are replaced, added or removed as in the new file.
pub fn merge_segments(old: FileVersion, new: FileVersion, taken: &BTreeSet<&str>) -> Vec<u8> {
    let is_taken = |segment: &Segment| taken.contains(segment.key.as_str());
    let mut remaining: Vec<&Segment> = old.segments.iter().filter(|segment| !is_taken(segment)).collect();
    remaining.extend(new.segments.iter().filter(|segment| is_taken(segment)));

    let mut merged = Vec::new();
    for piece in interleave(old.segments, new.segments) {
        let bytes = match piece {
            Piece::Old(segment) if !is_taken(segment) || is_needed_import(segment, &remaining) => {
                old.bytes_of(segment).to_vec()
            }
            Piece::New(segment) if is_taken(segment) => with_line_ends_of(old.bytes, new.bytes_of(segment)),
            _ => continue,
        };
        if merged.last().is_some_and(|last| *last != b'\n') {
            merged.push(b'\n');
        }
        merged.extend(bytes);
    }
    merged
}

/// The segments of both versions, in an order that keeps the order of each.
fn interleave<'a>(old: &'a [Segment], new: &'a [Segment]) -> Vec<Piece<'a>> {
    let old_keys: Vec<&String> = old.iter().map(|segment| &segment.key).collect();
    let new_keys: Vec<&String> = new.iter().map(|segment| &segment.key).collect();
    let mut pieces = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
        let before = &old[operation.old_range()];
        let after = &new[operation.new_range()];
        if operation.tag() == DiffTag::Equal {
            for (old_segment, new_segment) in before.iter().zip(after) {
                pieces.push(Piece::Old(old_segment));
                pieces.push(Piece::New(new_segment));
            }
            continue;
        }
        // Members of the class that is still open come first, from both sides.
        let (old_members, old_rest) = split_after_members(before);
        let (new_members, new_rest) = split_after_members(after);
        pieces.extend(old_members.iter().map(Piece::Old));
        pieces.extend(new_members.iter().map(Piece::New));
        pieces.extend(old_rest.iter().map(Piece::Old));
        pieces.extend(new_rest.iter().map(Piece::New));
    }
    pieces
}

fn split_after_members(segments: &[Segment]) -> (&[Segment], &[Segment]) {
    let members = segments.iter().take_while(|segment| segment.parent.is_some()).count();
    segments.split_at(members)
}

/// An import that the newer file drops has to stay while the remaining code uses a name that nothing else defines.
fn is_needed_import(segment: &Segment, remaining: &[&Segment]) -> bool {
    if segment.kind != SegmentKind::Import {
        return false;
    }
    segment.defines.iter().any(|name| {
        let is_used = remaining.iter().any(|other| other.uses.contains(name));
        let is_defined = remaining.iter().any(|other| !other.is_member() && other.defines.contains(name));
        is_used && !is_defined
    })
}

/// `text` with the line ends of `example`. A release made on another system can change a whole file's line ends.
fn with_line_ends_of(example: &[u8], text: &[u8]) -> Vec<u8> {
    let first_line = example.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    let line_end: &[u8] = if first_line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let mut converted = Vec::new();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        if let Some(content) = line.strip_suffix(b"\n") {
            converted.extend(content.strip_suffix(b"\r").unwrap_or(content));
            converted.extend(line_end);
        } else {
            converted.extend(line);
        }
    }
    converted
}
