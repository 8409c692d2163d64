//! Splits a patch into one section for each file. Whether the hunks apply is left to `git apply`.

use super::file_tree::Tree;
use super::hunk::{Counts, HunkHeader};
use super::line_endings::with_line_endings_of;
use super::path::{folders_of, safe_relative_path};
use super::recount::recount_hunks;

/// The largest size of a patch, with all the litter in it.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// The largest size of the changes that are kept.
pub const MAX_BYTES: usize = 32 << 20;
/// The folders at which our own sandboxes and other harnesses put the tree.
const USUAL_ROOTS: [&str; 2] = ["workspace", "testbed"];
const MAX_FILES: usize = 10_000;
/// The limit on binary changes and copies, since a few bytes of either can stand for a large file.
const MAX_EXPANDING_SECTIONS: usize = 50;

/// One file's part of a patch.
#[derive(Debug, Default, PartialEq)]
pub struct Section {
    /// Every path that the section reads or writes. A rename has two.
    pub paths: Vec<String>,
    pub bytes: Vec<u8>,
    /// Whether the section only says that a binary file differs, and not how.
    pub lacks_content: bool,
    /// How many leading folders of its names are no part of the paths: 1 for the usual `a/` and `b/`.
    pub leading_folders: usize,
    /// Whether it is a binary change or a copy.
    expands: bool,
}

/// Why a patch cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PatchError {
    #[error("the patch is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20)]
    TooLarge,
    #[error("the patch's changes to the source are larger than the limit of {} MiB; the largest is to {largest}", MAX_BYTES >> 20)]
    ChangesTooLarge { largest: String },
    #[error(
        "the patch is past the limit of {MAX_FILES} files, or of {MAX_EXPANDING_SECTIONS} that are binary or copied"
    )]
    TooMany,
    #[error("the patch holds no diff")]
    NoDiff,
    #[error("the patch reaches outside the tree: {0}")]
    Outside(String),
    #[error("line {0} of the patch names no file")]
    Nameless(usize),
    #[error("line {0} of the patch is a change outside any hunk; the line counts of the hunk before it are wrong")]
    ChangeOutsideHunk(usize),
}

/// Splits a patch, in git's form or as a plain unified diff. Any text before the first section is dropped.
pub fn split(patch: &[u8]) -> Result<Vec<Section>, PatchError> {
    read_sections(patch)?.into_iter().map(|section| section.finish("")).collect()
}

/// Splits a patch as solvers and other harnesses write one for `tree`: its hunks may be miscounted, its paths may
/// start with the folder that the tree was in, and its lines may end otherwise than those of the tree's files.
pub fn split_for_tree(patch: &[u8], tree: &Tree) -> Result<Vec<Section>, PatchError> {
    if patch.len() > MAX_INPUT_BYTES {
        return Err(PatchError::TooLarge);
    }
    let sections = read_sections(&recount_hunks(patch))?;
    let root = root_of(&sections, tree);
    let mut finished = Vec::new();
    for section in sections {
        let mut section = section.finish(&root)?;
        let file = tree.get(&section.paths[0]).map_or(&[][..], |file| file.bytes());
        section.bytes = with_line_endings_of(file, &section.bytes);
        finished.push(section);
    }
    Ok(finished)
}

