"""Forks this process into a new sandbox for each job. It runs on Python 3.6 and later.

The parent only ever passes descriptors on, so nothing of one job is in the memory that the next one inherits."""

import array
import contextlib
import ctypes
import fcntl
import json
import os
import resource
import select
import signal
import socket
import struct
from typing import Any, Dict, List

INPUT = "/run/job"
# The flags of unshare(2) for mounts, host name, IPC, users, processes and network.
NEW_NAMESPACES = 0x20000 | 0x4000000 | 0x8000000 | 0x10000000 | 0x20000000 | 0x40000000
NEW_CGROUP_NAMESPACE = 0x2000000
# Flags of mount(2).
READ_ONLY, NO_SETUID, NO_DEVICES, NO_PROGRAMS, REMOUNT = 1, 2, 4, 8, 32
# PR_CAPBSET_DROP and _LINUX_CAPABILITY_VERSION_3.
DROP_CAPABILITY, CAPABILITY_VERSION = 24, 0x20080522
# SIOCSIFFLAGS, and IFF_UP | IFF_LOOPBACK | IFF_RUNNING.
SET_INTERFACE_FLAGS, UP_AND_RUNNING = 0x8914, 0x49

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> None:
    """Raises the error of a C call that failed."""
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def mount(kind: str, place: str, flags: int, options: str = "") -> None:
    checked(libc.mount(kind.encode(), place.encode(), kind.encode(), ctypes.c_ulong(flags), options.encode()))


def write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode())


def wait_for(child: int) -> int:
    """Waits for a child and returns its status as a shell would. Orphans that end meanwhile are reaped."""
    while True:
        process, status = os.wait()
        if process == child:
            return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def end_with_lifeline(child: int, lifeline: int) -> None:
    """Kills the child as soon as the grader closes its end of the pipe `lifeline`."""

    def kill_child(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    signal.signal(signal.SIGIO, kill_child)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    is_closed_already = select.select([lifeline], [], [], 0)[0]
    if is_closed_already:
        kill_child()


def start_first_process(lifeline: int, job_input: int) -> None:
    """Returns in the first process of the new namespace, with which every other ends. The parent stays outside, where
    the job cannot reach it, and exits with that process's status."""
    child = os.fork()
    if child:
        os.close(job_input)
        end_with_lifeline(child, lifeline)
        os._exit(wait_for(child))
    os.close(lifeline)


def start_job_process(job_input: int) -> None:
    """Returns in the job's own process. The parent stays to reap orphans, and exits with that process's status."""
    interrupted = signal.signal(signal.SIGINT, signal.SIG_DFL)
    reader, writer = os.pipe()
    child = os.fork()
    if child:
        for descriptor in [job_input, reader, writer]:
            os.close(descriptor)
        os._exit(wait_for(child))
    signal.signal(signal.SIGINT, interrupted)
    # The job could take descriptors from its parent, so it waits until that has closed the input.
    os.close(writer)
    os.read(reader, 1)
    os.close(reader)
    os.dup2(job_input, 0)
    os.close(job_input)


def next_job() -> Dict[str, Any]:
    """Forks for each job that the grader sends on standard input, and sends back the job's exit status.

    Never returns in the parent. Returns the job's settings in each fork, once that is in its sandbox."""
    control = socket.socket(socket.AF_UNIX, fileno=0)
    control.send(b"\0")
    while True:
        message, ancillary, _, _ = control.recvmsg(1, socket.CMSG_SPACE(64))
        if not message:
            os._exit(0)
        descriptors = list(array.array("i", ancillary[0][2]))
        child = os.fork()
        if not child:
            control.detach()
            return enter(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status):
            # The job's other processes may live on, but not beyond this one.
            os._exit(1)
        control.send(bytes([os.WEXITSTATUS(status)]))


def enter(descriptors: List[int]) -> Dict[str, Any]:
    """Turns this fork into the sandbox of the job whose descriptors these are, and returns the job's settings."""
    order_file, tree, output, events, job_input, lifeline, *doors = descriptors
    nothing = os.open(os.devnull, os.O_RDWR)
    # Standard input is the socket to the grader, which the job must not inherit.
    for source, stream in [(nothing, 0), (output, 1), (output, 2)]:
        os.dup2(source, stream)
    for door in doors:
        os.write(door, b"0")
    with open(order_file, encoding="utf-8") as file:
        order: Dict[str, Any] = json.load(file)
    for descriptor in [nothing, output, *doors]:
        os.close(descriptor)

    user, group = os.getuid(), os.getgid()
    checked(libc.unshare(NEW_NAMESPACES))
    libc.unshare(NEW_CGROUP_NAMESPACE)
    for name, text in [("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")]:
        write(f"/proc/self/{name}", text)
    start_first_process(lifeline, job_input)
    # A signal to the process group would otherwise reach the parent.
    os.setsid()
    furnish(order, events)
    drop_privileges(order["limits"])
    unpack(tree)
    start_job_process(job_input)
    os.environ.update(order["variables"])
    os.write(events, b"ready\n")
    return order


def furnish(order: Dict[str, Any], events: int) -> None:
    """Mounts the sandbox's file systems, writes the job's files and starts the loopback interface.

    Every writable folder is covered by an empty one. Without privileges, what lies beneath cannot be reached again."""
    mount("proc", "/proc", NO_SETUID | NO_DEVICES | NO_PROGRAMS)
    mount("devpts", "/dev/pts", NO_SETUID | NO_PROGRAMS, "newinstance,ptmxmode=0666,mode=620")
    for folder, size in order["folders"]:
        os.makedirs(folder, exist_ok=True)
        mount("tmpfs", folder, NO_SETUID | NO_DEVICES, f"mode=755,size={size}")
    mount("tmpfs", INPUT, NO_SETUID | NO_DEVICES, "mode=755")
    for name, text in order["files"]:
        write(f"{INPUT}/{name}", text)
    # The link goes through the first process, since a test might close its own copy of the descriptor.
    os.symlink(f"/proc/1/fd/{events}", f"{INPUT}/events")
    mount("tmpfs", INPUT, REMOUNT | READ_ONLY | NO_SETUID | NO_DEVICES)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    os.chdir("/workspace")


def drop_privileges(limits: List[List[int]]) -> None:
    """Forbids new user namespaces, sets the resource limits and gives up every capability."""
    write("/proc/sys/user/max_user_namespaces", "0")
    for kind, most in limits:
        resource.setrlimit(kind, (most, most))
    with open("/proc/sys/kernel/cap_last_cap") as file:
        for capability in range(int(file.read()) + 1):
            checked(libc.prctl(DROP_CAPABILITY, ctypes.c_ulong(capability), 0, 0, 0))
    checked(libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24)))


def unpack(tree: int) -> None:
    """Unpacks the tar archive behind the descriptor `tree` into the current folder."""
    child = os.fork()
    if not child:
        os.dup2(tree, 0)
        os.execv("/bin/tar", ["tar", "-xf", "-"])
    os.close(tree)
    if wait_for(child) != 0:
        raise OSError("the tree could not be unpacked")
