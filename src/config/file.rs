//! Finds and reads the config file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::Table;

use crate::error::bad_input;
use crate::text;

/// A config file that is valid TOML. Its settings have not been checked.
pub struct ConfigFile {
    path: PathBuf,
    /// The top level, which holds the other sections.
    pub top: Table,
}

impl ConfigFile {
    /// Reads the user's config file, if they have one.
    pub fn load() -> Result<Option<Self>> {
        let Some(path) = location() else { return Ok(None) };
        let content = text::read(&path, "config file")?;
        match content.parse() {
            Ok(top) => Ok(Some(Self { path, top })),
            Err(error) => Err(mistake_in(&path, &text::describe_toml_error(&content, &error))),
        }
    }

    /// The error for something that is wrong in this file.
    pub fn mistake(&self, problem: &str) -> anyhow::Error {
        mistake_in(&self.path, problem)
    }
}

fn mistake_in(path: &Path, problem: &str) -> anyhow::Error {
    bad_input(format!("{}: {problem}", path.display()), "docs/config.md shows the file's form")
}

/// The working folder is never searched: it may be someone else's checkout, and a setting can say where a key is sent.
fn location() -> Option<PathBuf> {
    if let Some(chosen) = std::env::var_os("AURAFORGE_CONFIG") {
        return if chosen.is_empty() { None } else { Some(chosen.into()) };
    }
    let folder = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => std::env::home_dir()?.join(".config"),
    };
    let path = folder.join("auraforge/config.toml");
    path.exists().then_some(path)
}
