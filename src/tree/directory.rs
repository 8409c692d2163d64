//! Converts trees to and from folders on disk.

use std::ffi::OsStr;
use std::fs::{Metadata, OpenOptions};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::file::{File, Mode};
use super::file_tree::{MAX_BYTES, MAX_FILES, Tree};
use super::path::{is_repository_data, join};
use crate::error::bad_input;

impl Tree {
    /// Reads a folder without following links. `skip` is asked about the relative path of every file and folder.
    pub fn read_directory(root: &Path, skip: impl Fn(&str) -> bool) -> Result<Self> {
        let mut tree = Self::default();
        let mut total_bytes = 0;
        let mut pending_folders = vec![String::new()];
        while let Some(folder) = pending_folders.pop() {
            for entry in fs_err::read_dir(root.join(&folder))? {
                let entry = entry?;
                let Ok(name) = entry.file_name().into_string() else {
                    return Err(bad_input(format!("the name of {} is not UTF-8", entry.path().display()), "rename it"));
                };
                let path = join(&folder, &name);
                if is_repository_data(&path) || skip(&path) {
                    continue;
                }
                let metadata = entry.metadata()?;
                total_bytes += metadata.len();
                if total_bytes > MAX_BYTES || tree.file_count() > MAX_FILES {
                    return Err(bad_input(
                        format!("{} holds more than {} GiB or {} files", root.display(), MAX_BYTES >> 30, MAX_FILES),
                        "remove what is not part of the project",
                    ));
                }
                if metadata.is_dir() {
                    pending_folders.push(path);
                } else if let Some(file) = read_file(&entry.path(), &metadata)? {
                    tree.set(&path, Some(file));
                }
            }
        }
        Ok(tree)
    }

    /// Writes the files into a folder that holds none of them yet.
    pub fn write_directory(&self, root: &Path) -> Result<()> {
        if let Some(path) = self.path_through_link() {
            bail!("{path} lies beneath a file or a link");
        }
        fs_err::create_dir_all(root)?;
        for (path, file) in self.files() {
            let destination = root.join(path);
            write_file(&destination, file).with_context(|| format!("cannot write {}", destination.display()))?;
        }
        Ok(())
    }
}

/// Reads a link or a regular file. `None` for a pipe, a socket or a device.
fn read_file(path: &Path, metadata: &Metadata) -> Result<Option<File>> {
    if metadata.is_symlink() {
        let target = fs_err::read_link(path)?.into_os_string().into_vec();
        return Ok(Some(File::new(Mode::Link, target)));
    }
    if metadata.is_file() {
        return Ok(Some(File::new(Mode::of_permissions(metadata.mode()), fs_err::read(path)?)));
    }
    Ok(None)
}

fn write_file(path: &Path, file: &File) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().expect("the path is under a root"))?;
    if file.mode == Mode::Link {
        return std::os::unix::fs::symlink(OsStr::from_bytes(file.bytes()), path);
    }
    let mut created = OpenOptions::new().write(true).create_new(true).mode(file.mode.permissions()).open(path)?;
    created.write_all(file.bytes())
}
