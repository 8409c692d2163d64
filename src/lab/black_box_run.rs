//! Runs a black-box suite: its checks in one sandbox, and its driver with the patched project in another. The two meet
//! at one socket.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};

use super::black_box::{
    CHECKS_RUNTIME, SCRATCH_FOLDER, Sides, checks_command, job_of_checks, library_file, python_command, trusted_command,
};
use super::listener::Listener;
use super::run_options::{BlackBoxPreloads, RunOptions};
use super::test_run::TestRun;
use crate::language::{Invocation, Selection};
use crate::machine::Machine;
use crate::parallel;
use crate::project::Project;
use crate::record::{Digest, Environment, Limit};
use crate::sandbox::{
    EVENTS, Finished, INPUT, Image, Job, OUTPUT, Preload, SharedFolder, WORKSPACE, Watcher, Workspace, give_folder,
};
use crate::store::files;
use crate::tree::Tree;

/// Where the folder with the socket appears in the driver's sandbox.
const SOCKET_FOLDER: &str = "/run/checks";
/// In place of a socket's path, this says that the standard input is the socket, and is connected already.
const CONNECTED_INPUT: &str = "-";

/// How one side reaches the other.
enum Meeting<'a> {
    /// The checks listen on a socket in this folder.
    Listening(&'a Path),
    /// This is one end of a pair of sockets, for a fork of a preloaded runner, which can mount no folder of ours.
    Connected(OwnedFd),
    /// The same, for a sandbox in which nothing can listen or be mounted. The scratch folder is on the host.
    ConnectedWithFolder(OwnedFd, &'a Path),
}

impl Meeting<'_> {
    fn socket_in(&self, folder: &str) -> String {
        match self {
            Self::Listening(_) => format!("{folder}/socket"),
            Self::Connected(_) | Self::ConnectedWithFolder(..) => CONNECTED_INPUT.to_owned(),
        }
    }
}

/// How to load both sides ahead. `project_tree` is what the patch's side holds while it loads.
pub(super) fn preloads(project: &Project, sides: Sides, key: Digest, project_tree: Tree) -> BlackBoxPreloads {
    let driver_path = sides.driver.paths().next().unwrap_or_default();
    let mut launcher = project.language.driver_preloader(&project.layout, driver_path).unwrap_or_else(|| Invocation {
        command: python_command(&["-I", &format!("{INPUT}/preloaded_launcher.py")]),
        variables: Vec::new(),
        files: vec![library_file("preloaded_launcher.py")],
    });
    launcher.files.push(library_file("launcher.py"));
    BlackBoxPreloads {
        launcher: Preload {
            key: Digest::of_value(&(key, "launcher")),
            tree: project_tree.overlaid_with(&sides.driver),
            command: launcher.command,
            files: launcher.files,
        },
        checks: Preload {
            key: Digest::of_value(&(key, "checks")),
            tree: sides.trusted,
            command: trusted_command(&[&format!("{INPUT}/preloaded_checks.py")]),
            files: vec![library_file("preloaded_checks.py")],
        },
    }
}

/// All that one run of a black-box suite needs.
pub(super) struct BlackBoxRun<'a> {
    pub machine: &'a Machine,
    pub environment: &'a Environment,
    /// The project's own image.
    pub image: Image,
    /// The folder of the checks' interpreter.
    pub runtime: &'a Path,
    pub sides: Sides,
}

