//! Opens and creates a gym's folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;

use super::task_index::TaskIndex;
use super::uninstalled::Installer;
use crate::error::bad_input;
use crate::record::{FORMAT, Selectors, Split};
use crate::store::{SharedLock, files};

/// The file that marks a folder as a gym.
const MARKER: &str = "gym.json";

/// A folder of cases, together with the user's selection of its tasks.
pub struct Gym {
    pub root: PathBuf,
    pub(super) selectors: Selectors,
    /// The gym's split. It is only loaded if the selectors name a side of it.
    pub(super) split: Option<Split>,
    /// Built on first use, because that reads every case.
    pub(super) task_index: OnceLock<TaskIndex>,
    pub(super) installer: Option<Installer>,
}

impl Gym {
    /// A gym that need not exist yet. Nothing is written until there is something to store.
    pub fn at(root: &Path) -> Result<Self> {
        let marker = root.join(MARKER);
        if marker.exists() {
            files::read_versioned::<IgnoredAny>(&marker)?;
        } else if !can_become_a_gym(root)? {
            return Err(bad_input(
                format!("{} is not a gym: it has other content, and no gym.json", root.display()),
                "pass a gym, or a new or empty folder, with --gym",
            ));
        }
        Ok(Self {
            root: root.to_owned(),
            selectors: Selectors::default(),
            split: None,
            task_index: OnceLock::new(),
            installer: None,
        })
    }

    /// A gym that must already exist.
    pub fn open(root: &Path) -> Result<Self> {
        let gym = Self::at(root)?;
        if !root.join(MARKER).exists() {
            return Err(bad_input(
                format!("there is no gym at {}", root.display()),
                "name yours with --gym, pass --gym starter or --gym standard for a ready one, or make one with `auraforge forge`",
            ));
        }
        Ok(gym)
    }

    /// Creates the gym if need be, takes its write lock, and removes what a killed writer left.
    pub(in crate::store) fn lock_for_writing(&self) -> Result<SharedLock> {
        let write_lock = SharedLock::take(&self.root.join(".lock"))?;
        self.remove_unfinished_writes()?;
        if !self.root.join(MARKER).exists() {
            // Patches are bytes, so git must not convert their line ends.
            append_lines(&self.root.join(".gitattributes"), "* -text\n")?;
            append_lines(&self.root.join(".gitignore"), ".lock\n.lock.claim\n.unfinished-*\n")?;
            files::write_json(&self.root.join(MARKER), &json!({"format": FORMAT}))?;
        }
        Ok(write_lock)
    }

    fn remove_unfinished_writes(&self) -> Result<()> {
        for subfolder in ["", "cases", "recipes", "rejections", "reviews"] {
            let folder = self.root.join(subfolder);
            for name in files::names_in(&folder)? {
                if name.starts_with(files::UNFINISHED_PREFIX) {
                    files::remove(&folder.join(name))?;
                }
            }
        }
        Ok(())
    }

    /// The names of the finished folders in one of the gym's subfolders, sorted.
    pub(super) fn folder_names_in(&self, subfolder: &str) -> Result<Vec<String>> {
        let parent = self.root.join(subfolder);
        let mut names = files::names_in(&parent)?;
        names.retain(|name| !name.starts_with('.') && parent.join(name).is_dir());
        Ok(names)
    }
}

/// Whether `path` does not exist, or is a folder that holds only hidden files such as `.git`.
fn can_become_a_gym(path: &Path) -> Result<bool> {
    if !path.exists() {
        return Ok(true);
    }
    Ok(path.is_dir() && files::names_in(path)?.iter().all(|name| name.starts_with('.')))
}

/// Adds lines to a file that the user may already have.
fn append_lines(path: &Path, lines: &str) -> Result<()> {
    let mut content = std::fs::read(path).unwrap_or_default();
    if !content.is_empty() {
        content.push(b'\n');
    }
    content.extend_from_slice(lines.as_bytes());
    files::write(path, &content)
}
