//! Carries out the calls that change a file's mode, owner or times.
//!
//! Landlock does not govern these, and the command runs as our own user, who owns the cache and the gym. So the kernel
//! never gets them from the command. The tracer opens the file, checks where the open file is, and changes that one.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use libc::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::call::{Call, Decision, PathArgument};
use super::file_view::LastLink::{self, Follow, Keep};
use super::file_view::errno_of;

/// How a call gives two times.
#[derive(Clone, Copy, PartialEq)]
enum TimeUnit {
    Seconds,
    Microseconds,
    Nanoseconds,
}

/// `None` if the call is none of these.
pub fn decide(call: &Call) -> Option<Result<Decision, Errno>> {
    let plain = |last_link| open_path(call, PathArgument::plain(0, last_link));
    let at = |last_link| open_path(call, PathArgument::at(1, last_link));
    let changed = match call.number {
        SYS_chmod => plain(Follow).and_then(|file| set_mode(call, &file, 1)),
        SYS_fchmod => open_descriptor(call).and_then(|file| set_mode(call, &file, 1)),
        SYS_fchmodat => at(Follow).and_then(|file| set_mode(call, &file, 2)),
        SYS_chown => plain(Follow).and_then(|_| keep_owner(call, 1)),
        SYS_lchown => plain(Keep).and_then(|_| keep_owner(call, 1)),
        SYS_fchown => open_descriptor(call).and_then(|_| keep_owner(call, 1)),
        SYS_fchownat => at(call.last_link_by_flags(4)).and_then(|_| keep_owner(call, 2)),
        SYS_utime => plain(Follow).and_then(|file| set_times(call, &file, 1, TimeUnit::Seconds)),
        SYS_utimes => plain(Follow).and_then(|file| set_times(call, &file, 1, TimeUnit::Microseconds)),
        SYS_futimesat => at(Follow).and_then(|file| set_times(call, &file, 2, TimeUnit::Microseconds)),
        SYS_utimensat => {
            at(call.last_link_by_flags(3)).and_then(|file| set_times(call, &file, 2, TimeUnit::Nanoseconds))
        }
        _ => return None,
    };
    Some(changed.map(|()| Decision::Answer(0)))
}

/// A file in one of the sandbox's writable places. It stays the same file whatever is renamed meanwhile.
struct WritableFile(OwnedFd);

impl WritableFile {
    fn open(call: &Call, on_host: PathBuf, last_link: LastLink) -> Result<Self, Errno> {
        let link_flag = if last_link == Keep { OFlags::NOFOLLOW } else { OFlags::empty() };
        let file = Self(rustix::fs::open(on_host, OFlags::PATH | OFlags::CLOEXEC | link_flag, Mode::empty())?);
        let real_path = file.link().read_link().map_err(errno_of)?;
        if call.view.place_of(&real_path).is_some_and(|place| place.is_writable) { Ok(file) } else { Err(Errno::ROFS) }
    }

    fn link(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

fn open_path(call: &Call, argument: PathArgument) -> Result<WritableFile, Errno> {
    match call.resolve(argument)? {
        Some(resolved) => WritableFile::open(call, resolved.on_host, argument.last_link),
        None if argument.folder.is_some() => open_descriptor(call),
        None => Err(Errno::NOENT),
    }
}

/// Each of these calls has its descriptor first.
fn open_descriptor(call: &Call) -> Result<WritableFile, Errno> {
    WritableFile::open(call, call.tracee.descriptor_link(call.int(0)), Follow)
}

fn set_mode(call: &Call, file: &WritableFile, position: usize) -> Result<(), Errno> {
    // A program that ran as its owner would be our own user's, for anyone who could reach it.
    let mode = Mode::from_raw_mode(call.int(position) as u32) - Mode::SUID - Mode::SGID;
    rustix::fs::chmod(file.link(), mode)
}

/// The sandbox has one user and one group, so a file can only be given to those that have it already.
fn keep_owner(call: &Call, position: usize) -> Result<(), Errno> {
    const UNCHANGED: i32 = -1;
    let is_our_user = [UNCHANGED, rustix::process::geteuid().as_raw() as i32].contains(&call.int(position));
    let is_our_group = [UNCHANGED, rustix::process::getegid().as_raw() as i32].contains(&call.int(position + 1));
    if is_our_user && is_our_group { Ok(()) } else { Err(Errno::PERM) }
}

fn set_times(call: &Call, file: &WritableFile, position: usize, unit: TimeUnit) -> Result<(), Errno> {
    let address = call.arguments[position];
    let word = |index: u64| call.tracee.read_word(address.wrapping_add(8 * index)).map(|word| word as i64);
    let time = |index: u64| -> Result<Timespec, Errno> {
        if address == 0 {
            return Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW });
        }
        Ok(match unit {
            TimeUnit::Seconds => Timespec { tv_sec: word(index)?, tv_nsec: 0 },
            TimeUnit::Microseconds => {
                Timespec { tv_sec: word(2 * index)?, tv_nsec: word(2 * index + 1)?.saturating_mul(1000) }
            }
            TimeUnit::Nanoseconds => Timespec { tv_sec: word(2 * index)?, tv_nsec: word(2 * index + 1)? },
        })
    };
    let times = Timestamps { last_access: time(0)?, last_modification: time(1)? };
    rustix::fs::utimensat(CWD, file.link(), &times, AtFlags::empty())
}
