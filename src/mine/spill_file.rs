//! Keeps values on disk while a feed that is too large for memory is mined.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::Cache;

/// A nameless file in the cache, to which values are appended as JSON Lines.
pub struct SpillFile {
    writer: BufWriter<File>,
    written_bytes: u64,
}

impl SpillFile {
    pub fn new(cache: &Cache) -> Result<Self> {
        let file = tempfile::tempfile_in(cache.scratch()?.path())?;
        Ok(Self { writer: BufWriter::new(file), written_bytes: 0 })
    }

    pub fn push(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.writer.write_all(&line).context("cannot write to the cache")?;
        self.written_bytes += line.len() as u64;
        Ok(())
    }

    /// The offset at which the next value will start.
    pub fn end_offset(&self) -> u64 {
        self.written_bytes
    }

    /// Finishes writing, for a caller that reads values by their offsets.
    pub fn into_file(self) -> Result<File> {
        self.writer.into_inner().map_err(|error| error.into_error()).context("cannot write to the cache")
    }

    /// Finishes writing, and reads the values back in order.
    pub fn into_values<T: DeserializeOwned>(self) -> Result<impl Iterator<Item = Result<T>>> {
        let mut file = self.into_file()?;
        file.rewind()?;
        let lines = BufReader::new(file).split(b'\n');
        Ok(lines.map(|line| Ok(serde_json::from_slice(&line?)?)))
    }
}
