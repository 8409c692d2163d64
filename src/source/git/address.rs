//! The address of a repository, which is a URL or a path on this machine.

use std::path::PathBuf;

use anyhow::Result;

use crate::error::bad_input;
use crate::text::pattern;

/// The last part of an address: `b` for `https://example.org/a/b.git`.
pub fn project_name(repository: &str) -> &str {
    let trimmed = repository.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    trimmed.rsplit(['/', ':']).next().unwrap_or(trimmed)
}

/// Whether an address is a path. As for git, a colon before the first slash makes it a URL: `https://…`, `host:path`.
pub fn is_local(repository: &str) -> bool {
    !pattern!(r"^[^/]+:").is_match(repository)
}

/// A URL as it is, or the absolute path of a local clone.
pub fn absolute_address(repository: &str) -> Result<String> {
    if !is_local(repository) {
        return Ok(repository.to_owned());
    }
    let mut path = PathBuf::from(repository);
    if let Some(within_home) = repository.strip_prefix("~/")
        && let Some(home) = std::env::home_dir()
    {
        path = home.join(within_home);
    }
    match path.canonicalize() {
        Ok(absolute) => Ok(absolute.to_string_lossy().into_owned()),
        Err(error) => Err(bad_input(
            format!("there is no repository at {repository}: {error}"),
            "put a clone there, or give its URL",
        )),
    }
}
