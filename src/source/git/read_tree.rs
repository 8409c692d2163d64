//! Reads a commit's files into memory.
//!
//! It reads git's objects themselves, because `git archive` leaves out files marked export-ignore, as tests often are.

use std::io::{BufRead, Read, Seek, Write};

use anyhow::{Result, ensure};

use super::cached_repository::CachedRepository;
use crate::error::bad_input;
use crate::tree::{self, File, Mode, Tree};

/// A file as `git ls-tree` lists it.
struct ListedFile {
    path: String,
    mode: Mode,
    object_id: String,
    size: usize,
}

/// All the files of a commit. Submodules are left out.
pub fn read_tree(copy: &CachedRepository, commit: &str) -> Result<Tree> {
    let files = list_files(copy, commit)?;
    let total_bytes: u64 = files.iter().map(|file| file.size as u64).sum();
    if files.len() > tree::MAX_FILES || total_bytes > tree::MAX_BYTES {
        let cause =
            format!("commit {commit:.12} holds more than {} GiB or {} files", tree::MAX_BYTES >> 30, tree::MAX_FILES);
        return Err(bad_input(cause, "forge from the project's releases instead"));
    }
    let tree = read_contents(copy, &files)?;
    ensure!(tree.path_through_link().is_none(), "commit {commit:.12} holds a path beneath a link");
    Ok(tree)
}

fn list_files(copy: &CachedRepository, commit: &str) -> Result<Vec<ListedFile>> {
    let listing = copy.run(&["ls-tree", "-r", "-z", "--long", commit])?;
    let mut files = Vec::new();
    for entry in listing.split('\0') {
        let Some((fields, path)) = entry.split_once('\t') else { continue };
        let fields: Vec<&str> = fields.split_whitespace().collect();
        // Submodules are not blobs.
        let [mode, "blob", object_id, size] = fields[..] else { continue };
        if tree::safe_relative_path(path).as_deref() != Some(path) || tree::is_repository_data(path) {
            return Err(bad_input(
                format!("commit {commit:.12} holds `{path}`, a path outside its tree"),
                "choose another commit",
            ));
        }
        files.push(ListedFile {
            path: path.to_owned(),
            mode: parse_mode(mode),
            object_id: object_id.to_owned(),
            size: size.parse()?,
        });
    }
    Ok(files)
}

fn parse_mode(git_mode: &str) -> Mode {
    [Mode::Executable, Mode::Link].into_iter().find(|mode| mode.git_mode() == git_mode).unwrap_or(Mode::Plain)
}

fn read_contents(copy: &CachedRepository, files: &[ListedFile]) -> Result<Tree> {
    let mut object_ids = tempfile::tempfile_in(copy.folder())?;
    for file in files {
        writeln!(object_ids, "{}", file.object_id)?;
    }
    object_ids.rewind()?;
    let output = copy.run_with_input(&["cat-file", "--batch"], object_ids)?;

    // For each object, git prints a header line, the contents and a newline.
    let mut unread = &output[..];
    let mut tree = Tree::default();
    for file in files {
        let mut bytes = vec![0; file.size];
        unread.skip_until(b'\n')?;
        unread.read_exact(&mut bytes)?;
        unread.skip_until(b'\n')?;
        tree.set(&file.path, Some(File::new(file.mode, bytes)));
    }
    Ok(tree)
}
