//! Python's package index, through uv, which knows the user's mirror, proxy and credentials.

mod runtime;
mod uv;

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::Result;
use url::Url;

pub use runtime::Runtime;
pub use uv::{Pinned, Query, Unresolved, Uv};

use super::{MOST_ARCHIVE_BYTES, Published, Registry};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::record::{Digest, Reason, Rejection};
use crate::store::files;
use crate::text::pattern;
use crate::toolchain::Download;

pub struct Pypi;

pub fn canonical(name: &str) -> String {
    pattern!(r"[-_.]+").replace_all(&name.trim().to_lowercase(), "-").into_owned()
}

impl Registry for Pypi {
    fn prefix(&self) -> &'static str {
        "pypi"
    }

    fn osv_ecosystem(&self) -> &'static str {
        "PyPI"
    }

    fn purl_type(&self) -> &'static str {
        "pypi"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn manifest(&self) -> &'static str {
        "PKG-INFO"
    }

    fn canonical_name(&self, name: &str) -> Option<String> {
        Some(canonical(name)).filter(|name| pattern!(r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$").is_match(name))
    }

    fn compare(&self, one: &str, other: &str) -> Option<Ordering> {
        Some(pep440_rs::Version::from_str(one).ok()?.cmp(&pep440_rs::Version::from_str(other).ok()?))
    }

    fn neighbour(&self, machine: &Machine, package: &str, version: &str, side: Ordering) -> Result<Option<String>> {
        let (sign, flag) = if side.is_lt() { ('<', "--resolution=highest") } else { ('>', "--resolution=lowest") };
        let found =
            Uv::new(machine, &Runtime::any(machine)?)?.look_up_with(&format!("{package}{sign}{version}"), &[flag])?;
        Ok(found.ok().map(|pinned| pinned.version))
    }

    fn fetch(&self, machine: &Machine, package: &str, version: &str) -> Result<Published> {
        let uv = Uv::new(machine, &Runtime::any(machine)?)?;
        let pinned = uv.look_up(&format!("{package}=={version}"))?.map_err(|unresolved| {
            if unresolved.0.contains("was not found in") {
                bad_input(
                    format!("the package index has no package `{package}`"),
                    "check the name; for a private index, set UV_DEFAULT_INDEX",
                )
            } else if unresolved.0.contains("there is no version of") {
                bad_input(
                    format!("{package} has no release {version}"),
                    format!("`pip index versions {package}` lists its releases"),
                )
            } else {
                bad_input(
                    format!("cannot use {package} {version}: {unresolved}"),
                    "forge from its repository instead, with git:URL@COMMIT",
                )
            }
        })?;
        Ok(Published { archive: download_source(machine, &pinned)?, date: pinned.source_date() })
    }

    fn check(&self, machine: &Machine) -> Result<String> {
        let pinned = Uv::new(machine, &Runtime::any(machine)?)?.look_up_afresh("pytest")?;
        let pinned = pinned.map_err(|unresolved| {
            failure(format!("the package index has no pytest: {unresolved}"), "check UV_DEFAULT_INDEX")
        })?;
        Ok(format!(
            "the package index answers, {} release dates",
            if pinned.source_date().is_some() { "with" } else { "but without" }
        ))
    }
}

/// The bytes of a package's sdist, checked against the index's hash.
pub fn download_source(machine: &Machine, pinned: &Pinned) -> Result<Vec<u8>> {
    let Pinned { name, version, .. } = pinned;
    let Some(sdist) = &pinned.sdist else {
        let detail = format!("{name} {version} was published without a source archive");
        return Err(Rejection::new(
            Reason::NoSourceArchive,
            detail,
            "forge from its repository instead, with git:URL@COMMIT",
        )
        .into());
    };
    if let Some(bytes) = sdist.sha256().and_then(|digest| cached_archive(machine, digest)) {
        return Ok(bytes);
    }
    let url = sdist.address()?;
    let bytes = match url.to_file_path() {
        Ok(path) if url.scheme() == "file" => std::fs::read(path)?,
        _ => machine.toolchain.download(&with_credentials(url), MOST_ARCHIVE_BYTES).map_err(|error| {
            let cause = format!("cannot download {name} {version}: {error}");
            match error {
                Download::TooLarge(_) => bad_input(cause, "forge from its repository instead, with git:URL@COMMIT"),
                _ => {
                    failure(cause, "check the network; a private index's credentials go in the URL in UV_DEFAULT_INDEX")
                }
            }
        })?,
    };
    let digest = Digest::of(&bytes);
    if sdist.sha256().is_some_and(|expected| expected != digest) {
        return Err(failure(
            format!("the download of {name} {version} does not match the index's hash"),
            "try again, or check the mirror",
        ));
    }
    files::write(&machine.cache.area("archives").join(digest.short()), &bytes)?;
    Ok(bytes)
}

pub fn cached_archive(machine: &Machine, digest: Digest) -> Option<Vec<u8>> {
    std::fs::read(machine.cache.area("archives").join(digest.short())).ok().filter(|bytes| Digest::of(bytes) == digest)
}

/// uv leaves credentials out of the addresses that it prints. They go back in only for the same server.
fn with_credentials(mut url: Url) -> Url {
    let settings = uv::INDEX_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect::<Vec<_>>().join(" ");
    let mut indexes =
        pattern!(r"https?://\S+").find_iter(&settings).filter_map(|found| Url::parse(found.as_str()).ok());
    if let Some(index) = indexes.find(|index| index.origin() == url.origin() && !index.username().is_empty()) {
        let _ = url.set_username(index.username()).and_then(|()| url.set_password(index.password()));
    }
    url
}
