//! The content-addressed cache. Anything in it can be rebuilt from a case's hashes.
//!
//! The cache is divided into areas, such as `trees` or `environments`. An entry is a file or folder in an area, named
//! by the hash of its inputs. Several processes may use the cache at once, even on several machines.

use std::collections::BTreeSet;
use std::fs;
use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::files;
use super::integrity::{self, Check, Manifest};
use super::shared_files::SHARED_FILES_AREA;
use super::shared_lock::{SharedLock, claim_path};
use crate::error::{class_of, classified, failure, full_disk};
use crate::progress;
use crate::record::Digest;
use crate::tree::{Tree, archive};

/// The folder that holds all areas. Change it whenever the form of an entry changes; older folders are then unused.
const VERSION: &str = "v1";
/// The areas in which downloads are kept for the next entry: the package clients' own, and ours.
pub(super) const DOWNLOAD_AREAS: [&str; 4] = ["conda", "uv", "clients", SHARED_FILES_AREA];
/// The areas whose files are hard links into `DOWNLOAD_AREAS`. Damage to such a file is damage to the download too.
const AREAS_LINKED_TO_DOWNLOADS: [&str; 2] = ["prefixes", "environments"];
/// Below this, work stops with a clear message before anything fails halfway.
const MIN_FREE_BYTES: u64 = 64 << 20;
/// Held while a process looks for abandoned temporary folders or creates its own, so that a new folder is never
/// mistaken for an abandoned one.
const STARTUP_LOCK: &str = "locks/tmp";
/// The file in a process's temporary folder that the process keeps locked for as long as it runs.
const ALIVE_LOCK: &str = "alive";

/// One process's access to the cache.
pub struct Cache {
    root: PathBuf,
    /// This process's own temporary folder.
    process_folder: TempDir,
    /// Tells other processes that `process_folder` is not abandoned.
    _alive_lock: SharedLock,
    /// The entries that this process has checked or built, as `AREA/NAME`.
    used_entries: Mutex<BTreeSet<String>>,
    checks_content: AtomicBool,
}

impl Cache {
    /// Where the cache is, according to the environment variables.
    pub fn location() -> Result<PathBuf> {
        let location = if let Some(folder) = path_in_variable("AURAFORGE_CACHE") {
            folder
        } else if let Some(folder) = path_in_variable("XDG_CACHE_HOME") {
            folder.join("auraforge")
        } else if let Some(home) = std::env::home_dir() {
            home.join(".cache/auraforge")
        } else {
            return Err(failure("there is no home folder for the cache", "set AURAFORGE_CACHE to a folder"));
        };
        Ok(std::path::absolute(location)?)
    }

    /// Opens the cache, creating it if need be, and removes the temporary folders of processes that have died.
    pub fn open() -> Result<Self> {
        let location = Self::location()?;
        Self::open_at(&location).map_err(|error| {
            classified(
                class_of(&error),
                format!("cannot use the cache at {}: {error:#}", location.display()),
                "set AURAFORGE_CACHE to a writable folder with a few GB free",
            )
        })
    }

    fn open_at(location: &Path) -> Result<Self> {
        let root = location.join(VERSION);
        if !root.exists() {
            create_private_folder(&root)?;
        }
        let root = root.canonicalize()?;
        let temporary_area = root.join("tmp");
        files::create_folder(&temporary_area)?;

        let _startup_lock = SharedLock::take(&root.join(STARTUP_LOCK))?;
        remove_abandoned_folders(&temporary_area)?;
        let process_folder = create_readable_temporary_folder(&temporary_area)?;
        let alive_lock = SharedLock::take(&process_folder.path().join(ALIVE_LOCK))?;
        Ok(Self {
            root,
            process_folder,
            _alive_lock: alive_lock,
            used_entries: Mutex::default(),
            checks_content: AtomicBool::new(false),
        })
    }

    /// Keeps other commands from starting until the result is dropped, and fails if one is running.
    pub(super) fn exclude_other_commands(&self) -> Result<SharedLock> {
        let startup_lock = SharedLock::take(&self.area(STARTUP_LOCK))?;
        let live_processes = remove_abandoned_folders(&self.area("tmp"))?;
        if live_processes > 1 {
            return Err(failure("another command is using the cache", "wait for it to end"));
        }
        // Lock files can only be removed safely while no other process could be holding them.
        for name in files::names_in(&self.area("locks"))? {
            let path = self.area("locks").join(name);
            if path != self.area(STARTUP_LOCK) && path != claim_path(&self.area(STARTUP_LOCK)) {
                files::remove(&path)?;
            }
        }
        Ok(startup_lock)
    }

