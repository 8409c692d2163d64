//! An installed environment and a fix's two trees: all it takes to run tests on any variant of the project.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

use super::shortcut::Shortcut;
use crate::language::{Language, with_tests_of};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Environment, Layout, SuiteFiles, SuiteName};
use crate::sandbox::{End, Image, Job, OUTPUT, Workspace};
use crate::store::files;
use crate::text::tail;
use crate::tree::{self, Tree, archive};

#[derive(Clone)]
pub struct Rig<'a> {
    pub machine: &'a Machine,
    pub language: &'static dyn Language,
    pub environment: Environment,
    pub layout: Layout,
    pub image: Image,
    pub vulnerable: Tree,
    pub upstream_fixed: Tree,
    /// The files of the synthesized suite.
    pub synthesized: Tree,
    pub(super) shortcut: Option<Shortcut>,
    warmed: OnceLock<Vec<(PathBuf, String)>>,
}

/// The environment's build command failed on a tree.
#[derive(Debug, thiserror::Error)]
#[error("the build failed: {0}")]
pub struct BuildFailed(pub String);

impl<'a> Rig<'a> {
    pub fn new(
        machine: &'a Machine,
        language: &'static dyn Language,
        environment: Environment,
        layout: Layout,
        (vulnerable, upstream_fixed): (Tree, Tree),
    ) -> Result<Self> {
        let image = language.install(machine, &environment, &layout)?;
        Ok(Self {
            machine,
            language,
            environment,
            layout,
            image,
            vulnerable,
            upstream_fixed,
            synthesized: Tree::default(),
            shortcut: None,
            warmed: OnceLock::new(),
        })
    }

    pub fn with_synthesized(&self, files: &SuiteFiles) -> Self {
        Self { synthesized: Tree::of_texts(files), ..self.clone() }
    }

    pub(super) fn with_shortcut(&self, shortcut: Shortcut) -> Self {
        Self { shortcut: Some(shortcut), ..self.clone() }
    }

    /// A tree as a suite sees it. The hidden suite's files go in last and whole, over whatever is there.
    pub fn with_suite(&self, tree: &Tree, suite: SuiteName) -> Tree {
        match suite {
            SuiteName::Visible => tree.clone(),
            SuiteName::Synthesized => tree.clone().under(&self.synthesized),
            SuiteName::Upstream => {
                let fixed = &self.upstream_fixed;
                self.with_tests_of(tree.taking(fixed, |path| self.layout.is_test(path)), fixed)
            }
        }
    }

    /// A tree, with the tests inside its source files as they are in `other`.
    pub fn with_tests_of(&self, tree: Tree, other: &Tree) -> Tree {
        with_tests_of(self.language, &self.layout, tree, other)
    }

    pub fn may_hold_tests(&self, path: &str) -> bool {
        self.layout.is_test(path) || (self.language.embeds_tests() && self.layout.is_source(path))
    }

    pub fn test_files(&self, tree: &Tree) -> Vec<String> {
        let tests = tree
            .files()
            .filter(|(path, file)| self.may_hold_tests(path) && self.language.is_test_file(path, file.bytes()));
        tests.map(|(path, _)| path.to_owned()).collect()
    }

    /// A tree without the compiled output that it came with.
    pub fn unbuilt(&self, tree: &Tree) -> Tree {
        tree.filtered(|path| !self.layout.is_built(path))
    }

    /// The software for running tests, which is the solver's and what only speeds a run up.
    pub fn image_for_tests(&self) -> Result<Image> {
        if self.warmed.get().is_none() {
            let suites = [SuiteName::Visible, SuiteName::Upstream]
                .map(|suite| self.unbuilt(&self.with_suite(&self.vulnerable, suite)));
            let _ = self.warmed.set(self.language.warm_up(self.machine, &self.environment, &self.image, &suites)?);
        }
        let mut image = self.image.clone();
        image.mounts.extend(self.warmed.get().into_iter().flatten().cloned());
        Ok(image)
    }

    /// The files that building `tree` adds to it.
    pub fn products(&self, tree: &Tree) -> Result<Tree> {
        let mut generated = Tree::default();
        for (path, text) in &self.environment.generated_files {
            anyhow::ensure!(tree::inside(path).as_ref() == Some(path), "the environment holds the path `{path}`");
            generated.write(path, text.as_str());
        }
        let Some(command) = &self.environment.build_command else { return Ok(generated) };
        // Only what the build reads of a patch goes in. So many patches share one build, and none can reach another's.
        let inputs = self
            .unbuilt(&self.vulnerable)
            .taking(&self.unbuilt(tree), |path| !self.layout.is_test(path) && self.language.enters_build(path))
            .under(&generated);
        let key = Digest::of_value(&(inputs.digest(), &self.environment, &self.layout));
        let entry =
            self.machine.cache.entry("builds", key, |entry| self.build(command, &inputs)?.write_directory(entry))?;
        Ok(generated.under(&Tree::read_directory(&entry, |_| false)?))
    }

    fn build(&self, command: &str, inputs: &Tree) -> Result<Tree> {
        progress::step("running the project's build");
        let output = self.machine.cache.scratch()?;
        let script = format!("bash -c \"$0\" && tar -cf {OUTPUT}/built.tar .");
        let mut job = Job::new(&self.image, Workspace::Fresh(inputs), ["bash", "-c", &script, command]);
        (job.output, job.time_limit) = (Some(output.path()), Some(Duration::from_secs(1800)));
        let finished = self.machine.sandbox()?.run(&job)?;
        let made = Tree::read_directory(output.path(), |path| path != "built.tar")?;
        files::remove(output.path())?;
        let built = made
            .get("built.tar")
            .filter(|_| finished.end == End::Exited(0))
            .ok_or_else(|| BuildFailed(tail(&finished.log, 8)))?;
        let built = archive::read(built.bytes()).map_err(|error| BuildFailed(format!("{error:#}")))?;
        let is_importable = |path: &str| {
            self.layout.is_source(path)
                || self.layout.is_built(path)
                || self.layout.import_roots.iter().any(|root| root == tree::folder_of(path))
        };
        Ok(built.filtered(|path| !inputs.has(path) && is_importable(path)))
    }
}
