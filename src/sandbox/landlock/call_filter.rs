//! Has seccomp sort this process's system calls, and those of all that it starts: some go straight to the kernel, some to
//! the tracer, and all others fail as if the kernel lacked them. So a call that is added to Linux later opens nothing.

use std::collections::BTreeMap;

use anyhow::Result;
use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};

/// The calls that concern only the caller, or a descriptor that it already has.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_read, SYS_write, SYS_close, SYS_fstat, SYS_poll, SYS_ppoll, SYS_lseek, SYS_mmap, SYS_mprotect, SYS_munmap,
    SYS_brk, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigtimedwait,
    SYS_rt_sigsuspend, SYS_sigaltstack, SYS_ioctl, SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev, SYS_preadv,
    SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_pipe, SYS_pipe2, SYS_select, SYS_pselect6, SYS_sched_yield, SYS_mremap,
    SYS_msync, SYS_mincore, SYS_madvise, SYS_dup, SYS_dup2, SYS_dup3, SYS_pause, SYS_nanosleep, SYS_getitimer,
    SYS_alarm, SYS_setitimer, SYS_getpid, SYS_sendfile, SYS_accept, SYS_accept4, SYS_sendto, SYS_recvfrom, SYS_sendmsg,
    SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_setsockopt,
    SYS_getsockopt, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_uname, SYS_fcntl, SYS_flock, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_getdents, SYS_getdents64, SYS_fchdir, SYS_umask, SYS_gettimeofday, SYS_getrlimit,
    SYS_setrlimit, SYS_getrusage, SYS_sysinfo, SYS_times, SYS_getuid, SYS_getgid, SYS_geteuid, SYS_getegid, SYS_setuid,
    SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_getresuid, SYS_getresgid, SYS_getgroups,
    SYS_setgroups, SYS_setpgid, SYS_getppid, SYS_getpgrp, SYS_getpgid, SYS_getsid, SYS_setsid, SYS_capget,
    SYS_personality, SYS_fstatfs, SYS_getpriority, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_sched_getaffinity, SYS_mlock, SYS_munlock, SYS_prctl,
    SYS_arch_prctl, SYS_gettid, SYS_readahead, SYS_time, SYS_futex, SYS_set_tid_address, SYS_restart_syscall,
    SYS_fadvise64, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete,
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_epoll_create, SYS_epoll_create1, SYS_epoll_ctl,
    SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_inotify_init, SYS_inotify_init1, SYS_inotify_rm_watch,
    SYS_set_robust_list, SYS_splice, SYS_tee, SYS_sync_file_range, SYS_signalfd, SYS_signalfd4, SYS_timerfd_create,
    SYS_timerfd_settime, SYS_timerfd_gettime, SYS_eventfd, SYS_eventfd2, SYS_fallocate, SYS_getcpu, SYS_getrandom,
    SYS_memfd_create, SYS_membarrier, SYS_copy_file_range, SYS_rseq, SYS_close_range, SYS_pkey_alloc, SYS_pkey_free,
    SYS_pkey_mprotect,
];

/// The calls that name a path, another process or an address.
#[rustfmt::skip]
const TRACED: &[c_long] = &[
    SYS_open, SYS_creat, SYS_openat, SYS_stat, SYS_lstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_access,
    SYS_faccessat, SYS_chdir, SYS_getcwd, SYS_truncate, SYS_mkdir, SYS_mkdirat, SYS_mknod, SYS_mknodat, SYS_rmdir,
    SYS_unlink, SYS_unlinkat, SYS_rename, SYS_renameat, SYS_renameat2, SYS_link, SYS_linkat, SYS_symlink, SYS_symlinkat,
    SYS_readlink, SYS_readlinkat, SYS_inotify_add_watch, SYS_chmod, SYS_fchmod, SYS_fchmodat, SYS_chown, SYS_lchown,
    SYS_fchown, SYS_fchownat, SYS_utime, SYS_utimes, SYS_futimesat, SYS_utimensat, SYS_execve, SYS_clone, SYS_fork,
    SYS_vfork, SYS_kill, SYS_tkill, SYS_tgkill, SYS_prlimit64, SYS_setpriority, SYS_sched_setaffinity,
    SYS_sched_setscheduler, SYS_sched_setparam, SYS_socket, SYS_socketpair, SYS_connect, SYS_bind, SYS_listen,
];

/// The calls on extended attributes. Programs expect a file system without those, but not a kernel without the calls.
#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_listxattr,
    SYS_llistxattr, SYS_flistxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// `fcntl`'s commands that choose a process to be sent signals. libc lacks the second.
const SET_OWNER_COMMANDS: [u64; 2] = [F_SETOWN as u64, 15];
/// `ioctl`'s requests that do the same for a socket, that type into a terminal, and that set a file's attributes.
const FORBIDDEN_REQUESTS: [u64; 6] = [0x8901, 0x8902, TIOCSTI, TIOCLINUX, FS_IOC_SETFLAGS, 0x401c_5820];

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// The kernel runs every filter, and takes the strictest answer.
pub fn apply() -> Result<()> {
    let whatever_the_arguments = |calls: &[c_long]| calls.iter().map(|call| (*call, Vec::new())).collect::<Rules>();
    install(forbidden_arguments()?, SeccompAction::Errno(EPERM as u32), SeccompAction::Allow)?;

    // The tracer cannot read the memory of a process that is not dumpable. No process can trace another here anyway.
    let stay_dumpable = Rules::from([(SYS_prctl, vec![argument_rule(0, SeccompCmpOp::Eq, PR_SET_DUMPABLE as u64)?])]);
    install(stay_dumpable, SeccompAction::Errno(0), SeccompAction::Allow)?;

    install(whatever_the_arguments(UNSUPPORTED), SeccompAction::Errno(ENOTSUP as u32), SeccompAction::Allow)?;
    install(whatever_the_arguments(TRACED), SeccompAction::Trace(0), SeccompAction::Allow)?;
    // This comes last, since it forbids adding filters. One that a command added could take calls from the tracer.
    install(
        whatever_the_arguments(&[HARMLESS, UNSUPPORTED, TRACED].concat()),
        SeccompAction::Allow,
        SeccompAction::Errno(ENOSYS as u32),
    )
}

fn forbidden_arguments() -> Result<Rules> {
    let any_of =
        |values: &[u64]| values.iter().map(|value| argument_rule(1, SeccompCmpOp::Eq, *value)).collect::<Result<_>>();
    let mut rules = Rules::from([(SYS_fcntl, any_of(&SET_OWNER_COMMANDS)?), (SYS_ioctl, any_of(&FORBIDDEN_REQUESTS)?)]);
    // With this flag, sending connects.
    let fast_open = MSG_FASTOPEN as u64;
    for (call, flags_position) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        rules.insert(call, vec![argument_rule(flags_position, SeccompCmpOp::MaskedEq(fast_open), fast_open)?]);
    }
    Ok(rules)
}

/// The kernel reads only the lower half of each of these arguments, so the rule does too.
fn argument_rule(position: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule> {
    Ok(SeccompRule::new(vec![SeccompCondition::new(position, SeccompCmpArgLen::Dword, comparison, value)?])?)
}

fn install(rules: Rules, on_match: SeccompAction, otherwise: SeccompAction) -> Result<()> {
    let program: BpfProgram = SeccompFilter::new(rules, otherwise, on_match, TargetArch::x86_64)?.try_into()?;
    Ok(seccompiler::apply_filter(&program)?)
}
