"""Our end of the connection to `launcher.py`, which runs in the patched project's sandbox."""

import json
import os
import socket
from pathlib import Path
from typing import Any

MAX_MESSAGE_BYTES = 4096
MAX_DESCRIPTORS = 2
#: In place of the socket's path, this says that the standard input is the socket.
CONNECTED_INPUT = "-"


class DriverLost(Exception):
    """The driver ended, made no sense or took too long. Unlike a refusal, that is never a secure answer."""


def accept_one(socket_path: str) -> socket.socket:
    """Waits for the launcher. It connects before any of the project's code has run, and nobody can after it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(socket_path)
        # In an exported image the launcher runs as another user.
        os.chmod(socket_path, 0o666)
        listener.listen(1)
        connection, _ = listener.accept()
    os.unlink(socket_path)
    return connection


class LauncherLink:
    def __init__(self, socket_path: str) -> None:
        self.connection = socket.socket(fileno=os.dup(0)) if socket_path == CONNECTED_INPUT else accept_one(socket_path)
        (path, self.user_id, self.group_id), (descriptor,) = self.ask("open_scratch_folder")
        self.scratch_folder = Path(path)
        if not self.scratch_folder.exists():
            # The folder is in the other sandbox, whose disk limit therefore covers it. This link gives it the same
            # path on our side.
            self.scratch_folder.symlink_to(f"/proc/self/fd/{descriptor}")

    def ask(self, request: str, *arguments: str) -> tuple[Any, list[int]]:
        """Calls the launcher's method of this name. Returns its answer, and the descriptors that came with it."""
        try:
            self.connection.send(json.dumps([request, *arguments]).encode())
            message, descriptors, _, _ = socket.recv_fds(self.connection, MAX_MESSAGE_BYTES, MAX_DESCRIPTORS)
        except ConnectionError:
            message = b""
        if not message:
            raise DriverLost("the project's sandbox ended")
        return json.loads(message), descriptors

    def cpu_seconds(self) -> float:
        seconds, _ = self.ask("cpu_seconds")
        return float(seconds)

    def peak_memory_bytes(self) -> int:
        peak_bytes, _ = self.ask("peak_memory_bytes")
        if peak_bytes == 0:
            raise DriverLost("the driver's memory cannot be read")
        return int(peak_bytes)

    def listen(self, host: str) -> socket.socket:
        _, (descriptor,) = self.ask("listen", host)
        return socket.socket(fileno=descriptor)