    /// The path of an area, or of anything else that is named relative to the cache's root.
    pub fn area(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// A new temporary folder on the cache's disk. Fails if that disk is nearly full.
    pub fn scratch(&self) -> Result<TempDir> {
        let free = files::free_bytes(self.process_folder.path())?;
        if free < MIN_FREE_BYTES {
            let cause = format!("the cache's disk is full: {} MiB is left at {}", free >> 20, self.root.display());
            return Err(full_disk(cause));
        }
        create_readable_temporary_folder(self.process_folder.path())
    }

    /// Whether there is too little room to work in.
    pub fn is_disk_full(&self) -> bool {
        files::free_bytes(self.process_folder.path()).is_ok_and(|free| free < MIN_FREE_BYTES)
    }

    /// Removes this process's temporary folders. Only needed for a cache that is never dropped.
    pub fn remove_scratch(&self) -> Result<()> {
        files::remove(self.process_folder.path())
    }

    /// From now on, checks every byte of an entry before its first use, and not only its files' sizes and times.
    pub fn enable_content_checks(&self) {
        self.checks_content.store(true, Ordering::Relaxed);
    }

    /// The entries that this process has checked or built, as `AREA/NAME`.
    pub(super) fn used_entries(&self) -> BTreeSet<String> {
        self.lock_used_entries().clone()
    }

    fn lock_used_entries(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.used_entries.lock().expect("no holder panics")
    }

    fn mark_used(&self, name: String) {
        self.lock_used_entries().insert(name);
    }

    /// Whether there is a folder for `key`. It may still turn out to be damaged.
    pub fn has_entry(&self, area: &str, key: Digest) -> bool {
        self.area(area).join(key.short()).is_dir()
    }

    /// The folder for `key`. If it is absent or damaged, `build` is given an empty folder to fill.
    pub fn get_or_build(&self, area: &str, key: Digest, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let name = format!("{area}/{}", key.short());
        let path = self.area(&name);
        let _entry_lock = self.lock(area, key)?;
        let is_already_checked = self.lock_used_entries().contains(&name);
        let check = if self.checks_content.load(Ordering::Relaxed) { Check::Content } else { Check::Metadata };
        if !is_already_checked && !integrity::is_intact(&path, check) {
            if path.exists() {
                progress::step(format!("the cache's {name} is damaged, and is being rebuilt"));
                self.discard_damaged(area, &path)?;
            }
            self.build_entry(area, &path, build)?;
        }
        self.mark_used(name);
        Ok(path)
    }

    fn discard_damaged(&self, area: &str, path: &Path) -> Result<()> {
        self.discard(path)?;
        if AREAS_LINKED_TO_DOWNLOADS.contains(&area) {
            for downloads in DOWNLOAD_AREAS {
                self.discard(&self.area(downloads))?;
            }
        }
        Ok(())
    }

    fn build_entry(&self, area: &str, path: &Path, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let scratch = self.scratch()?;
        let unfinished = scratch.path().join("entry");
        files::create_folder(&unfinished)?;
        build(&unfinished)?;
        if AREAS_LINKED_TO_DOWNLOADS.contains(&area) {
            self.share_identical_files(&unfinished)?;
        }
        files::write_json(&integrity::manifest_path(path), &Manifest::of(&unfinished)?)?;
        files::replace_folder(&unfinished, path)
    }

    /// Adds an entry that was made on another machine, as `AREA/NAME`. An intact folder of our own is left alone.
    pub(super) fn import_entry(&self, name: &str, source: &Path) -> Result<()> {
        let path = self.area(name);
        let _entry_lock = SharedLock::take(&self.area("locks").join(name.replace('/', "-")))?;
        if source.is_dir() && !integrity::is_intact(&path, Check::Metadata) {
            let manifest = fs_err::read(integrity::manifest_path(source))?;
            files::write(&integrity::manifest_path(&path), &manifest)?;
            files::replace_folder(source, &path)?;
        } else if source.is_file() {
            files::write(&path, &fs_err::read(source)?)?;
        }
        Ok(())
    }

    /// Removes a file or folder. A folder is moved aside first, so that no other process sees it half removed.
    pub fn discard(&self, path: &Path) -> Result<()> {
        let name = format!("discarded-{}", Digest::of_value(&path.to_string_lossy()).short());
        let aside = self.process_folder.path().join(name);
        if path.is_dir() && fs::rename(path, &aside).is_ok() {
            return files::remove(&aside);
        }
        files::remove(path)
    }

    /// Waits for the exclusive right to build the entry for `key`, which lasts until the result is dropped.
    pub fn lock(&self, area: &str, key: Digest) -> Result<SharedLock> {
        SharedLock::take(&self.area("locks").join(format!("{area}-{}", key.short())))
    }

    /// The small value that is stored for `key`. If there is none, it is computed and stored.
    pub fn get_or_compute<T>(&self, area: &str, key: Digest, compute: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let name = format!("{area}/{}.json", key.short());
        let path = self.area(&name);
        let _entry_lock = self.lock(area, key)?;
        let value = match files::read_json(&path) {
            Ok(stored) => stored,
            Err(_) => {
                let computed = compute()?;
                files::write_json(&path, &computed)?;
                computed
            }
        };
        self.mark_used(name);
        Ok(value)
    }

    /// The value that `get_or_compute` has stored for `key`, if it has.
    pub fn stored_value<T: DeserializeOwned>(&self, area: &str, key: Digest) -> Option<T> {
        files::read_json(&self.area(&format!("{area}/{}.json", key.short()))).ok()
    }

    /// The tree with this hash. A damaged copy counts as absent.
    pub fn tree(&self, digest: Digest) -> Option<Tree> {
        let name = tree_entry_name(digest);
        let bytes = fs::read(self.area(&name)).ok()?;
        let tree = archive::read(&bytes).ok()?;
        if tree.digest() != digest {
            return None;
        }
        self.mark_used(name);
        Some(tree)
    }

    /// Whether the cache has a file for this tree. To be quick, this neither opens the cache nor checks the file, and
    /// lists the trees only once in a process.
    pub fn holds_tree(digest: Digest) -> bool {
        static TREE_FILES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
            let Ok(location) = Cache::location() else { return BTreeSet::new() };
            let names = files::names_in(&location.join(VERSION).join("trees"));
            BTreeSet::from_iter(names.unwrap_or_default())
        });
        TREE_FILES.contains(&(digest.short() + ".tar"))
    }

    /// Whether the cache has this entry, given as `AREA/NAME`. This neither opens the cache nor checks the entry.
    pub fn holds_entry(name: &str) -> bool {
        Self::location().is_ok_and(|location| location.join(VERSION).join(name).exists())
    }

    /// Stores a tree under its hash.
    pub fn save_tree(&self, tree: &Tree) -> Result<()> {
        let name = tree_entry_name(tree.digest());
        let path = self.area(&name);
        self.mark_used(name);
        files::write_with(&path, |file| archive::write_tar(tree, BufWriter::new(file)))
    }
}

