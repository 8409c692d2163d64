//! Translates the paths in the calls that Landlock governs, and answers those that give a path back.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::*;
use rustix::io::Errno;

use super::call::{Call, Decision, PathArgument, Value};
use super::file_view::LastLink::{Follow, Keep};
use super::file_view::Resolved;

const SHARED_MEMORY: &str = "/dev/shm";

/// What a call does to the file at a path. Landlock would refuse it where that is not allowed, but with another error
/// than a read-only mount gives, and some programs tell the two apart.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Create,
    Change,
}

/// `None` if the call is none of these.
pub fn decide(call: &Call) -> Option<Result<Decision, Errno>> {
    let plain = PathArgument::plain;
    let at = PathArgument::at;
    let paths = match call.number {
        SYS_getcwd => return Some(working_folder(call)),
        SYS_readlink => return Some(read_link(call, plain(0, Keep))),
        SYS_readlinkat => return Some(read_link(call, at(1, Keep))),
        SYS_statfs => match call.resolve(plain(0, Follow)) {
            Ok(Some(folder)) if folder.in_sandbox == Path::new(SHARED_MEMORY) => {
                return Some(describe_as_tmpfs(call, &folder));
            }
            _ => vec![(plain(0, Follow), Use::Read)],
        },
        SYS_open => vec![opening(call, plain(0, Follow))],
        SYS_openat => vec![opening(call, at(1, Follow))],
        SYS_creat | SYS_truncate => vec![(plain(0, Follow), Use::Change)],
        SYS_stat | SYS_chdir => vec![(plain(0, Follow), Use::Read)],
        SYS_lstat => vec![(plain(0, Keep), Use::Read)],
        SYS_newfstatat => vec![(at(1, call.last_link_by_flags(3)), Use::Read)],
        SYS_statx => vec![(at(1, call.last_link_by_flags(2)), Use::Read)],
        SYS_access => vec![(plain(0, Follow), if call.has_flag(1, W_OK) { Use::Change } else { Use::Read })],
        SYS_faccessat => vec![(at(1, Follow), if call.has_flag(2, W_OK) { Use::Change } else { Use::Read })],
        SYS_inotify_add_watch => vec![(plain(1, Follow), Use::Read)],
        SYS_mkdir | SYS_mknod => vec![(plain(0, Keep), Use::Create)],
        SYS_mkdirat | SYS_mknodat => vec![(at(1, Keep), Use::Create)],
        SYS_symlink => vec![(plain(1, Keep), Use::Create)],
        SYS_symlinkat => vec![(at(2, Keep), Use::Create)],
        SYS_rmdir | SYS_unlink => vec![(plain(0, Keep), Use::Change)],
        SYS_unlinkat => vec![(at(1, Keep), Use::Change)],
        SYS_rename => vec![(plain(0, Keep), Use::Change), (plain(1, Keep), Use::Change)],
        SYS_renameat | SYS_renameat2 => vec![(at(1, Keep), Use::Change), (at(3, Keep), Use::Change)],
        SYS_link => vec![(plain(0, Keep), Use::Read), (plain(1, Keep), Use::Create)],
        SYS_linkat => {
            let last_link = if call.has_flag(4, AT_SYMLINK_FOLLOW) { Follow } else { Keep };
            vec![(at(1, last_link), Use::Read), (at(3, Keep), Use::Create)]
        }
        _ => return None,
    };
    Some(translate(call, &paths))
}

/// glibc makes no semaphore, and so Python no lock between processes, unless `SHARED_MEMORY` is a tmpfs.
fn describe_as_tmpfs(call: &Call, folder: &Resolved) -> Result<Decision, Errno> {
    let real = rustix::fs::statvfs(&folder.on_host)?;
    // The words of a `struct statfs`. Its id, its flags and its padding are left at 0.
    let mut words = vec![TMPFS_MAGIC as u64, real.f_bsize, real.f_blocks, real.f_bfree, real.f_bavail];
    words.extend([real.f_files, real.f_ffree, 0, real.f_namemax, real.f_frsize, 0, 0, 0, 0, 0]);
    let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    call.tracee.write(call.arguments[1], &bytes)?;
    Ok(Decision::Answer(0))
}

/// The flags of `open` and `openat` follow the path.
fn opening(call: &Call, argument: PathArgument) -> (PathArgument, Use) {
    let flags = argument.path + 1;
    let must_be_new = call.has_flag(flags, O_CREAT) && call.has_flag(flags, O_EXCL);
    let last_link = if must_be_new || call.has_flag(flags, O_NOFOLLOW) { Keep } else { Follow };
    let writes = call.has_flag(flags, O_WRONLY | O_RDWR);
    (PathArgument { last_link, ..argument }, if writes { Use::Change } else { Use::Read })
}

fn translate(call: &Call, paths: &[(PathArgument, Use)]) -> Result<Decision, Errno> {
    let mut values = Vec::new();
    for (argument, purpose) in paths {
        let Some(resolved) = call.resolve(*argument)? else { continue };
        check_mount(&resolved, *purpose)?;
        values.push((argument.path, Value::Path(resolved.on_host)));
    }
    Ok(if values.is_empty() { Decision::Allow } else { Decision::Rewrite(values) })
}

/// Fails as the call would on a read-only mount. Devices and pipes can be written to even there.
fn check_mount(resolved: &Resolved, purpose: Use) -> Result<(), Errno> {
    if purpose == Use::Read || resolved.is_writable {
        return Ok(());
    }
    match resolved.on_host.metadata() {
        Ok(_) if purpose == Use::Create => Err(Errno::EXIST),
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        _ => Err(Errno::ROFS),
    }
}

fn working_folder(call: &Call) -> Result<Decision, Errno> {
    let folder = call.folder_in_sandbox(AT_FDCWD)?;
    if folder.as_os_str().as_bytes().ends_with(b" (deleted)") {
        return Err(Errno::NOENT);
    }
    let bytes = [folder.as_os_str().as_bytes(), b"\0"].concat();
    if bytes.len() as u64 > call.arguments[1] {
        return Err(Errno::RANGE);
    }
    call.tracee.write(call.arguments[0], &bytes)?;
    Ok(Decision::Answer(bytes.len() as u64))
}

/// The buffer and its length follow the path.
fn read_link(call: &Call, argument: PathArgument) -> Result<Decision, Errno> {
    let Some(resolved) = call.resolve(argument)? else { return Ok(Decision::Allow) };
    let Some(target) = call.view.link_target(&resolved.in_sandbox, &call.processes()) else {
        // The kernel knows best why it is no link.
        return Ok(Decision::Rewrite(vec![(argument.path, Value::Path(resolved.on_host))]));
    };
    let target = target.as_os_str().as_bytes();
    let room = usize::try_from(call.int(argument.path + 2)).map_err(|_| Errno::INVAL)?;
    let length = target.len().min(room);
    call.tracee.write(call.arguments[argument.path + 1], &target[..length])?;
    Ok(Decision::Answer(length as u64))
}
