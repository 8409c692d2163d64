//! Runs uv outside the sandbox, where the user's credentials are. It is never allowed to build a package.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde::Deserialize;
use tempfile::TempDir;
use url::Url;

use super::Runtime;
use crate::error::{failure, is_full_disk};
use crate::machine::Machine;
use crate::record::{Digest, LockedPackage};
use crate::text::{pattern, without_credentials};
use crate::toolchain::{self, MOST_CONNECTIONS, certificate_bundle, politely};

/// We read uv's messages, so the series is pinned.
const UV: &str = "uv >=0.12,<0.13";
const PLATFORM: &str = "x86_64-manylinux_2_28";
pub const INDEX_VARIABLES: [&str; 5] =
    ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL"];

/// No set of versions satisfies the requirements. It holds uv's explanation.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unresolved(pub String);

/// A package in uv's `pylock.toml`.
#[derive(Clone, Deserialize)]
pub struct Pinned {
    pub name: String,
    pub version: String,
    pub sdist: Option<Artifact>,
    #[serde(default)]
    pub wheels: Vec<Artifact>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Artifact {
    url: Option<String>,
    path: Option<PathBuf>,
    upload_time: Option<toml::value::Datetime>,
    #[serde(default)]
    hashes: std::collections::BTreeMap<String, String>,
}

impl Artifact {
    pub fn sha256(&self) -> Option<Digest> {
        self.hashes.get("sha256")?.clone().try_into().ok()
    }

    pub fn address(&self) -> Result<Url> {
        let local = || Url::from_file_path(Path::new("/").join(self.path.as_ref()?)).ok();
        self.url
            .as_ref()
            .and_then(|url| url.parse().ok())
            .or_else(local)
            .context("the index gives no address for a file")
    }
}

impl Pinned {
    pub fn source_date(&self) -> Option<Date> {
        let date = self.sdist.as_ref()?.upload_time?.date?;
        Date::new(date.year as i16, date.month as i8, date.day as i8).ok()
    }
}

#[derive(Default)]
pub struct Query<'a> {
    pub requirements: &'a [String],
    pub constraints: &'a [String],
    pub excluded: &'a [String],
    pub as_of: Option<Date>,
    /// Folders of wheels that we built.
    pub wheel_folders: &'a [PathBuf],
}

pub struct Uv {
    program: PathBuf,
    cache: PathBuf,
    runtime: Runtime,
    scratch: TempDir,
}

impl Uv {
    pub fn new(machine: &Machine, runtime: &Runtime) -> Result<Self> {
        let program = machine.toolchain.tool(UV)?.join("bin/uv");
        Ok(Self {
            program,
            cache: machine.cache.area("uv"),
            runtime: runtime.clone(),
            scratch: machine.cache.scratch()?,
        })
    }

