//! Turns a locked environment into folders that a sandbox mounts.
//!
//! The standard library is compiled once for a toolchain, and the dependencies once for a case. `harness/go.sh` links the
//! results into each sandbox's own build cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};

use super::adapter_data::GoData;
use super::layout::TEST_FILE_ENDING;
use super::module_file::{self, MODULE_FILE};
use crate::language::compile_ahead::compile_ahead;
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment};
use crate::sandbox::{INPUT, Image, Job, OUTPUT, Workspace};
use crate::source::go::{self, GoClient};
use crate::text::count;
use crate::toolchain::RUNTIME;
use crate::tree::{self, File, Mode, Tree, folder_of, folders_of, join};

/// Where the dependencies' source appears in a sandbox, each module under its path.
pub const MODULES_MOUNT: &str = "/opt/modules";
/// Where our test runner appears, as the program `run-tests`.
pub const RUNNER_MOUNT: &str = "/opt/runner";
/// Where our `go` script and the go.mod that it uses appear.
const SETTINGS_MOUNT: &str = "/opt/go";
/// Each folder whose path starts like this holds entries for the build cache.
const COMPILED_PREFIX: &str = "/opt/compiled-";
/// A stub leaves code that `go vet` objects to, and so does much old code. `-e` has the compiler list all errors.
const GO_FLAGS: &str = "-mod=readonly -buildvcs=false -vet=off '-gcflags=all=-e -dwarf=false'";

const GO_SCRIPT: &str = include_str!("harness/go.sh");
const COMPILE_SCRIPT: &str = include_str!("harness/compile.sh");
static RUNNER_SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/language/go/harness/runner");

/// Installs the toolchain and the dependencies, and compiles both and our test runner.
pub fn install_environment(machine: &Machine, environment: &Environment) -> Result<Image> {
    let data = GoData::of(environment);
    let toolchain = go::install_toolchain(machine, &environment.runtime)?;
    let modules_key = Digest::of_value(&(MODULES_MOUNT, &environment.packages, &data.dependencies));
    let modules =
        machine.cache.get_or_build("environments", modules_key, |entry| unpack_modules(machine, environment, entry))?;
    let mut settings = Tree::default();
    settings.write(MODULE_FILE, data.module_file.as_str());
    settings.set("bin/go", Some(File::new(Mode::Executable, GO_SCRIPT.into())));
    let settings_folder =
        machine.cache.get_or_build("projects", settings.digest(), |entry| settings.write_directory(entry))?;

    let variables = [
        ("GOROOT", format!("{RUNTIME}/go")),
        ("GOFLAGS", format!("{GO_FLAGS} -modfile={SETTINGS_MOUNT}/{MODULE_FILE}")),
        ("GOPROXY", "off".to_owned()),
        ("GOTOOLCHAIN", "local".to_owned()),
        ("GOWORK", "off".to_owned()),
        ("CGO_ENABLED", "0".to_owned()),
        // Each thread counts against a limit that does not grow with the machine.
        ("GOMAXPROCS", "4".to_owned()),
    ];
    let mut image = Image {
        base: machine.toolchain.base(&environment.base)?,
        mounts: vec![
            (toolchain, RUNTIME.to_owned()),
            (modules, MODULES_MOUNT.to_owned()),
            (settings_folder, SETTINGS_MOUNT.to_owned()),
        ],
        path: vec![format!("{SETTINGS_MOUNT}/bin"), format!("{RUNTIME}/bin")],
        variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
        hidden: Vec::new(),
    };

    let no_files = Tree::default();
    let mut job = compile_job(&image, &no_files, "", "std");
    job.variables.push(("GOFLAGS".to_owned(), GO_FLAGS.to_owned()));
    let standard = compile_ahead(machine, "Go's standard library", toolchain_key(environment), &job)?;
    image.mounts.push((standard, format!("{COMPILED_PREFIX}standard")));
    let runner = compile_runner(machine, environment, &image)?;
    image.mounts.push((runner, RUNNER_MOUNT.to_owned()));

    if !environment.packages.is_empty() {
        // A solver gets the result, so none of the project's code is there to be compiled.
        let mut empty_module = Tree::default();
        empty_module.write(&join(&environment.working_folder, MODULE_FILE), "");
        let job = compile_job(&image, &empty_module, &environment.working_folder, &data.dependencies);
        let key = Digest::of_value(&(toolchain_key(environment), modules_key, &data.module_file));
        let compiled = compile_ahead(machine, "the dependencies", key, &job)?;
        image.mounts.push((compiled, format!("{COMPILED_PREFIX}modules")));
    }
    Ok(image)
}

