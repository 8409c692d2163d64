//! File operations that the store is built on: atomic writes, locks and versioned JSON.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::bad_input;
use crate::record::FORMAT;
use crate::tree::{Tree, file_name};

/// The prefix of a file or folder that is still being written. Readers skip it, and a later writer removes it.
pub const UNFINISHED_PREFIX: &str = ".unfinished-";

const MAX_STORED_BYTES: u64 = 256 << 20;
/// The permissions of a new file, before the umask.
const FILE_PERMISSIONS: u32 = 0o666;
/// What tools leave in a folder of hand-written files.
const TOOL_OUTPUT_NAMES: [&str; 4] = ["__pycache__", ".pytest_cache", ".DS_Store", "node_modules"];

/// Creates a folder and its parents, unless they exist.
pub fn create_folder(path: &Path) -> Result<()> {
    Ok(fs_err::create_dir_all(path)?)
}

/// Creates or replaces a file atomically, and creates its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// Like `write`, with the content written by `fill`. The file has no name until it is complete, so a killed command
/// leaves no part of it.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().expect("a file has a folder");
    create_folder(folder)?;
    write_atomically(folder, path, fill).with_context(|| format!("cannot write {}", path.display()))
}

fn write_atomically(folder: &Path, path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> io::Result<()> {
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(UNFINISHED_PREFIX).permissions(fs::Permissions::from_mode(FILE_PERMISSIONS));

    let Ok(mut file) = create_nameless_file(folder) else {
        // Network file systems have no nameless files.
        let mut file = temporary.tempfile_in(folder)?;
        fill(file.as_file_mut())?;
        file.as_file().sync_data()?;
        return rename(file.path(), path);
    };
    fill(&mut file)?;
    // Without this, a power cut could leave an empty file under the name of a whole one.
    file.sync_data()?;
    if link_nameless_file(&file, path).is_err() {
        // A link cannot replace an existing file, but a rename can. So the file gets a temporary name first.
        let linked = temporary.make_in(folder, |name| link_nameless_file(&file, name))?;
        linked.persist(path)?;
    }
    Ok(())
}

/// NFS repeats a request whose answer was lost, and so can report the failure of a rename that worked.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match fs_err::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound && !from.exists() && to.exists() => Ok(()),
        result => result,
    }
}

fn create_nameless_file(folder: &Path) -> io::Result<fs::File> {
    let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(FILE_PERMISSIONS))?.into())
}

fn link_nameless_file(file: &fs::File, path: &Path) -> io::Result<()> {
    let descriptor_path = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, descriptor_path, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

/// Writes indented JSON atomically.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    write(path, text.as_bytes())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(path, &read_stored(path)?)
}

/// Reads a JSON file that has a `format` field, and refuses any format but this release's.
pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_versioned(path, &read_stored(path)?)
}

/// As `read_versioned`, for a file that has been read already. `path` names it in errors.
pub fn parse_versioned<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    // The format is read by itself first, because the other fields of a later format may not parse.
    let versioned: Versioned = parse_json(path, bytes)?;
    check_format(versioned.format, path)?;
    parse_json(path, bytes)
}

/// Reads one of our stored files, which a user's editor may have saved in another encoding.
pub fn read_stored(path: &Path) -> Result<Vec<u8>> {
    crate::text::read_bytes(path, "file", MAX_STORED_BYTES)
}

fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        bad_input(format!("{} is damaged: {error}", path.display()), "restore it from your copy, or make it again")
    })
}

/// Fails unless `format`, which was read from `path`, is the one that this release reads.
pub fn check_format(format: u32, path: &Path) -> Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let hint = if format > FORMAT { "upgrade auraforge".into() } else { format!("write {FORMAT} as its format") };
    Err(bad_input(format!("{} has format {format}, and this release reads format {FORMAT}", path.display()), hint))
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends. It may hold only within this
/// machine; a `SharedLock` holds between machines.
pub fn lock(path: &Path) -> Result<fs::File> {
    create_folder(path.parent().expect("a file has a folder"))?;
    let context = || format!("cannot lock {}", path.display());
    let file = fs::File::options().create(true).append(true).open(path).with_context(context)?;
    file.lock().with_context(context)?;
    Ok(file)
}

