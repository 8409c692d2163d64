//! The cases of a published gym that have not been used yet. Each has only its `case.json`, and a lock in `locks/`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::root::Gym;
use crate::error::bad_input;
use crate::record::{CaseFiles, Lock};
use crate::store::{SharedLock, files};

/// Makes a case of its lock. That takes downloads, which the store knows nothing of.
pub type Installer = fn(&Lock) -> Result<CaseFiles>;

impl Gym {
    /// The file that marks a gym as this machine's copy of a published one.
    pub const PUBLISHED_MARKER: &str = "published.json";

    pub fn with_installer(mut self, installer: Installer) -> Self {
        self.installer = Some(installer);
        self
    }

    /// Fails if this is a published gym, whose version has to mean the same tasks everywhere.
    pub fn ensure_cases_may_change(&self) -> Result<()> {
        if self.root.join(Self::PUBLISHED_MARKER).exists() {
            return Err(bad_input(
                "the cases of a published gym cannot be changed",
                "copy them to a gym of your own, as in `auraforge merge starter --gym mine`",
            ));
        }
        Ok(())
    }

    pub fn is_installed(&self, name: &str) -> bool {
        !self.lock_file(name).exists() || self.case_folder(name).join("environment.json").exists()
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        files::read_versioned(&self.lock_file(name))
    }

    fn lock_file(&self, name: &str) -> PathBuf {
        self.root.join("locks").join(format!("{name}.json"))
    }

    /// Stores what listing and selecting a case need, and the lock from which the rest follows.
    pub fn save_uninstalled_case(&self, lock: &Lock, gym_version: &str) -> Result<()> {
        let _write_lock = self.lock_for_writing()?;
        let mut case = lock.case.clone();
        case.set_gym_version(Some(gym_version));
        files::write(&self.lock_file(&case.name), &serde_json::to_vec(lock)?)?;
        // If the case was installed from an earlier lock, it is installed again from this one.
        files::remove(&self.case_folder(&case.name).join("environment.json"))?;
        files::write_json(&self.case_folder(&case.name).join("case.json"), &case)
    }

    pub(super) fn install_if_needed(&self, name: &str) -> Result<()> {
        if self.is_installed(name) {
            return Ok(());
        }
        // Many attempts at one case may start together, and one download serves them all.
        let _installing = SharedLock::take(&self.lock_file(name))?;
        if self.is_installed(name) {
            return Ok(());
        }
        let install = self.installer.context("this gym was opened without a way to install its cases")?;
        let mut installed = install(&self.lock(name)?).with_context(|| format!("cannot install {name}"))?;
        installed.case.set_gym_version(self.case(name)?.gym_version());
        self.save_case(&installed)
    }
}