fn compile_runner(machine: &Machine, environment: &Environment, image: &Image) -> Result<PathBuf> {
    let source = Tree::of_embedded(&RUNNER_SOURCE);
    let program = format!("{OUTPUT}/run-tests");
    let mut job = Job::new(image, Workspace::Fresh(&source), ["go", "build", "-ldflags=-s -w", "-o", &program]);
    job.variables.push(("GOFLAGS".to_owned(), GO_FLAGS.to_owned()));
    let key = Digest::of_value(&(toolchain_key(environment), source.digest()));
    compile_ahead(machine, "the test runner", key, &job)
}

/// Compiles the packages of the vulnerable tree, most of which a patch leaves alone.
pub fn mounts_for_tests(
    machine: &Machine,
    environment: &Environment,
    image: &Image,
    vulnerable: &Tree,
) -> Result<Vec<(PathBuf, String)>> {
    let tree = Tree::of_texts(&environment.generated_files).overlaid_with(vulnerable);
    let mut job = compile_job(image, &tree, &environment.working_folder, &GoData::of(environment).own_packages);
    job.command.push("-test".to_owned());
    job.command.extend_from_slice(&environment.runner_options);
    // Go's index of a folder goes by its files' sizes and times, and in a fresh tree a patch need change neither.
    job.variables.push(("GODEBUG".to_owned(), "goindex=0".to_owned()));
    job.limits = environment.limits;
    let key = Digest::of_value(&(
        toolchain_key(environment),
        &environment.packages,
        &environment.adapter_data,
        &job.command,
        tree.digest(),
    ));
    let project = compile_ahead(machine, "the project", key, &job)?;
    Ok(vec![(project, format!("{COMPILED_PREFIX}project"))])
}

fn toolchain_key(environment: &Environment) -> Digest {
    Digest::of_value(&(&environment.runtime, GO_FLAGS, GO_SCRIPT, COMPILE_SCRIPT))
}

/// A job that compiles `packages`, one a line, and leaves the new entries of the build cache as its output.
fn compile_job<'a>(image: &'a Image, tree: &'a Tree, module_folder: &str, packages: &str) -> Job<'a> {
    let mut job = Job::new(
        image,
        Workspace::Fresh(tree),
        ["bash", &format!("{INPUT}/compile.sh"), &format!("./{module_folder}")],
    );
    job.files = vec![("compile.sh".to_owned(), COMPILE_SCRIPT.into()), ("packages".to_owned(), packages.into())];
    job.variables = vec![("GOCACHE".to_owned(), OUTPUT.to_owned())];
    job
}

/// Writes the needed packages of each module into a folder, as `go mod vendor` would choose them.
fn unpack_modules(machine: &Machine, environment: &Environment, folder: &Path) -> Result<()> {
    if environment.packages.is_empty() {
        return Ok(());
    }
    progress::step(format!("installing {}", count(environment.packages.len(), "module")));
    let data = GoData::of(environment);
    let needed: BTreeSet<&str> = data.dependencies.lines().collect();
    GoClient::new(machine)?.for_each_locked(&environment.packages, |module, tree| {
        let module_path = module.path.as_ref().unwrap_or(&module.name);
        ensure!(
            tree::safe_relative_path(module_path).as_ref() == Some(module_path),
            "the lock holds the path `{module_path}`"
        );
        let packages: BTreeSet<&str> = tree.paths().filter(|path| path.ends_with(".go")).map(folder_of).collect();
        let mut kept = tree.filtered(|path| {
            // A file that is not in a package's own folder may be embedded by the nearest package above it.
            let package = folders_of(path).filter(|folder| packages.contains(folder)).last().unwrap_or_default();
            let is_for_tests = path.ends_with(TEST_FILE_ENDING) || path.contains("testdata/");
            // Assembly code can include a file from any folder.
            let may_be_included = path.ends_with(".s") || path.ends_with(".h");
            !is_for_tests
                && (may_be_included || needed.contains(format!("{module_path}/{package}").trim_end_matches('/')))
        });
        // Its own requirements are left out, since the project's go.mod lists all that is needed.
        let own_file = tree.text(MODULE_FILE).unwrap_or_default();
        let minor = module_file::minor_version(module_file::go_version(&own_file));
        kept.write(MODULE_FILE, format!("module {module_path}\ngo 1.{minor}\n"));
        kept.write_directory(&folder.join(module_path))
    })
}
