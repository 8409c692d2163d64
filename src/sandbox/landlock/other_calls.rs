//! Decides on the calls that concern other processes or the network. Each decision to allow one rests on its registers
//! alone, which the caller cannot change meanwhile.

use libc::*;
use rustix::io::Errno;
use rustix::process::{Pid, getpgid};

use super::call::{Call, Decision};
use super::tracee::send_signal;

/// With the first flag, a child would escape the tracer. The others ask for namespaces.
const FORBIDDEN_CLONE_FLAGS: i32 = CLONE_UNTRACED
    | CLONE_NEWNS
    | CLONE_NEWCGROUP
    | CLONE_NEWUTS
    | CLONE_NEWIPC
    | CLONE_NEWUSER
    | CLONE_NEWPID
    | CLONE_NEWNET;
/// The bits of a socket's type that are no flags.
const SOCKET_TYPE_MASK: i32 = 0xf;

pub fn decide(call: &Call) -> Result<Decision, Errno> {
    let is_own = |position| call.int(position) == 0 || call.threads.is_own(call.int(position));
    let allow_if = |condition, errno| if condition { Ok(Decision::Allow) } else { Err(errno) };
    match call.number {
        SYS_clone if call.has_flag(0, FORBIDDEN_CLONE_FLAGS) => Err(Errno::PERM),
        SYS_clone | SYS_fork | SYS_vfork => allow_if(call.threads.count() < call.plan.max_processes, Errno::AGAIN),
        SYS_kill if call.int(0) <= 0 => signal_many(call),
        SYS_kill | SYS_tkill | SYS_tgkill => allow_if(is_own(0), Errno::SRCH),
        SYS_prlimit64 | SYS_sched_setaffinity | SYS_sched_setscheduler | SYS_sched_setparam => {
            allow_if(is_own(0), Errno::SRCH)
        }
        SYS_setpriority => allow_if(call.int(0) == PRIO_PROCESS as i32 && is_own(1), Errno::SRCH),
        SYS_socket => allow_if(may_make_socket(call), Errno::AFNOSUPPORT),
        // One of a pair of datagram sockets could still send to any socket on the machine.
        SYS_socketpair => allow_if(matches!(call.int(1) & SOCKET_TYPE_MASK, SOCK_STREAM | SOCK_SEQPACKET), Errno::PERM),
        SYS_connect | SYS_bind | SYS_listen if call.plan.has_network => Ok(Decision::Allow),
        SYS_connect => Err(connection_error(call)),
        SYS_bind | SYS_listen => Err(Errno::ADDRNOTAVAIL),
        _ => Err(Errno::NOSYS),
    }
}

/// Sends a signal that is meant for a group, or for every process, to those of the sandbox alone.
fn signal_many(call: &Call) -> Result<Decision, Errno> {
    const EVERY_PROCESS: i32 = -1;
    let group_of = |id| getpgid(Pid::from_raw(id)).ok().map(|group| group.as_raw_pid());
    let caller = call.threads.by_id[&call.tracee.0].process_id;
    let mut targets = call.threads.process_ids();
    match call.int(0) {
        EVERY_PROCESS => targets.retain(|id| *id != caller),
        0 => targets.retain(|id| group_of(*id) == group_of(caller)),
        group => targets.retain(|id| group_of(*id) == group.checked_neg()),
    }
    let sent = targets.into_iter().filter(|id| send_signal(*id, call.int(1)).is_ok()).count();
    if sent > 0 { Ok(Decision::Answer(0)) } else { Err(Errno::SRCH) }
}

/// A stream socket can do nothing until it connects or listens, and programs make one for many reasons.
fn may_make_socket(call: &Call) -> bool {
    let is_internet = matches!(call.int(0), AF_INET | AF_INET6);
    if call.plan.has_network {
        return is_internet;
    }
    let is_stream = call.int(1) & SOCKET_TYPE_MASK == SOCK_STREAM && matches!(call.int(2), 0 | IPPROTO_TCP);
    is_stream && (is_internet || call.int(0) == AF_UNIX)
}

/// The error that connecting gives in a network namespace in which nothing listens.
fn connection_error(call: &Call) -> Errno {
    // In a `sockaddr`, the family comes first. For IPv4, the port and then the address follow.
    match call.tracee.read(call.arguments[1], 8).as_deref() {
        Ok([family, ..]) if i32::from(*family) == AF_UNIX => Errno::NOENT,
        Ok([family, _, _, _, first_byte, ..]) if i32::from(*family) == AF_INET && !matches!(first_byte, 0 | 127) => {
            Errno::NETUNREACH
        }
        _ => Errno::CONNREFUSED,
    }
}
