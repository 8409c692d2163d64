//! Reads the files of a published gym, wherever they are kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::locks;
use crate::error::bad_input;
use crate::machine::Machine;
use crate::record::{Digest, GymManifest, Lock, Split};
use crate::sandbox::Settings;
use crate::source::built_in::BuiltInGym;
use crate::source::recipe_folder::{GYM_MANIFEST, LOCK, RECIPE, parse_gym_manifest};
use crate::source::{Source, git};
use crate::store::files;
use crate::text;
use crate::tree::{File, Mode, Tree, file_name};

const SPLIT: &str = "split.json";

/// The content of a published gym.
pub struct PublishedGym {
    pub manifest: GymManifest,
    /// How the user named it, for messages.
    name: PathBuf,
    files: Tree,
}

/// One folder of a published gym.
pub struct PublishedCase {
    pub lock: Lock,
    pub recipe: Tree,
}

impl PublishedGym {
    /// The published gym that `--gym` names. `None` if it names an ordinary gym, or nothing.
    pub fn find(name: &Path) -> Result<Option<Self>> {
        let files = if is_published_folder(name) {
            Tree::read_directory(name, |path| file_name(path).starts_with('.'))?
        } else if name.exists() {
            return Ok(None);
        } else if let Some(built_in) = BuiltInGym::named(&name.to_string_lossy()) {
            built_in.files()?
        } else if let Some(Source::Commit { repository, revision }) = repository_named(name)? {
            git::fetch_tree(&Machine::open(Settings::default())?, &repository, &revision)?
        } else {
            return Ok(None);
        };
        let name = PathBuf::from(text::without_credentials(&name.to_string_lossy()));
        let Some(manifest) = files.get(GYM_MANIFEST) else {
            let cause = format!("{} has no {GYM_MANIFEST} at its top", name.display());
            return Err(bad_input(cause, "for an ordinary gym that is kept in git, clone it and name the folder"));
        };
        let manifest = parse_gym_manifest(&String::from_utf8_lossy(&content_of(manifest)), &name.join(GYM_MANIFEST))?;
        Ok(Some(Self { manifest, name, files }))
    }

    /// A hash of every file.
    pub fn digest(&self) -> Digest {
        self.files.digest()
    }

    /// The cases by their names. A recipe without a lock is an error, since the gym would silently lack its tasks.
    pub fn cases(&self) -> Result<BTreeMap<String, PublishedCase>> {
        let mut cases = BTreeMap::new();
        for path in self.files.paths() {
            let Some((folder, RECIPE)) = path.split_once('/') else { continue };
            let case = self.case_in(folder)?;
            if let Some(other) = cases.insert(case.lock.case.name.clone(), case) {
                let cause = format!("{} has two locks for {}", self.name.display(), other.lock.case.name);
                return Err(bad_input(cause, format!("remove {folder}, or give its recipe another `name`")));
            }
        }
        Ok(cases)
    }

    fn case_in(&self, folder: &str) -> Result<PublishedCase> {
        let lock_path = format!("{folder}/{LOCK}");
        let Some(lock_file) = self.files.get(&lock_path) else {
            let cause = format!("{} has no {LOCK}", self.name.join(folder).display());
            return Err(bad_input(cause, "write it with `auraforge forge FOLDER --write-locks FOLDER`"));
        };
        let lock = files::parse_versioned(&self.name.join(&lock_path), &content_of(lock_file))?;
        locks::check(&lock)?;

        let mut recipe = Tree::default();
        for (path, file) in self.files.files() {
            if let Some((parent, inner_path)) = path.split_once('/')
                && parent == folder
                && inner_path != LOCK
                && file.mode != Mode::Link
            {
                recipe.set(inner_path, Some(file.clone()));
            }
        }
        Ok(PublishedCase { lock, recipe })
    }

    pub fn split(&self) -> Result<Option<Split>> {
        let Some(file) = self.files.get(SPLIT) else { return Ok(None) };
        files::parse_versioned(&self.name.join(SPLIT), &content_of(file)).map(Some)
    }
}

fn content_of(file: &File) -> Vec<u8> {
    text::without_byte_order_mark(file.bytes().to_vec())
}

/// Whether a folder holds recipes and locks, rather than the cases of an ordinary gym.
pub fn is_published_folder(folder: &Path) -> bool {
    folder.join(GYM_MANIFEST).is_file() && !folder.join("gym.json").exists()
}

/// The repository and revision in `git:URL@TAG`. `None` for a name of any other form.
pub fn repository_named(name: &Path) -> Result<Option<Source>> {
    match name.to_str() {
        Some(text) if text.starts_with("git:") => Source::parse(text),
        _ => Ok(None),
    }
}
