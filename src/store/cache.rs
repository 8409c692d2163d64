//! The content-addressed cache. Anything in it can be rebuilt from a case's hashes.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{files, integrity};
use crate::error::{failure, full_disk};
use crate::progress;
use crate::record::Digest;
use crate::tree::{Tree, archive};

/// Changes whenever an entry's form does; older folders are then simply unused.
const VERSION: &str = "v1";
/// Entries are hard links into these, so damage to an entry's file is damage here too.
pub(super) const SHARED_DOWNLOADS: [&str; 3] = ["conda", "uv", "clients"];
/// Below this, work stops with a clear message before anything fails halfway.
const LEAST_FREE_BYTES: u64 = 64 << 20;

pub struct Cache {
    root: PathBuf,
    /// This process's own temporary folder, and the lock that tells others it is still alive.
    scratch: (TempDir, fs::File),
    /// The entries that this process has checked or built, as `AREA/NAME`.
    used: Mutex<BTreeSet<String>>,
    reads_everything: AtomicBool,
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

    fn open_at(location: &Path) -> Result<Self> {
        let root = location.join(VERSION);
        if !root.exists() {
            files::create_folder(&root)?;
            // It holds private source and every answer. Root's sandboxes may have to pass through it.
            // SAFETY: the call has no preconditions.
            let mode = if unsafe { libc::geteuid() } == 0 { 0o711 } else { 0o700 };
            fs::set_permissions(&root, fs::Permissions::from_mode(mode))?;
        }
        let root = root.canonicalize()?;
        let temporary = root.join("tmp");
        files::create_folder(&temporary)?;
        // Held while looking for dead processes' folders, so that a new one is never taken for such.
        let _sweeping = files::lock(&root.join("locks/tmp"))?;
        clear_abandoned(&temporary)?;
        let scratch = readable_temporary(&temporary)?;
        let alive = files::lock(&scratch.path().join("alive"))?;
        Ok(Self { root, scratch: (scratch, alive), used: Mutex::default(), reads_everything: AtomicBool::new(false) })
    }

    /// Keeps other commands from starting until the result is dropped, and fails if one is running.
    pub(super) fn exclude_others(&self) -> Result<fs::File> {
        let sweeping = files::lock(&self.area("locks/tmp"))?;
        if clear_abandoned(&self.area("tmp"))? > 1 {
            return Err(failure("another command is using the cache", "wait for it to end"));
        }
        for name in files::names_in(&self.area("locks"))?.iter().filter(|name| *name != "tmp") {
            files::remove(&self.area("locks").join(name))?;
        }
        Ok(sweeping)
    }