/// Moves the folder `finished` to `destination`, atomically where the file system allows. The folder that was at
/// `destination` may end up at `finished`, so the caller should remove that path afterwards.
pub fn replace_folder(finished: &Path, destination: &Path) -> Result<()> {
    if rustix::fs::renameat_with(CWD, finished, CWD, destination, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    // Nothing is there yet, or the file system cannot swap (NFS).
    remove(destination)?;
    Ok(rename(finished, destination)?)
}

/// Removes a file or folder if it exists, even one that a sandbox left without permissions.
pub fn remove(path: &Path) -> Result<()> {
    if remove_if_present(path).is_ok() {
        return Ok(());
    }
    let context = || format!("cannot remove {}", path.display());
    make_folders_writable(path).with_context(context)?;
    remove_if_present(path).with_context(context)
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    }
}

fn make_folders_writable(root: &Path) -> io::Result<()> {
    walk(root, &mut |path, metadata| {
        if metadata.is_dir() {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        }
        Ok(())
    })
}

/// Visits `root` and everything beneath it, a folder before its contents, without following links.
pub fn walk(root: &Path, visit: &mut impl FnMut(&Path, &fs::Metadata) -> io::Result<()>) -> io::Result<()> {
    let mut pending = vec![(root.to_owned(), fs::symlink_metadata(root)?)];
    while let Some((path, metadata)) = pending.pop() {
        visit(&path, &metadata)?;
        if !metadata.is_dir() {
            continue;
        }
        for entry in fs::read_dir(&path)? {
            let entry = entry?;
            // An entry's metadata is read through the open folder, so the kernel need not resolve the whole path.
            match entry.metadata() {
                Ok(metadata) => pending.push((entry.path(), metadata)),
                // A writer has just renamed its temporary file.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}

/// The text files beneath a folder, by path. A missing folder has none.
pub fn read_texts(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    if !folder.is_dir() {
        return Ok(texts);
    }
    let tree = Tree::read_directory(folder, |path| TOOL_OUTPUT_NAMES.contains(&file_name(path)))?;
    for (path, file) in tree.files() {
        let Some(text) = file.plain_text() else {
            let cause = format!("{} is not a text file", folder.join(path).display());
            return Err(bad_input(cause, "save it as UTF-8, or take it out"));
        };
        texts.insert(path.to_owned(), text.to_owned());
    }
    Ok(texts)
}

/// The first of the paths `numbered(1)`, `numbered(2)`... that does not exist.
pub fn first_unused_path(numbered: impl Fn(u64) -> PathBuf) -> PathBuf {
    (1..).map(numbered).find(|path| !path.exists()).expect("there is always another number")
}

/// The names in a folder, sorted. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs_err::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error.into()),
    };
    let mut names: Vec<String> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// The space that an ordinary user has left on the disk that holds `path`.
pub fn free_bytes(path: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(path).with_context(|| format!("cannot ask how much room {} has", path.display()))?;
    Ok(disk.f_bavail * disk.f_frsize)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::error::{describe, is_bad_input, is_full_disk};

    fn write_half_and_fail(file: &mut fs::File) -> io::Result<()> {
        file.write_all(b"half")?;
        Err(ErrorKind::StorageFull.into())
    }

    #[test]
    fn a_failed_write_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let error = write_with(&folder.path().join("file"), write_half_and_fail).unwrap_err();
        assert!(is_full_disk(&error));
        assert!(names_in(folder.path()).unwrap().is_empty());
    }

    #[test]
    fn a_file_keeps_its_old_content_until_the_new_content_is_complete() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, b"old").unwrap();

        write_with(&path, write_half_and_fail).unwrap_err();
        assert_eq!(fs::read(&path).unwrap(), b"old");

        let fill = |file: &mut fs::File| {
            file.write_all(b"new")?;
            assert_eq!(fs::read(&path)?, b"old");
            Ok(())
        };
        write_with(&path, fill).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(names_in(folder.path()).unwrap(), ["file"]);
    }

    #[test]
    fn a_replaced_folder_keeps_none_of_its_old_files() {
        let folder = tempfile::tempdir().unwrap();
        let finished = folder.path().join("finished");
        let destination = folder.path().join("destination");
        for name in ["first", "second"] {
            write(&finished.join(name), b"").unwrap();
            replace_folder(&finished, &destination).unwrap();
            assert_eq!(names_in(&destination).unwrap(), [name]);
        }
    }

    #[test]
    fn a_later_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.json");
        write_json(&path, &json!({"format": FORMAT})).unwrap();
        read_versioned::<Value>(&path).unwrap();

        write_json(&path, &json!({"format": FORMAT + 1})).unwrap();
        let error = read_versioned::<Value>(&path).unwrap_err();
        assert!(is_bad_input(&error));
        assert!(describe(&error).ends_with("hint: upgrade auraforge"));
    }
}
