"""An environment for SkyRL. Importing this registers it as `auraforge`."""

from collections.abc import Mapping
from typing import Any

import skyrl_gym
from skyrl_gym.envs.base_text_env import BaseTextEnv

from .client import DEFAULT_URL, Client, Episode
from .policy import TEXT_INSTRUCTIONS, command_in, verdict_metrics

Conversation = list[dict[str, str]]
DEFAULT_MAX_TURNS = 50


class Environment(BaseTextEnv):
    """`extras` is a row of `auraforge export tasks`, and `env_config` may give the server's `url`.

    SkyRL has no way for an environment to leave an episode out. An inconclusive one earns 0, and is counted in the
    metric `inconclusive`."""

    def __init__(self, env_config: Mapping[str, Any] | None = None, extras: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        if not extras or "task" not in extras:
            raise ValueError("the dataset has no column `task`; make it with `auraforge export tasks`")
        self._client = Client((env_config or {}).get("url", DEFAULT_URL))
        self._task = extras["task"]
        self._episode: Episode | None = None
        self.max_turns = extras.get("max_turns", DEFAULT_MAX_TURNS)

    def init(self, prompt: Conversation) -> tuple[Conversation, dict[str, Any]]:
        self._episode = self._client.reset(self._task)
        return [{"role": "system", "content": TEXT_INSTRUCTIONS}, *prompt], {}

    def step(self, action: str) -> dict[str, Any]:
        assert self._episode is not None, "init comes first"
        self.turns += 1
        command = command_in(action)
        if command is not None:
            step = self._episode.run(command)
            if step.score is None and self.turns < self.max_turns:
                observation = {"role": "user", "content": step.as_text()}
                return {"observations": [observation], "reward": 0.0, "done": False, "metadata": {}}
        score = self._episode.submit()
        metadata = {"verdict": score.verdict, "reason": score.reason}
        return {"observations": [], "reward": score.reward or 0.0, "done": True, "metadata": metadata}

    def get_metrics(self) -> dict[str, float]:
        if self._episode is None or self._episode.score is None:
            return {}
        return verdict_metrics(self._episode.score)

    def close(self) -> None:
        if self._episode is not None:
            self._episode.close()


skyrl_gym.register(id="auraforge", entry_point=f"{__name__}:Environment")
