//! A file of JSON Lines that is written afresh. The old one stays until the new one is finished.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files;
use crate::text::json_line;

pub struct Lines {
    /// Has no name, so that a killed command leaves nothing.
    file: BufWriter<std::fs::File>,
    place: PathBuf,
}

impl Lines {
    pub fn start(place: &Path) -> Result<Self> {
        let place = std::path::absolute(place)?;
        let folder = place.parent().unwrap_or(&place);
        files::create_folder(folder)?;
        let file = tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { file: BufWriter::new(file), place })
    }

    pub fn add(&mut self, row: &impl serde::Serialize) -> Result<()> {
        Ok(writeln!(self.file, "{}", json_line(row))?)
    }

    pub fn finish(self) -> Result<()> {
        let mut written = self.file.into_inner()?;
        written.rewind()?;
        files::write_with(&self.place, |file| std::io::copy(&mut written, file).map(drop))
    }
}
