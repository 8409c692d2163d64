//! Trees to and from folders on disk.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{File, MOST_BYTES, MOST_FILES, Mode, Tree, is_repository_data, join};
use crate::error::bad_input;

impl Tree {
    /// Reads a folder without following links. `skip` is asked about every file and folder.
    pub fn read_directory(root: &Path, skip: impl Fn(&str) -> bool) -> Result<Self> {
        let (mut tree, mut size) = (Self::default(), 0);
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let place = root.join(&folder);
            for entry in fs::read_dir(&place).with_context(|| format!("cannot read {}", place.display()))? {
                let entry = entry?;
                let Ok(name) = entry.file_name().into_string() else {
                    return Err(bad_input(format!("the name of {} is not UTF-8", entry.path().display()), "rename it"));
                };
                let path = join(&folder, &name);
                if is_repository_data(&path) || skip(&path) {
                    continue;
                }
                let metadata = entry.metadata()?;
                size += metadata.len();
                if size > MOST_BYTES || tree.0.len() > MOST_FILES {
                    return Err(bad_input(
                        format!("{} holds more than {} GiB or {MOST_FILES} files", root.display(), MOST_BYTES >> 30),
                        "remove what is not part of the project",
                    ));
                }
                if metadata.is_dir() {
                    folders.push(path);
                } else if metadata.is_symlink() {
                    let target = fs::read_link(entry.path())?.into_os_string().into_vec();
                    tree.set(&path, Some(File::new(Mode::Link, target)));
                } else if metadata.is_file() {
                    let bytes =
                        fs::read(entry.path()).with_context(|| format!("cannot read {}", entry.path().display()))?;
                    tree.set(&path, Some(File::new(Mode::of_permissions(metadata.mode()), bytes)));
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
        fs::create_dir_all(root)?;
        for (path, file) in self.files() {
            let place = root.join(path);
            write_file(&place, file).with_context(|| format!("cannot write {}", place.display()))?;
        }
        Ok(())
    }
}

fn write_file(place: &Path, file: &File) -> std::io::Result<()> {
    fs::create_dir_all(place.parent().expect("the path is under a root"))?;
    if file.mode == Mode::Link {
        return std::os::unix::fs::symlink(OsStr::from_bytes(file.bytes()), place);
    }
    fs::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(file.mode.permissions())
        .open(place)?
        .write_all(file.bytes())
}