    pub fn area(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn scratch(&self) -> Result<TempDir> {
        let free = files::free_bytes(self.scratch.0.path())?;
        if free < LEAST_FREE_BYTES {
            let cause = format!("the cache's disk is full: {} MiB is left at {}", free >> 20, self.root.display());
            return Err(full_disk(cause));
        }
        readable_temporary(self.scratch.0.path())
    }

    /// From now on, check each entry's every byte, and not only its sizes and times.
    pub fn read_everything(&self) {
        self.reads_everything.store(true, Ordering::Relaxed);
    }

    pub(super) fn used(&self) -> BTreeSet<String> {
        self.used.lock().expect("no holder panics").clone()
    }

    fn note_use(&self, name: String) -> PathBuf {
        let place = self.area(&name);
        self.used.lock().expect("no holder panics").insert(name);
        place
    }

    /// Whether there is a folder for `key`. It may still turn out to be damaged.
    pub fn has_entry(&self, area: &str, key: Digest) -> bool {
        self.area(area).join(key.short()).is_dir()
    }

    /// The folder for `key`, which `build` fills if it is absent or damaged.
    pub fn entry(&self, area: &str, key: Digest, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let name = format!("{area}/{}", key.short());
        let place = self.area(&name);
        let _building = self.lock(area, key)?;
        let is_checked = self.used.lock().expect("no holder panics").contains(&name);
        if is_checked || integrity::is_intact(&place, self.reads_everything.load(Ordering::Relaxed)) {
            return Ok(self.note_use(name));
        }
        if place.exists() {
            progress::step(format!("the cache's {name} is damaged, and is being rebuilt"));
            self.discard(&place)?;
            if ["prefixes", "environments"].contains(&area) {
                SHARED_DOWNLOADS.iter().try_for_each(|downloads| self.discard(&self.area(downloads)))?;
            }
        }
        let scratch = self.scratch()?;
        let unfinished = scratch.path().join("entry");
        files::create_folder(&unfinished)?;
        build(&unfinished)?;
        files::write_json(&integrity::manifest_of(&place), &integrity::Manifest::of(&unfinished)?)?;
        files::replace_folder(&unfinished, &place)?;
        Ok(self.note_use(name))
    }

    /// Takes in an entry made on another machine, unless ours is sound.
    pub(super) fn adopt(&self, name: &str, from: &Path) -> Result<()> {
        let place = self.area(name);
        let _building = files::lock(&self.area("locks").join(name.replace('/', "-")))?;
        if from.is_dir() && !integrity::is_intact(&place, false) {
            files::write(&integrity::manifest_of(&place), &fs::read(integrity::manifest_of(from))?)?;
            files::replace_folder(from, &place)?;
        } else if from.is_file() {
            files::write(&place, &fs::read(from)?)?;
        }
        Ok(())
    }

    /// Moved aside first, so that it is never seen half gone.
    pub(super) fn discard(&self, place: &Path) -> Result<()> {
        let aside =
            self.scratch.0.path().join(format!("discarded-{}", Digest::of_value(&place.to_string_lossy()).short()));
        if place.is_dir() && fs::rename(place, &aside).is_ok() { files::remove(&aside) } else { files::remove(place) }
    }

    pub fn lock(&self, area: &str, key: Digest) -> Result<fs::File> {
        files::lock(&self.area("locks").join(format!("{area}-{}", key.short())))
    }

    /// A small value that is worked out once for `key`.
    pub fn remembered<T>(&self, area: &str, key: Digest, work_out: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let name = format!("{area}/{}.json", key.short());
        let place = self.area(&name);
        let _working = self.lock(area, key)?;
        let value = files::read_json(&place)
            .or_else(|_| work_out().and_then(|value| files::write_json(&place, &value).map(|()| value)))?;
        self.note_use(name);
        Ok(value)
    }

    /// The tree with this hash. A damaged copy counts as absent.
    pub fn tree(&self, digest: Digest) -> Option<Tree> {
        let bytes = fs::read(self.area(&tree_name(digest))).ok()?;
        archive::read(&bytes)
            .ok()
            .filter(|tree| tree.digest() == digest)
            .inspect(|_| _ = self.note_use(tree_name(digest)))
    }

    /// A quick look, taken once, which neither opens the cache nor checks the copy.
    pub fn holds_tree(digest: Digest) -> bool {
        static HELD: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
            let names = Cache::location().and_then(|location| files::names_in(&location.join(VERSION).join("trees")));
            BTreeSet::from_iter(names.unwrap_or_default())
        });
        HELD.contains(&(digest.short() + ".tar"))
    }

    /// For a cache that is never dropped.
    pub fn remove_scratch(&self) -> Result<()> {
        files::remove(self.scratch.0.path())
    }

    pub fn keep_tree(&self, tree: &Tree) -> Result<()> {
        files::write_with(&self.note_use(tree_name(tree.digest())), |file| {
            archive::write_tar(tree, std::io::BufWriter::new(file))
        })
    }
}

fn tree_name(digest: Digest) -> String {
    format!("trees/{}.tar", digest.short())
}

/// Removes the temporary folders of processes that have died, and counts those that live.
fn clear_abandoned(temporary: &Path) -> Result<usize> {
    let mut alive = 0;
    for folder in files::names_in(temporary)?.into_iter().map(|name| temporary.join(name)) {
        if fs::File::open(folder.join("alive")).map_or(true, |file| file.try_lock().is_ok()) {
            let _ = files::remove(&folder);
        } else {
            alive += 1;
        }
    }
    Ok(alive)
}

/// The sandbox's user must be able to enter it when we run as root.
fn readable_temporary(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("").permissions(fs::Permissions::from_mode(0o755)).tempdir_in(parent);
    folder.with_context(|| format!("cannot create a folder in {}", parent.display()))
}
