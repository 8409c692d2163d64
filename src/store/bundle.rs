//! Bundles: a gym and its cache entries in one file, for a machine with no network or a release that was withdrawn.
//!
//! A bundle is a gzipped tar that holds `bundle.json`, `gym/` and `cache/`.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::IgnoredAny;
use serde_json::json;

use super::cache::Cache;
use super::gym::Gym;
use super::integrity::{self, Check};
use super::{files, merge};
use crate::error::{bad_input, is_full_disk};
use crate::record::FORMAT;

/// Packs the gym's cases, and every cache entry that this process has used.
pub fn write(cache: &Cache, gym: &Gym, path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    let scratch = cache.scratch()?;
    let copy = Gym::at(&scratch.path().join("gym"))?;
    merge::gyms(gym, &copy, false)?;
    files::write_json(&scratch.path().join("bundle.json"), &json!({"format": FORMAT}))?;
    files::write_with(&path, |file| pack(scratch.path(), cache, file))
}

/// Writes the contents of `folder` and the used cache entries to `file`.
fn pack(folder: &Path, cache: &Cache, file: &mut File) -> io::Result<()> {
    let mut builder = tar::Builder::new(GzEncoder::new(BufWriter::new(file), Compression::fast()));
    builder.follow_symlinks(false);
    builder.append_dir_all(".", folder)?;
    for entry in cache.used_entries() {
        let on_disk = cache.area(&entry);
        let in_bundle = Path::new("cache").join(&entry);
        if on_disk.is_dir() {
            builder.append_dir_all(&in_bundle, &on_disk)?;
            builder.append_path_with_name(integrity::manifest_path(&on_disk), integrity::manifest_path(&in_bundle))?;
        } else {
            builder.append_path_with_name(&on_disk, &in_bundle)?;
        }
    }
    builder.into_inner()?.finish()?.flush()
}

/// Adds a bundle's cases to the gym and its entries to the cache. Returns the cases' names.
pub fn read(cache: &Cache, gym: &Gym, path: &Path) -> Result<Vec<String>> {
    let scratch = cache.scratch()?;
    let unpacked = scratch.path();
    let entries = match unpack(path, unpacked).and_then(|()| checked_cache_entries(unpacked)) {
        Ok(entries) => entries,
        Err(error) if is_full_disk(&error) => return Err(error),
        Err(error) => {
            return Err(bad_input(
                format!("cannot unpack {}: {error:#}", path.display()),
                "copy it again, or make a new one with `auraforge bundle`",
            ));
        }
    };
    files::read_versioned::<IgnoredAny>(&unpacked.join("bundle.json"))?;
    let bundled_gym = Gym::open(&unpacked.join("gym"))?;
    merge::gyms(&bundled_gym, gym, false)?;
    // A manifest is imported together with its entry.
    for entry in entries.iter().filter(|entry| !entry.ends_with(".manifest")) {
        let source = unpacked.join("cache").join(entry);
        cache.import_entry(entry, &source).with_context(|| format!("cannot add {entry} to the cache"))?;
    }
    bundled_gym.case_names()
}

fn unpack(bundle: &Path, destination: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(File::open(bundle)?)));
    // Python trusts its bytecode only while the source keeps its time.
    archive.set_preserve_mtime(true);
    archive.unpack(destination)?;
    // Gzip's checksum comes after the end of the tar, and is only verified if it is read.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    ensure!(destination.join("bundle.json").is_file(), "it is not a bundle");
    Ok(())
}

/// The cache entries of an unpacked bundle, as `AREA/NAME`. Fails if one is damaged or links outside the bundle.
fn checked_cache_entries(unpacked: &Path) -> Result<Vec<String>> {
    let real_root = unpacked.canonicalize()?;
    let cache_folder = unpacked.join("cache");
    let mut entries = Vec::new();
    for area in files::names_in(&cache_folder)? {
        for name in files::names_in(&cache_folder.join(&area))? {
            let entry = format!("{area}/{name}");
            let path = cache_folder.join(&entry);
            ensure!(path.canonicalize()?.starts_with(&real_root), "{entry} leads outside it");
            ensure!(!path.is_dir() || integrity::is_intact(&path, Check::Content), "{entry} is damaged");
            entries.push(entry);
        }
    }
    Ok(entries)
}
