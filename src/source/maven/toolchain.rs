//! Java development kits and Maven's libraries, from conda-forge.

use std::path::PathBuf;

use anyhow::Result;

use crate::machine::Machine;
use crate::record::SystemPackage;
use crate::store::files;
use crate::toolchain::RUNTIME;

/// The versions of Java with long-term support. The first also runs our client.
pub const JAVA_VERSIONS: [u32; 5] = [8, 11, 17, 21, 25];

const MAVEN: &str = "maven=3.9";
/// Large parts of a kit that no build reads. Java 8 has another layout than the later ones.
const UNUSED_PATHS: [&str; 8] = [
    "src.zip",
    "man",
    "lib/ct.sym",
    "lib/jvm/jmods",
    "lib/jvm/lib/src.zip",
    "lib/jvm/lib/ct.sym",
    "lib/jvm/man",
    "share/doc",
];

/// The exact packages for a version of Java, and any further system packages.
pub fn solve_jdk(machine: &Machine, version: &str, system_packages: &[String]) -> Result<Vec<SystemPackage>> {
    let jdk = format!("openjdk={version}");
    let mut specs = vec![jdk.as_str()];
    specs.extend(system_packages.iter().map(String::as_str));
    machine.toolchain.solve(&specs)
}

/// Installs a solved kit into the cache, and returns its folder.
pub fn install_jdk(machine: &Machine, packages: &[SystemPackage]) -> Result<PathBuf> {
    machine.toolchain.install("Java", packages, RUNTIME, |prefix| {
        UNUSED_PATHS.iter().try_for_each(|path| files::remove(&prefix.join(path)))
    })
}

/// Maven's package alone, without the kit that it would bring.
pub(super) fn solve_maven(machine: &Machine) -> Result<Vec<SystemPackage>> {
    let mut packages = machine.toolchain.solve(&[MAVEN, &format!("openjdk={}", JAVA_VERSIONS[0])])?;
    packages.retain(|package| package.file.contains("/maven-"));
    Ok(packages)
}

/// Installs Maven into the cache, and returns the folder of its libraries.
pub(super) fn install_maven(machine: &Machine) -> Result<PathBuf> {
    let prefix = machine.toolchain.install("Maven", &solve_maven(machine)?, "/opt/tool", |_| Ok(()))?;
    Ok(prefix.join("opt/maven/lib"))
}