    fn command(&self, subcommand: &str, requirements: &[String]) -> Result<Command> {
        let mut command = toolchain::command(&self.program);
        command.current_dir("/");
        command
            .args(["pip", subcommand, "--color=never", "--no-progress", "--no-python-downloads", "--python"])
            .arg(self.runtime.interpreter());
        command.env("UV_CACHE_DIR", &self.cache).env("PYTHONDONTWRITEBYTECODE", "1");
        // Of uv's variables, only those that say how to reach an index may count: the rest would change the lock.
        let reaches_index = pattern!(
            r"^UV_(.*INDEX.*|FIND_LINKS|HTTP_.*|KEYRING_PROVIDER|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|CONFIG_FILE|NO_CONFIG|OFFLINE|CACHE_DIR)$"
        );
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if name.starts_with("UV_") && !reaches_index.is_match(&name) {
                command.env_remove(name);
            }
        }
        if let Some(index) = std::env::var_os("PIP_INDEX_URL")
            .filter(|_| INDEX_VARIABLES[..2].iter().all(|name| std::env::var_os(name).is_none()))
        {
            command.env("UV_DEFAULT_INDEX", index);
        }
        command.env("UV_CONCURRENT_DOWNLOADS", MOST_CONNECTIONS.to_string());
        command.envs(certificate_bundle().map(|bundle| ("SSL_CERT_FILE", bundle)));
        command
            .args((subcommand == "install").then_some("--requirements"))
            .arg(self.list("requirements", requirements)?);
        Ok(command)
    }

    fn list(&self, name: &str, lines: &[String]) -> Result<PathBuf> {
        let path = self.scratch.path().join(format!("{name}.txt"));
        std::fs::write(&path, lines.join("\n"))?;
        Ok(path)
    }

    /// One release's files, whichever Python it needs. Without dependencies to find, uv builds nothing.
    pub fn look_up(&self, requirement: &str) -> Result<Result<Pinned, Unresolved>> {
        self.look_up_with(requirement, &[])
    }

    pub fn look_up_afresh(&self, requirement: &str) -> Result<Result<Pinned, Unresolved>> {
        self.look_up_with(requirement, &["--refresh"])
    }

    pub fn look_up_with(&self, requirement: &str, flags: &[&str]) -> Result<Result<Pinned, Unresolved>> {
        let mut command = self.command("compile", &[requirement.to_owned()])?;
        command.args(["--no-deps", "--python-version=3.99"]).args(flags);
        Ok(read_lock(&mut command)?
            .and_then(|mut pinned| pinned.pop().ok_or_else(|| Unresolved("uv found nothing".into()))))
    }

    /// The newest release that satisfies each requirement by itself, whether or not it has a wheel.
    pub fn newest(&self, query: &Query) -> Result<Result<Vec<Pinned>, Unresolved>> {
        read_lock(self.compile(query)?.arg("--no-deps"))
    }

    pub fn resolve_wheels(&self, query: &Query) -> Result<Result<Vec<Pinned>, Unresolved>> {
        read_lock(self.compile(query)?.arg("--no-build"))
    }

    fn compile(&self, query: &Query) -> Result<Command> {
        let mut command = self.command("compile", query.requirements)?;
        command.args(["--python-platform", PLATFORM]);
        command.arg("--constraints").arg(self.list("constraints", query.constraints)?);
        command.arg("--excludes").arg(self.list("excluded", query.excluded)?);
        command.args(query.as_of.map(|date| format!("--exclude-newer={date}T23:59:59Z")));
        for folder in query.wheel_folders {
            command.arg("--find-links").arg(folder);
        }
        Ok(command)
    }

    /// Unpacks exactly these wheels from the index, each checked against its hash.
    pub fn install_locked(&self, packages: &[&LockedPackage], target: &Path) -> Result<()> {
        let line = |package: &&LockedPackage| {
            let is_plain =
                pattern!(r"^[a-z0-9][a-z0-9-]* [\w.!+-]+$").is_match(&format!("{} {}", package.name, package.version));
            anyhow::ensure!(is_plain, "the lock holds `{}`, which is not a package's name and version", package.name);
            let hashes: String = package.sha256.iter().map(|digest| format!(" --hash=sha256:{digest}")).collect();
            Ok(format!("{}=={}{hashes}", package.name, package.version))
        };
        self.install(&packages.iter().map(line).collect::<Result<Vec<_>>>()?, "--require-hashes", target)
    }

    pub fn install_files(&self, wheels: &[PathBuf], target: &Path) -> Result<()> {
        let urls: Vec<String> =
            wheels.iter().filter_map(|wheel| Url::from_file_path(wheel).ok()).map(String::from).collect();
        self.install(&urls, "--offline", target)
    }

    fn install(&self, lines: &[String], flag: &str, target: &Path) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let mut command = self.command("install", lines)?;
        command
            .args([flag, "--no-deps", "--no-build", "--python-platform", PLATFORM, "--link-mode=hardlink", "--target"])
            .arg(target);
        let output = politely(|| command.output()).context("cannot start uv")?;
        if output.status.success() { Ok(()) } else { Err(unreachable(&output)) }
    }
}

fn read_lock(command: &mut Command) -> Result<Result<Vec<Pinned>, Unresolved>> {
    #[derive(Deserialize)]
    struct Lock {
        #[serde(default)]
        packages: Vec<Pinned>,
    }
    let output =
        politely(|| command.args(["--format=pylock.toml", "--no-header"]).output()).context("cannot start uv")?;
    if output.status.success() {
        let lock: Lock = toml::from_slice(&output.stdout).context("cannot read uv's lock")?;
        return Ok(Ok(lock.packages));
    }
    let complaint = complaint(&output);
    let is_the_index = pattern!(
        r"Failed to (fetch|download)|Request failed|401 Unauthorized|403 Forbidden|No space left|network was disabled|Network connectivity"
    );
    if output.status.code().is_none() || is_the_index.is_match(&complaint) {
        Err(unreachable(&output))
    } else {
        Ok(Err(Unresolved(complaint)))
    }
}

fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let error = text.find("error: ").map_or(&text[..], |start| &text[start + "error: ".len()..]);
    let undated = if text.contains("missing an upload date") { " (files are missing an upload date)" } else { "" };
    without_credentials(&error.split_whitespace().collect::<Vec<_>>().join(" "))
        .replace(" cause: ", ": ")
        .replace(" hint: ", " ")
        + undated
}

fn unreachable(output: &Output) -> anyhow::Error {
    let error = anyhow::anyhow!(complaint(output));
    if is_full_disk(&error) {
        return error;
    }
    failure(
        format!("cannot get packages from the Python package index: {error}"),
        "check the network, HTTPS_PROXY and UV_DEFAULT_INDEX, then run the same command again",
    )
}
