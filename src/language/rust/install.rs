//! Turns a locked environment into folders that a sandbox mounts.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::adapter_data::RustData;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, LockedPackage};
use crate::sandbox::{Image, WORKSPACE};
use crate::source::{self, crates};
use crate::text::count;
use crate::toolchain::RUNTIME;
use crate::tree::Tree;

/// Where the dependencies' source appears in a sandbox.
const CRATES_MOUNT: &str = "/opt/crates";
/// Where Cargo's settings appear. Cargo looks for them in every folder above the workspace.
const SETTINGS_MOUNT: &str = "/.cargo";
/// Cargo's build output, within the workspace. Patches to a folder of this name are ignored, so it cannot be the usual
/// `target`, which is also a name for modules.
pub const BUILD_FOLDER: &str = ".cargo-target";

/// Installs the toolchain, the dependencies and Cargo's settings, each as an entry of the cache.
pub fn install_environment(machine: &Machine, environment: &Environment) -> Result<Image> {
    let toolchain = crates::install_toolchain(machine, &environment.runtime)?;

    let key = Digest::of_value(&(CRATES_MOUNT, &environment.packages));
    let vendored =
        machine.cache.get_or_build("environments", key, |entry| vendor(machine, &environment.packages, entry))?;

    let mut settings = Tree::default();
    settings.write("config.toml", cargo_settings(environment)?);
    let settings_folder =
        machine.cache.get_or_build("projects", settings.digest(), |entry| settings.write_directory(entry))?;

    // The linker and all that it links count on the system for GCC's library.
    let libraries = format!("{RUNTIME}/lib");
    let variables = [
        ("LD_LIBRARY_PATH", libraries.as_str()),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_PROFILE_TEST_DEBUG", "false"),
        ("CARGO_INCREMENTAL", "1"),
    ];
    Ok(Image {
        base: machine.toolchain.base(&environment.base)?,
        mounts: vec![
            (toolchain, RUNTIME.to_owned()),
            (vendored, CRATES_MOUNT.to_owned()),
            (settings_folder, SETTINGS_MOUNT.to_owned()),
        ],
        path: vec![format!("{RUNTIME}/bin")],
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        hidden: Vec::new(),
    })
}

/// The text of a `config.toml` that makes Cargo work offline, from the vendored crates.
fn cargo_settings(environment: &Environment) -> Result<String> {
    let package = RustData::of(environment).package.unwrap_or_default();
    Ok(toml::to_string(&json!({
        "source": {"crates-io": {"replace-with": "installed"}, "installed": {"directory": CRATES_MOUNT}},
        // Whatever depends on the project, a test tool too, gets the tree that is being tested.
        "patch": {"crates-io": {package: {"path": format!("{WORKSPACE}/{}", environment.working_folder)}}},
        "net": {"offline": true},
        "build": {
            "target-dir": format!("{WORKSPACE}/{BUILD_FOLDER}"),
            // Each job takes processes and memory, whose limits do not grow with the machine.
            "jobs": 4,
            // A stub leaves names unused, and old code meets new lints.
            "rustflags": ["--cap-lints=warn"],
        },
    }))?)
}

/// Unpacks crates into a folder, in the form that `cargo vendor` writes.
fn vendor(machine: &Machine, packages: &[LockedPackage], folder: &Path) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    progress::step(format!("installing {}", count(packages.len(), "crate")));
    let cargo = crates::Cargo::new(machine)?;
    for package in packages {
        let archive = cargo.locked_archive(package)?;
        let mut tree = source::unpack(&archive, &package.name, &package.version)?;
        // Most of the size of crates such as `winapi-x86_64-pc-windows-gnu` is libraries for another system.
        if package.name.starts_with("win") {
            tree = tree.filtered(|path| !path.ends_with(".a") && !path.ends_with(".lib"));
        }
        tree.write(".cargo-checksum.json", json!({"files": {}, "package": package.sha256.first()}).to_string());
        tree.write_directory(&folder.join(format!("{}-{}", package.name, package.version)))?;
    }
    Ok(())
}
