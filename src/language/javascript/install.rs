//! Turns a lock into folders that a sandbox mounts. The project's own code is never among them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Result, ensure};

use super::manifest::{self, MANIFEST};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, LockedPackage};
use crate::sandbox::{Image, WORKSPACE};
use crate::source::npm::{Client, valid_name};
use crate::store::files;
use crate::text::count;
use crate::toolchain::RUNTIME;
use crate::tree::{self, File, Mode, Tree, file_name};

/// Above the workspace, where Node looks last; so nothing has to be mounted inside the tree.
const PACKAGES: &str = "/node_modules";
const SCRIPTS: &str = "/opt/project";

pub fn image(machine: &Machine, environment: &Environment) -> Result<Image> {
    let what = format!("Node {}", environment.runtime_version);
    let runtime = machine.toolchain.install(&what, &environment.runtime, RUNTIME, |prefix| {
        // npm bundles many packages, which may be the very ones that we forge.
        let unwanted =
            ["lib/node_modules", "bin/npm", "bin/npx", "bin/corepack", "include/node", "share/doc", "share/man"];
        unwanted.iter().try_for_each(|part| files::remove(&prefix.join(part)))
    })?;
    let key = Digest::of_value(&(PACKAGES, &environment.packages, &environment.adapter_data));
    let packages = machine.cache.entry("environments", key, |entry| install(machine, environment, entry))?;
    let program = File::new(Mode::Executable, include_bytes!("harness/scripts.js").to_vec());
    let scripts: Tree =
        ["npm", "npx", "yarn", "pnpm"].into_iter().map(|name| (format!("bin/{name}"), program.clone())).collect();
    let scripts = machine.cache.entry("projects", scripts.digest(), |entry| scripts.write_directory(entry))?;
    Ok(Image {
        base: machine.toolchain.base(&environment.base)?,
        mounts: vec![(runtime, RUNTIME.to_owned()), (packages, PACKAGES.to_owned()), (scripts, SCRIPTS.to_owned())],
        path: vec![format!("{SCRIPTS}/bin"), format!("{RUNTIME}/bin"), format!("{PACKAGES}/.bin")],
        variables: vec![("NO_COLOR".to_owned(), "1".to_owned())],
        hidden: Vec::new(),
    })
}

fn path_of(package: &LockedPackage) -> &str {
    package.path.as_deref().unwrap_or(&package.name)
}

fn install(machine: &Machine, environment: &Environment, entry: &Path) -> Result<()> {
    let Environment { packages, adapter_data: links, .. } = environment;
    for path in packages.iter().map(path_of).chain(links.keys().map(String::as_str)) {
        ensure!(
            path.split("/node_modules/").all(|name| valid_name(name).is_some()),
            "the lock holds the path `{path}`"
        );
    }
    if !packages.is_empty() {
        progress::step(format!("installing {}", count(packages.len(), "package")));
        let client = Client::new(machine)?;
        // The lock lists a package before those inside it. One that came bundled is there already.
        for (package, unpacked) in packages.iter().zip(client.unpack(packages)?) {
            let place = entry.join(path_of(package));
            if !place.exists() {
                files::create_folder(place.parent().unwrap_or(entry))?;
                fs::rename(unpacked, place)?;
            }
        }
    }
    files::create_folder(&entry.join(".bin"))?;
    for name in packages.iter().map(path_of).filter(|path| !path.contains("/node_modules/")) {
        link_programs(entry, name)?;
    }
    // Whatever imports the project by name, a test tool too, gets the tree that is being tested.
    for (name, folder) in links.iter() {
        files::create_folder(entry.join(name).parent().unwrap_or(entry))?;
        symlink(Path::new(WORKSPACE).join(folder), entry.join(name))?;
    }
    Ok(())
}

fn link_programs(entry: &Path, name: &str) -> Result<()> {
    let programs = &manifest::json(&fs::read_to_string(entry.join(name).join(MANIFEST)).unwrap_or_default())["bin"];
    for (program, path) in manifest::pairs(programs).chain(programs.as_str().map(|path| (name, path))) {
        let (link, path) = (entry.join(".bin").join(file_name(program)), tree::inside(path).unwrap_or_default());
        let target = entry.join(name).join(&path);
        if target.symlink_metadata().is_ok_and(|found| found.is_file()) && link.symlink_metadata().is_err() {
            fs::set_permissions(target, fs::Permissions::from_mode(0o755))?;
            symlink(format!("../{name}/{path}"), link)?;
        }
    }
    Ok(())
}
