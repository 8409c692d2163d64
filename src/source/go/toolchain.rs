//! Go toolchains from conda-forge.

use std::path::PathBuf;

use anyhow::Result;

use crate::machine::Machine;
use crate::record::SystemPackage;
use crate::store::files;
use crate::toolchain::RUNTIME;

/// Go keeps old code working, and the `go` line of a go.mod keeps old behaviour. So one toolchain serves every date.
pub const DEFAULT_GO_VERSION: &str = "1.26";

/// Large parts of a toolchain that no build reads.
const UNUSED_PATHS: [&str; 5] = ["go/api", "go/doc", "go/misc", "go/src/cmd", "go/test"];

/// The exact packages for a version of Go without cgo, and any further system packages.
pub fn solve_toolchain(machine: &Machine, version: &str, system_packages: &[String]) -> Result<Vec<SystemPackage>> {
    let go = format!("go-nocgo={version}");
    let mut specs = vec![go.as_str()];
    specs.extend(system_packages.iter().map(String::as_str));
    machine.toolchain.solve(&specs)
}

/// Installs a solved toolchain into the cache, and returns its folder. Its subfolder `go` is the `GOROOT`.
pub fn install_toolchain(machine: &Machine, packages: &[SystemPackage]) -> Result<PathBuf> {
    machine.toolchain.install("Go", packages, RUNTIME, |prefix| {
        let mut unused = Vec::from(UNUSED_PATHS.map(|path| prefix.join(path)));
        // The standard library's own tests can show an attack on the same kind of flaw.
        files::walk(&prefix.join("go/src"), &mut |path, metadata| {
            let is_test = path.to_string_lossy().ends_with("_test.go")
                || path.strip_prefix(prefix).is_ok_and(|inner| inner.iter().any(|name| name == "testdata"));
            if is_test && metadata.is_file() {
                unused.push(path.to_owned());
            }
            Ok(())
        })?;
        unused.iter().try_for_each(|path| files::remove(path))
    })
}
