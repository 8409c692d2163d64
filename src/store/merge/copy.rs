//! Copies a file or a folder, so that it appears whole or not at all.

use std::path::Path;

use anyhow::Result;

use crate::store::files;
use crate::tree::Tree;

pub fn copy_if_absent(from: &Path, to: &Path) -> Result<()> {
    if to.exists() { Ok(()) } else { copy(from, to) }
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return files::write(to, &files::read_stored(from)?);
    }
    let unfinished = to.with_file_name(format!("{}copy", files::UNFINISHED_PREFIX));
    files::remove(&unfinished)?;
    Tree::read_directory(from, |_| false)?.write_directory(&unfinished)?;
    files::replace_folder(&unfinished, to)?;
    files::remove(&unfinished)
}

/// The names in a folder, without locks and work in progress.
pub fn visible_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = files::names_in(folder)?;
    names.retain(|name| !name.starts_with('.'));
    Ok(names)
}
