//! Reads `pylock.toml`, the form in which uv prints a resolution.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde::Deserialize;
use url::Url;

use crate::record::Digest;

/// The release of a package that uv chose, with its files.
#[derive(Clone, Deserialize)]
pub struct PinnedPackage {
    pub name: String,
    pub version: String,
    /// The source archive, which not every release has.
    pub sdist: Option<Artifact>,
    #[serde(default)]
    pub wheels: Vec<Artifact>,
}

/// One file of a release: a source archive or a wheel.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Artifact {
    url: Option<String>,
    path: Option<PathBuf>,
    upload_time: Option<toml::value::Datetime>,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
}

pub fn parse(pylock: &[u8]) -> Result<Vec<PinnedPackage>> {
    #[derive(Deserialize)]
    struct Lock {
        #[serde(default)]
        packages: Vec<PinnedPackage>,
    }
    let lock: Lock = toml::from_slice(pylock).context("cannot read uv's lock")?;
    Ok(lock.packages)
}

impl PinnedPackage {
    /// The day on which the source archive was uploaded.
    pub fn source_date(&self) -> Option<Date> {
        let date = self.sdist.as_ref()?.upload_time?.date?;
        Date::new(date.year as i16, date.month as i8, date.day as i8).ok()
    }
}

impl Artifact {
    pub fn sha256(&self) -> Option<Digest> {
        self.hashes.get("sha256")?.clone().try_into().ok()
    }

    /// Where the file is. For an index that is a folder, this is a `file:` URL.
    pub fn address(&self) -> Result<Url> {
        let remote = self.url.as_ref().and_then(|url| url.parse().ok());
        remote.or_else(|| self.local_address()).context("the index gives no address for a file")
    }

    fn local_address(&self) -> Option<Url> {
        // uv's paths are relative to the folder that it runs in, which is the root.
        let path = Path::new("/").join(self.path.as_ref()?);
        Url::from_file_path(path).ok()
    }
}
