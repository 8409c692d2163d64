//! Starts a sandbox, listens to it, keeps its time, and leaves no process behind.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::stage::READY;
use super::terminal::Terminal;
use super::unprivileged::{checked, give_stream};
use super::{End, Finished, Job, Streams, Watcher};
use crate::text::tail;
use crate::toolchain::die_with_us;

const START_LIMIT: Duration = Duration::from_secs(300);
const KEPT_LOG_BYTES: usize = 512 << 10;
const LONGEST_EVENT: usize = 1 << 20;

/// A sandboxed command under way. Dropping it ends all its processes.
pub trait Process {
    /// Becomes readable on exit. Old kernels have none, and then the poll's timeout serves.
    fn exit_signal(&self) -> RawFd;
    fn status(&mut self) -> Result<Option<i32>>;
}

pub fn run(mut command: Command, job: &Job, events: &File, watcher: Watcher) -> Result<Finished> {
    let (mut output, mut terminal) = (None, None);
    match job.streams {
        Streams::Captured => {
            let (reader, writer) = std::io::pipe()?;
            give_stream(writer.as_fd())?;
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
            output = Some(File::from(OwnedFd::from(reader)));
        }
        Streams::Terminal => terminal = Some(Terminal::attach(&mut command)?),
        Streams::Inherited => {}
    }
    let mut running = Running::start(command, terminal.is_some())?;
    follow(&mut running, job, (events, output), terminal.as_ref(), watcher)
}

pub fn follow(
    running: &mut dyn Process,
    job: &Job,
    (mut events, mut output): (&File, Option<File>),
    terminal: Option<&Terminal>,
    watcher: Watcher,
) -> Result<Finished> {
    let (mut log, mut pending) = (Log::default(), Vec::new());
    let (mut started, mut deadline) = (None, Some(Instant::now() + START_LIMIT));
    let mut buffer = vec![0; 64 << 10];
    let (mut status, mut written) = (None, 0);
    let end = loop {
        // Once it has exited, we only drain what is already there: a stray process may hold the pipe open.
        let wait = if status.is_some() { 0 } else { 50 };
        let descriptors = [events.as_raw_fd(), output.as_ref().map_or(-1, File::as_raw_fd), running.exit_signal()];
        let [has_events, has_output, _] = readable(descriptors, wait);
        if has_events {
            let length = events.read(&mut buffer)?;
            written += length;
            pending.extend(&buffer[..length]);
            let complete = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
            for line in pending[..complete].split_inclusive(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end) {
                if started.is_none() && line == READY.as_bytes() {
                    started = Some(Instant::now());
                    deadline = job.first_event_limit.map(|patience| Instant::now() + patience);
                } else if let Some(patience) = watcher(line) {
                    deadline = Some(Instant::now() + patience);
                }
            }
            pending.drain(..if pending.len() - complete > LONGEST_EVENT { pending.len() } else { complete });
        }
        if has_output {
            match output.as_mut().map_or(Ok(0), |output| output.read(&mut buffer))? {
                0 => output = None,
                length => {
                    written += length;
                    log.add(&buffer[..length]);
                }
            }
        }
        if let Some(terminal) = terminal {
            terminal.follow_size();
        }
        if written > (job.limits.output_mib as usize) << 20 {
            break End::Flooded;
        }
        if let Some(code) = status.filter(|_| !has_events && !has_output) {
            break End::Exited(code);
        }
        status = running.status()?;
        if started.zip(job.time_limit).is_some_and(|(started, limit)| started.elapsed() > limit)
            || (started.is_some() && job.should_stop.is_some_and(|should_stop| should_stop()))
        {
            break End::TimedOut;
        }
        if status.is_none() && deadline.is_some_and(|deadline| Instant::now() > deadline) {
            break End::Stalled;
        }
    };
    let log = log.into_bytes();
    if started.is_none() {
        bail!("the sandbox did not start: {}", if log.is_empty() { format!("{end:?}") } else { tail(&log, 3) });
    }
    Ok(Finished { end, log, limit: None })
}

pub struct Running {
    child: Child,
    exit_signal: Option<OwnedFd>,
}

impl Running {
    pub fn start(mut command: Command, has_terminal: bool) -> Result<Self> {
        // SAFETY: between fork and exec this makes only system calls.
        unsafe {
            command.pre_exec(move || {
                // A session of its own: one group to kill, and no way to type into the user's terminal.
                checked(libc::setsid())?;
                if has_terminal {
                    checked(libc::ioctl(0, libc::TIOCSCTTY, 0))?;
                }
                // Whatever our own parent left open must not leak in.
                if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
                    (3..1024).for_each(|descriptor| _ = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC));
                }
                Ok(())
            });
        }
        die_with_us(&mut command);
        let child = command.spawn().context("the sandbox did not start")?;
        // SAFETY: on success the call returns a descriptor that nothing else owns.
        let exit_signal = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, child.id(), 0);
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as RawFd))
        };
        Ok(Self { child, exit_signal })
    }
}

impl Process for Running {
    fn exit_signal(&self) -> RawFd {
        self.exit_signal.as_ref().map_or(-1, OwnedFd::as_raw_fd)
    }

    fn status(&mut self) -> Result<Option<i32>> {
        Ok(self.child.try_wait()?.map(|status| status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The group holds the namespace's first process, whose death takes every other with it.
        // SAFETY: it has no preconditions.
        unsafe { libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL) };
        let _ = self.child.wait();
    }
}

pub fn readable<const N: usize>(descriptors: [RawFd; N], milliseconds: i32) -> [bool; N] {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the array outlives the call, and its length is given.
    unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, milliseconds) };
    polled.map(|entry| entry.revents != 0)
}

#[derive(Default)]
struct Log {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

impl Log {
    fn add(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_LOG_BYTES - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(KEPT_LOG_BYTES);
        self.end.drain(..excess);
        self.dropped += excess;
    }

    fn into_bytes(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            self.start.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.start.extend(self.end);
        self.start
    }
}
