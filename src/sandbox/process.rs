//! Starts the process that makes a sandbox, notices its exit, and leaves nothing of it behind.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, ioctl_tiocsctty, kill_process_group, pidfd_open, setsid};

use crate::toolchain::kill_when_parent_dies;

/// A sandboxed command under way. Dropping it ends all its processes.
pub trait Process {
    /// The id of our own child, of which the command is a descendant.
    fn id(&self) -> u32;

    /// A descriptor that becomes readable when the command exits. Old kernels have none, and then the exit is noticed
    /// when the supervisor's poll times out.
    fn exit_notifier(&self) -> Option<BorrowedFd<'_>>;

    /// The exit status as a shell gives it, or `None` while the command runs. Never blocks.
    fn status(&mut self) -> Result<Option<i32>>;
}

/// Our own child: bubblewrap, or a container engine's client.
pub struct SandboxProcess {
    child: Child,
    pidfd: Option<OwnedFd>,
}

impl SandboxProcess {
    /// With `has_terminal`, the command's standard input becomes its controlling terminal.
    pub fn start(mut command: Command, has_terminal: bool) -> Result<Self> {
        let detach = move || {
            // A session of its own gives us one group to kill, and gives it no way to type into the user's terminal.
            setsid()?;
            if has_terminal {
                ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            close_other_descriptors_on_exec();
            Ok(())
        };
        // SAFETY: between fork and exec, `detach` only makes system calls. It allocates nothing.
        unsafe { command.pre_exec(detach) };
        kill_when_parent_dies(&mut command);
        let child = command.spawn().context("the sandbox did not start")?;
        let pidfd = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();
        Ok(Self { child, pidfd })
    }
}

/// Whatever our own parent left open must not leak into a sandbox. Only the three standard streams stay.
fn close_other_descriptors_on_exec() {
    // SAFETY: both calls only set a flag, take no pointers, and are harmless on a descriptor that is not open. They go
    // through libc because rustix lacks the first, and offers the second only for descriptors known to be open.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            // Kernels before 5.11 cannot mark a whole range.
            for descriptor in 3..1024 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
}

impl Process for SandboxProcess {
    fn id(&self) -> u32 {
        self.child.id()
    }

    fn exit_notifier(&self) -> Option<BorrowedFd<'_>> {
        self.pidfd.as_ref().map(AsFd::as_fd)
    }

    fn status(&mut self) -> Result<Option<i32>> {
        let Some(status) = self.child.try_wait()? else {
            return Ok(None);
        };
        Ok(Some(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))))
    }
}

impl Drop for SandboxProcess {
    fn drop(&mut self) {
        // The group holds the namespace's first process, whose death takes every other with it.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

/// Waits up to `milliseconds` until one of the descriptors can be read or has been closed, and says which are so.
pub fn poll_readable<const N: usize>(descriptors: [Option<BorrowedFd>; N], milliseconds: u16) -> [bool; N] {
    let milliseconds = i64::from(milliseconds);
    let timeout = Timespec { tv_sec: milliseconds / 1000, tv_nsec: milliseconds % 1000 * 1_000_000 };
    let mut entries: Vec<PollFd> = descriptors.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    // An interrupted poll reports nothing as readable, and the caller polls again.
    let _ = poll(&mut entries, Some(&timeout));
    let mut results = entries.iter().map(|entry| !entry.revents().is_empty());
    descriptors.map(|descriptor| descriptor.is_some() && results.next() == Some(true))
}
