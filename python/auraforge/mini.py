"""An environment class for mini-swe-agent, whose commands then run in an episode of `auraforge serve`."""

import contextlib
import shlex
import weakref
from dataclasses import asdict, dataclass, field
from typing import Any

from minisweagent.exceptions import Submitted

from .client import DEFAULT_URL, Client, Episode, Score, ServerError


@dataclass
class Config:
    task: str
    url: str = DEFAULT_URL
    timeout: float | None = None
    env: dict[str, str] = field(default_factory=dict)


def _drop(episode: Episode) -> None:
    with contextlib.suppress(OSError, ServerError):
        episode.close()


class Environment:
    def __init__(
        self,
        task: str,
        url: str = DEFAULT_URL,
        timeout: float | None = None,
        env: dict[str, str] | None = None,
        **_: Any,
    ) -> None:
        """The presets' other keys, such as `cwd` and `image`, describe a container, and do not apply."""
        self.config = Config(task, url, timeout, env or {})
        self.episode = Client(url).reset(task)
        # mini-swe-agent never says that it is done with an environment.
        weakref.finalize(self, _drop, self.episode)

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: float | None = None) -> dict[str, Any]:
        setting = [f"export {shlex.quote(f'{name}={value}')}" for name, value in self.config.env.items()]
        moving = [f"cd {shlex.quote(cwd)} || exit"] if cwd else []
        step = self.episode.run(
            "\n".join([*setting, *moving, action.get("command", "")]), timeout or self.config.timeout
        )
        if step.score is not None:
            patch = step.patch or ""
            raise Submitted(
                {"role": "exit", "content": patch, "extra": {"exit_status": "Submitted", "submission": patch}}
            )
        return {"output": step.output, "returncode": step.returncode, "exception_info": step.note or ""}

    def get_template_vars(self, **more: Any) -> dict[str, Any]:
        system = {"system": "Linux", "release": "", "version": "", "machine": "x86_64", "cwd": "/workspace"}
        return {**system, **asdict(self.config), "statement": self.episode.statement, **more}

    def serialize(self) -> dict[str, Any]:
        config = {"environment": asdict(self.config), "environment_type": f"{__name__}.{type(self).__name__}"}
        score = "unsubmitted" if self.episode.score is None else asdict(self.episode.score)
        return {"instance_id": self.episode.task, "info": {"config": config, "grade": score}}

    def finish(self) -> Score:
        """Grades the checkout as it stands. Call it after a run, so that an agent that never submits is scored too."""
        return self.episode.submit()
