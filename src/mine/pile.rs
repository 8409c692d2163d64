//! Merges records over their aliases. Their text waits on disk, so that only ids take memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::source::flaw::Flaw;
use crate::store::Cache;

/// Values in a nameless file, one a line.
pub struct Spill {
    file: BufWriter<File>,
    length: u64,
}

impl Spill {
    pub fn new(cache: &Cache) -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile_in(cache.scratch()?.path())?), length: 0 })
    }

    /// Returns where the value ends.
    pub fn push(&mut self, value: &impl Serialize) -> Result<u64> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.file.write_all(&line).context("cannot write to the cache")?;
        self.length += line.len() as u64;
        Ok(self.length)
    }

    fn into_file(self) -> Result<File> {
        self.file.into_inner().map_err(|error| error.into_error()).context("cannot write to the cache")
    }

    pub fn into_items<T: DeserializeOwned>(self) -> Result<impl Iterator<Item = Result<T>>> {
        let mut file = self.into_file()?;
        file.rewind()?;
        Ok(BufReader::new(file).split(b'\n').map(|line| Ok(serde_json::from_slice(&line?)?)))
    }
}

/// Puts things that share a name in one group, directly or through others.
#[derive(Default)]
pub struct Groups {
    first_with_name: HashMap<Box<str>, u32>,
    /// Each thing's link towards the first of its group.
    links: Vec<u32>,
}

impl Groups {
    pub fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let own = self.links.len() as u32;
        self.links.push(own);
        for name in names {
            let other = *self.first_with_name.entry(name.as_str().into()).or_insert(own);
            let (one, other) = (self.first(own), self.first(other));
            self.links[one.max(other) as usize] = one.min(other);
        }
    }

    fn first(&mut self, mut thing: u32) -> u32 {
        while self.links[thing as usize] != thing {
            self.links[thing as usize] = self.links[self.links[thing as usize] as usize];
            thing = self.links[thing as usize];
        }
        thing
    }

    /// Each thing after the first of its group, in the order of the groups.
    pub fn into_members(mut self) -> Vec<(u32, u32)> {
        let mut members: Vec<(u32, u32)> =
            (0..self.links.len() as u32).map(|thing| (self.first(thing), thing)).collect();
        members.sort();
        members
    }
}

pub struct Pile {
    spill: Spill,
    ends: Vec<u64>,
    groups: Groups,
}

impl Pile {
    pub fn new(cache: &Cache) -> Result<Self> {
        Ok(Self { spill: Spill::new(cache)?, ends: vec![0], groups: Groups::default() })
    }

    pub fn add(&mut self, flaw: &Flaw) -> Result<()> {
        self.ends.push(self.spill.push(flaw)?);
        self.groups.add(&flaw.advisory.ids);
        Ok(())
    }

    pub fn each_merged(self, visit: &mut dyn FnMut(Flaw) -> Result<()>) -> Result<()> {
        let file = self.spill.into_file()?;
        for group in self.groups.into_members().chunk_by(|one, next| one.0 == next.0) {
            let mut merged = Flaw::default();
            for (_, member) in group {
                let (start, end) = (self.ends[*member as usize], self.ends[*member as usize + 1]);
                let mut line = vec![0; (end - start) as usize];
                file.read_exact_at(&mut line, start)?;
                merged.merge(serde_json::from_slice(&line)?);
            }
            if !merged.records.is_empty() {
                visit(merged)?;
            }
        }
        Ok(())
    }
}
