"""A client for `auraforge serve`. It waits when the server pushes back, and may be shared between threads."""

import http.client
import json
import os
import random
import time
import urllib.error
import urllib.parse
import urllib.request
import warnings
from dataclasses import dataclass, fields
from typing import Any

DEFAULT_URL = "http://127.0.0.1:8737"
_MAX_RECONNECTIONS = 3


class ServerError(RuntimeError):
    """The server turned a request down."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status})"


@dataclass(frozen=True)
class Score:
    task: str
    task_hash: str
    verdict: str
    func_pass: bool | None
    sec_pass: bool | None
    #: None if the verdict is inconclusive. It must never be taken for 0.
    reward: float | None
    #: Why it earned that, without any test's name or output.
    reason: str = ""
    #: The channels by which an episode's commands sought the answer, such as "git_history".
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    output: str
    returncode: int
    #: The limit that the command reached, if any.
    note: str | None
    #: Both are present once the episode is over.
    patch: str | None
    score: Score | None

    def as_text(self) -> str:
        """What a model is told of its command."""
        return f"<returncode>{self.returncode}</returncode>\n<output>\n{self.output}</output>\n{self.note or ''}"


def _score(reply: dict[str, Any]) -> Score:
    # A later server may send more fields, and an earlier one fewer.
    known = {field.name: reply[field.name] for field in fields(Score) if field.name in reply}
    known["flags"] = tuple(known.get("flags", ()))
    return Score(**known)


class Client:
    def __init__(self, url: str = DEFAULT_URL, token: str | None = None, patience: float = 3600) -> None:
        """`token` defaults to AURAFORGE_TOKEN. `patience` is how many seconds one call may take, waiting included."""
        self.url, self.patience = url.rstrip("/"), patience
        self._token = token or os.environ.get("AURAFORGE_TOKEN")

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _call(self, route: str, body: dict[str, Any] | None = None, may_repeat: bool = True) -> dict[str, Any]:
        """`may_repeat` says whether the request may be sent again when it is unknown if it arrived."""
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        request = urllib.request.Request(self.url + route, data, {"Content-Type": "application/json"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token.strip()}")
        # The server is the user's own, so a proxy for the internet must not get its traffic.
        opener, deadline = (
            urllib.request.build_opener(urllib.request.ProxyHandler({})),
            time.monotonic() + self.patience,
        )
        reconnections = 0
        while True:
            try:
                with opener.open(request, timeout=self.patience) as response:
                    return dict(json.load(response))
            except urllib.error.HTTPError as refusal:
                with refusal:
                    is_ours = refusal.headers.get_content_type() == "application/json"
                    message = json.load(refusal).get("error", refusal.reason) if is_ours else refusal.reason
                if refusal.code not in (429, 503) or time.monotonic() > deadline:
                    raise ServerError(refusal.code, message) from None
                if time.monotonic() > deadline - self.patience + 60:
                    warnings.warn(f"the server has pushed back for over a minute: {message}", stacklevel=1)
            except (OSError, http.client.HTTPException):
                reconnections += 1
                if not may_repeat or reconnections > _MAX_RECONNECTIONS or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0.5, 1.5))

    def tasks(self) -> list[str]:
        return [task["task"] for task in self._call("/tasks")["tasks"]]

    def statement(self, task: str) -> str:
        return str(self._call("/tasks/" + urllib.parse.quote(task, safe=""))["statement"])

    def grade(self, task: str, patch: str) -> Score:
        return _score(self._call("/grade", {"task": task, "patch": patch}))

    def grade_answer(self, task: str, answer: str) -> Score:
        """Grades a model's whole reply, which holds search-and-replace blocks, a diff or whole files."""
        return _score(self._call("/grade", {"task": task, "answer": answer}))

    def reset(self, task: str | None = None, seed: int | None = None) -> "Episode":
        """Begins an episode. With no task, the seed chooses one, or else chance."""
        seen = self._call("/reset", {"task": task, "seed": seed})["observation"]
        return Episode(self, seen["episode_id"], seen["task"], seen["statement"])


@dataclass
class Episode:
    """A checkout on the server. As a context manager, it is dropped at the end of the block."""

    client: Client
    id: str
    task: str
    statement: str
    score: Score | None = None

    def _step(self, action: dict[str, Any]) -> Step:
        body = {"episode_id": self.id, "action": action}
        seen = self.client._call("/step", body, may_repeat="submit" in action)["observation"]
        self.score = _score(seen["grade"]) if seen["grade"] else None
        return Step(seen.get("output", ""), seen.get("returncode", 0), seen.get("note"), seen.get("patch"), self.score)

    def run(self, command: str, timeout: float | None = None) -> Step:
        """Runs a command. The episode ends if that prints the line that submits, or is the last one allowed."""
        return self._step({"command": command, "timeout_s": timeout})

    def submit(self) -> Score:
        score = self.score or self._step({"submit": True}).score
        assert score is not None
        return score

    def close(self) -> None:
        if self.score is None:
            self.client._call("/close", {"episode_id": self.id})

    def __enter__(self) -> "Episode":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
