//! Opens the gym that `--gym` names. A published gym is opened through a copy on this machine.
//!
//! The copy is an ordinary gym whose cases are installed when first used. It is not kept in the cache, since it also
//! holds what the user adds, such as a split.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::folder::{PublishedGym, is_published_folder, repository_named};
use super::locks;
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::progress;
use crate::record::{CaseFiles, Digest, FORMAT, Lock};
use crate::sandbox::Settings;
use crate::source::built_in::BuiltInGym;
use crate::source::recipe_folder::GYM_MANIFEST;
use crate::store::{Gym, SharedLock, files};

/// What a copy was made from. It is stored in the copy, as `published.json`.
#[derive(Serialize, Deserialize)]
struct CopiedFrom {
    format: u32,
    /// A hash of the published files.
    files: Digest,
    /// A hash of all the tasks' ids and hashes.
    tasks: Digest,
}

/// Opens a gym that must already exist: a folder, a built-in gym, or `git:URL@TAG`.
pub fn open_gym(name: &Path) -> Result<Gym> {
    let root = match PublishedGym::find(name)? {
        Some(published) => update_copy(&published)?,
        None => name.to_owned(),
    };
    Ok(Gym::open(&root)?.with_installer(install))
}

/// Opens the folder that a command adds cases to. It need not exist yet.
pub fn open_gym_for_writing(name: &Path) -> Result<Gym> {
    if is_published_folder(name) || (!name.exists() && repository_named(name)?.is_some()) {
        let cause = "--gym names a published gym, to which no case can be added";
        return Err(bad_input(cause, "name a folder of your own; `auraforge merge` copies a published gym into it"));
    }
    if BuiltInGym::named(&name.to_string_lossy()).is_some() && !name.exists() {
        let name = name.display();
        progress::say(&format!(
            "note: this makes a gym in the folder `{name}`, which --gym {name} will then mean here"
        ));
    }
    Ok(Gym::at(name)?.with_installer(install))
}

fn install(lock: &Lock) -> Result<CaseFiles> {
    locks::install(&Machine::open(Settings::default())?, lock)
}

/// Creates the copy, or brings it up to date with files that changed no task. Returns its folder.
fn update_copy(published: &PublishedGym) -> Result<PathBuf> {
    let gym_version = published.manifest.gym_version();
    let root = folder_of_copies()?.join(&gym_version);
    let record_file = root.join(Gym::PUBLISHED_MARKER);
    let read_record = || files::read_versioned::<CopiedFrom>(&record_file).ok();
    let is_up_to_date = || read_record().is_some_and(|record| record.files == published.digest());
    if is_up_to_date() {
        return Ok(root);
    }
    let _copying =
        SharedLock::take(&root.join(".copying")).context("set XDG_DATA_HOME to a folder that you can write")?;
    if is_up_to_date() {
        return Ok(root);
    }

    let cases = published.cases()?;
    let tasks = cases.values().flat_map(|case| &case.lock.case.tasks);
    let tasks = Digest::of_value(&tasks.map(|task| (&task.id, task.hash)).collect::<BTreeMap<_, _>>());
    if read_record().is_some_and(|record| record.tasks != tasks) {
        return Err(bad_input(
            format!("{gym_version} had other tasks when it was first opened here, so scores on it would not compare"),
            format!("raise the version in its {GYM_MANIFEST}; or to forget the earlier one, remove {}", root.display()),
        ));
    }
    let gym = Gym::at(&root)?;
    for (name, case) in cases {
        gym.save_recipe(&name, &case.recipe)?;
        gym.save_uninstalled_case(&case.lock, &gym_version)?;
    }
    if let Some(split) = published.split()? {
        gym.save_split(&split)?;
    }
    files::write_json(&record_file, &CopiedFrom { format: FORMAT, files: published.digest(), tasks })?;
    Ok(root)
}

fn folder_of_copies() -> Result<PathBuf> {
    let data_folder = match std::env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()
            .ok_or_else(|| failure("there is no home folder to keep the gym in", "set XDG_DATA_HOME to a folder"))?
            .join(".local/share"),
    };
    Ok(data_folder.join("auraforge/gyms"))
}
