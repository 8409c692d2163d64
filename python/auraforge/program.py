"""Finds and runs the program that comes in the wheel."""

import json
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .client import Client

Argument = str | os.PathLike[str]


class ProgramError(RuntimeError):
    """The program ended with a status other than 0. `rows` holds what it printed before that."""

    def __init__(self, status: int, rows: list[dict[str, Any]]) -> None:
        super().__init__(status, rows)
        self.status, self.rows = status, rows

    def __str__(self) -> str:
        return f"auraforge ended with status {self.status}; its message is on stderr"


def find_program() -> str:
    """AURAFORGE_PROGRAM if that is set, or else the one installed with this package, or else the one on the PATH."""
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    name = os.environ.get("AURAFORGE_PROGRAM") or "auraforge"
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise FileNotFoundError(f"there is no program {name}; install the wheel, or set AURAFORGE_PROGRAM")
    return os.path.abspath(found)


def run(*arguments: Argument) -> list[dict[str, Any]]:
    """Runs a command with --json, and returns its rows. Progress goes to stderr."""
    finished = subprocess.run([find_program(), *arguments, "--json"], stdout=subprocess.PIPE)
    rows = [json.loads(line) for line in finished.stdout.splitlines()]
    if finished.returncode != 0:
        raise ProgramError(finished.returncode, rows)
    return rows


@contextmanager
def serve(*options: Argument) -> Iterator[Client]:
    """Runs `auraforge serve` on a free port for as long as the block lasts."""
    with subprocess.Popen(
        [find_program(), "serve", "--port", "0", "--json", *options], stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout is not None
            announcement = server.stdout.readline()
            if not announcement:
                raise ProgramError(server.wait(), [])
            yield Client(json.loads(announcement)["url"])
        finally:
            server.terminate()
