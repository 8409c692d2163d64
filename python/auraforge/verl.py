"""An agent loop for verl: the policy works through the tool `bash`, and its checkout is graded at the end."""

from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopOutput
from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
from verl.tools.function_tool import FunctionTool
from verl.tools.schemas import OpenAIFunctionToolSchema

from .async_client import AsyncClient
from .client import DEFAULT_URL
from .policy import run_command, verdict_metrics

_BASH = {
    "type": "function",
    "function": {
        "name": "bash",
        "description": "Runs a command in a new bash shell, in the project's folder.",
        "parameters": {
            "type": "object",
            "properties": {"command": {"type": "string", "description": "The command to run."}},
            "required": ["command"],
        },
    },
}


class AgentLoop(ToolAgentLoop):
    """verl makes one of these for each rollout, and passes it a row of `auraforge export tasks`."""

    def __init__(self, *arguments: Any, url: str = DEFAULT_URL, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._client = AsyncClient(url)

    async def run(self, sampling_params: dict[str, Any], task: str, **row: Any) -> AgentLoopOutput:
        async with await self._client.reset(task) as episode:

            async def bash(command: str) -> str:
                return await run_command(episode, command)

            self.tools = {"bash": FunctionTool("bash", bash, OpenAIFunctionToolSchema(**_BASH), is_async=True)}
            self.tool_schemas = [_BASH]
            output = await super().run(sampling_params, **row)
            score = await episode.submit()
        output.reward_score = score.reward or 0.0
        if score.reward is None:
            # verl needs a number, so the rollout is kept out of the loss instead.
            output.response_mask = [0] * len(output.response_mask)
        output.extra_fields["reward_extra_info"] = verdict_metrics(score)
        return output
