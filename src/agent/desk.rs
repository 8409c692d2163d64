//! A checkout that an agent works on over many commands, with a home and a `/tmp` that last as long.

use std::cell::Cell;
use std::fs::{Metadata, Permissions};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::error::is_bad_input;
use crate::machine::Machine;
use crate::model::Checked;
use crate::record::Limits;
use crate::sandbox::{self, Finished, Image, Job, Watcher, Workspace};
use crate::seal::view::{self, View};
use crate::store::files;
use crate::tree::{Tree, diff, patch};

const WEIGH_EVERY: Duration = Duration::from_millis(500);
const UNWEIGHED_BYTES: u64 = 8 << 20;
const UNWEIGHED_JOBS: u32 = 20;
/// So that a heap of empty files weighs something too.
const LEAST_FILE_BYTES: u64 = 4096;

pub struct Desk<'a> {
    pub machine: &'a Machine,
    pub image: Image,
    pub limits: Limits,
    /// Absent for a tree that belongs to no case.
    view: Option<View<'a>>,
    folder: TempDir,
    workspace: PathBuf,
    /// Appears in the sandbox as its output folder.
    pub shared: PathBuf,
    /// Whether the agent's work is a file in that folder, rather than an edit.
    wants_output: bool,
    most_bytes: u64,
    /// The disk's free bytes when the folders were last weighed, and how many jobs have run since.
    at_weighing: Cell<(u64, u32)>,
    /// Why no further command can run here.
    fault: Cell<Option<&'static str>>,
}

impl<'a> Desk<'a> {
    pub fn open(view: View<'a>) -> Result<Self> {
        let environment = view.environment;
        Self::new(environment.machine, environment.image.clone(), environment.locked.limits, Some(view), |workspace| {
            view.check_out(workspace)
        })
    }

    pub fn bare(machine: &'a Machine, image: Image, tree: &Tree) -> Result<Self> {
        Self::new(machine, image, Limits::default(), None, |workspace| {
            view::check_out(machine, tree, &Tree::default(), &[], workspace)
        })
    }

    fn new(
        machine: &'a Machine,
        image: Image,
        limits: Limits,
        view: Option<View<'a>>,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let folder = machine.cache.scratch()?;
        let [workspace, shared] = ["workspace", "out"].map(|name| folder.path().join(name));
        ["out", "tmp", "home"].iter().try_for_each(|name| files::create_folder(&folder.path().join(name)))?;
        fill(&workspace)?;
        ["workspace", "out", "tmp", "home"].iter().try_for_each(|name| sandbox::give_all(&folder.path().join(name)))?;
        // As much as a fresh sandbox has in its tree, its home and its `/tmp` together.
        let most_bytes = weigh(folder.path())? + 3 * (u64::from(limits.disk_mib) << 20);
        Ok(Self {
            machine,
            image,
            limits,
            view,
            folder,
            workspace,
            shared,
            wants_output: false,
            most_bytes,
            at_weighing: Cell::default(),
            fault: Cell::new(None),
        })
    }

    /// Gives the agent files to read at `place`, and the output folder for its answer.
    pub fn hand_in(&mut self, place: &str, given: &Tree) -> Result<()> {
        let folder = self.folder.path().join("given");
        given.write_directory(&folder)?;
        self.image.mounts.push((folder, place.to_owned()));
        self.wants_output = true;
        Ok(())
    }

    pub fn job<'j>(&'j self, image: &'j Image, command: &[&str]) -> Job<'j> {
        let mut job = Job::new(image, Workspace::Folder(&self.workspace), command.iter().copied());
        (job.kept, job.limits) = (Some(self.folder.path()), self.limits);
        job.owns_its_folders = true;
        job.output = self.wants_output.then_some(self.shared.as_path());
        job
    }

    /// Whether the agent has left a file as its answer.
    pub fn has_output(&self) -> Result<bool> {
        Ok(self.wants_output && files::names_in(&self.shared)?.iter().any(|name| !name.ends_with(".sock")))
    }

    pub fn is_untouched(&self) -> Result<bool> {
        Ok(self.wants_output || self.before_and_after()?.is_ok_and(|(before, after)| before == after))
    }

