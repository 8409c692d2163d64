//! Writes the difference between two trees as a patch that `git apply` takes.
//!
//! The patch is always UTF-8, so that it can travel in JSON. Any other content is written in git's binary form.

use std::io::Write;

use similar::{Algorithm, DiffTag};

use super::file::{File, Mode, as_text};
use super::file_tree::Tree;

const CONTEXT_LINES: usize = 3;
const BASE_85_DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BINARY_BYTES_PER_LINE: usize = 52;

/// The patch that turns `old` into `new`.
pub fn between(old: &Tree, new: &Tree) -> String {
    old.changed_paths(new).into_iter().map(|path| of_file(old, new, path)).collect()
}

/// The part of that patch for one changed path.
pub fn of_file(old: &Tree, new: &Tree, path: &str) -> String {
    let old_file = old.get(path);
    let new_file = new.get(path);
    let mut patch = String::new();
    if let Some(before) = old_file
        && let Some(after) = new_file
        && (before.mode == Mode::Link) != (after.mode == Mode::Link)
    {
        // Git writes a file that becomes a link, or the reverse, as a deletion and a creation.
        write_section(&mut patch, path, old_file, None);
        write_section(&mut patch, path, None, new_file);
    } else {
        write_section(&mut patch, path, old_file, new_file);
    }
    patch
}

fn write_section(patch: &mut String, path: &str, old: Option<&File>, new: Option<&File>) {
    let old_name = quote_name(&format!("a/{path}"));
    let new_name = quote_name(&format!("b/{path}"));
    *patch += &format!("diff --git {old_name} {new_name}\n");
    *patch += &mode_lines(old, new);

    let old_bytes = old.map(File::bytes).unwrap_or_default();
    let new_bytes = new.map(File::bytes).unwrap_or_default();
    if old_bytes == new_bytes {
        return;
    }
    if let Some(old_text) = as_text(old_bytes)
        && let Some(new_text) = as_text(new_bytes)
    {
        *patch += &format!("--- {}\n+++ {}\n", file_label(old_name, old), file_label(new_name, new));
        write_hunks(patch, old_text, new_text);
    } else {
        *patch += &format!("index {}..{}\nGIT binary patch\n", blob_id(old), blob_id(new));
        write_binary_content(patch, new_bytes);
    }
}

/// The header lines that say that a file is new, is deleted or changes its mode.
fn mode_lines(old: Option<&File>, new: Option<&File>) -> String {
    match (old, new) {
        (None, Some(new)) => format!("new file mode {}\n", new.mode.git_mode()),
        (Some(old), None) => format!("deleted file mode {}\n", old.mode.git_mode()),
        (Some(old), Some(new)) if old.mode != new.mode => {
            format!("old mode {}\nnew mode {}\n", old.mode.git_mode(), new.mode.git_mode())
        }
        _ => String::new(),
    }
}

/// What follows `---` or `+++`. Git ends a name that holds a space with a tab.
fn file_label(name: String, file: Option<&File>) -> String {
    match file {
        None => "/dev/null".to_owned(),
        Some(_) if name.contains(' ') => name + "\t",
        Some(_) => name,
    }
}

fn write_hunks(patch: &mut String, old_text: &str, new_text: &str) {
    // Git ends a line only at a line feed; the library's own splitter also ends one at a lone carriage return.
    let old: Vec<&str> = old_text.split_inclusive('\n').collect();
    let new: Vec<&str> = new_text.split_inclusive('\n').collect();
    let operations = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let old_length = hunk.iter().map(|operation| operation.old_range().len()).sum();
        let new_length = hunk.iter().map(|operation| operation.new_range().len()).sum();
        let old_span = hunk_span(hunk[0].old_range().start, old_length);
        let new_span = hunk_span(hunk[0].new_range().start, new_length);
        *patch += &format!("@@ -{old_span} +{new_span} @@\n");
        for operation in hunk {
            if operation.tag() == DiffTag::Equal {
                write_lines(patch, ' ', &old[operation.old_range()]);
            } else {
                write_lines(patch, '-', &old[operation.old_range()]);
                write_lines(patch, '+', &new[operation.new_range()]);
            }
        }
    }
}

/// One side of a hunk's header. Lines count from 1, and an empty span names the line before it.
fn hunk_span(start_index: usize, length: usize) -> String {
    let line = if length == 0 { start_index } else { start_index + 1 };
    format!("{line},{length}")
}

fn write_lines(patch: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        patch.push(sign);
        patch.push_str(line);
        if !line.ends_with('\n') {
            patch.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// Git's object id of a file's content. For an absent file it is all zeros.
pub fn blob_id(file: Option<&File>) -> String {
    use sha1::Digest;
    let Some(file) = file else { return "0".repeat(40) };
    let header = format!("blob {}\0", file.bytes().len());
    hex::encode(sha1::Sha1::new().chain_update(header).chain_update(file.bytes()).finalize())
}

/// Writes a whole file in git's binary form: deflated, then in lines of base 85.
fn write_binary_content(patch: &mut String, bytes: &[u8]) {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).expect("writing to memory cannot fail");
    let deflated = encoder.finish().expect("writing to memory cannot fail");
    *patch += &format!("literal {}\n", bytes.len());
    for line in deflated.chunks(BINARY_BYTES_PER_LINE) {
        // A line starts with its length as a letter: `A` to `Z` for 1 to 26, and `a` to `z` for 27 to 52.
        let letters = &BASE_85_DIGITS[10..];
        patch.push(letters[line.len() - 1] as char);
        for group in line.chunks(4) {
            write_base_85_group(patch, group);
        }
        patch.push('\n');
    }
    patch.push('\n');
}

/// Writes up to four bytes, padded with zeros, as five digits.
fn write_base_85_group(patch: &mut String, group: &[u8]) {
    let mut padded = [0; 4];
    padded[..group.len()].copy_from_slice(group);
    let value = u32::from_be_bytes(padded);
    for power in (0..5).rev() {
        let digit = value / 85u32.pow(power) % 85;
        patch.push(BASE_85_DIGITS[digit as usize] as char);
    }
}

/// Quotes a name in git's C style, if it holds a character that needs it.
fn quote_name(name: &str) -> String {
    let needs_escape = |character: char| character.is_ascii_control() || matches!(character, '"' | '\\');
    if !name.contains(needs_escape) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for character in name.chars() {
        if needs_escape(character) {
            quoted += &format!("\\{:03o}", character as u32);
        } else {
            quoted.push(character);
        }
    }
    quoted + "\""
}