fn path_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn tree_entry_name(digest: Digest) -> String {
    format!("trees/{}.tar", digest.short())
}

/// The cache holds private source and every task's answer, so other users must not list it. When we run as root,
/// sandboxes run as another user, who has to be able to pass through.
fn create_private_folder(path: &Path) -> Result<()> {
    files::create_folder(path)?;
    let mode = if rustix::process::geteuid().is_root() { 0o711 } else { 0o700 };
    Ok(fs_err::set_permissions(path, fs::Permissions::from_mode(mode))?)
}

/// Removes the temporary folders of processes that have died. Returns how many processes are alive.
fn remove_abandoned_folders(temporary_area: &Path) -> Result<usize> {
    let mut live_processes = 0;
    for name in files::names_in(temporary_area)? {
        let folder = temporary_area.join(name);
        if SharedLock::is_held(&folder.join(ALIVE_LOCK)) {
            live_processes += 1;
        } else {
            // A folder that cannot be removed only takes up space.
            let _ = files::remove(&folder);
        }
    }
    Ok(live_processes)
}

/// The folder is readable by all, because the sandbox's user must be able to enter it when we run as root.
fn create_readable_temporary_folder(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("").permissions(fs::Permissions::from_mode(0o755)).tempdir_in(parent);
    folder.with_context(|| format!("cannot create a folder in {}", parent.display()))
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn key() -> Digest {
        Digest::of(b"inputs")
    }

    fn build(folder: &Path) -> Result<()> {
        files::write(&folder.join("file"), b"built")
    }

    /// Opens the cache anew, as the next command would, and asks for the entry.
    fn entry_in(location: &TempDir, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        Cache::open_at(location.path())?.get_or_build("builds", key(), build)
    }

    #[test]
    fn an_intact_entry_is_built_only_once() {
        let location = tempfile::tempdir().unwrap();
        let first = entry_in(&location, build).unwrap();
        let second = entry_in(&location, |_| bail!("built again")).unwrap();
        assert_eq!(first, second);
    }

    #[test]
    fn a_damaged_entry_is_rebuilt() {
        let location = tempfile::tempdir().unwrap();
        let entry = entry_in(&location, build).unwrap();
        fs::write(entry.join("file"), "damaged").unwrap();
        fs::write(entry.join("stray"), "").unwrap();

        let entry = entry_in(&location, build).unwrap();
        assert_eq!(fs::read(entry.join("file")).unwrap(), b"built");
        assert_eq!(files::names_in(&entry).unwrap(), ["file"]);
    }

    #[test]
    fn entries_share_an_identical_file_unless_it_was_damaged() {
        use std::os::unix::fs::MetadataExt;
        let location = tempfile::tempdir().unwrap();
        let cache = Cache::open_at(location.path()).unwrap();
        let file_of =
            |name: &str| cache.get_or_build("environments", Digest::of(name.as_bytes()), build).unwrap().join("file");
        let first = file_of("first");
        assert_eq!(first.metadata().unwrap().ino(), file_of("second").metadata().unwrap().ino());

        fs::write(&first, "wrong").unwrap();
        assert_eq!(fs::read(file_of("third")).unwrap(), b"built");
    }

    #[test]
    fn a_failed_build_leaves_no_entry() {
        let location = tempfile::tempdir().unwrap();
        let cache = Cache::open_at(location.path()).unwrap();
        let build_and_fail = |folder: &Path| {
            build(folder)?;
            bail!("the build failed")
        };
        cache.get_or_build("builds", key(), build_and_fail).unwrap_err();
        assert!(files::names_in(&cache.area("builds")).unwrap().is_empty());

        let entry = cache.get_or_build("builds", key(), build).unwrap();
        assert!(entry.join("file").is_file());
    }
}
