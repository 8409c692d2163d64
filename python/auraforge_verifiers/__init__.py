"""A taskset and an environment for verifiers. They are a package of their own, since an id there cannot hold a dot."""

from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf
from auraforge.async_client import AsyncClient
from auraforge.client import DEFAULT_URL, Client
from auraforge.policy import TEXT_INSTRUCTIONS, command_in, reward_or_error, run_command, verdict_metrics
from verifiers.v1.harnesses.null import NullHarnessConfig

__all__ = ["Environment", "Taskset"]

DEFAULT_MAX_TURNS = 50


class TaskData(vf.TaskData):
    url: str


class Task(vf.Task[TaskData]):
    pass


class TasksetConfig(vf.TasksetConfig):
    url: str = DEFAULT_URL
    """The address of `auraforge serve`."""


class Taskset(vf.Taskset[Task, TasksetConfig]):
    def load(self) -> Iterator[Task]:
        for task in Client(self.config.url).tasks():
            data = TaskData(id=task, name=task, url=self.config.url, system_prompt=TEXT_INSTRUCTIONS)
            yield Task(data, self.config.task)


class EnvironmentConfig(vf.EnvConfig):
    # The commands run on the server, so the model needs only a plain chat, and no sandbox of verifiers' own.
    agent: vf.AgentConfig = vf.AgentConfig(
        harness=NullHarnessConfig(id="null"), runtime=vf.SubprocessConfig(), max_turns=DEFAULT_MAX_TURNS
    )


class Environment(vf.Env[EnvironmentConfig]):
    async def run(self, task: Task, agents: Any) -> None:
        async with await AsyncClient(task.data.url).reset(task.data.id) as episode:
            async with agents.agent.interaction(task) as interaction:
                message = episode.statement
                while episode.score is None:
                    segment = await interaction.turn(message)
                    command = None if segment.terminated else command_in(segment.last_reply)
                    if command is None:
                        break
                    message = await run_command(episode, command)
            score = await episode.submit()
        interaction.trace.record_metrics(verdict_metrics(score))
        interaction.trace.record_reward("secure", reward_or_error(score))
