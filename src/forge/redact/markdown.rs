//! Splits an advisory's Markdown into the pieces that are kept or dropped as a whole: blocks and sentences.

use pulldown_cmark::{Event, Parser};

use crate::text::pattern;

/// Advisories often use a line in bold as a heading. It ranks below the six real levels.
const BOLD_HEADING_LEVEL: usize = 7;

/// The paragraphs, headings and fenced code blocks of a text, without white space at the ends of their lines.
pub fn blocks(text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.lines().collect();
    let mut outline = String::new();
    let mut line_offsets = Vec::new();
    for line in &lines {
        line_offsets.push(outline.len());
        outline.push_str(outline_of_line(line));
        outline.push('\n');
    }

    let mut blocks = Vec::new();
    for (event, range) in Parser::new(&outline).into_offset_iter() {
        // Nothing in the outline nests, so every start is that of a top-level block.
        if let Event::Start(_) = event {
            let first = line_offsets.partition_point(|offset| *offset < range.start);
            let end = line_offsets.partition_point(|offset| *offset < range.end);
            let block_lines: Vec<&str> = lines[first..end].iter().map(|line| line.trim_end()).collect();
            blocks.push(block_lines.join("\n"));
        }
    }
    blocks
}

/// What the parser is shown in place of a line.
///
/// Given the text itself, the parser would bury a fenced diff inside the list or the HTML that holds it, and would read
/// the `-` and `+` lines of a bare diff as lists. Either diff would then pass as prose. So it is shown only fences,
/// headings, blank lines and plain text.
fn outline_of_line(line: &str) -> &'static str {
    // Three or more backticks or tildes at any indent, perhaps followed by a language.
    let fence = pattern!(r"^\s*(```+[^`]*|~~~+.*)$");
    if fence.is_match(line) {
        "```"
    } else if heading_level(line).is_some() {
        "# heading"
    } else if line.trim().is_empty() {
        ""
    } else {
        "text"
    }
}

/// Whether a block is fenced code, indented code, or a diff that was pasted without a fence.
pub fn is_code(block: &str) -> bool {
    let is_fenced = block.trim_start().starts_with("```") || block.trim_start().starts_with("~~~");
    let is_indented = block.starts_with("    ") || block.starts_with('\t');
    let has_diff_header = pattern!(r"(?m)^(diff --git|@@ -\d|\+\+\+ )").is_match(block);
    is_fenced || is_indented || has_diff_header
}

/// The level of a heading such as `## Impact` or `**Impact**:`. `None` for any other block.
pub fn heading_level(block: &str) -> Option<usize> {
    if let Some(heading) = pattern!(r"^(#{1,6}) ").captures(block) {
        return Some(heading[1].len());
    }
    let bold_line = pattern!(r"^\*\*[^*\n]{1,40}\*\*:?\s*$");
    if bold_line.is_match(block) { Some(BOLD_HEADING_LEVEL) } else { None }
}

/// A paragraph's sentences, each with the white space that follows it. A list's items count as sentences.
pub fn sentences(paragraph: &str) -> Vec<&str> {
    // Group 1 is the first character after the end of a sentence. Group 2 is an item's marker, such as `- ` or `1. `.
    let boundary = pattern!(r"[.!?]\s+([A-Z`*\[])|\n([ ]*(?:[-*]|\d+[.)]) )");
    let mut sentences = Vec::new();
    let mut start = 0;
    for groups in boundary.captures_iter(paragraph) {
        if let Some(next) = groups.get(1).or(groups.get(2)) {
            sentences.push(&paragraph[start..next.start()]);
            start = next.start();
        }
    }
    sentences.push(&paragraph[start..]);
    sentences
}