    pub fn fault(&self) -> Option<&'static str> {
        self.fault.get()
    }

    /// These folders are on the host's disk, so they are weighed while the job runs.
    pub fn run(&self, job: Job, watcher: Watcher) -> Result<Finished> {
        let weighed = Cell::new(Instant::now());
        let should_stop = || {
            if weighed.get().elapsed() > WEIGH_EVERY {
                self.check_weight();
                weighed.set(Instant::now());
            }
            self.fault().is_some() || job.should_stop.is_some_and(|should_stop| should_stop())
        };
        let sandbox = self.machine.sandbox()?;
        let finished = sandbox.watch(&Job { should_stop: Some(&should_stop), ..job }, watcher)?;
        self.check_weight_if_due();
        Ok(finished)
    }

    /// Weighing a large tree takes longer than most commands, so it waits until the disk has filled or many have run.
    fn check_weight_if_due(&self) {
        let (free, unweighed) = self.at_weighing.get();
        self.at_weighing.set((free, unweighed + 1));
        let has_filled = files::free_bytes(self.folder.path()).map_or(true, |now| now.abs_diff(free) > UNWEIGHED_BYTES);
        if has_filled || unweighed >= UNWEIGHED_JOBS || self.wants_output || !self.workspace_is_open() {
            self.check_weight();
        }
    }

    /// An agent that has locked the top of one of its folders would keep its next command from starting.
    fn workspace_is_open(&self) -> bool {
        ["workspace", "tmp", "home"]
            .iter()
            .all(|name| self.folder.path().join(name).metadata().is_ok_and(|top| top.mode() & 0o700 == 0o700))
    }

    fn check_weight(&self) {
        self.at_weighing.set((files::free_bytes(self.folder.path()).unwrap_or(0), 0));
        match weigh(self.folder.path()) {
            Ok(bytes) if bytes <= self.most_bytes => {}
            Ok(_) => self.fault.set(Some("it wrote more than the disk limit allows")),
            Err(_) => self.fault.set(Some("it made folders that cannot be read")),
        }
    }

    /// What the agent has changed, but for the paths that are no part of its solution; and its tree.
    pub fn patch(&self, is_apart: impl Fn(&str) -> bool) -> Result<(String, Tree)> {
        Ok(match self.before_and_after()? {
            Ok((before, after)) => (diff::between(&before, &after.taking(&before, is_apart)), after),
            // Anything but a diff is an invalid patch, here and wherever the prediction is graded again.
            Err(why) => (format!("The agent left no tree to make a patch from: {why}.\n"), Tree::default()),
        })
    }

    /// The tree as it was and as it is, or why the agent has left none that can be read.
    pub fn before_and_after(&self) -> Result<Checked<(Tree, Tree)>> {
        self.check_weight();
        if let Some(fault) = self.fault() {
            return Ok(Err(fault.to_owned()));
        }
        match self.view.context("this tree is not for editing")?.before_and_after(&self.workspace) {
            Err(error) if is_bad_input(&error) => {
                Ok(Err("its tree is too large, or has a name that is not UTF-8".to_owned()))
            }
            Ok((before, after))
                if before
                    .changed_paths(&after)
                    .iter()
                    .filter_map(|path| after.get(path))
                    .map(|file| file.bytes().len())
                    .sum::<usize>()
                    > patch::MOST_BYTES =>
            {
                Ok(Err("its changes are larger than a patch may be".to_owned()))
            }
            result => result.map(Ok),
        }
    }
}

impl Drop for Desk<'_> {
    fn drop(&mut self) {
        let _ = files::remove(self.folder.path());
    }
}

/// Files come and go while a job runs, so one that is gone is no fault.
fn weigh(folder: &Path) -> std::io::Result<u64> {
    let (mut bytes, mut pending) = (0, vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        let mut visit = || {
            let metadata = path.symlink_metadata()?;
            bytes += (metadata.blocks() * 512).max(LEAST_FILE_BYTES);
            reopen(folder, &path, &metadata)?;
            if metadata.is_dir() {
                pending.extend(std::fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
            }
            Ok::<_, std::io::Error>(())
        };
        visit().or_else(|error| if matches!(error.kind(), NotFound | NotADirectory) { Ok(()) } else { Err(error) })?;
    }
    Ok(bytes)
}

/// An agent that locked us out of its files would turn its own failure into ours.
fn reopen(root: &Path, path: &Path, metadata: &Metadata) -> std::io::Result<()> {
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    if metadata.is_symlink() || metadata.mode() & needed == needed {
        return Ok(());
    }
    // Through a descriptor, since a running agent could swap the path for a link to a file of ours.
    let opened = std::fs::File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path)?;
    let held = opened.metadata()?;
    let place = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    if (held.dev(), held.ino()) != (metadata.dev(), metadata.ino()) || !std::fs::read_link(&place)?.starts_with(root) {
        return Ok(());
    }
    std::fs::set_permissions(place, Permissions::from_mode(metadata.mode() | needed))
}
