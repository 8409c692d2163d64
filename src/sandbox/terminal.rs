//! A pseudo-terminal between the user's terminal and a sandbox, so that a shell has job control
//! and still cannot reach the real one.

use std::fs::File;
use std::io::{Read, Result, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::process::Command;
use std::thread::JoinHandle;

use super::unprivileged::{checked, give_stream};

pub struct Terminal {
    ours: File,
    settings: libc::termios,
    screen: Option<JoinHandle<()>>,
}

impl Terminal {
    pub fn attach(command: &mut Command) -> Result<Self> {
        // SAFETY: each call gets valid pointers, and the two new descriptors are owned by nothing else.
        let (settings, ours, theirs) = unsafe {
            let (mut settings, mut ours, mut theirs) = (std::mem::zeroed(), 0, 0);
            checked(libc::tcgetattr(0, &mut settings))?;
            checked(libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), &settings, std::ptr::null()))?;
            (settings, File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        give_stream(theirs.as_fd())?;
        command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
        let (mut keys, mut shown) = (ours.try_clone()?, ours.try_clone()?);
        std::thread::spawn(move || relay(&mut std::io::stdin(), &mut keys));
        let screen = Some(std::thread::spawn(move || relay(&mut shown, &mut std::io::stdout())));
        let terminal = Self { ours, settings, screen };
        terminal.follow_size();
        let mut raw = settings;
        // SAFETY: the settings are valid.
        unsafe {
            libc::cfmakeraw(&mut raw);
            checked(libc::tcsetattr(0, libc::TCSANOW, &raw))?;
        }
        Ok(terminal)
    }

    pub fn follow_size(&self) {
        // SAFETY: both calls get a valid size.
        unsafe {
            let mut size: libc::winsize = std::mem::zeroed();
            if libc::ioctl(0, libc::TIOCGWINSZ, &mut size) == 0 {
                libc::ioctl(self.ours.as_raw_fd(), libc::TIOCSWINSZ, &size);
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.screen.take().map(JoinHandle::join);
        // SAFETY: the settings are the ones that we read.
        unsafe { libc::tcsetattr(0, libc::TCSANOW, &self.settings) };
    }
}

fn relay(from: &mut impl Read, to: &mut impl Write) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..length]).and_then(|()| to.flush()).is_err() {
            break;
        }
    }
}
