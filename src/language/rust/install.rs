//! Turns a lock into folders that a sandbox mounts, and compiles ahead what every test run would.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{runner, targets};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, LockedPackage};
use crate::sandbox::{End, INPUT, Image, Job, OUTPUT, WORKSPACE, Workspace};
use crate::source::{self, crates};
use crate::store::files;
use crate::text::{count, tail};
use crate::toolchain::RUNTIME;
use crate::tree::Tree;

const CRATES: &str = "/opt/crates";
/// Where `warm_up`'s folder appears.
pub const COMPILED: &str = "/opt/compiled";
/// Cargo's output, within the workspace.
pub const TARGET: &str = ".cargo-target";
/// The key of the package's name in the environment's metadata. The others are paths: of a manifest, with
/// its text, or of a target's root, with the flags that select it.
pub const PACKAGE: &str = "package";

pub fn image(machine: &Machine, environment: &Environment) -> Result<Image> {
    let runtime = crates::install_toolchain(machine, &environment.runtime)?;
    let key = Digest::of_value(&(CRATES, &environment.packages));
    let vendored = machine.cache.entry("environments", key, |entry| vendor(machine, &environment.packages, entry))?;
    let mut settings = Tree::default();
    settings.write("config.toml", configuration(environment)?);
    let settings = machine.cache.entry("projects", settings.digest(), |entry| settings.write_directory(entry))?;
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
        // Cargo looks for settings in every folder above the workspace.
        mounts: vec![(runtime, RUNTIME.to_owned()), (vendored, CRATES.to_owned()), (settings, "/.cargo".to_owned())],
        path: vec![format!("{RUNTIME}/bin")],
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        hidden: Vec::new(),
    })
}

fn configuration(environment: &Environment) -> Result<String> {
    let package = environment.adapter_data.get(PACKAGE).map_or("", String::as_str);
    Ok(toml::to_string(&json!({
        "source": {"crates-io": {"replace-with": "installed"}, "installed": {"directory": CRATES}},
        // Whatever depends on the project, a test tool too, gets the tree that is being tested.
        "patch": {"crates-io": {package: {"path": format!("{WORKSPACE}/{}", environment.working_folder)}}},
        "net": {"offline": true},
        "build": {
            "target-dir": format!("{WORKSPACE}/{TARGET}"),
            // Each job takes processes and memory, whose limits do not grow with the machine.
            "jobs": 4,
            // A stub leaves names unused, and old code meets new lints.
            "rustflags": ["--cap-lints=warn"],
        },
    }))?)
}

fn vendor(machine: &Machine, packages: &[LockedPackage], entry: &Path) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    progress::step(format!("installing {}", count(packages.len(), "crate")));
    let cargo = crates::Cargo::new(machine)?;
    for package @ LockedPackage { name, version, sha256, .. } in packages {
        let mut tree = source::unpack(&cargo.locked_archive(package)?, name, version)?;
        // Most of their weight is libraries for another system.
        tree = tree.filtered(|path| !(name.starts_with("win") && (path.ends_with(".a") || path.ends_with(".lib"))));
        tree.write(".cargo-checksum.json", json!({"files": {}, "package": sha256.first()}).to_string());
        tree.write_directory(&entry.join(format!("{name}-{version}")))?;
    }
    Ok(())
}

/// Compiles the dependencies, and keeps the compiler's notes on the library and on the targets whose tests changed.
pub fn warm_up(
    machine: &Machine,
    environment: &Environment,
    image: &Image,
    suites: &[Tree; 2],
) -> Result<Vec<(PathBuf, String)>> {
    if environment.test_command.is_some() {
        return Ok(Vec::new());
    }
    let what = (&environment.runtime, &environment.packages, &environment.adapter_data, &environment.runner_options);
    let script = include_str!("harness/warm.sh");
    let key = Digest::of_value(&(what, script, suites.each_ref().map(Tree::digest)));
    let entry = machine.cache.entry("builds", key, |entry| {
        progress::step("compiling ahead");
        let changed: Vec<String> = suites[0].changed_paths(&suites[1]).into_iter().map(str::to_owned).collect();
        let output = machine.cache.scratch()?;
        for tree in suites {
            let own = targets::all(tree).into_iter().filter(|target| target.folder == environment.working_folder);
            let files: Vec<String> = own.take(1).map(|target| target.root).chain(changed.clone()).collect();
            let names = targets::packages(tree).into_iter().map(|(_, name)| name);
            let command = ["bash".to_owned(), format!("{INPUT}/warm.sh")].into_iter().chain(names);
            let mut job = Job::new(image, Workspace::Fresh(tree), command);
            job.files = runner::plans(environment, tree, &files);
            job.files.push(("warm.sh".to_owned(), script.into()));
            (job.output, job.time_limit, job.limits) =
                (Some(output.path()), Some(Duration::from_secs(3600)), environment.limits);
            job.variables = variables(OUTPUT);
            let finished = machine.sandbox()?.run(&job)?;
            ensure!(finished.end == End::Exited(0), "cannot compile ahead: {}", tail(&finished.log, 4));
        }
        // Written anew, so that nothing but a plain file of ours enters the cache.
        let mut made = Tree::read_directory(output.path(), |path| path != "target.tar")?;
        made = made.filtered(|path| made.get(path).is_some_and(|file| file.mode != crate::tree::Mode::Link));
        made.write_directory(entry)?;
        files::remove(output.path())
    })?;
    Ok(vec![(entry, COMPILED.to_owned())])
}

/// What the harness needs to know, given where the result of compiling ahead is.
pub fn variables(compiled: &str) -> Vec<(String, String)> {
    vec![("CARGO_TARGET_DIR".to_owned(), format!("{WORKSPACE}/{TARGET}")), ("COMPILED".to_owned(), compiled.to_owned())]
}
