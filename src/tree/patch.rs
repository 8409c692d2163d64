//! Splits a patch into its files, without judging the hunks: `git apply` does that.

use super::inside;

/// The most that a patch may hold.
pub const MOST_BYTES: usize = 32 << 20;
const MOST_FILES: usize = 10_000;
/// Binary changes and copies: a few bytes of each can stand for a large file.
const MOST_EXPANDING: usize = 50;

/// One file's part of a patch.
#[derive(Debug, Default, PartialEq)]
pub struct Section {
    /// Every path that it reads or writes; a rename has two.
    pub paths: Vec<String>,
    pub bytes: Vec<u8>,
    /// It says that a binary file differs, and not how.
    pub lacks_content: bool,
    /// Its names have no `a/` and `b/` before them.
    pub bare_names: bool,
    expands: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("the patch is larger than the limit of {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("the patch is past the limit of {MOST_FILES} files, or of {MOST_EXPANDING} that are binary or copied")]
    TooMany,
    #[error("the patch holds no diff")]
    NoDiff,
    #[error("the patch reaches outside the tree: {0}")]
    Outside(String),
    #[error("line {0} of the patch names no file")]
    Nameless(usize),
    #[error("line {0} of the patch is a change outside any hunk; the line counts of the hunk before it are wrong")]
    Stray(usize),
}

pub fn split(patch: &[u8]) -> Result<Vec<Section>, Unreadable> {
    if patch.len() > MOST_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let lines: Vec<&[u8]> = patch.split_inclusive(|byte| *byte == b'\n').collect();
    let mut drafts: Vec<Draft> = Vec::new();
    // Within a hunk, a line such as `--- x` is content.
    let (mut old_left, mut new_left, mut after_hunk) = (0usize, 0usize, false);
    for (index, line) in lines.iter().enumerate() {
        let starts =
            |offset: usize, prefix: &[u8]| lines.get(index + offset).is_some_and(|line| line.starts_with(prefix));
        let in_hunk = old_left + new_left > 0 && matches!(line[0], b' ' | b'-' | b'+' | b'\\' | b'\r' | b'\n');
        if in_hunk {
            old_left = old_left.saturating_sub(usize::from(!matches!(line[0], b'+' | b'\\')));
            new_left = new_left.saturating_sub(usize::from(!matches!(line[0], b'-' | b'\\')));
            after_hunk = true;
        } else {
            (old_left, new_left) = hunk_lengths(line).unwrap_or((0, 0));
            let plain_header = starts(0, b"--- ") && starts(1, b"+++ ") && starts(2, b"@@ -");
            if starts(0, b"diff --git ") || (plain_header && drafts.last().is_none_or(|draft| draft.has_body)) {
                drafts.push(Draft { line: index + 1, ..Draft::default() });
            } else if after_hunk && matches!(line[0], b'+' | b'-') && !matches!(line.trim_ascii_end(), b"--" | b"---") {
                // Git would skip this as commentary, and so apply half of what was meant.
                return Err(Unreadable::Stray(index + 1));
            }
            after_hunk &= matches!(line[0], b' ' | b'\\');
            if let Some(draft) = drafts.last_mut() {
                draft.read_header(line);
            }
        }
        if let Some(draft) = drafts.last_mut() {
            draft.bytes.extend(*line);
        }
    }
    if drafts.is_empty() && !patch.trim_ascii().is_empty() {
        return Err(Unreadable::NoDiff);
    }
    drafts.into_iter().map(Draft::finish).collect()
}

/// Whether applying these sections of a solver's patch is bounded work.
pub fn check_size(sections: &[Section]) -> Result<(), Unreadable> {
    let fits =
        sections.len() <= MOST_FILES && sections.iter().filter(|section| section.expands).count() <= MOST_EXPANDING;
    if fits { Ok(()) } else { Err(Unreadable::TooMany) }
}

fn hunk_lengths(line: &[u8]) -> Option<(usize, usize)> {
    let text = String::from_utf8_lossy(line.strip_prefix(b"@@ -")?);
    let (old, new) = text.split_once(" @@")?.0.split_once(" +")?;
    let length = |span: &str| span.split_once(',').map_or(Some(1), |(_, length)| length.parse::<u32>().ok());
    Some((length(old)? as usize, length(new)? as usize))
}

#[derive(Default)]
struct Draft {
    line: usize,
    bytes: Vec<u8>,
    /// From the `diff --git`, `---` and `+++` lines, where a prefix is usual.
    prefixed_names: Vec<String>,
    exact_names: Vec<String>,
    has_body: bool,
    lacks_content: bool,
    expands: bool,
}

impl Draft {
    fn read_header(&mut self, line: &[u8]) {
        if self.has_body {
            return;
        }
        let text = String::from_utf8_lossy(line);
        let text = text.trim_end_matches(['\r', '\n']);
        self.expands |= text.starts_with("copy from ") || text.starts_with("GIT binary patch");
        let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| text.strip_prefix(prefix));
        if let Some(names) = after(&["diff --git "]) {
            // The two names are of one length unless the file moves, and then other lines give them.
            if let Some((old, new)) = names.split_at_checked(names.len() / 2)
                && let Some(new) = new.strip_prefix(' ')
                && (old == new || old.split_once('/').zip(new.split_once('/')).is_some_and(|(old, new)| old.1 == new.1))
            {
                self.prefixed_names.extend([unquoted(old), unquoted(new)]);
            }
        } else if let Some(name) = after(&["--- ", "+++ "]) {
            let name = unquoted(name.split('\t').next().unwrap_or(name));
            self.prefixed_names.extend((name != "/dev/null").then_some(name));
        } else if let Some(name) = after(&["rename from ", "rename to ", "copy from ", "copy to "]) {
            self.exact_names.push(unquoted(name));
        } else if after(&["@@ -", "GIT binary patch", "Binary files "]).is_some() {
            self.has_body = true;
            self.lacks_content = text.starts_with("Binary files ");
        }
    }

    fn finish(mut self) -> Result<Section, Unreadable> {
        let is_prefixed =
            |name: &String| matches!(name.as_bytes(), [b'a' | b'b' | b'c' | b'i' | b'o' | b'w', b'/', ..]);
        let tops: Vec<Option<&str>> = self.prefixed_names.iter().map(|name| super::folders_of(name).next()).collect();
        let tops_differ = tops.iter().all(Option::is_some) && tops.iter().any(|top| *top != tops[0]);
        let bare_names = !self.prefixed_names.iter().all(is_prefixed) && !tops_differ;
        let mut paths = Vec::new();
        let stripped = self.prefixed_names.iter().map(|name| match name.split_once('/') {
            Some((top, rest)) if !bare_names && !top.is_empty() => rest,
            _ => name,
        });
        for name in stripped.chain(self.exact_names.iter().map(String::as_str)) {
            let path = inside(name).ok_or_else(|| Unreadable::Outside(name.to_owned()))?;
            if !path.is_empty() && !paths.contains(&path) {
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Err(Unreadable::Nameless(self.line));
        }
        if !self.bytes.ends_with(b"\n") {
            self.bytes.push(b'\n');
        }
        Ok(Section { paths, bytes: self.bytes, lacks_content: self.lacks_content, bare_names, expands: self.expands })
    }
}

/// Undoes git's C-style quoting.
fn unquoted(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), inner.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                rest.by_ref().take(2).fold(first - b'0', |value, digit| value << 3 | (digit & 7))
            }
            Some(letter) => {
                b"abtnvfr".iter().position(|known| *known == letter).map_or(letter, |index| 7 + index as u8)
            }
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
