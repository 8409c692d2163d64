"""What the trainers' adapters tell a policy, and how they read its replies."""

import re

from .async_client import AsyncEpisode
from .client import Score

VERDICTS = ("secure", "vulnerable", "broken", "invalid_patch", "inconclusive")
ALREADY_SUBMITTED = "Not run: the work has been submitted."
#: For frameworks that pass on a reply's text, and know nothing of tool calls.
TEXT_INSTRUCTIONS = (
    "You work in a shell, in the project's folder, with no network. To run commands, put them in a fenced block "
    "marked `bash`. When the work is done, reply without such a block."
)
_SHELL_BLOCK = re.compile(r"```(?:bash|sh|shell)[ \t]*\r?\n(.*?)^```[ \t]*\r?$", re.MULTILINE | re.DOTALL)


class InconclusiveError(RuntimeError):
    """The server could not grade an episode. Frameworks that get this leave the episode out of their scores."""


def command_in(reply: str) -> str | None:
    """The reply's shell blocks as one command, or None if it has none."""
    blocks = _SHELL_BLOCK.findall(reply.rpartition("</think>")[2])
    return "".join(blocks) if blocks else None


async def run_command(episode: AsyncEpisode, command: str) -> str:
    """Runs a command, and returns what the policy is told of it."""
    if episode.score is not None:
        return ALREADY_SUBMITTED
    return (await episode.run(command)).as_text()


def reward_or_error(score: Score) -> float:
    if score.reward is None:
        raise InconclusiveError(f"{score.task}: {score.reason}")
    return score.reward


def verdict_metrics(score: Score) -> dict[str, float]:
    """1 for the score's verdict and 0 for each other, so that the mean of each is its share."""
    return {verdict: float(verdict == score.verdict) for verdict in VERDICTS}
