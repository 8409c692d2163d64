//! Runs jobs in a test runner that is loaded once, and forks into a new sandbox for each job.
//!
//! The runner lives in a sandbox itself, and never sees a job: we hand it descriptors, which only its fork reads. The
//! fork takes new namespaces of every kind and empty writable folders, so one job leaves nothing for the next. A runner
//! serves one job at a time. `auraforge_fork.py` is the runner's half of all this.
//!
//! The runner's standard input is a socket. It writes one byte there when it has loaded. For each job it then receives
//! a message with descriptors (see `Runner::start_job`), and answers with one byte: the job's exit status. To end a job
//! early, we close one of those descriptors' pipes, its lifeline.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, IoSlice, PipeReader, PipeWriter, Read, Seek};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::Resource;
use serde_json::json;

use super::backend::Backend;
use super::cgroup::Cgroup;
use super::finished::Finished;
use super::host::counts_processes_by_namespace;
use super::job::{Image, Job, WORKSPACE, Watcher, Workspace, bytes_in_mib};
use super::layout::{Layout, unpacked_bytes};
use super::process::{Process, SandboxProcess, poll_readable};
use super::process_tree::resident_bytes;
use super::supervise::{self, Channels};
use super::system::HOME;
use super::unprivileged::give_stream;
use crate::record::{Digest, Limits};
use crate::store::Cache;
use crate::toolchain::log_command;
use crate::tree::{Tree, archive};

const LOADING_TIME_LIMIT: Duration = Duration::from_secs(120);
/// A runner whose job takes longer than this to end, once it is told to, is ended itself.
const ENDING_TIME_LIMIT: Duration = Duration::from_secs(5);
const DEFAULT_MAX_IDLE_BYTES: u64 = 1 << 30;
const FORK_SCRIPT: &str = include_str!("auraforge_fork.py");
const MAX_DESCRIPTORS_PER_MESSAGE: usize = 28;

/// How to start a runner. Every fork can read all of this, so it holds nothing that a solver may not see.
pub struct Preload {
    /// Jobs whose preloads have the same key share runners.
    pub key: Digest,
    /// The runner's workspace while it loads.
    pub tree: Tree,
    pub command: Vec<String>,
    /// As in `Job::files`. `auraforge_fork.py` is added to them.
    pub files: Vec<(String, Vec<u8>)>,
}

/// The loaded runners that have no job at present.
pub struct RunnerPool {
    /// The most recently used is last.
    idle: Mutex<VecDeque<Runner>>,
    max_idle_bytes: AtomicU64,
}

/// Our ends of the pipes of one job.
struct JobPipes {
    output: PipeReader,
    events: File,
    /// This stays open, as a named pipe does, so that the events never reach their end.
    _events_writer: PipeWriter,
    lifeline: PipeWriter,
}

impl RunnerPool {
    pub fn new() -> Self {
        Self { idle: Mutex::default(), max_idle_bytes: AtomicU64::new(DEFAULT_MAX_IDLE_BYTES) }
    }

    pub fn set_max_idle_bytes(&self, max_bytes: u64) {
        self.max_idle_bytes.store(max_bytes, Ordering::Relaxed);
    }

    /// Runs `job` on a copy of `tree` in a fork of a runner, which is loaded first if none is idle.
    pub fn run(
        &self,
        backend: &Backend,
        cache: &Cache,
        preload: &Preload,
        job: &Job,
        tree: &Tree,
        watcher: Watcher,
    ) -> Result<Finished> {
        let mut runner = match self.take(preload.key) {
            Some(runner) => runner,
            None => Runner::load(backend, cache, preload, job.image, job.limits)?,
        };
        let cgroup = backend.create_cgroup(&job.limits)?;
        let pipes = runner.start_job(job, tree, cgroup.as_ref())?;
        let channels = Channels { events: &pipes.events, output: Some(pipes.output), terminal: None };
        let finished = supervise::follow(&mut runner, job, channels, watcher);
        drop(pipes.lifeline);
        if finished.is_ok() && runner.wait_for_job_to_end() {
            self.put_back(runner);
        } else {
            // Ending the runner ends the job too. That must happen before the job's control group is removed.
            drop(runner);
        }
        Ok(finished?.with_limit(cgroup.and_then(|cgroup| cgroup.limit_reached())))
    }

