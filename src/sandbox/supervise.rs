//! Follows a sandboxed command to its end: passes on its events, collects its output, and enforces its deadlines.

use std::fs::File;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::finished::{End, Finished};
use super::job::{Job, Streams, Watcher, bytes_in_mib};
use super::layout::READY_EVENT;
use super::load::{Deadline, LoadMeter};
use super::output_log::OutputLog;
use super::process::{Process, SandboxProcess, poll_readable};
use super::terminal::Terminal;
use super::unprivileged::give_stream;
use crate::text::tail;
use crate::toolchain::{log_command, program_error};

/// How long a sandbox may take to set itself up.
const SET_UP_TIME_LIMIT: Duration = Duration::from_secs(300);
/// How often deadlines are checked while the command is silent.
const POLL_MILLISECONDS: u16 = 50;
const READ_BUFFER_BYTES: usize = 64 << 10;
/// An unfinished line of events is dropped once it is longer than this.
const MAX_EVENT_BYTES: usize = 1 << 20;

/// Our ends of what connects us to a sandbox.
pub struct Channels<'a> {
    pub events: &'a File,
    /// Both output streams, if they are captured and still open.
    pub output: Option<PipeReader>,
    pub terminal: Option<&'a Terminal>,
}

/// Starts `command`, which makes the sandbox for `job`, and follows it to its end.
pub fn run(mut command: Command, job: &Job, events: &File, watcher: Watcher) -> Result<Finished> {
    let mut output = None;
    // The terminal must be dropped after the process, since dropping it waits for the process's output to end.
    let mut terminal = None;
    match job.streams {
        Streams::Captured => {
            let (reader, writer) = std::io::pipe()?;
            give_stream(writer.as_fd())?;
            let input = match job.input {
                Some(input) => input.try_clone_to_owned()?.into(),
                None => Stdio::null(),
            };
            command.stdin(input).stdout(writer.try_clone()?).stderr(writer);
            output = Some(reader);
        }
        Streams::Terminal => terminal = Some(Terminal::attach(&mut command)?),
        Streams::Inherited => {}
    }
    let mut process = SandboxProcess::start(command, terminal.is_some())?;
    let channels = Channels { events, output, terminal: terminal.as_ref() };
    follow(&mut process, job, channels, watcher)
}

/// Returns when the command has exited or broken a limit. In the second case the caller ends it, by dropping `process`.
pub fn follow(process: &mut dyn Process, job: &Job, channels: Channels, watcher: Watcher) -> Result<Finished> {
    let started = Instant::now();
    let mut supervisor = Supervisor::new(job, channels);
    let end = supervisor.wait_for_end(process, watcher);
    let stalled_computing = matches!(end, Ok(End::Stalled))
        && supervisor.next_event_deadline.as_ref().is_some_and(Deadline::was_spent_computing);
    let log = supervisor.log.into_bytes();
    // The job's own command is logged, since the backend's command line holds the environment variables.
    log_command(&shell_words::join(&job.command), &describe_end(&end), started, &log);
    let end = end?;
    if !supervisor.is_ready {
        let cause = if log.is_empty() { format!("{end:?}") } else { tail(&log, 3) };
        return Err(program_error(format!("the sandbox did not start: {cause}")));
    }
    Ok(Finished { end, log, limit: None, stalled_computing })
}

fn describe_end(end: &Result<End>) -> String {
    match end {
        Ok(End::Exited(status)) => format!("exit {status} in a sandbox"),
        Ok(End::TimedOut) => "stopped by us, at its time limit or once it was no longer needed".to_owned(),
        Ok(End::Stalled) => "stopped for sending no event in time".to_owned(),
        Ok(End::TooMuchOutput) => "stopped for writing too much".to_owned(),
        Err(error) => format!("lost: {error:#}"),
    }
}

/// What is known so far about one running job.
struct Supervisor<'a> {
    job: &'a Job<'a>,
    channels: Channels<'a>,
    log: OutputLog,
    /// The start of an event whose line has not ended yet.
    partial_event: Vec<u8>,
    /// Events and output together.
    written_bytes: u64,
    /// Whether the sandbox has reported that it is set up. The job's time limit counts from then.
    is_ready: bool,
    job_deadline: Option<Deadline>,
    next_event_deadline: Option<Deadline>,
}

