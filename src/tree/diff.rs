//! Writes the difference between two trees as a patch that `git apply` takes.
//! The patch is always UTF-8, so that it can travel in JSON: other content goes in git's binary form.

use std::fmt::Write as _;
use std::io::Write as _;

use similar::{Algorithm, DiffTag};

use super::{File, Mode, Tree};

pub fn between(old: &Tree, new: &Tree) -> String {
    old.changed_paths(new).into_iter().map(|path| of_file(old, new, path)).collect()
}

pub fn of_file(old: &Tree, new: &Tree, path: &str) -> String {
    let mut patch = String::new();
    match (old.get(path), new.get(path)) {
        // Git has no single entry for a file that becomes a link.
        (Some(before), Some(after)) if (before.mode == Mode::Link) != (after.mode == Mode::Link) => {
            write_file(&mut patch, path, Some(before), None);
            write_file(&mut patch, path, None, Some(after));
        }
        (before, after) => write_file(&mut patch, path, before, after),
    }
    patch
}

fn write_file(patch: &mut String, path: &str, old: Option<&File>, new: Option<&File>) {
    let (old_name, new_name) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
    *patch += &format!("diff --git {old_name} {new_name}\n");
    match (old.map(|file| file.mode.in_git()), new.map(|file| file.mode.in_git())) {
        (None, Some(mode)) => *patch += &format!("new file mode {mode}\n"),
        (Some(mode), None) => *patch += &format!("deleted file mode {mode}\n"),
        (Some(before), Some(after)) if before != after => *patch += &format!("old mode {before}\nnew mode {after}\n"),
        _ => {}
    }
    let (before, after) = (old.map_or(&[][..], File::bytes), new.map_or(&[][..], File::bytes));
    if before == after {
        return;
    }
    let (Some(before), Some(after)) = (as_text(before), as_text(after)) else {
        *patch += &format!("index {}..{}\nGIT binary patch\n", blob_id(old), blob_id(new));
        return write_literal(patch, after);
    };
    let label = |name: String, file: Option<&File>| match file {
        None => "/dev/null".to_owned(),
        Some(_) if name.contains(' ') => name + "\t",
        Some(_) => name,
    };
    *patch += &format!("--- {}\n+++ {}\n", label(old_name, old), label(new_name, new));
    write_hunks(patch, before, after);
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn write_hunks(patch: &mut String, before: &str, after: &str) {
    // Git ends a line only at a line feed; the library's own splitter also ends one at a lone carriage return.
    let old: Vec<&str> = before.split_inclusive('\n').collect();
    let new: Vec<&str> = after.split_inclusive('\n').collect();
    for group in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Patience, &old, &new), 3) {
        let span = |start: usize, length: usize| format!("{},{length}", start + usize::from(length > 0));
        let old_span = span(group[0].old_range().start, group.iter().map(|op| op.old_range().len()).sum());
        let new_span = span(group[0].new_range().start, group.iter().map(|op| op.new_range().len()).sum());
        *patch += &format!("@@ -{old_span} +{new_span} @@\n");
        let mut write = |sign: char, lines: &[&str]| {
            for line in lines {
                let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                *patch += &format!("{sign}{line}{end}");
            }
        };
        for op in group {
            if op.tag() == DiffTag::Equal {
                write(' ', &old[op.old_range()]);
            } else {
                write('-', &old[op.old_range()]);
                write('+', &new[op.new_range()]);
            }
        }
    }
}

pub fn blob_id(file: Option<&File>) -> String {
    use sha1::Digest;
    let Some(file) = file else { return "0".repeat(40) };
    let header = format!("blob {}\0", file.bytes().len());
    hex::encode(sha1::Sha1::new().chain_update(header).chain_update(file.bytes()).finalize())
}

/// Deflated, then in base 85 with a length letter before each line of up to 52 bytes.
fn write_literal(patch: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    let deflated = encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes every write");
    *patch += &format!("literal {}\n", bytes.len());
    for line in deflated.chunks(52) {
        patch.push(DIGITS[9 + line.len()] as char);
        for chunk in line.chunks(4) {
            let mut word = [0; 4];
            word[..chunk.len()].copy_from_slice(chunk);
            let value = u32::from_be_bytes(word);
            patch.extend((0..5).rev().map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize] as char));
        }
        patch.push('\n');
    }
    patch.push('\n');
}

fn quoted(name: &str) -> String {
    let is_special = |character: char| character.is_ascii_control() || matches!(character, '"' | '\\');
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let mut text = String::from('"');
    for character in name.chars() {
        if is_special(character) {
            let _ = write!(text, "\\{:03o}", character as u32);
        } else {
            text.push(character);
        }
    }
    text + "\""
}
