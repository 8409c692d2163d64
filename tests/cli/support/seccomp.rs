//! Makes a command meet a host on which some system calls behave otherwise.

use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::sock_filter;

use super::succeeded;

const LOAD: u32 = libc::BPF_LD | libc::BPF_W | libc::BPF_ABS;
const EQUALS: u32 = libc::BPF_JMP | libc::BPF_JEQ;

/// `if_true` and `if_false` say how many steps to skip.
fn step(code: u32, if_true: u8, if_false: u8, value: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: if_true, jf: if_false, k: value }
}

fn answer(value: u32) -> sock_filter {
    step(libc::BPF_RET, 0, 0, value)
}

/// Refuses `clone` and `unshare` when their first argument asks for a user namespace.
pub fn forbid_user_namespaces(command: &mut Command) -> &mut Command {
    let filter = vec![
        step(LOAD, 0, 0, 0),
        step(EQUALS, 1, 0, libc::SYS_clone as u32),
        step(EQUALS, 0, 3, libc::SYS_unshare as u32),
        step(LOAD, 0, 0, 16),
        step(libc::BPF_JMP | libc::BPF_JSET, 0, 1, libc::CLONE_NEWUSER as u32),
        answer(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        answer(libc::SECCOMP_RET_ALLOW),
    ];
    install(command, filter)
}

/// Every `flock` then succeeds at once, and locks nothing.
pub fn disable_flock(command: &mut Command) -> &mut Command {
    let filter = vec![
        step(LOAD, 0, 0, 0),
        step(EQUALS, 0, 1, libc::SYS_flock as u32),
        answer(libc::SECCOMP_RET_ERRNO),
        answer(libc::SECCOMP_RET_ALLOW),
    ];
    install(command, filter)
}

fn install(command: &mut Command, filter: Vec<sock_filter>) -> &mut Command {
    // SAFETY: the child makes one system call, on memory that it owns.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            succeeded(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program))
        })
    }
}
