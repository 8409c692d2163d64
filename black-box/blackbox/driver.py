"""Talks to the driver, one line of JSON each way for a call. Nothing that comes back is trusted.

The driver first sends `{"value": null}` once it has loaded. It answers `{"call": NAME, "arguments": [...]}` with
`{"value": ...}` or `{"error": KIND, "message": TEXT}`. Bytes travel as `{"$bytes": HEX}`.
"""

import json
import math
import os
import select
import time
from collections.abc import Callable, Sequence
from typing import Any

from blackbox.launcher_link import DriverLost, LauncherLink

BYTES_KEY = "$bytes"
MAX_REPLY_BYTES = 32 << 20
CHUNK_BYTES = 1 << 16
#: How often the CPU time is read. So a call may be charged for this much of what came before it.
POLL_SECONDS = 0.05


class Refused(Exception):
    """The code under test raised an error. `kind` is the name of its class, or `panic`, or in Go `error`."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind


class OutOfCpuTime(DriverLost):
    """A call passed its limit of CPU time. The driver may still be at work on it."""


class CpuMeter:
    """Holds each call to a limit of CPU time, which unlike the clock does not depend on the machine's load."""

    def __init__(self, launcher: LauncherLink) -> None:
        self.launcher = launcher
        self.next_reading_at = 0.0
        self.latest_seconds = 0.0
        self.seconds_before_call = 0.0
        self.limit_seconds = math.inf

    def start_call(self, limit_seconds: float) -> None:
        """The call is counted from a reading that precedes it, so stopping the launcher meanwhile hides nothing."""
        self.read_if_due()
        self.seconds_before_call = self.latest_seconds
        self.limit_seconds = limit_seconds

    def has_advanced(self) -> bool:
        """Whether the driver has computed since the last reading. Raises `OutOfCpuTime` past the limit."""
        previous_seconds = self.latest_seconds
        self.read_if_due()
        if self.latest_seconds - self.seconds_before_call > self.limit_seconds:
            raise OutOfCpuTime(f"the call took over {self.limit_seconds:g} s of CPU time")
        return self.latest_seconds > previous_seconds

    def read_if_due(self) -> None:
        if time.monotonic() >= self.next_reading_at:
            self.latest_seconds = self.launcher.cpu_seconds()
            self.next_reading_at = time.monotonic() + POLL_SECONDS


class Driver:
    """One long-lived process that holds the code under test."""

    def __init__(self, launcher: LauncherLink, report_activity: Callable[[], None]) -> None:
        self.launcher = launcher
        # This puts off the wall-clock limit, which so only ends a driver that waits, and never one that is starved.
        self.report_activity = report_activity
        self.pipes: list[int] = []
        self.meter = CpuMeter(launcher)
        # A run makes thousands of calls, and `json.dumps` and `json.loads` would build these anew for each.
        self.encoder = json.JSONEncoder(default=encode)
        self.decoder = json.JSONDecoder(object_hook=decode)

    def start_if_stopped(self) -> None:
        if self.pipes:
            return
        _, self.pipes = self.launcher.ask("start_driver")
        os.set_blocking(self.pipes[0], False)
        self.meter = CpuMeter(self.launcher)
        self.exchange(b"", math.inf)

    def stop(self) -> None:
        """Forgets the driver. The launcher ends it when the next one is started."""
        for pipe in self.pipes:
            os.close(pipe)
        self.pipes = []

    def call(self, function: str, arguments: Sequence[Any], cpu_seconds: float) -> Any:
        request = self.encoder.encode({"call": function, "arguments": arguments})
        return self.exchange(request.encode() + b"\n", cpu_seconds)

    def exchange(self, request: bytes, cpu_seconds: float) -> Any:
        line = self.send_and_read_line(request, cpu_seconds)
        self.report_activity()
        try:
            reply = self.decoder.decode(line.decode("utf-8", "surrogatepass"))
            if "error" in reply:
                raise Refused(str(reply["error"]), str(reply["message"]))
            return reply["value"]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise DriverLost("the driver's reply cannot be read") from None

    def send_and_read_line(self, request: bytes, cpu_seconds: float) -> bytearray:
        requests, replies = self.pipes
        line = bytearray()
        self.meter.start_call(cpu_seconds)
        unsent = write_what_fits(requests, memoryview(request))
        while unsent or not line.endswith(b"\n"):
            readable, writable, _ = select.select([replies], [requests] if unsent else [], [], POLL_SECONDS)
            if writable:
                unsent = write_what_fits(requests, unsent)
            if readable:
                chunk = os.read(replies, CHUNK_BYTES)
                if not chunk:
                    raise DriverLost("the driver ended")
                line += chunk
                if len(line) > MAX_REPLY_BYTES:
                    raise DriverLost(f"the driver's reply is over {MAX_REPLY_BYTES >> 20} MiB")
            if self.meter.has_advanced():
                self.report_activity()
        return line


def write_what_fits(pipe: int, data: memoryview) -> memoryview:
    """Returns the rest."""
    try:
        return data[os.write(pipe, data[:CHUNK_BYTES]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        raise DriverLost("the driver ended") from None


def encode(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return {BYTES_KEY: value.hex()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to the driver")


def decode(fields: dict[str, Any]) -> object:
    return bytes.fromhex(fields[BYTES_KEY]) if BYTES_KEY in fields else fields
