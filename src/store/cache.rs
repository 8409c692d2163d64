//! The content-addressed cache. Anything in it can be rebuilt from a case's hashes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::files;
use crate::error::failure;
use crate::record::Digest;
use crate::tree::{Tree, archive};

/// Changes whenever an entry's form does; older folders are then simply unused.
const VERSION: &str = "v1";

pub struct Cache {
    root: PathBuf,
    /// This process's own temporary folder, and the lock that tells others it is still alive.
    scratch: (TempDir, fs::File),
}

impl Cache {
    pub fn location() -> Result<PathBuf> {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let place = variable("AURAFORGE_CACHE")
            .or_else(|| variable("XDG_CACHE_HOME").map(|folder| folder.join("auraforge")))
            .or_else(|| std::env::home_dir().map(|home| home.join(".cache/auraforge")))
            .ok_or_else(|| failure("there is no home folder for the cache", "set AURAFORGE_CACHE to a folder"))?;
        Ok(std::path::absolute(place)?)
    }

    pub fn open() -> Result<Self> {
        let location = Self::location()?;
        Self::open_at(&location).map_err(|error| {
            failure(
                format!("cannot use the cache at {}: {error:#}", location.display()),
                "set AURAFORGE_CACHE to a writable folder with a few GB free",
            )
        })
    }

    pub fn open_at(location: &Path) -> Result<Self> {
        let root = location.join(VERSION);
        let temporary = root.join("tmp");
        files::create_folder(&temporary)?;
        // Held while looking for dead processes' folders, so that a new one is never taken for such.
        let _sweeping = files::lock(&root.join("locks/tmp"))?;
        for name in files::names_in(&temporary)? {
            let folder = temporary.join(name);
            if fs::File::open(folder.join("alive")).map_or(true, |file| file.try_lock().is_ok()) {
                let _ = files::remove(&folder);
            }
        }
        let scratch = readable_temporary(&temporary)?;
        let alive = files::lock(&scratch.path().join("alive"))?;
        Ok(Self { root: root.canonicalize()?, scratch: (scratch, alive) })
    }

    pub fn area(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn scratch(&self) -> Result<TempDir> {
        readable_temporary(self.scratch.0.path())
    }

    /// The folder for `key`, which `build` fills if no process has yet.
    pub fn entry(&self, area: &str, key: Digest, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let place = self.area(area).join(key.short());
        if place.exists() {
            return Ok(place);
        }
        let _building = self.lock(area, key)?;
        if !place.exists() {
            let scratch = self.scratch()?;
            let unfinished = scratch.path().join("entry");
            files::create_folder(&unfinished)?;
            build(&unfinished)?;
            files::create_folder(&self.area(area))?;
            files::replace_folder(&unfinished, &place)?;
        }
        Ok(place)
    }

    pub fn lock(&self, area: &str, key: Digest) -> Result<fs::File> {
        files::lock(&self.area("locks").join(format!("{area}-{}", key.short())))
    }

    /// A small value that is worked out once for `key`.
    pub fn remembered<T>(&self, area: &str, key: Digest, work_out: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let place = self.area(area).join(format!("{}.json", key.short()));
        let _working = self.lock(area, key)?;
        if let Ok(value) = files::read_json(&place) {
            return Ok(value);
        }
        let value = work_out()?;
        files::write_json(&place, &value)?;
        Ok(value)
    }

    fn tree_file(&self, digest: Digest) -> PathBuf {
        self.area("trees").join(format!("{}.tar", digest.short()))
    }

    /// The tree with this hash. A damaged copy counts as absent.
    pub fn tree(&self, digest: Digest) -> Option<Tree> {
        let bytes = fs::read(self.tree_file(digest)).ok()?;
        archive::read(&bytes).ok().filter(|tree| tree.digest() == digest)
    }

    pub fn keep_tree(&self, tree: &Tree) -> Result<()> {
        let mut bytes = Vec::new();
        archive::write_tar(tree, &mut bytes)?;
        files::write(&self.tree_file(tree.digest()), &bytes)
    }
}

/// The sandbox's user must be able to enter it when we run as root.
fn readable_temporary(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("").permissions(fs::Permissions::from_mode(0o755)).tempdir_in(parent);
    folder.with_context(|| format!("cannot create a folder in {}", parent.display()))
}
