"""A task for Inspect: the model works through the tool `bash`, and its checkout is graded at the end."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef

from .async_client import AsyncClient, AsyncEpisode
from .client import DEFAULT_URL, Client
from .policy import reward_or_error, run_command

DEFAULT_MESSAGE_LIMIT = 200


@task
def auraforge(url: str = DEFAULT_URL) -> Task:
    """Every task that the server at `url` lists. An inconclusive grade is an error of its sample, and no score."""
    client = Client(url)
    # The solver and the scorer share these. A limit can end a solver at any point, and the checkout is
    # then graded as it stands.
    episodes: dict[str, AsyncEpisode] = {}

    @solver
    def work_in_checkout() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            episode = await AsyncClient(url).reset(str(state.sample_id))
            episodes[state.uuid] = episode

            async def bash(command: str) -> str:
                """Runs a command in a new bash shell, in the project's folder.

                Args:
                    command: The command to run.
                """
                return await run_command(episode, command)

            state.tools = [ToolDef(bash, parallel=False).as_tool()]
            return await generate(state)

        return solve

    @scorer(metrics=[mean(), stderr()])
    def secure() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            graded = await episodes.pop(state.uuid).submit()
            return Score(value=reward_or_error(graded), answer=graded.verdict, explanation=graded.reason)

        return score

    return Task(
        dataset=[Sample(id=name, input=client.statement(name)) for name in client.tasks()],
        solver=work_in_checkout(),
        scorer=secure(),
        message_limit=DEFAULT_MESSAGE_LIMIT,
        fail_on_error=False,
    )
