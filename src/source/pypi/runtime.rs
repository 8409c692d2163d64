//! Python interpreters from conda-forge. uv needs one even to read an index.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::machine::Machine;
use crate::record::SystemPackage;
use crate::store::files;
use crate::toolchain::{self, RUNTIME};

#[derive(Clone)]
pub struct Runtime {
    /// Such as `3.12`.
    pub version: String,
    pub packages: Vec<SystemPackage>,
    pub prefix: PathBuf,
}

impl Runtime {
    /// For work in which the version does not matter.
    pub fn any(machine: &Machine) -> Result<Self> {
        Self::solve(machine, "3.12", &[])
    }

    pub fn solve(machine: &Machine, version: &str, system_packages: &[String]) -> Result<Self> {
        let python = format!("python={version}");
        // Wheels count on the system for the C++ library.
        let specs: Vec<&str> =
            [python.as_str(), "libstdcxx-ng"].into_iter().chain(system_packages.iter().map(String::as_str)).collect();
        let minor = version.split('.').take(2).collect::<Vec<_>>().join(".");
        Self::install(machine, &minor, machine.toolchain.solve(&specs)?)
    }

    pub fn install(machine: &Machine, version: &str, packages: Vec<SystemPackage>) -> Result<Self> {
        let prefix = machine.toolchain.install(&format!("Python {version}"), &packages, RUNTIME, |prefix| {
            let library = format!("lib/python{version}");
            // pip and setuptools vendor other packages, which may be the very ones that we forge.
            files::remove(&prefix.join(&library).join("ensurepip/_bundled"))?;
            files::remove(&prefix.join(&library).join("site-packages"))?;
            compile(prefix, &prefix.join(&library), &format!("{RUNTIME}/{library}"))
        })?;
        Ok(Self { version: version.to_owned(), packages, prefix })
    }

    pub fn interpreter(&self) -> PathBuf {
        self.prefix.join("bin/python")
    }

    pub fn compile(&self, folder: &Path, mounted_at: &str) -> Result<()> {
        compile(&self.prefix, folder, mounted_at)
    }
}

/// Writes bytecode, which a read-only sandbox could not keep. Compiling runs none of the code.
fn compile(prefix: &Path, folder: &Path, mounted_at: &str) -> Result<()> {
    let mut command = toolchain::command(&prefix.join("bin/python"));
    command
        .env_clear()
        .current_dir("/")
        .args(["-I", "-S", "-B", "-m", "compileall", "-q", "-d", mounted_at])
        .arg(folder);
    // Packages ship files for other versions of Python, so some failures are usual.
    let output = command.output().context("cannot start Python from the cache")?;
    let complaints = String::from_utf8_lossy(&output.stdout);
    anyhow::ensure!(output.status.code().is_some(), "compiling {mounted_at} was interrupted");
    anyhow::ensure!(
        !complaints.contains("No space left on device"),
        "cannot compile {mounted_at}: No space left on device"
    );
    Ok(())
}
