//! Python interpreters from conda-forge. uv needs one even to read an index.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::error::full_disk;
use crate::machine::Machine;
use crate::record::SystemPackage;
use crate::store::files;
use crate::toolchain::{self, RUNTIME};

/// A Python interpreter that is installed in the cache.
#[derive(Clone)]
pub struct Runtime {
    /// The minor version, such as `3.12`.
    pub version: String,
    /// The conda packages that it consists of.
    pub packages: Vec<SystemPackage>,
    /// The folder in which it is installed.
    pub prefix: PathBuf,
}

impl Runtime {
    /// An interpreter for work in which the version does not matter.
    pub fn default_version(machine: &Machine) -> Result<Self> {
        Self::solve(machine, "3.12", &[])
    }

    /// Chooses the packages for a version of Python and any further system packages, and installs them.
    pub fn solve(machine: &Machine, version: &str, system_packages: &[String]) -> Result<Self> {
        let python = format!("python={version}");
        // Wheels count on the system for the C++ library.
        let mut specs = vec![python.as_str(), "libstdcxx-ng"];
        specs.extend(system_packages.iter().map(String::as_str));
        let packages = machine.toolchain.solve(&specs)?;
        let major_and_minor: Vec<&str> = version.split('.').take(2).collect();
        Self::install(machine, &major_and_minor.join("."), packages)
    }

    /// Installs exactly these packages, if that has not been done yet.
    pub fn install(machine: &Machine, version: &str, packages: Vec<SystemPackage>) -> Result<Self> {
        let prefix = machine.toolchain.install(&format!("Python {version}"), &packages, RUNTIME, |prefix| {
            let library = format!("lib/python{version}");
            // pip and setuptools vendor other packages, which may be the very ones that we forge.
            files::remove(&prefix.join(&library).join("ensurepip/_bundled"))?;
            files::remove(&prefix.join(&library).join("site-packages"))?;
            compile_bytecode(machine, prefix, &prefix.join(&library), &format!("{RUNTIME}/{library}"))
        })?;
        Ok(Self { version: version.to_owned(), packages, prefix })
    }

    pub fn interpreter(&self) -> PathBuf {
        self.prefix.join("bin/python")
    }

    /// Writes the bytecode of a folder that a sandbox will see at `mounted_at`.
    pub fn compile(&self, machine: &Machine, folder: &Path, mounted_at: &str) -> Result<()> {
        compile_bytecode(machine, &self.prefix, folder, mounted_at)
    }
}

/// Writes bytecode ahead of time, since a read-only sandbox could not keep it. Compiling runs none of the code.
fn compile_bytecode(machine: &Machine, prefix: &Path, folder: &Path, mounted_at: &str) -> Result<()> {
    // Bytecode holds its source's time, which sharing may change.
    machine.cache.share_identical_files(folder)?;
    let mut command = toolchain::command(&prefix.join("bin/python"));
    command.env_clear().current_dir("/");
    command.args(["-I", "-S", "-B", "-m", "compileall", "-q", "-j", "2", "-d", mounted_at]).arg(folder);
    let output = command.output().context("cannot start Python from the cache")?;
    // Packages ship files for other versions of Python, so an exit status that reports failures is usual.
    ensure!(output.status.code().is_some(), "compiling {mounted_at} was interrupted");
    // The output quotes lines of source, so only the system's exact words count.
    if String::from_utf8_lossy(&output.stdout).contains("No space left on device") {
        return Err(full_disk(format!("cannot compile {mounted_at}: No space left on device")));
    }
    Ok(())
}
