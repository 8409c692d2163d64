//! Stores what forging leaves in a gym besides cases: rejections and logs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::root::Gym;
use crate::record::{Digest, FORMAT, Rejection};
use crate::store::{files, is_case_name};

impl Gym {
    /// Stores why a source made no case. `inputs` is the hash of all that led to the rejection.
    pub fn save_rejection(&self, name: &str, source: &str, rejection: &Rejection, inputs: Digest) -> Result<()> {
        let _write_lock = self.lock_for_writing()?;
        let stored = json!({
            "format": FORMAT,
            "source": source,
            "inputs": inputs,
            "reason": rejection.reason,
            "detail": rejection.detail,
            "evidence": rejection.evidence,
            "hint": rejection.hint,
            "stage": rejection.stage,
            "log": rejection.log,
            "candidate": rejection.candidate,
        });
        files::write_json(&self.rejection_file(name), &stored)
    }

    /// The stored rejection of this name, but only if it came from the same `inputs`.
    pub fn rejection(&self, name: &str, inputs: Digest) -> Option<Rejection> {
        let stored: Value = files::read_versioned(&self.rejection_file(name)).ok()?;
        if stored["inputs"] != json!(inputs) {
            return None;
        }
        serde_json::from_value(stored).ok()
    }

    /// Every stored rejection, whatever its inputs.
    pub fn rejections(&self) -> Result<Vec<Rejection>> {
        let folder = self.root.join("rejections");
        let mut rejections = Vec::new();
        for file_name in files::names_in(&folder)? {
            if file_name.ends_with(".json") && !file_name.starts_with('.') {
                rejections.push(files::read_versioned(&folder.join(file_name))?);
            }
        }
        Ok(rejections)
    }

    /// The rejections of the sources that lack only a suite, by the name of each one's recipe.
    pub fn candidates(&self) -> Result<BTreeMap<String, Rejection>> {
        let mut candidates = BTreeMap::new();
        for rejection in self.rejections()? {
            if let Some(name) = rejection.candidate.clone()
                && is_case_name(&name)
                && !self.has_case(&name)
            {
                candidates.insert(name, rejection);
            }
        }
        Ok(candidates)
    }

    /// Removes a rejection and its log, if there are any.
    pub fn remove_rejection(&self, name: &str) -> Result<()> {
        files::remove(&self.rejection_file(name))?;
        files::remove(&self.root.join(Self::log_path(&format!("{name}.rejected"))))
    }

    fn rejection_file(&self, name: &str) -> PathBuf {
        self.root.join("rejections").join(format!("{name}.json"))
    }

    /// The path, within a gym, of the forging log with this name.
    pub fn log_path(name: &str) -> String {
        format!("logs/{name}.log")
    }

    pub fn save_log(&self, name: &str, text: &str) -> Result<()> {
        let _write_lock = self.lock_for_writing()?;
        // Logs hold times and this machine's paths, so they stay out of the gym's repository.
        files::write(&self.root.join("logs/.gitignore"), b"*\n")?;
        files::write(&self.root.join(Self::log_path(name)), text.as_bytes())
    }
}
