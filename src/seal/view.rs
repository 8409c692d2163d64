//! The solver's view of a task: its tree, commands run in it, and the patch that its edits make.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::error::bad_input;
use crate::grade::OpenCase;
use crate::lab::TestEnvironment;
use crate::machine::Machine;
use crate::record::Kind;
use crate::sandbox::{Finished, Job, Streams, Workspace};
use crate::store::files;
use crate::tree::{Tree, diff};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub environment: &'a TestEnvironment<'a>,
    pub tree: &'a Tree,
}

/// Writes a tree as a new repository with one commit. What the build adds is there too, ignored by git.
pub fn check_out(machine: &Machine, tree: &Tree, products: &Tree, litter: &[&str], folder: &Path) -> Result<()> {
    if folder.is_file() || !files::names_in(folder)?.is_empty() {
        return Err(bad_input(format!("{} is not empty", folder.display()), "name a new or empty folder"));
    }
    let ignored =
        litter.iter().map(|pattern| pattern.to_string()).chain(products.paths().map(|path| format!("/{path}")));
    let write = || {
        tree.write_directory(folder)?;
        machine.toolchain.git()?.commit_all(&folder.canonicalize()?, &ignored.collect::<Vec<_>>())?;
        products.write_directory(folder)
    };
    write().with_context(|| {
        for name in files::names_in(folder).unwrap_or_default() {
            let _ = files::remove(&folder.join(name));
        }
        format!("cannot check out into {}", folder.display())
    })
}

impl<'a> View<'a> {
    pub fn of(case: &'a OpenCase<'a>, kind: Kind) -> Self {
        Self { environment: &case.environment, tree: case.start(kind) }
    }

    fn products(&self) -> Result<Tree> {
        Ok(self.environment.build_output(self.tree)?.filtered(|path| !self.tree.has(path)))
    }

    pub fn check_out(&self, folder: &Path) -> Result<()> {
        check_out(self.environment.machine, self.tree, &self.products()?, self.environment.language().litter(), folder)
    }

    /// Runs a command on a checkout, or on a fresh tree that is gone afterwards.
    pub fn run(
        &self,
        folder: Option<&Path>,
        command: &[String],
        streams: Streams,
        time_limit: Option<Duration>,
    ) -> Result<Finished> {
        let fresh;
        let workspace = match folder {
            Some(folder) => Workspace::Folder(self.as_checkout(folder)?),
            None => {
                fresh = self.products()?.under(self.tree);
                Workspace::Fresh(&fresh)
            }
        };
        let mut job = Job::new(&self.environment.image, workspace, command);
        (job.streams, job.time_limit, job.limits) = (streams, time_limit, self.environment.locked.limits);
        self.environment.machine.sandbox()?.run(&job)
    }

    /// What has been changed in a checkout, found by comparing trees. The solver's git is never asked.
    pub fn capture(&self, folder: &Path) -> Result<String> {
        let (before, after) = self.before_and_after(self.as_checkout(folder)?)?;
        Ok(diff::between(&before, &after))
    }

    /// The tree as it was checked out and as it is now, without what building and running leave.
    pub fn before_and_after(&self, folder: &Path) -> Result<(Tree, Tree)> {
        let products = self.products()?;
        let is_noise = |path: &str| self.environment.language().is_litter(path) || products.has(path);
        Ok((self.tree.filtered(|path| !is_noise(path)), Tree::read_directory(folder, is_noise)?))
    }

    /// Guards against handing the sandbox, or the grader, some other folder by mistake.
    fn as_checkout<'p>(&self, folder: &'p Path) -> Result<&'p Path> {
        let present = self.tree.paths().filter(|path| folder.join(path).symlink_metadata().is_ok()).count();
        if present * 2 < self.tree.paths().count() {
            return Err(bad_input(
                format!("{} is not a checkout of this task", folder.display()),
                "make one with `auraforge checkout TASK DIR`",
            ));
        }
        Ok(folder)
    }
}
