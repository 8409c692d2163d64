//! The programs and runtimes that we bring into the cache ourselves.

mod conda;
mod git;
mod network;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

pub use git::Git;
pub use network::{Download, MOST_CONNECTIONS, certificate_bundle, http_client, politely};

use crate::record::SystemPackage;
use crate::store::{Cache, files};

/// Where the shell and its tools appear in a sandbox.
pub const BASE: &str = "/opt/base";
/// Where a language's runtime appears in a sandbox.
pub const RUNTIME: &str = "/opt/runtime";
/// The C library within the base.
pub const SYSROOT: &str = "x86_64-conda-linux-gnu/sysroot";

const BASE_PACKAGES: &[&str] = &[
    "bash",
    "coreutils",
    "diffutils",
    "findutils",
    "gawk",
    "git",
    "grep",
    "gzip",
    "patch",
    "sed",
    "sysroot_linux-64",
    "tar",
    "tzdata",
    "which",
];

pub struct Toolchain {
    pub cache: Arc<Cache>,
    network: network::Network,
    conda: conda::Conda,
    git: OnceLock<Git>,
}

impl Toolchain {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { cache, network: Default::default(), conda: Default::default(), git: OnceLock::new() }
    }

    /// The prefix of a program that runs outside the sandbox.
    pub fn tool(&self, spec: &str) -> Result<PathBuf> {
        self.install(spec.split(' ').next().unwrap_or(spec), &self.solve(&[spec])?, "/opt/tool", |_| Ok(()))
    }

    pub fn base_packages(&self) -> Result<Vec<SystemPackage>> {
        self.solve(BASE_PACKAGES)
    }

    pub fn base(&self, packages: &[SystemPackage]) -> Result<PathBuf> {
        let finish = |prefix: &Path| {
            // Scripts and `system()` need it, and the package has only `bash`.
            files::remove(&prefix.join("bin/sh"))?;
            std::os::unix::fs::symlink("bash", prefix.join("bin/sh"))?;
            // Most of the weight, and nothing in a sandbox reads it.
            let system = ["usr/lib64/locale/locale-archive.tmpl", "usr/include", "usr/share"]
                .map(|part| prefix.join(SYSROOT).join(part));
            let own = ["include", "man", "share/doc", "share/info", "share/locale", "share/man"]
                .map(|part| prefix.join(part));
            system.iter().chain(&own).try_for_each(|part| files::remove(part))
        };
        self.install("the sandbox's shell and tools", packages, BASE, finish)
    }

    /// The base's git, for use outside the sandbox.
    pub fn git(&self) -> Result<&Git> {
        if let Some(git) = self.git.get() {
            return Ok(git);
        }
        let git = Git::new(self.base(&self.base_packages()?)?, self.cache.clone());
        Ok(self.git.get_or_init(|| git))
    }
}

/// A program from the cache, which ends when we do.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    die_with_us(command.stdin(Stdio::null()));
    command
}

/// Even a SIGKILL of ours then leaves no child. It must follow any change of user, which would undo it.
pub fn die_with_us(command: &mut Command) {
    let parent = std::process::id() as libc::pid_t;
    // SAFETY: between fork and exec this makes only system calls.
    unsafe {
        command.pre_exec(move || {
            match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 && libc::getppid() == parent {
                true => Ok(()),
                false => Err(std::io::ErrorKind::Interrupted.into()),
            }
        });
    }
}
