//! A gym and its cache entries in one file, for a machine with no network or a release that has been withdrawn.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use serde_json::json;

use super::{Cache, Gym, files, integrity, merge};
use crate::error::bad_input;
use crate::record::FORMAT;

/// Packs the gym's cases, and every cache entry that this process has used.
pub fn write(cache: &Cache, gym: &Gym, path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    let scratch = cache.scratch()?;
    let copy = Gym::at(&scratch.path().join("gym"))?;
    merge::gyms(gym, &copy, false)?;
    files::write_json(&scratch.path().join("bundle.json"), &json!({"format": FORMAT}))?;
    files::write_with(&path, |file| {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(BufWriter::new(file), Compression::fast()));
        builder.follow_symlinks(false);
        builder.append_dir_all(".", scratch.path())?;
        for used in cache.used() {
            let (place, name) = (cache.area(&used), Path::new("cache").join(&used));
            if place.is_dir() {
                builder.append_dir_all(&name, &place)?;
                builder.append_path_with_name(integrity::manifest_of(&place), integrity::manifest_of(&name))?;
            } else {
                builder.append_path_with_name(&place, &name)?;
            }
        }
        builder.into_inner()?.finish()?.flush()
    })
}

/// Adds a bundle's cases to the gym and its entries to the cache. Returns the cases' names.
pub fn read(cache: &Cache, gym: &Gym, path: &Path) -> Result<Vec<String>> {
    let scratch = cache.scratch()?;
    let unpacked = scratch.path().join("cache");
    let unpack = || {
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(BufReader::new(File::open(path)?)));
        // Python trusts its bytecode only while the source keeps its time.
        archive.set_preserve_mtime(true);
        archive.unpack(scratch.path())?;
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink())?;
        ensure!(scratch.path().join("bundle.json").is_file(), "it is not a bundle");
        let mut entries = Vec::new();
        for area in files::names_in(&unpacked)? {
            for name in files::names_in(&unpacked.join(&area))? {
                let (entry, place) = (format!("{area}/{name}"), unpacked.join(&area).join(&name));
                ensure!(place.canonicalize()?.starts_with(scratch.path().canonicalize()?), "{entry} leads outside it");
                ensure!(!place.is_dir() || integrity::is_intact(&place, true), "{entry} is damaged");
                entries.push(entry);
            }
        }
        Ok(entries)
    };
    let entries = unpack().map_err(|error| match crate::error::is_full_disk(&error) {
        true => error,
        false => bad_input(
            format!("cannot unpack {}: {error:#}", path.display()),
            "copy it again, or make a new one with `auraforge bundle`",
        ),
    })?;
    files::read_versioned::<serde::de::IgnoredAny>(&scratch.path().join("bundle.json"))?;
    let packed = Gym::open(&scratch.path().join("gym"))?;
    merge::gyms(&packed, gym, false)?;
    for entry in entries.iter().filter(|entry| !entry.ends_with(".manifest")) {
        cache.adopt(entry, &unpacked.join(entry)).with_context(|| format!("cannot add {entry} to the cache"))?;
    }
    packed.case_names()
}