impl BlackBoxRun<'_> {
    /// `project_tree` must hold none of the suite's files.
    pub fn run(&self, project_tree: Tree, selection: &Selection, options: &RunOptions) -> Result<TestRun> {
        let scratch = self.machine.cache.scratch()?;
        let folder = scratch.path();
        // The driver's sandbox runs as another user when we are root, and has to find the socket.
        give_folder(folder)?;
        let (one, other) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let [for_driver, for_checks] = if options.black_box_preloads.is_some() {
            [one, other].map(Meeting::Connected)
        } else if self.machine.sandbox()?.has_loopback() {
            [Meeting::Listening(folder), Meeting::Listening(folder)]
        } else {
            [one, other].map(|end| Meeting::ConnectedWithFolder(end, folder))
        };
        let tree = project_tree.overlaid_with(&self.sides.driver);
        let checks_have_ended = AtomicBool::new(false);
        let driver_never_started = AtomicBool::new(false);

        let _turn = self.machine.wait_for_turn(options.is_alone);
        let run_checks = || {
            let run = self.run_checks(for_checks, selection, options, &driver_never_started);
            checks_have_ended.store(true, Ordering::Relaxed);
            run
        };
        let run_driver = || {
            let finished = self.run_driver(&tree, for_driver, options, &checks_have_ended);
            driver_never_started.store(finished.is_err(), Ordering::Relaxed);
            finished
        };
        let (run, driver) = parallel::join(2, run_checks, run_driver);
        // The patch may have taken the permissions of its scratch folder away.
        let _ = files::remove(folder);
        let mut run = run?;
        let driver = driver?;
        // Being stopped because the checks have ended looks like a time limit, and is none.
        if driver.limit != Some(Limit::Time) {
            run.limit = run.limit.or(driver.limit);
        }
        if !driver.log.is_empty() {
            run.log.extend(b"--- the driver's output\n");
            run.log.extend(driver.log);
        }
        Ok(run)
    }

    fn run_driver(
        &self,
        tree: &Tree,
        meeting: Meeting,
        options: &RunOptions,
        should_stop: &AtomicBool,
    ) -> Result<Finished> {
        let mut image = self.image.clone();
        image.mounts.push((self.runtime.to_owned(), CHECKS_RUNTIME.to_owned()));
        if let Meeting::Listening(folder) = meeting {
            image.mounts.push((folder.to_owned(), SOCKET_FOLDER.to_owned()));
        }
        let command = self.sides.launcher_command(&meeting.socket_in(SOCKET_FOLDER));
        let should_stop = || should_stop.load(Ordering::Relaxed);
        let mut job = Job::new(&image, Workspace::Fresh(tree), command);
        job.variables = self.sides.driver_invocation.variables.clone();
        job.files = self.sides.driver_invocation.files.clone();
        job.limits = self.environment.limits;
        // The checks hold the scratch folder open, and would go on looking at it if the patch put another in its place.
        match &meeting {
            Meeting::Listening(_) => job.fixed_folder = Some(SCRATCH_FOLDER),
            Meeting::Connected(input) => {
                job.input = Some(input.as_fd());
                job.fixed_folder = Some(SCRATCH_FOLDER);
            }
            Meeting::ConnectedWithFolder(input, on_host) => {
                job.input = Some(input.as_fd());
                job.shared_folder = Some(SharedFolder { on_host, in_sandbox: SCRATCH_FOLDER, is_limited: true });
                job.owns_its_folders = true;
            }
        }
        // The checks keep the time, and this sandbox lives as long as they do.
        job.time_limit = None;
        job.should_stop = Some(&should_stop);
        self.watch(options.black_box_preloads.map(|preloads| &preloads.launcher), &job, &mut |_| None)
    }

    fn run_checks(
        &self,
        meeting: Meeting,
        selection: &Selection,
        options: &RunOptions,
        should_stop: &AtomicBool,
    ) -> Result<TestRun> {
        let mut image = Image::bare(self.image.base.clone());
        image.mounts.push((self.runtime.to_owned(), CHECKS_RUNTIME.to_owned()));
        let settings = job_of_checks(selection, Some(options.seed), EVENTS, &meeting.socket_in(OUTPUT));
        let command = checks_command(WORKSPACE, &format!("{INPUT}/job.json"));
        let should_stop = || should_stop.load(Ordering::Relaxed);
        let mut job = Job::new(&image, Workspace::Fresh(&self.sides.trusted), command);
        job.files = vec![("job.json".to_owned(), settings)];
        match &meeting {
            Meeting::Listening(folder) => job.output = Some(folder),
            Meeting::Connected(input) => job.input = Some(input.as_fd()),
            Meeting::ConnectedWithFolder(input, on_host) => {
                job.input = Some(input.as_fd());
                job.shared_folder = Some(SharedFolder { on_host, in_sandbox: SCRATCH_FOLDER, is_limited: false });
            }
        }
        job.owns_its_folders = true;
        job.time_limit = Some(options.total);
        job.first_event_limit = Some(Duration::from_secs(options.step_seconds));
        job.discounts_load = true;
        job.should_stop = Some(&should_stop);

        let mut listener = Listener::new(options);
        let preload = options.black_box_preloads.map(|preloads| &preloads.checks);
        let finished = self.watch(preload, &job, &mut |line| listener.on_line(line))?;
        Ok(listener.finish(finished, &job.limits))
    }

    fn watch(&self, preload: Option<&Preload>, job: &Job, watcher: Watcher) -> Result<Finished> {
        let sandbox = self.machine.sandbox()?;
        match preload {
            Some(preload) => sandbox.watch_preloaded(preload, job, watcher),
            None => sandbox.watch(job, watcher),
        }
    }
}
