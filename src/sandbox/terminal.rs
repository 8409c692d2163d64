//! Puts a pseudo-terminal between the user's terminal and a sandbox, so that a shell has job control and still cannot
//! reach the real terminal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::thread::JoinHandle;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

use super::unprivileged::give_stream;

/// A pseudo-terminal that is relayed to the user's terminal, which is in raw mode until this is dropped.
pub struct Terminal {
    our_end: File,
    original_settings: Termios,
    output_relay: Option<JoinHandle<()>>,
}

impl Terminal {
    /// Connects all three of the command's streams to a new pseudo-terminal.
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let original_settings = tcgetattr(stdin())?;
        let our_end = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?);
        let sandbox_end = open_other_end(&our_end)?;
        // The new terminal starts out like the user's. It also works with its defaults.
        let _ = tcsetattr(&sandbox_end, OptionalActions::Flush, &original_settings);
        give_stream(sandbox_end.as_fd())?;
        command.stdin(sandbox_end.try_clone()?).stdout(sandbox_end.try_clone()?).stderr(sandbox_end);

        let input_writer = our_end.try_clone()?;
        let output_reader = our_end.try_clone()?;
        std::thread::spawn(move || relay(io::stdin(), input_writer));
        let output_relay = std::thread::spawn(move || relay(output_reader, io::stdout()));

        let mut raw_settings = original_settings.clone();
        raw_settings.make_raw();
        let terminal = Self { our_end, original_settings, output_relay: Some(output_relay) };
        terminal.copy_window_size();
        tcsetattr(stdin(), OptionalActions::Now, &raw_settings)?;
        Ok(terminal)
    }

    /// Gives the pseudo-terminal the present size of the user's terminal.
    pub fn copy_window_size(&self) {
        if let Ok(size) = tcgetwinsize(stdin()) {
            let _ = tcsetwinsize(&self.our_end, size);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(output_relay) = self.output_relay.take() {
            let _ = output_relay.join();
        }
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.original_settings);
    }
}

fn open_other_end(our_end: &File) -> io::Result<OwnedFd> {
    grantpt(our_end)?;
    unlockpt(our_end)?;
    let path = ptsname(our_end, Vec::new())?;
    Ok(rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?)
}

/// Copies until either side closes. Unlike `io::copy` it flushes each piece, so a prompt shows before its line ends.
fn relay(mut from: impl Read, mut to: impl Write) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..length]).is_err() || to.flush().is_err() {
            break;
        }
    }
}
