//! Writes a file of JSON Lines atomically.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files;
use crate::text::json_line;

/// A file of JSON Lines that is being written afresh. The old file stays until `finish` is called.
pub struct JsonLinesWriter {
    /// This file has no name, so that a killed command leaves nothing behind.
    draft: BufWriter<std::fs::File>,
    path: PathBuf,
}

impl JsonLinesWriter {
    pub fn start(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        files::create_folder(folder)?;
        let draft = tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { draft: BufWriter::new(draft), path })
    }

    pub fn add(&mut self, row: &impl serde::Serialize) -> Result<()> {
        Ok(writeln!(self.draft, "{}", json_line(row))?)
    }

    pub fn finish(self) -> Result<()> {
        let mut draft = self.draft.into_inner()?;
        draft.rewind()?;
        files::write_with(&self.path, |file| std::io::copy(&mut draft, file).map(drop))
    }
}
