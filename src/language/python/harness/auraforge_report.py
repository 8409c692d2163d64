"""Sends test events out of the sandbox. It runs on Python 3.6 and later, and needs no package."""

import errno
import json
import os
import re
import socket
import sys
import time
import traceback
from typing import Any, Dict, Optional

# Tests may mock these functions, so the reporter keeps the originals.
encode, write, clock, process_id = json.dumps, os.write, time.perf_counter, os.getpid

SEVERITY = ["passed", "skipped", "errored", "failed"]
FIXTURES = {"setUp", "tearDown", "asyncSetUp", "asyncTearDown"}
# Finds the name in an error about something that does not exist, such as "has no attribute 'escape'".
UNKNOWN_NAME = re.compile(
    r"(?:no attribute|cannot import name|^name|unexpected keyword argument|does not have the attribute) '(\w+)'"
)


class Test:
    """One test, from its start to its result."""

    def __init__(self, reporter: "Reporter", identity: str, file: str) -> None:
        self.reporter = reporter
        self.result: Dict[str, Any] = {"id": identity, "outcome": None, "seconds": 0.0}
        self.called = clock()
        reporter.send("start", id=identity, file=file)

    def enter_body(self) -> None:
        self.reporter.send("call")
        self.called = clock()

    def leave_body(self) -> None:
        self.result["seconds"] = clock() - self.called
        self.reporter.send("progress")

    def record(self, outcome: str, message: str = "", unknown_name: Optional[str] = None) -> None:
        """A test has several phases, and may have subtests. The gravest outcome stands."""
        known = self.result["outcome"]
        if known is None or SEVERITY.index(outcome) > SEVERITY.index(known):
            self.result.update(outcome=outcome, message=shortened(message), unknown_name=unknown_name)

    def record_exception(self, error: BaseException) -> None:
        message = "".join(traceback.format_exception_only(type(error), error)).strip()
        if message == "AssertionError" and self.reporter.harmless:
            # In a file without security tests, pytest may not have rewritten the assertion, which then has no message.
            # Its source line stands in, since the grader decides by the message whether to run the test again.
            last = traceback.extract_tb(error.__traceback__)[-1]
            message += f": {last.line}" if self.reporter.relative(last.filename) in self.reporter.harmless else ""
        is_lookup = isinstance(error, (AttributeError, NameError, TypeError))
        name = UNKNOWN_NAME.search(message.partition(": ")[2]) if is_lookup else None
        self.record("errored" if cannot_judge(error) else "failed", message, name.group(1) if name else None)

    def finish(self) -> None:
        self.result["outcome"] = self.result["outcome"] or "skipped"
        self.reporter.send("result", **self.result)


class Reporter:
    """Knows which tests the job selects, and writes events to its pipe as lines of JSON."""

    def __init__(self, job: Dict[str, Any]) -> None:
        selection = job["selection"]
        self.root: str = job["root"]
        self.files = set(selection["files"])
        self.only = None if selection["only"] is None else set(selection["only"])
        self.skipped = set(selection["skip"])
        self.harmless = set(selection["harmless"])
        self.skipped_files = set(selection["skip_files"])
        self.stops_at_failure: bool = selection["stops_at_failure"]
        self.seen: Dict[str, int] = {}
        self.process = process_id()
        self.channel = os.open(job["events"], os.O_WRONLY)

    @classmethod
    def claim(cls) -> "Optional[Reporter]":
        """Takes the job out of the environment, so only the first runner reports and not one that a test starts."""
        path = os.environ.pop("TEST_JOB", None)
        if path is None:
            return None
        # The code under test can then no longer import the modules that are at work, only fresh copies of them.
        for name in [name for name in sys.modules if name.startswith("auraforge_")]:
            del sys.modules[name]
        with open(path, encoding="utf-8") as file:
            return cls(json.load(file))

    def identify(self, name: str) -> str:
        """A unique id for a test. A name that repeats gets a number, as in `test_it #2`."""
        name = encodable(name)
        self.seen[name] = self.seen.get(name, 0) + 1
        return name if self.seen[name] == 1 else f"{name} #{self.seen[name]}"

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def wants(self, identity: str, file: str) -> bool:
        """Whether the job selects this test."""
        if identity in self.skipped or file in self.skipped_files:
            return False
        return identity in self.only if self.only is not None else not self.files or file in self.files

    def send(self, event: str, **fields: Any) -> None:
        """Writes one event. A process that a test has forked sends none."""
        if process_id() != self.process:
            return
        line = (encode(dict(fields, event=event)) + "\n").encode()
        while line:
            line = line[write(self.channel, line) :]


def encodable(text: str) -> str:
    """The text with lone surrogates escaped, since UTF-8 cannot hold them."""
    return text.encode("utf-8", "backslashreplace").decode()


def shortened(message: str) -> str:
    return encodable(message if len(message) <= 600 else message[:300] + " ... " + message[-300:])


def cannot_judge(error: BaseException) -> bool:
    """Whether a failure comes from an import, a fixture or the lack of a network, and so says nothing of the code."""
    frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, ImportError) or FIXTURES.intersection(frames):
        return True
    cause: Optional[BaseException] = error
    for _ in range(20):
        if cause is None:
            break
        if isinstance(cause, socket.gaierror) or (isinstance(cause, OSError) and cause.errno == errno.ENETUNREACH):
            return True
        cause = cause.__cause__ or cause.__context__
    return False