/// What the patch's paths have in front of the tree's own, such as `/workspace/` or `./`. It is usually nothing.
fn root_of(sections: &[SectionBuilder], tree: &Tree) -> String {
    let is_in_tree = |name: &str| safe_relative_path(name).is_some_and(|path| tree.has(&path));
    let is_own_folder =
        |name: &str| tree.paths().any(|path| path.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')));
    let names: Vec<(&SectionBuilder, &str)> =
        sections.iter().take(MAX_FILES).filter_map(|section| Some((section, *section.names().first()?))).collect();
    let old_names: Vec<&str> =
        names.iter().filter(|(section, _)| !section.creates_file).map(|(_, name)| *name).collect();
    if old_names.iter().any(|name| is_in_tree(name)) {
        return String::new();
    }
    for name in old_names {
        // A missing file in one of the tree's own folders is not its namesake further up.
        if name.split_once('/').is_some_and(|(top, _)| is_own_folder(top)) {
            continue;
        }
        let root = folders_of(name).find(|folder| tree.has(&name[folder.len() + 1..]));
        if let Some(root) = root.filter(|root| root.split('/').all(|part| part != "..")) {
            return format!("{root}/");
        }
    }
    // New files match nothing in the tree, so for a patch of only those, the root has to be a known one.
    for (_, name) in names {
        let top = folders_of(name).find(|folder| USUAL_ROOTS.contains(&folder.trim_start_matches('/')));
        if let Some(top) = top.filter(|top| !is_own_folder(top)) {
            return format!("{top}/");
        }
    }
    String::new()
}

fn read_sections(patch: &[u8]) -> Result<Vec<SectionBuilder>, PatchError> {
    // Each line keeps its line feed, so none is empty.
    let lines: Vec<&[u8]> = patch.split_inclusive(|byte| *byte == b'\n').collect();
    let mut sections: Vec<SectionBuilder> = Vec::new();
    let mut lines_left = Counts::default();
    let mut follows_hunk = false;
    for (index, line) in lines.iter().enumerate() {
        // Within a hunk, even a line such as `--- x` is content.
        if lines_left.consume(line) {
            follows_hunk = true;
        } else {
            lines_left = HunkHeader::read(line).map(|header| header.counts).unwrap_or_default();
            if starts_section(&lines[index..], sections.last()) {
                sections.push(SectionBuilder { first_line: index + 1, ..SectionBuilder::default() });
            } else if follows_hunk && looks_like_a_change(line) {
                // Git would skip this line as commentary, and so apply half of what was meant.
                return Err(PatchError::ChangeOutsideHunk(index + 1));
            }
            follows_hunk &= matches!(line[0], b' ' | b'\\');
            if let Some(section) = sections.last_mut() {
                section.read_header_line(line);
            }
        }
        if let Some(section) = sections.last_mut() {
            section.bytes.extend_from_slice(line);
        }
    }
    if sections.is_empty() && !patch.trim_ascii().is_empty() {
        return Err(PatchError::NoDiff);
    }
    Ok(sections)
}

/// Fails if applying these sections of a solver's patch could take too much work.
pub fn check_size(sections: &[Section]) -> Result<(), PatchError> {
    let expanding = sections.iter().filter(|section| section.expands).count();
    if sections.len() > MAX_FILES || expanding > MAX_EXPANDING_SECTIONS {
        return Err(PatchError::TooMany);
    }
    let total_bytes: usize = sections.iter().map(|section| section.bytes.len()).sum();
    if let Some(largest) = sections.iter().max_by_key(|section| section.bytes.len())
        && total_bytes > MAX_BYTES
    {
        return Err(PatchError::ChangesTooLarge { largest: largest.paths[0].clone() });
    }
    Ok(())
}

/// Whether a new section starts at the first of these lines.
fn starts_section(lines: &[&[u8]], current: Option<&SectionBuilder>) -> bool {
    if lines[0].starts_with(b"diff --git ") {
        return true;
    }
    let [old, new, hunk, ..] = lines else { return false };
    let is_unified_header = old.starts_with(b"--- ") && new.starts_with(b"+++ ") && hunk.starts_with(b"@@ -");
    // The same three lines also end the header that a `diff --git` line began.
    is_unified_header && current.is_none_or(|section| section.is_past_header)
}

/// Whether a line adds or removes something. The separators `--` and `---` of an emailed patch do not.
fn looks_like_a_change(line: &[u8]) -> bool {
    matches!(line[0], b'+' | b'-') && !matches!(line.trim_ascii_end(), b"--" | b"---")
}

/// A section whose lines are still being read.
#[derive(Default)]
struct SectionBuilder {
    /// The number of its first line in the patch, counting from 1.
    first_line: usize,
    bytes: Vec<u8>,
    /// The names from the `diff --git`, `---` and `+++` lines, which usually have a prefix such as `a/`.
    prefixed_names: Vec<String>,
    /// The names from `rename` and `copy` lines, which never have a prefix.
    exact_names: Vec<String>,
    creates_file: bool,
    is_past_header: bool,
    lacks_content: bool,
    expands: bool,
}

impl SectionBuilder {
    fn read_header_line(&mut self, line: &[u8]) {
        if self.is_past_header {
            return;
        }
        let text = String::from_utf8_lossy(line);
        let text = text.trim_end_matches(['\r', '\n']);
        self.expands |= text.starts_with("copy from ") || text.starts_with("GIT binary patch");
        self.creates_file |= text.starts_with("new file mode") || text.starts_with("--- /dev/null");
        let after_any = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| text.strip_prefix(prefix));
        if let Some(names) = text.strip_prefix("diff --git ") {
            if let Some((old, new)) = split_names_of_unmoved_file(names) {
                self.prefixed_names.push(unquote_name(old));
                self.prefixed_names.push(unquote_name(new));
            }
        } else if let Some(label) = after_any(&["--- ", "+++ "]) {
            // A tab and a time may follow the name.
            let name = unquote_name(label.split('\t').next().unwrap_or(label));
            if name != "/dev/null" {
                self.prefixed_names.push(name);
            }
        } else if let Some(name) = after_any(&["rename from ", "rename to ", "copy from ", "copy to "]) {
            self.exact_names.push(unquote_name(name));
        } else if after_any(&["@@ -", "GIT binary patch", "Binary files "]).is_some() {
            self.is_past_header = true;
            self.lacks_content = text.starts_with("Binary files ");
        }
    }

    /// `root` is taken off the section's names, if they all start with it.
    fn finish(mut self, root: &str) -> Result<Section, PatchError> {
        let names = self.names();
        let starts_every_name = |start: &&str| !start.is_empty() && names.iter().all(|name| name.starts_with(start));
        let root = [root, "./"].into_iter().find(starts_every_name).unwrap_or_default();
        let leading_folders = usize::from(self.names_have_prefixes()) + root.matches('/').count();
        let paths = distinct_paths(names.iter().map(|name| &name[root.len()..]))?;
        if paths.is_empty() {
            return Err(PatchError::Nameless(self.first_line));
        }
        if !self.bytes.ends_with(b"\n") {
            self.bytes.push(b'\n');
        }
        Ok(Section {
            paths,
            bytes: self.bytes,
            lacks_content: self.lacks_content,
            leading_folders,
            expands: self.expands,
        })
    }

    /// Whether the first folder of each name is a prefix, rather than a folder of the tree.
    fn names_have_prefixes(&self) -> bool {
        // Git writes `a/` and `b/`, or `c/`, `i/`, `o/` and `w/` with `diff.mnemonicPrefix`.
        let has_git_prefix =
            |name: &String| matches!(name.as_bytes(), [b'a' | b'b' | b'c' | b'i' | b'o' | b'w', b'/', ..]);
        if self.prefixed_names.iter().all(has_git_prefix) {
            return true;
        }
        // `diff -r old new` starts the names with the two folders that it compared.
        let top_folders: Vec<Option<&str>> = self.prefixed_names.iter().map(|name| folders_of(name).next()).collect();
        top_folders.iter().all(Option::is_some) && top_folders.iter().any(|folder| *folder != top_folders[0])
    }

    /// The names in the header, without prefixes such as `a/`. The old file's comes first.
    fn names(&self) -> Vec<&str> {
        let has_prefixes = self.names_have_prefixes();
        let mut names: Vec<&str> = Vec::new();
        for name in &self.prefixed_names {
            match name.split_once('/') {
                Some((prefix, rest)) if has_prefixes && !prefix.is_empty() => names.push(rest),
                _ => names.push(name),
            }
        }
        names.extend(self.exact_names.iter().map(String::as_str));
        names
    }
}

