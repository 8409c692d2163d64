//! Compiles once what every test run would otherwise compile again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::harness_files::{self, PRECOMPILED_MOUNT};
use super::{manifest, targets};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment};
use crate::sandbox::{End, INPUT, Image, Job, OUTPUT, Workspace};
use crate::store::files;
use crate::text::tail;
use crate::tree::{Mode, Tree};

const SCRIPT: &str = include_str!("harness/warm.sh");
/// The archive of Cargo's build output that `SCRIPT` writes.
const ARCHIVE: &str = "target.tar";
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// Compiles the dependencies, and keeps the compiler's incremental state for the library and for the targets whose
/// tests changed. Returns the folder that holds the result, with its place in the sandbox.
pub fn precompiled_mounts(
    machine: &Machine,
    environment: &Environment,
    image: &Image,
    suites: &[Tree; 2],
) -> Result<Vec<(PathBuf, String)>> {
    // A recipe's own command does not go through our harness, which is what unpacks the result.
    if environment.test_command.is_some() {
        return Ok(Vec::new());
    }
    let settings =
        (&environment.runtime, &environment.packages, &environment.adapter_data, &environment.runner_options);
    let key = Digest::of_value(&(settings, SCRIPT, suites.each_ref().map(Tree::digest)));
    let entry = machine.cache.get_or_build("builds", key, |entry| {
        progress::step("compiling ahead");
        let changed_tests: Vec<String> = suites[0].changed_paths(&suites[1]).into_iter().map(str::to_owned).collect();
        // The second build starts from the archive that the first leaves here.
        let output = machine.cache.scratch()?;
        for tree in suites {
            let job = compile_job(environment, image, tree, &changed_tests, output.path());
            let finished = machine.sandbox()?.run(&job)?;
            ensure!(finished.end == End::Exited(0), "cannot compile ahead: {}", tail(&finished.log, 4));
        }
        copy_archive(output.path(), entry)?;
        files::remove(output.path())
    })?;
    Ok(vec![(entry, PRECOMPILED_MOUNT.to_owned())])
}

fn compile_job<'a>(
    environment: &Environment,
    image: &'a Image,
    tree: &'a Tree,
    changed_tests: &[String],
    output: &'a Path,
) -> Job<'a> {
    let mut files_to_build = Vec::new();
    // A package's first target is its library, if it has one.
    if let Some(target) = targets::all(tree).into_iter().find(|target| target.folder == environment.working_folder) {
        files_to_build.push(target.root);
    }
    files_to_build.extend_from_slice(changed_tests);

    let mut command = vec!["bash".to_owned(), format!("{INPUT}/warm.sh")];
    for package in manifest::packages(tree) {
        command.push(package.name);
    }

    let mut job = Job::new(image, Workspace::Fresh(tree), command);
    job.files = harness_files::for_building(environment, tree, &files_to_build);
    job.files.push(("warm.sh".to_owned(), SCRIPT.into()));
    job.output = Some(output);
    job.time_limit = Some(TIME_LIMIT);
    job.limits = environment.limits;
    job.variables = harness_files::variables(OUTPUT);
    job
}

/// Writes the archive anew instead of moving it, so that nothing but a plain file of ours enters the cache.
fn copy_archive(output: &Path, cache_entry: &Path) -> Result<()> {
    let written = Tree::read_directory(output, |path| path != ARCHIVE)?;
    let without_links = written.filtered(|path| written.get(path).is_some_and(|file| file.mode != Mode::Link));
    without_links.write_directory(cache_entry)
}
