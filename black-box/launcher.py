"""Starts and meters the driver, inside the patched project's sandbox. Usage: launcher.py SOCKET SCRATCH COMMAND...

It starts before any of the project's code, and knows nothing of the checks. A patch can end or stop it, which only
fails the checks. It runs on Python 3.6 and later, since a project's own interpreter may load it ahead.
"""

import array
import ctypes
import json
import os
import re
import signal
import socket
import sys
import time
from typing import Callable, List, NamedTuple, Optional

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
#: The driver reads calls from the first descriptor and replies on the second, so the project may print freely.
CALLS_DESCRIPTOR = 3
REPLIES_DESCRIPTOR = 4
MAX_MESSAGE_BYTES = 4096
CONNECT_SECONDS = 300
#: In place of the socket's path, this says that the standard input is the socket.
CONNECTED_INPUT = "-"

#: Starts the driver, given its command and the pipes that are to become its descriptors for calls and replies.
Starter = Callable[[List[str], int, int], None]

libc = ctypes.CDLL(None)


class Answer(NamedTuple):
    value: object
    #: These are handed over, and closed on our side.
    descriptors: List[int]


class Process(NamedTuple):
    id: int
    parent_id: int
    #: Its own CPU time, and that of the children for which it has waited.
    cpu_ticks: int


def read_process(process_id: int) -> Optional[Process]:
    try:
        with open(f"/proc/{process_id}/stat", "rb") as file:
            # The fields are in proc(5). The process's name comes before these, and may hold any character.
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return None
    return Process(process_id, int(fields[1]), sum(map(int, fields[11:15])))


def read_peak_memory_bytes(process_id: int) -> int:
    """The largest that a process's address space has been. Unlike its peak of resident memory, it cannot reset that."""
    try:
        with open(f"/proc/{process_id}/status", "rb") as file:
            match = re.search(rb"^VmPeak:\s*(\d+) kB", file.read(), re.MULTILINE)
    except OSError:
        return 0
    # A process that has ended has no such line.
    return int(match[1]) * 1024 if match else 0


def descendants() -> List[Process]:
    everything = [read_process(int(name)) for name in os.listdir("/proc") if name.isdigit()]
    found: List[Process] = []
    parent_ids = {os.getpid()}
    while parent_ids:
        children = [process for process in everything if process and process.parent_id in parent_ids]
        found += children
        parent_ids = {child.id for child in children}
    return found


class Launcher:
    """Each public method is a request that the trusted side can make."""

    def __init__(self, scratch_folder: str, command: List[str], start: Starter) -> None:
        self.scratch_folder = scratch_folder
        self.command = command
        self._start = start

    def open_scratch_folder(self) -> Answer:
        """Also says which user and group work in the folder."""
        descriptor = os.open(self.scratch_folder, os.O_RDONLY | os.O_DIRECTORY)
        return Answer([self.scratch_folder, os.getuid(), os.getgid()], [descriptor])

    def start_driver(self) -> Answer:
        """Ends all that an earlier driver left, and answers with the pipes of a new one."""
        end_descendants()
        read_calls, write_calls = os.pipe()
        read_replies, write_replies = os.pipe()
        self._start(self.command, read_calls, write_replies)
        os.close(read_calls)
        os.close(write_replies)
        return Answer(None, [write_calls, read_replies])

    def cpu_seconds(self) -> Answer:
        ticks = sum(process.cpu_ticks for process in descendants())
        return Answer(ticks / os.sysconf("SC_CLK_TCK"), [])

    def peak_memory_bytes(self) -> Answer:
        peaks = [read_peak_memory_bytes(process.id) for process in descendants()]
        return Answer(max(peaks, default=0), [])

    def listen(self, host: str) -> Answer:
        """A socket belongs to the network in which it was made, whichever sandbox holds it afterwards."""
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, 0))
        listener.listen()
        return Answer(None, [listener.detach()])


def spawn_driver(command: List[str], calls: int, replies: int) -> None:
    actions = [(os.POSIX_SPAWN_DUP2, calls, CALLS_DESCRIPTOR), (os.POSIX_SPAWN_DUP2, replies, REPLIES_DESCRIPTOR)]
    # Python ignores these signals, and a child would inherit that.
    ignored = [signal.SIGPIPE, signal.SIGXFSZ]
    os.posix_spawnp(command[0], command, os.environ, file_actions=actions, setsigdef=ignored)


def end_descendants() -> None:
    while True:
        remaining = descendants()
        if not remaining:
            return
        for process in remaining:
            try:
                os.kill(process.id, signal.SIGKILL)
            except ProcessLookupError:
                continue
        os.wait()


def connect(socket_path: str) -> socket.socket:
    """Both sandboxes start at once, so the other may not be listening yet."""
    if socket_path == CONNECTED_INPUT:
        connected = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=os.dup(0))
        # The driver inherits our standard input, and must not get the socket with it.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        return connected
    deadline = time.monotonic() + CONNECT_SECONDS
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    while connection.connect_ex(socket_path) != 0:
        if time.monotonic() > deadline:
            sys.exit("the checks never started")
        time.sleep(0.002)
    return connection


def set_dumpable(is_dumpable: bool) -> None:
    """Whether other processes of the same user may read this one's memory, and take its descriptors."""
    libc.prctl(PR_SET_DUMPABLE, int(is_dumpable), 0, 0, 0)


def send(connection: socket.socket, answer: Answer) -> None:
    descriptors = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", answer.descriptors))]
    connection.sendmsg([json.dumps(answer.value).encode()], descriptors)
    for descriptor in answer.descriptors:
        os.close(descriptor)


def arguments_in(command: List[str]) -> List[str]:
    """The arguments of this program, in a command that would start it."""
    position = [os.path.basename(word) for word in command].index("launcher.py")
    return command[position + 1 :]


def serve(arguments: List[str], start: Starter) -> None:
    socket_path, scratch_folder, *command = arguments
    # The driver runs as our own user.
    set_dumpable(False)
    # Orphans become our children, so no process escapes the count of CPU time.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # This takes up the descriptors 3 and 4, so that no pipe is made with one of the numbers that it is to be moved to.
    with connect(socket_path) as connection, open(os.devnull, "rb"):
        launcher = Launcher(scratch_folder, command, start)
        for message in iter(lambda: connection.recv(MAX_MESSAGE_BYTES), b""):
            request, *request_arguments = json.loads(message)
            send(connection, getattr(launcher, request)(*request_arguments))
    end_descendants()


if __name__ == "__main__":
    serve(sys.argv[1:], spawn_driver)