impl<'a> Supervisor<'a> {
    fn new(job: &'a Job<'a>, channels: Channels<'a>) -> Self {
        Self {
            job,
            channels,
            log: OutputLog::default(),
            partial_event: Vec::new(),
            written_bytes: 0,
            is_ready: false,
            job_deadline: None,
            next_event_deadline: Some(Deadline::after(SET_UP_TIME_LIMIT)),
        }
    }

    fn wait_for_end(&mut self, process: &mut dyn Process, watcher: Watcher) -> Result<End> {
        let mut buffer = vec![0; READ_BUFFER_BYTES];
        let mut exit_status = None;
        let mut load_meter = LoadMeter::new(process.id());
        loop {
            // After the exit we only drain what is already there, since a stray process may hold a pipe open.
            let wait_milliseconds = if exit_status.is_some() { 0 } else { POLL_MILLISECONDS };
            let descriptors = [
                Some(self.channels.events.as_fd()),
                self.channels.output.as_ref().map(AsFd::as_fd),
                process.exit_notifier(),
            ];
            let [has_events, has_output, _] = poll_readable(descriptors, wait_milliseconds);
            if has_events {
                self.read_events(&mut buffer, watcher)?;
            }
            if has_output {
                self.read_output(&mut buffer)?;
            }
            if let Some(terminal) = self.channels.terminal {
                terminal.copy_window_size();
            }

            if self.written_bytes > bytes_in_mib(self.job.limits.output_mib) {
                return Ok(End::TooMuchOutput);
            }
            let is_drained = !has_events && !has_output;
            if is_drained && let Some(status) = exit_status {
                return Ok(End::Exited(status));
            }
            exit_status = process.status()?;
            if self.job.discounts_load
                && let Some(spent) = load_meter.read_if_due()
            {
                for deadline in self.job_deadline.iter_mut().chain(&mut self.next_event_deadline) {
                    deadline.add(spent);
                }
            }
            if self.is_out_of_time() {
                return Ok(End::TimedOut);
            }
            if exit_status.is_none() && self.next_event_deadline.as_ref().is_some_and(Deadline::has_passed) {
                return Ok(End::Stalled);
            }
        }
    }

    fn read_events(&mut self, buffer: &mut [u8], watcher: Watcher) -> Result<()> {
        let length = self.channels.events.read(buffer)?;
        self.written_bytes += length as u64;
        let mut unread = std::mem::take(&mut self.partial_event);
        unread.extend_from_slice(&buffer[..length]);
        let end_of_lines = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
        for line in unread[..end_of_lines].split_inclusive(|byte| *byte == b'\n') {
            self.handle_event(line.trim_ascii_end(), watcher);
        }
        unread.drain(..end_of_lines);
        if unread.len() <= MAX_EVENT_BYTES {
            self.partial_event = unread;
        }
        Ok(())
    }

    fn handle_event(&mut self, event: &[u8], watcher: Watcher) {
        if !self.is_ready && event == READY_EVENT.as_bytes() {
            self.is_ready = true;
            self.job_deadline = self.job.time_limit.map(Deadline::after);
            self.next_event_deadline = self.job.first_event_limit.map(Deadline::after);
        } else if let Some(time_for_next) = watcher(event) {
            self.next_event_deadline = Some(Deadline::after(time_for_next));
        }
    }

    fn read_output(&mut self, buffer: &mut [u8]) -> Result<()> {
        let Some(output) = &mut self.channels.output else {
            return Ok(());
        };
        let length = output.read(buffer)?;
        if length == 0 {
            self.channels.output = None;
        }
        self.written_bytes += length as u64;
        self.log.add(&buffer[..length]);
        Ok(())
    }

    fn is_out_of_time(&self) -> bool {
        let is_unwanted = self.is_ready && self.job.should_stop.is_some_and(|should_stop| should_stop());
        is_unwanted || self.job_deadline.as_ref().is_some_and(Deadline::has_passed)
    }
}