    pub fn end_all(&self, key: Digest) {
        self.idle.lock().expect("no holder panics").retain(|runner| runner.key != key);
    }

    fn take(&self, key: Digest) -> Option<Runner> {
        let mut idle = self.idle.lock().expect("no holder panics");
        let index = idle.iter().rposition(|runner| runner.key == key)?;
        idle.remove(index)
    }

    fn put_back(&self, mut runner: Runner) {
        runner.job_status = None;
        let mut idle = self.idle.lock().expect("no holder panics");
        idle.push_back(runner);
        let max_bytes = self.max_idle_bytes.load(Ordering::Relaxed);
        let mut ended = Vec::new();
        while idle.iter().map(|runner| runner.memory_bytes).sum::<u64>() > max_bytes {
            ended.push(idle.pop_front());
        }
        // Ending a runner takes a moment, for which other jobs should not wait.
        drop(idle);
    }
}

/// A loaded runner. Fields are dropped in order, so its process ends before its control group and files are removed.
struct Runner {
    key: Digest,
    /// What its processes and its tree take up.
    memory_bytes: u64,
    process: SandboxProcess,
    socket: UnixStream,
    _cgroup: Option<Cgroup>,
    _layout: Layout,
    /// The thread that started the process waits until this is dropped.
    _keeps_parent_thread: mpsc::Sender<()>,
    /// The exit status of the present job, once the runner has reported it.
    job_status: Option<i32>,
}

impl Runner {
    fn load(backend: &Backend, cache: &Cache, preload: &Preload, image: &Image, limits: Limits) -> Result<Self> {
        let Backend::Bubblewrap { bubblewrap, .. } = backend else {
            bail!("only bubblewrap can preload a runner");
        };
        let mut job = Job::new(image, Workspace::Fresh(&preload.tree), &preload.command);
        job.files = preload.files.clone();
        job.files.push(("auraforge_fork.py".to_owned(), FORK_SCRIPT.into()));
        job.limits = limits;
        job.makes_sandboxes = true;
        let layout = backend.lay_out(cache, &job)?;
        let cgroup = backend.create_cgroup(&limits)?;
        let mut command = bubblewrap.command(&job, &layout, cgroup.as_ref())?;
        let (mut socket, runner_socket) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(runner_socket)).stdout(Stdio::null()).stderr(Stdio::null());

        let started = Instant::now();
        let (keeps_parent_thread, runner_dropped) = mpsc::channel();
        let process = start_in_own_thread(command, runner_dropped)?;
        socket.set_read_timeout(Some(LOADING_TIME_LIMIT))?;
        let loaded = socket.read_exact(&mut [0]);
        let ending = if loaded.is_ok() { "loaded in a sandbox, and waiting for jobs" } else { "failed to load" };
        log_command(&shell_words::join(&preload.command), ending, started, b"");
        loaded.context("the runner could not be loaded ahead")?;
        Ok(Self {
            key: preload.key,
            memory_bytes: resident_bytes(process.id()) + unpacked_bytes(&preload.tree),
            process,
            socket,
            _cgroup: cgroup,
            _layout: layout,
            _keeps_parent_thread: keeps_parent_thread,
            job_status: None,
        })
    }

    fn start_job(&self, job: &Job, tree: &Tree, cgroup: Option<&Cgroup>) -> Result<JobPipes> {
        let (output, output_writer) = io::pipe()?;
        let (events, events_writer) = io::pipe()?;
        let (lifeline_reader, lifeline) = io::pipe()?;
        give_stream(events_writer.as_fd())?;
        give_stream(output_writer.as_fd())?;
        let no_input = File::open("/dev/null")?;
        let description = describe_job(job, tree, cgroup.is_some());
        let description_file = file_in_memory(|file| Ok(serde_json::to_writer(file, &description)?))?;
        let tar_file = file_in_memory(|file| archive::write_tar(tree, file))?;
        let membership_files = match cgroup {
            Some(cgroup) => cgroup.open_membership_files()?,
            None => Vec::new(),
        };
        // The runner's script relies on this order.
        let mut descriptors = vec![
            description_file.as_fd(),
            tar_file.as_fd(),
            output_writer.as_fd(),
            events_writer.as_fd(),
            job.input.unwrap_or(no_input.as_fd()),
            lifeline_reader.as_fd(),
        ];
        descriptors.extend(membership_files.iter().map(AsFd::as_fd));
        send_descriptors(&self.socket, &descriptors)?;
        Ok(JobPipes { output, events: File::from(OwnedFd::from(events)), _events_writer: events_writer, lifeline })
    }

    /// Whether every process of the job is gone within a short time, so that the runner can take another.
    fn wait_for_job_to_end(&mut self) -> bool {
        if self.job_status.is_some() {
            return true;
        }
        self.socket.set_read_timeout(Some(ENDING_TIME_LIMIT)).is_ok() && self.socket.read_exact(&mut [0]).is_ok()
    }
}

