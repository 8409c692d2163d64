//! Runs a project's build command on a tree, in a sandbox, and remembers the files that it makes.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use crate::machine::Machine;
use crate::progress;
use crate::project::Project;
use crate::record::{Digest, Environment, Limit};
use crate::sandbox::{End, Image, Job, OUTPUT, Workspace};
use crate::store::files;
use crate::text::tail;
use crate::tree::{self, Tree, archive};

const CACHE_AREA: &str = "builds";
const TIME_LIMIT: Duration = Duration::from_secs(1800);
/// How many patches' builds stay in memory. One grade runs the same tree several times, and a few grades go at once.
const MAX_RECENT_BUILDS: usize = 8;

/// The project's build command failed on a tree. That is a fact about the tree, and no failure of ours.
#[derive(Debug, thiserror::Error)]
#[error("the build failed: {output}")]
pub struct BuildFailed {
    /// The last lines that the build printed.
    pub output: String,
    /// A limit of the sandbox that the build reached.
    pub limit: Option<Limit>,
}

/// Where a finished build is remembered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// For a case's own trees, of which there are only a few.
    InCache,
    /// For a patch's tree. There may be millions, so none is written to disk.
    InMemory,
}

/// The output of the latest builds that were not kept in the cache, oldest first.
#[derive(Default)]
pub(super) struct RecentBuilds(Mutex<VecDeque<(Digest, Tree)>>);

impl RecentBuilds {
    fn get(&self, key: Digest) -> Option<Tree> {
        let builds = self.0.lock().expect("no holder panics");
        builds.iter().find(|(known, _)| *known == key).map(|(_, output)| output.clone())
    }

    fn add(&self, key: Digest, output: Tree) {
        let mut builds = self.0.lock().expect("no holder panics");
        if builds.len() == MAX_RECENT_BUILDS {
            builds.pop_front();
        }
        builds.push_back((key, output));
    }
}

/// All that a build needs besides the tree.
pub(super) struct Builder<'a> {
    pub machine: &'a Machine,
    pub project: &'a Project,
    pub environment: &'a Environment,
    pub image: &'a Image,
    pub recent: &'a RecentBuilds,
}

impl Builder<'_> {
    /// The files that building `tree` adds to it. The error is a `BuildFailed` if the tree is to blame.
    pub fn output(&self, tree: &Tree, keep: Keep) -> Result<Tree> {
        let mut generated = Tree::default();
        for (path, text) in &self.environment.generated_files {
            anyhow::ensure!(
                tree::safe_relative_path(path).as_ref() == Some(path),
                "the environment holds the path `{path}`"
            );
            generated.write(path, text.as_str());
        }
        let Some(command) = &self.environment.build_command else { return Ok(generated) };

        // Only what the build reads of a patch goes in. So many patches share one build, and none can reach another's.
        let project = self.project;
        let is_read_by_build = |path: &str| !project.layout.is_test(path) && project.language.affects_build(path);
        let unpatched = project.without_build_output(&project.vulnerable);
        let patched = unpatched.with_paths_from(&project.without_build_output(tree), is_read_by_build);
        let is_unpatched = patched == unpatched;
        let inputs = patched.overlaid_with(&generated);
        let key = Digest::of_value(&(inputs.digest(), self.environment, &project.layout));

        let cache = &self.machine.cache;
        let output = if keep == Keep::InCache || is_unpatched || cache.has_entry(CACHE_AREA, key) {
            let folder =
                cache.get_or_build(CACHE_AREA, key, |folder| self.build(command, &inputs)?.write_directory(folder))?;
            Tree::read_directory(&folder, |_| false)?
        } else if let Some(output) = self.recent.get(key) {
            output
        } else {
            let output = self.build(command, &inputs)?;
            self.recent.add(key, output.clone());
            output
        };
        Ok(generated.overlaid_with(&output))
    }

    fn build(&self, command: &str, inputs: &Tree) -> Result<Tree> {
        progress::step("running the project's build");
        let output_folder = self.machine.cache.scratch()?;
        let script = format!("bash -c \"$0\" && tar -cf {OUTPUT}/built.tar .");
        let mut job = Job::new(self.image, Workspace::Fresh(inputs), ["bash", "-c", &script, command]);
        job.output = Some(output_folder.path());
        job.time_limit = Some(TIME_LIMIT);
        job.limits = self.environment.limits;
        let finished = self.machine.sandbox()?.run(&job)?;
        let written = Tree::read_directory(output_folder.path(), |path| path != "built.tar")?;
        files::remove(output_folder.path())?;

        let failed = |output: String| BuildFailed { output, limit: finished.limit };
        let packed = written.get("built.tar").filter(|_| finished.end == End::Exited(0));
        let packed = packed.ok_or_else(|| failed(tail(&finished.log, 8)))?;
        let built = archive::read(packed.bytes()).map_err(|error| failed(format!("{error:#}")))?;
        let layout = &self.project.layout;
        let is_importable = |path: &str| {
            layout.is_source(path)
                || layout.is_built(path)
                || layout.import_roots.iter().any(|root| root == tree::folder_of(path))
        };
        Ok(built.filtered(|path| !inputs.has(path) && is_importable(path)))
    }
}
