//! Gives a patch the line endings of the file that it changes. An editor may save a whole patch with CRLF, and a model
//! writes LF whatever the file has.

use super::hunk::HunkHeader;

const LF: &[u8] = b"\n";
const CRLF: &[u8] = b"\r\n";

/// One file's section of a patch, with the line endings of that file. `file` is empty if the section creates it.
///
/// A section that already fits stays as it is, so a patch can still change a file's line endings on purpose.
pub fn with_line_endings_of(file: &[u8], section: &[u8]) -> Vec<u8> {
    let lines = lines_of(section);
    let first_hunk = lines.iter().position(|line| HunkHeader::read(line).is_some()).unwrap_or(lines.len());
    let (header, hunks) = lines.split_at(first_hunk);

    let mut changed = Vec::with_capacity(section.len());
    for line in header {
        changed.extend_from_slice(without_ending(line));
        changed.extend_from_slice(LF);
    }
    let ending = sole_ending(file).filter(|ending| !fits(ending, header, hunks));
    for (index, line) in hunks.iter().enumerate() {
        let Some(ending) = ending else {
            changed.extend_from_slice(line);
            continue;
        };
        let is_line_of_file = !matches!(line[0], b'@' | b'\\');
        // A blank line of context may have lost its leading space, which git forgives only before a lone LF.
        if without_ending(line).is_empty() {
            changed.push(b' ');
        }
        changed.extend_from_slice(without_ending(line));
        changed.extend_from_slice(if is_line_of_file && has_ending_in_file(hunks, index) { ending } else { LF });
    }
    changed
}

/// Whether the section was written for a file with this ending, and was not converted since.
fn fits(ending: &[u8], header: &[&[u8]], hunks: &[&[u8]]) -> bool {
    if header.iter().any(|line| ending_of(line) != LF) {
        return false;
    }
    for (index, line) in hunks.iter().enumerate() {
        let is_old_line = matches!(line[0], b' ' | b'-');
        if is_old_line && has_ending_in_file(hunks, index) && ending_of(line) != ending {
            return false;
        }
    }
    true
}

/// A file's last line has no ending if `\ No newline at end of file` follows it in the patch.
fn has_ending_in_file(hunks: &[&[u8]], index: usize) -> bool {
    hunks.get(index + 1).is_none_or(|next| next[0] != b'\\')
}

/// The ending of every line of a file. `None` if it mixes them.
fn sole_ending(file: &[u8]) -> Option<&'static [u8]> {
    let mut lines = lines_of(file);
    lines.retain(|line| line.ends_with(LF));
    [LF, CRLF].into_iter().find(|ending| lines.iter().all(|line| ending_of(line) == *ending))
}

fn lines_of(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// A CRLF line that was converted to CRLF again ends in two carriage returns.
fn without_ending(line: &[u8]) -> &[u8] {
    let length = line.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n')).map_or(0, |last| last + 1);
    &line[..length]
}

fn ending_of(line: &[u8]) -> &[u8] {
    &line[without_ending(line).len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n";

    fn fitted(file: &str, section: &str) -> String {
        String::from_utf8(with_line_endings_of(file.as_bytes(), section.as_bytes())).unwrap()
    }

    #[test]
    fn a_patch_gets_the_endings_of_its_file_however_it_was_saved() {
        for ending in ["\n", "\r\n"] {
            let file = format!("a{ending}b");
            let right = format!("{HEADER} a{ending}-b\n\\ No newline at end of file\n+c{ending}");
            let all_lf = right.replace('\r', "");
            for saved in [&right, &all_lf, &all_lf.replace('\n', "\r\n"), &right.replace('\n', "\r\n")] {
                assert_eq!(fitted(&file, saved), right, "{saved:?}");
            }
        }
    }

    #[test]
    fn a_new_file_in_a_converted_patch_gets_line_feeds() {
        let patch = "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n";
        assert_eq!(fitted("", &patch.replace('\n', "\r\n")), patch);
    }

    #[test]
    fn endings_that_are_changed_on_purpose_or_mixed_in_the_file_are_left_alone() {
        let converting = format!("{HEADER}-a\n-b\n+a\r\n+b\r\n");
        assert_eq!(fitted("a\nb\n", &converting), converting);
        let mixed = format!("{HEADER} a\r\n-b\n+c\n");
        assert_eq!(fitted("a\r\nb\n", &mixed), mixed);
    }
}
