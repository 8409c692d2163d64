//! Runs the install scripts of those packages that do not load without them, such as native addons.
//!
//! A script is upstream's code, so it runs in a sandbox. That has no network, so nothing that is not locked gets in.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::machine::Machine;
use crate::progress;
use crate::record::Environment;
use crate::sandbox::{End, Image, Job, SharedFolder, Workspace};
use crate::text::{pattern, tail};
use crate::tree::Tree;

/// What node-gyp needs from conda-forge. Its older releases run on no later Python.
pub const BUILD_TOOLS: [&str; 4] = ["gcc", "gxx", "make", "python=3.10"];
/// Where a second copy of the runtime appears, which unlike the tests' own still has npm and Node's headers.
const TOOLS_MOUNT: &str = "/opt/build";

/// The packages that failed to load, going by a test run's output, because their scripts have not run.
pub fn lacking_in(test_output: &str) -> BTreeSet<&str> {
    let lacks_script = pattern!(
        r"(?i)cannot find module '[^']*(\.node|/build/Release/[^']*)'|could not locate the bindings file|no native build was found|postinstall"
    );
    let package_in_path = pattern!(r"/node_modules/((?:@[\w.-]+/)?[\w.-]+)");
    // These only look for another package's addon.
    let is_finder = |name: &&str| matches!(*name, "bindings" | "node-gyp-build");
    let mut names = BTreeSet::new();
    for error in lacks_script.find_iter(test_output) {
        let paths = package_in_path.captures_iter(&test_output[error.start()..]);
        let mut packages = paths.filter_map(|found| Some(found.get(1)?.as_str()));
        names.extend(packages.find(|name| !is_finder(name)));
    }
    names
}

/// The packages of an environment whose scripts are to run.
pub fn packages_of(environment: &Environment) -> Vec<&str> {
    let built = environment.packages.iter().filter(|package| package.built_with.is_some());
    built.map(|package| package.name.as_str()).collect()
}

/// Runs those scripts in the folder `node_modules`, which appears at `mount_point`. A failure is only a warning, since
/// the tests that need the package will say so themselves.
pub fn run(machine: &Machine, environment: &Environment, node_modules: &Path, mount_point: &'static str) -> Result<()> {
    let names = packages_of(environment);
    if names.is_empty() {
        return Ok(());
    }
    let tools = machine.toolchain.install("Node's build tools", &environment.runtime, TOOLS_MOUNT, |_| Ok(()))?;
    let mut image = Image::bare(machine.toolchain.base(&environment.base)?);
    image.mounts.push((tools, TOOLS_MOUNT.to_owned()));
    image.path = vec![format!("{TOOLS_MOUNT}/bin")];

    progress::step(format!("running the install scripts of {}", names.join(", ")));
    let command = ["bash", "-c", "cd / && npm rebuild -- \"$@\"", "rebuild"].into_iter().chain(names);
    let no_files = Tree::default();
    let mut job = Job::new(&image, Workspace::Fresh(&no_files), command);
    job.shared_folder = Some(SharedFolder { on_host: node_modules, in_sandbox: mount_point, is_limited: false });
    let settings = [("nodedir", TOOLS_MOUNT), ("build_from_source", "true"), ("update_notifier", "false")];
    job.variables = settings.map(|(name, value)| (format!("npm_config_{name}"), value.to_owned())).into();
    let finished = machine.sandbox()?.run(&job)?;
    if finished.end != End::Exited(0) {
        progress::say(&format!("warning: an install script failed offline: {}", tail(&finished.log, 12)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_that_lacks_its_addon_is_named_and_not_the_one_that_looks_for_it() {
        let output = "Error: Could not locate the bindings file. Tried: → /node_modules/clock/build/clock.node\n\
                      Error: Cannot find module './build/Release/hash' Require stack: - /node_modules/@a/hash/index.js\n\
                      Error: No native build was found at /node_modules/node-gyp-build/a.js /node_modules/level/b.js\n\
                      Error: Cannot find module 'other' Require stack: - /node_modules/plain/index.js";
        assert_eq!(Vec::from_iter(lacking_in(output)), ["@a/hash", "clock", "level"]);
    }
}
