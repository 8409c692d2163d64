//! Downloads source archives from a Python package index, and caches them.

use std::path::PathBuf;

use anyhow::Result;
use url::Url;

use super::pylock::PinnedPackage;
use super::uv::INDEX_VARIABLES;
use crate::error::{bad_input, classified, failure};
use crate::machine::Machine;
use crate::record::{Digest, Rejection, RejectionReason};
use crate::source::failure_class;
use crate::store::files;
use crate::text::pattern;
use crate::toolchain::DownloadError;

const MAX_ARCHIVE_BYTES: usize = 512 << 20;
pub(super) const USE_REPOSITORY_HINT: &str = "forge from its repository instead, with git:URL@COMMIT";

/// The bytes of a package's source archive, checked against the index's hash.
pub fn download_source(machine: &Machine, pinned: &PinnedPackage) -> Result<Vec<u8>> {
    let release = format!("{} {}", pinned.name, pinned.version);
    let Some(sdist) = &pinned.sdist else {
        let detail = format!("{release} was published without a source archive");
        return Err(Rejection::new(RejectionReason::NoSourceArchive, detail, USE_REPOSITORY_HINT).into());
    };
    let expected_digest = sdist.sha256();
    if let Some(digest) = expected_digest
        && let Some(bytes) = cached_archive(machine, digest)
    {
        return Ok(bytes);
    }
    let bytes = read_or_download(machine, sdist.address()?, &release)?;
    let digest = Digest::of(&bytes);
    if expected_digest.is_some_and(|expected| expected != digest) {
        return Err(failure(
            format!("the download of {release} does not match the index's hash"),
            "try again, or check the mirror",
        ));
    }
    files::write(&cache_path(machine, digest), &bytes)?;
    Ok(bytes)
}

/// The archive with this hash, if it has been downloaded before and is undamaged.
pub fn cached_archive(machine: &Machine, digest: Digest) -> Option<Vec<u8>> {
    let bytes = fs_err::read(cache_path(machine, digest)).ok()?;
    (Digest::of(&bytes) == digest).then_some(bytes)
}

fn cache_path(machine: &Machine, digest: Digest) -> PathBuf {
    machine.cache.area("archives").join(digest.short())
}

fn read_or_download(machine: &Machine, url: Url, release: &str) -> Result<Vec<u8>> {
    if url.scheme() == "file"
        && let Ok(path) = url.to_file_path()
    {
        return Ok(fs_err::read(path)?);
    }
    machine.toolchain.download(&with_credentials(url), MAX_ARCHIVE_BYTES).map_err(|error| {
        let cause = format!("cannot download {release}: {error}");
        if let DownloadError::TooLarge(_) = error {
            return bad_input(cause, USE_REPOSITORY_HINT);
        }
        let hint = "check the network; a private index's credentials go in the URL in UV_DEFAULT_INDEX";
        classified(failure_class::of_download(&error), cause, hint)
    })
}

/// uv leaves credentials out of the addresses that it prints. They go back in only for the same server.
fn with_credentials(mut url: Url) -> Url {
    let indexes = configured_indexes();
    let index = indexes.iter().find(|index| index.origin() == url.origin() && !index.username().is_empty());
    if let Some(index) = index
        && url.set_username(index.username()).is_ok()
    {
        let _ = url.set_password(index.password());
    }
    url
}

/// The addresses of the indexes that the environment names. One variable can hold several.
fn configured_indexes() -> Vec<Url> {
    let mut indexes = Vec::new();
    for name in INDEX_VARIABLES {
        let Ok(value) = std::env::var(name) else { continue };
        let addresses = pattern!(r"https?://\S+").find_iter(&value);
        indexes.extend(addresses.filter_map(|address| Url::parse(address.as_str()).ok()));
    }
    indexes
}