impl Process for Runner {
    fn id(&self) -> u32 {
        self.process.id()
    }

    fn exit_notifier(&self) -> Option<BorrowedFd<'_>> {
        Some(self.socket.as_fd())
    }

    fn status(&mut self) -> Result<Option<i32>> {
        if self.job_status.is_none() && poll_readable([self.exit_notifier()], 0) == [true] {
            let mut status = [0];
            self.socket.read_exact(&mut status).context("the preloaded runner has died")?;
            self.job_status = Some(status[0].into());
        }
        Ok(self.job_status)
    }
}

/// A sandbox dies with the thread that started it, and a runner must outlive the thread that first needed it. So a new
/// thread starts it, and stays until the sender of `runner_dropped` is gone.
fn start_in_own_thread(command: Command, runner_dropped: mpsc::Receiver<()>) -> Result<SandboxProcess> {
    let (result_sender, result_receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let _ = result_sender.send(SandboxProcess::start(command, false));
        let _ = runner_dropped.recv();
    })?;
    result_receiver.recv()?
}

/// Tells the runner's fork what a `Layout` would set up for the job.
fn describe_job(job: &Job, tree: &Tree, has_cgroup: bool) -> serde_json::Value {
    let disk_bytes = bytes_in_mib(job.limits.disk_mib);
    let mut rlimits = vec![(Resource::Fsize as u32, disk_bytes)];
    if !has_cgroup {
        rlimits.push((Resource::Data as u32, bytes_in_mib(job.limits.memory_mib)));
        if counts_processes_by_namespace() {
            rlimits.push((Resource::Nproc as u32, job.limits.processes.into()));
        }
    }
    let files: Vec<_> = job.files.iter().map(|(name, bytes)| (name, String::from_utf8_lossy(bytes))).collect();
    let mut tmpfs_sizes = vec![
        ("/dev/shm", disk_bytes),
        ("/tmp", disk_bytes),
        (HOME, disk_bytes),
        (WORKSPACE, disk_bytes + unpacked_bytes(tree)),
    ];
    tmpfs_sizes.extend(job.fixed_folder.map(|folder| (folder, disk_bytes)));
    json!({
        "command": job.command,
        "variables": job.variables,
        "files": files,
        "folders": tmpfs_sizes,
        "limits": rlimits,
    })
}

/// A nameless file with what `write` puts in it, ready to be read from its start.
fn file_in_memory(write: impl FnOnce(BufWriter<&File>) -> io::Result<()>) -> Result<File> {
    let descriptor = memfd_create(c"job", MemfdFlags::CLOEXEC).map_err(io::Error::from);
    let mut file = File::from(descriptor.context("cannot make a file in memory")?);
    write(BufWriter::with_capacity(64 << 10, &file))?;
    file.rewind()?;
    Ok(file)
}

fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd]) -> Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS_PER_MESSAGE))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    ensure!(control.push(SendAncillaryMessage::ScmRights(descriptors)), "too many descriptors");
    // Descriptors can only travel with at least one byte of data.
    let sent = sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL).map_err(io::Error::from);
    ensure!(sent.context("the preloaded runner has died")? == 1, "the preloaded runner has died");
    Ok(())
}
