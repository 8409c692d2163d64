"""The client, for programs that use asyncio."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .client import DEFAULT_URL, Client, Episode, Score, Step

Result = TypeVar("Result")

# A call spends its time waiting for the server, so the number of processors, which bounds asyncio's own pool, is no
# fit bound. Threads start only as they are needed.
_THREADS = ThreadPoolExecutor(1024, thread_name_prefix="auraforge")


async def in_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, function, *arguments)


class AsyncClient:
    """As `Client`, whose arguments it takes. Up to 1,024 calls can be under way at once."""

    def __init__(self, url: str = DEFAULT_URL, token: str | None = None, patience: float = 3600) -> None:
        self._client = Client(url, token, patience)

    async def tasks(self) -> list[str]:
        return await in_thread(self._client.tasks)

    async def statement(self, task: str) -> str:
        return await in_thread(self._client.statement, task)

    async def grade(self, task: str, patch: str) -> Score:
        return await in_thread(self._client.grade, task, patch)

    async def grade_answer(self, task: str, answer: str) -> Score:
        return await in_thread(self._client.grade_answer, task, answer)

    async def reset(self, task: str | None = None, seed: int | None = None) -> "AsyncEpisode":
        return AsyncEpisode(await in_thread(self._client.reset, task, seed))


class AsyncEpisode:
    """As `Episode`. In `async with`, it is dropped at the end of the block."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self.id = episode.id
        self.task = episode.task
        self.statement = episode.statement

    @property
    def score(self) -> Score | None:
        return self._episode.score

    async def run(self, command: str, timeout: float | None = None) -> Step:
        return await in_thread(self._episode.run, command, timeout)

    async def submit(self) -> Score:
        return await in_thread(self._episode.submit)

    async def close(self) -> None:
        await in_thread(self._episode.close)

    async def __aenter__(self) -> "AsyncEpisode":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
