//! Atomic writes, locks and versioned JSON.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::bad_input;
use crate::record::FORMAT;
use crate::tree::{File, Tree, file_name};

/// Marks work in progress, which readers skip and a later writer clears away.
pub const UNFINISHED: &str = ".unfinished-";

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// The file has no name until it is whole, so that a killed command leaves no part of it.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut fs::File) -> std::io::Result<()>) -> Result<()> {
    let folder = path.parent().expect("a file has a folder");
    create_folder(folder)?;
    let attempt = || -> std::io::Result<()> {
        let mut names = tempfile::Builder::new();
        names.prefix(UNFINISHED).permissions(fs::Permissions::from_mode(0o666));
        let Ok(mut file) = fs::File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder) else {
            // Network file systems have no nameless files.
            let mut file = names.tempfile_in(folder)?;
            fill(file.as_file_mut())?;
            return Ok(file.persist(path).map(drop)?);
        };
        fill(&mut file)?;
        // A link cannot replace a file, so that takes a second name for a moment.
        give_name(&file, path).or_else(|_| Ok(names.make_in(folder, |name| give_name(&file, name))?.persist(path)?))
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn give_name(file: &fs::File, path: &Path) -> std::io::Result<()> {
    let (from, to) =
        (CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?, CString::new(path.as_os_str().as_bytes())?);
    // SAFETY: both strings outlive the call.
    match unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, (serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(path, &read_stored(path)?)
}

/// Reads a file that has a `format` field, and refuses one from a later release.
pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = read_stored(path)?;
    check_format(parse::<Versioned>(path, &bytes)?.format, path)?;
    parse(path, &bytes)
}

pub fn read_stored(path: &Path) -> Result<Vec<u8>> {
    crate::text::read_bytes(path, "file", 256 << 20)
}

fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        bad_input(format!("{} is damaged: {error}", path.display()), "restore it from your copy, or make it again")
    })
}

pub fn check_format(format: u32, path: &Path) -> Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let hint = if format > FORMAT { "upgrade auraforge".into() } else { format!("write {FORMAT} as its format") };
    Err(bad_input(format!("{} has format {format}, and this release reads format {FORMAT}", path.display()), hint))
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends.
pub fn lock(path: &Path) -> Result<fs::File> {
    create_folder(path.parent().expect("a file has a folder"))?;
    let file = fs::File::options().create(true).append(true).open(path);
    file.and_then(|file| file.lock().map(|()| file)).with_context(|| format!("cannot lock {}", path.display()))
}

/// Puts `finished` where `place` is. What was there ends up at `finished`.
pub fn replace_folder(finished: &Path, place: &Path) -> Result<()> {
    let from = CString::new(finished.as_os_str().as_bytes())?;
    let to = CString::new(place.as_os_str().as_bytes())?;
    // SAFETY: both strings outlive the call.
    let swapped =
        unsafe { libc::renameat2(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::RENAME_EXCHANGE) };
    if swapped == 0 {
        return Ok(());
    }
    // Nothing is there yet, or the file system cannot swap (NFS).
    remove(place)?;
    fs::rename(finished, place).with_context(|| format!("cannot create {}", place.display()))
}

/// Removes a file or folder if it is there, even one that a sandbox left without permissions.
pub fn remove(path: &Path) -> Result<()> {
    let attempt = || match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    attempt()
        .or_else(|_| {
            walk(path, &mut |place, metadata| match metadata.is_dir() {
                true => fs::set_permissions(place, fs::Permissions::from_mode(0o700)),
                false => Ok(()),
            })?;
            attempt()
        })
        .with_context(|| format!("cannot remove {}", path.display()))
}

/// Visits a path and all beneath it, a folder before its contents, without following links.
pub fn walk(path: &Path, visit: &mut impl FnMut(&Path, &fs::Metadata) -> std::io::Result<()>) -> std::io::Result<()> {
    let mut pending = vec![(path.to_owned(), fs::symlink_metadata(path)?)];
    while let Some((place, metadata)) = pending.pop() {
        visit(&place, &metadata)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&place)? {
                // Asked of the open folder, which spares the kernel the whole path.
                pending.push(entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?);
            }
        }
    }
    Ok(())
}

/// The text files beneath a folder, by path. A missing folder has none.
pub fn read_texts(folder: &Path) -> Result<BTreeMap<String, String>> {
    let is_noise =
        |path: &str| ["__pycache__", ".pytest_cache", ".DS_Store", "node_modules"].contains(&file_name(path));
    let tree = if folder.is_dir() { Tree::read_directory(folder, is_noise)? } else { Tree::default() };
    let text = |(path, file): (&str, &File)| {
        let unfit = || {
            bad_input(format!("{} is not a text file", folder.join(path).display()), "save it as UTF-8, or take it out")
        };
        Ok((path.to_owned(), file.plain_text().ok_or_else(unfit)?.to_owned()))
    };
    tree.files().map(text).collect()
}

/// The first of some numbered places, counting from 1, at which there is nothing.
pub fn first_free(numbered: impl Fn(u64) -> PathBuf) -> PathBuf {
    (1..).map(numbered).find(|place| !place.exists()).expect("there is always another number")
}

/// The names in a folder, sorted. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let mut names: Vec<String> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

pub fn free_bytes(path: &Path) -> Result<u64> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the call fills the zeroed structure, and the string outlives it.
    let (status, facts) = unsafe {
        let mut facts: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(name.as_ptr(), &mut facts), facts)
    };
    anyhow::ensure!(
        status == 0,
        "cannot ask how much room {} has: {}",
        path.display(),
        std::io::Error::last_os_error()
    );
    Ok(facts.f_bavail * facts.f_frsize)
}