fn distinct_paths<'a>(names: impl Iterator<Item = &'a str>) -> Result<Vec<String>, PatchError> {
    let mut paths = Vec::new();
    for name in names {
        let Some(path) = safe_relative_path(name) else { return Err(PatchError::Outside(name.to_owned())) };
        if !path.is_empty() && !paths.contains(&path) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Splits the `a/NAME b/NAME` of a `diff --git` line. A name may hold spaces, so the text is split in the middle.
/// That fails for a file that moves, but then other lines give its names.
fn split_names_of_unmoved_file(names: &str) -> Option<(&str, &str)> {
    let (old, rest) = names.split_at_checked(names.len() / 2)?;
    let new = rest.strip_prefix(' ')?;
    if old == new {
        return Some((old, new));
    }
    let (_, old_path) = old.split_once('/')?;
    let (_, new_path) = new.split_once('/')?;
    if old_path == new_path { Some((old, new)) } else { None }
}

/// Undoes git's C-style quoting.
fn unquote_name(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let mut unquoted = Vec::new();
    let mut rest = inner.bytes();
    while let Some(byte) = rest.next() {
        if byte == b'\\' {
            unquoted.push(read_escape(&mut rest));
        } else {
            unquoted.push(byte);
        }
    }
    String::from_utf8_lossy(&unquoted).into_owned()
}

/// Reads what follows a backslash, and returns the byte that it stands for.
fn read_escape(rest: &mut impl Iterator<Item = u8>) -> u8 {
    match rest.next() {
        Some(first @ b'0'..=b'3') => {
            let mut octal = first - b'0';
            for digit in rest.take(2) {
                octal = (octal << 3) | (digit & 7);
            }
            octal
        }
        Some(b'a') => 0x07,
        Some(b'b') => 0x08,
        Some(b't') => b'\t',
        Some(b'n') => b'\n',
        Some(b'v') => 0x0b,
        Some(b'f') => 0x0c,
        Some(b'r') => b'\r',
        Some(other) => other,
        None => b'\\',
    }
}
