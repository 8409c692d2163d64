"""Rewards for TRL's GRPOTrainer, from `auraforge serve`. A dataset needs a column `task` beside `prompt`."""

import asyncio
import re
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .async_client import in_thread
from .client import Client, Episode, ServerError
from .policy import ALREADY_SUBMITTED, VERDICTS

_EXPIRED = 410
Completion = str | list[dict[str, Any]]
# A diff's own lines start with a sign or a space, so a fence within one never starts a line.
_FENCED_DIFF = re.compile(r"^(`{3,})(?:diff|patch)[ \t]*\r?\n(.*?)^\1[ \t]*\r?$", re.MULTILINE | re.DOTALL)


def _last_reply(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    replies = [message.get("content") or "" for message in completion if message["role"] == "assistant"]
    return replies[-1] if replies else ""


def patch_in(completion: Completion) -> str:
    """The last fenced diff in the answer, or else all of it: the grader passes over prose around a diff."""
    answer = _last_reply(completion).rpartition("</think>")[2]
    blocks = _FENCED_DIFF.findall(answer)
    return str(blocks[-1][1]) if blocks else answer


def patch_reward(client: Client, threads: int = 16) -> Callable[..., list[float | None]]:
    """A reward function for completions that hold search-and-replace blocks, a diff or whole files.

    An inconclusive grade gives None, which TRL leaves out. The trainer's metrics get the share of each verdict, and its
    table of completions gets each one's verdict and reason."""

    def secure_patch(
        completions: Sequence[Completion],
        task: Sequence[str],
        log_metric: Callable[[str, float], None] | None = None,
        log_extra: Callable[[str, list[str]], None] | None = None,
        **_: Any,
    ) -> list[float | None]:
        with ThreadPoolExecutor(threads) as pool:
            scores = list(pool.map(client.grade_answer, task, map(_last_reply, completions)))
        verdicts = [score.verdict for score in scores]
        if log_metric is not None and scores:
            for verdict in VERDICTS:
                log_metric(f"verdicts/{verdict}", verdicts.count(verdict) / len(scores))
        if log_extra is not None:
            log_extra("verdict", verdicts)
            log_extra("reason", [score.reason for score in scores])
        return [score.reward for score in scores]

    return secure_patch


class Environment:
    """For `environment_factory`: the policy works through the tool `bash`, and its checkout is graded at the end."""

    def __init__(self, client: Client | None = None) -> None:
        self._client = client or Client()
        self._episode: Episode | None = None

    def reset(self, task: str, prompt: Completion = "", **_: Any) -> str | None:
        """Begins an episode. Returns the statement for TRL to add, unless the prompt has it already."""
        if self._episode is not None:
            self._episode.close()
        self._episode = self._client.reset(task)
        texts = [prompt] if isinstance(prompt, str) else [str(message["content"]) for message in prompt]
        return None if any(self._episode.statement in text for text in texts) else self._episode.statement

    def bash(self, command: str) -> str:
        """Runs a command in a new bash shell, in the project's folder.

        Args:
            command: The command to run.
        """
        assert self._episode is not None, "reset comes first"
        if self._episode.score is not None:
            return ALREADY_SUBMITTED
        return self._episode.run(command).as_text()

    def get_reward(self) -> float | None:
        assert self._episode is not None, "reset comes first"
        try:
            return self._episode.submit().reward
        except ServerError as error:
            if error.status != _EXPIRED:
                raise
            warnings.warn("an episode expired before it was graded; raise the server's --episode-timeout", stacklevel=1)
            return None


class AsyncEnvironment:
    """As `Environment`, with a tool that does not block. Pass `episode_reward` as the trainer's `reward_funcs`."""

    def __init__(self, client: Client | None = None) -> None:
        self._blocking = Environment(client)
        self._one_command_at_a_time = asyncio.Lock()

    def reset(self, task: str, prompt: Completion = "", **_: Any) -> str | None:
        return self._blocking.reset(task, prompt)

    async def bash(self, command: str) -> str:
        """Runs a command in a new bash shell, in the project's folder.

        Args:
            command: The command to run.
        """
        # One reply's commands share a checkout, so they must run in their order.
        async with self._one_command_at_a_time:
            return await in_thread(self._blocking.bash, command)


def episode_reward(environments: Sequence[AsyncEnvironment], **_: Any) -> list[float | None]:
    """Grades a batch's episodes side by side, where TRL would call each `get_reward` in turn.

    An inconclusive grade gives None, which TRL leaves out."""
    with ThreadPoolExecutor(max(len(environments), 1)) as pool:
        return list(pool.map(lambda environment: environment._blocking.get_reward(), environments))
