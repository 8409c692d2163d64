//! Turns a locked environment into folders that a sandbox mounts. The project's own code is never among them.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err::os::unix::fs::symlink;

use super::adapter_data::LinkedPackages;
use super::install_scripts;
use super::manifest::{MANIFEST, parse_json, string_fields};
use crate::machine::Machine;
use crate::record::{Digest, Environment, LockedPackage, SystemPackage};
use crate::sandbox::{Image, WORKSPACE};
use crate::source::npm::{NpmClient, valid_name};
use crate::store::files;
use crate::text::count;
use crate::toolchain::RUNTIME;
use crate::tree::{self, File, Mode, Tree, file_name};
use crate::{parallel, progress};

/// Where the packages appear. Node looks above the workspace last, so nothing has to be mounted inside the tree.
const PACKAGES_MOUNT: &str = "/node_modules";
/// Where our replacement for npm, npx, yarn and pnpm appears.
const SCRIPTS_MOUNT: &str = "/opt/project";

/// Installs Node and the locked packages, unless the cache has them.
pub fn image(machine: &Machine, environment: &Environment) -> Result<Image> {
    let linked: LinkedPackages = environment.adapter_data.read()?;
    let mut key = Digest::of_value(&(PACKAGES_MOUNT, &environment.packages, &linked));
    if !install_scripts::packages_of(environment).is_empty() {
        // An addon is built for one version of Node.
        key = Digest::of_value(&(key, &environment.runtime));
    }
    let fill = |folder: &Path| {
        fill_node_modules(machine, &environment.packages, &linked, folder)?;
        install_scripts::run(machine, environment, folder, PACKAGES_MOUNT)
    };
    let (runtime, packages) = parallel::join(
        2,
        || install_node(machine, &environment.runtime_version, &environment.runtime),
        || machine.cache.get_or_build("environments", key, fill),
    );
    let scripts = install_script_runner(machine)?;
    Ok(Image {
        base: machine.toolchain.base(&environment.base)?,
        mounts: vec![
            (runtime?, RUNTIME.to_owned()),
            (packages?, PACKAGES_MOUNT.to_owned()),
            (scripts, SCRIPTS_MOUNT.to_owned()),
        ],
        path: vec![format!("{SCRIPTS_MOUNT}/bin"), format!("{RUNTIME}/bin"), format!("{PACKAGES_MOUNT}/.bin")],
        variables: vec![("NO_COLOR".to_owned(), "1".to_owned())],
        hidden: Vec::new(),
    })
}

/// Installs Node without npm, which bundles many packages that may be the very ones that we forge.
pub fn install_node(machine: &Machine, version: &str, packages: &[SystemPackage]) -> Result<PathBuf> {
    const UNWANTED: [&str; 7] =
        ["lib/node_modules", "bin/npm", "bin/npx", "bin/corepack", "include/node", "share/doc", "share/man"];
    machine.toolchain.install(&format!("Node {version}"), packages, RUNTIME, |prefix| {
        for path in UNWANTED {
            files::remove(&prefix.join(path))?;
        }
        Ok(())
    })
}

/// Installs the small program that runs a project's scripts, under the name of each package manager.
fn install_script_runner(machine: &Machine) -> Result<PathBuf> {
    let program = File::new(Mode::Executable, include_bytes!("harness/scripts.js").to_vec());
    let programs: Tree =
        ["npm", "npx", "yarn", "pnpm"].into_iter().map(|name| (format!("bin/{name}"), program.clone())).collect();
    machine.cache.get_or_build("projects", programs.digest(), |folder| programs.write_directory(folder))
}

/// Where a package lies within the top `node_modules`.
pub fn install_path(package: &LockedPackage) -> &str {
    package.path.as_deref().unwrap_or(&package.name)
}

/// Unpacks the packages into `node_modules`, and links their programs into its `.bin`. No script is run.
pub fn fill_node_modules(
    machine: &Machine,
    packages: &[LockedPackage],
    linked: &LinkedPackages,
    node_modules: &Path,
) -> Result<()> {
    for package in packages {
        check_install_path(install_path(package))?;
    }
    for name in linked.folder_by_name.keys() {
        check_install_path(name)?;
    }

    if !packages.is_empty() {
        unpack_packages(machine, packages, node_modules)?;
    }
    files::create_folder(&node_modules.join(".bin"))?;
    for path in packages.iter().map(install_path) {
        if !path.contains("/node_modules/") {
            link_programs(node_modules, path)?;
        }
    }
    // Whatever imports the project by name, even a test tool, gets the tree that is being tested.
    for (name, folder) in &linked.folder_by_name {
        let link = node_modules.join(name);
        files::create_folder(link.parent().unwrap_or(node_modules))?;
        symlink(Path::new(WORKSPACE).join(folder), link)?;
    }
    Ok(())
}

/// A path made of valid package names cannot lead out of `node_modules`.
fn check_install_path(path: &str) -> Result<()> {
    ensure!(path.split("/node_modules/").all(|name| valid_name(name).is_some()), "the lock holds the path `{path}`");
    Ok(())
}

fn unpack_packages(machine: &Machine, packages: &[LockedPackage], node_modules: &Path) -> Result<()> {
    progress::step(format!("installing {}", count(packages.len(), "package")));
    let client = NpmClient::new(machine)?;
    for (package, unpacked) in packages.iter().zip(client.unpack(packages)?) {
        let destination = node_modules.join(install_path(package));
        // The lock lists a package before those inside it, so one that came bundled is there already.
        if !destination.exists() {
            files::create_folder(destination.parent().unwrap_or(node_modules))?;
            fs_err::rename(unpacked, destination)?;
        }
    }
    Ok(())
}

/// Links a package's programs into `.bin`. Of two programs with one name, the first stays.
fn link_programs(node_modules: &Path, name: &str) -> Result<()> {
    let package_folder = node_modules.join(name);
    let manifest = parse_json(&fs_err::read_to_string(package_folder.join(MANIFEST)).unwrap_or_default());
    // `bin` is either an object of programs, or the path of one program that is named after the package.
    let programs = match manifest["bin"].as_str() {
        Some(path) => vec![(name, path)],
        None => string_fields(&manifest["bin"]).collect(),
    };
    for (program, path) in programs {
        let link = node_modules.join(".bin").join(file_name(program));
        let path = tree::safe_relative_path(path).unwrap_or_default();
        let target = package_folder.join(&path);
        let is_plain_file = target.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        if is_plain_file && link.symlink_metadata().is_err() {
            fs_err::set_permissions(target, Permissions::from_mode(0o755))?;
            symlink(format!("../{name}/{path}"), link)?;
        }
    }
    Ok(())
}
