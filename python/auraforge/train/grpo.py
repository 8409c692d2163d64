"""Trains a model by GRPO on `auraforge export tasks`. Every option of TRL's GRPOConfig is taken too."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ..client import Client
from ..grpo import AsyncEnvironment, episode_reward, patch_reward
from ..program import ProgramError, serve
from .data import Row, Unfit, read_json_lines
from .setup import DEFAULT_MODEL, load_tokenizer, parse_options, process_count, run

# TRL's own default would cut nearly every patch and every episode short.
MAX_COMPLETION_TOKENS = 8192


@dataclass
class Options:
    data: str = field(metadata={"help": "The public.jsonl of `auraforge export tasks`"})
    model: str = field(default=DEFAULT_MODEL, metadata={"help": "A name on the Hugging Face hub, or a folder"})
    chat_template: str = field(default="", metadata={"help": "A Jinja file, or the name of one of TRL's templates"})
    url: str = field(default="", metadata={"help": "A running `auraforge serve`. Without it, one is started"})
    gym: str = field(default="", metadata={"help": "For the server that is started: its --gym"})
    run: str = field(default="", metadata={"help": "For the server that is started: its --run"})
    no_reward_for: str = field(default="", metadata={"help": "For the server that is started: its --no-reward-for"})


def read_prompts(path: Path) -> list[Row]:
    hint = "pass the public.jsonl that `auraforge export tasks` wrote"
    rows = read_json_lines(path, hint)
    if not rows or not all(isinstance(row, dict) and row.get("prompt") and row.get("task") for row in rows):
        raise Unfit(f"{path} does not hold prompts", hint)
    if any(row.get("split") == "test" for row in rows):
        raise Unfit(f"{path} holds test tasks", "export again with --split train")
    if len({"answer_form" in row for row in rows}) > 1:
        raise Unfit(f"{path} mixes single-turn and multi-turn prompts", "train on one export at a time")
    return rows


def reward_server(options: Options) -> AbstractContextManager[Client]:
    values = {"--gym": options.gym, "--run": options.run, "--no-reward-for": options.no_reward_for}
    flags = [f"{flag}={value}" for flag, value in values.items() if value]
    if options.url and flags:
        raise Unfit("a running server has its own settings", f"give {flags[0]} to `auraforge serve` instead")
    if options.url:
        return nullcontext(Client(options.url))
    if process_count() > 1:
        raise Unfit("several processes need one server between them", "start `auraforge serve`, and pass --url")
    return serve(*flags)


def main() -> None:
    try:
        from datasets import Dataset
        from trl import GRPOConfig, GRPOTrainer
    except ImportError as error:
        raise Unfit(f"training needs {error.name}", "install auraforge[train]") from None

    options, config = parse_options(Options, GRPOConfig, __doc__, max_completion_length=MAX_COMPLETION_TOKENS)
    rows = read_prompts(Path(options.data))
    prompts = Dataset.from_list([{"task": row["task"], "prompt": row["prompt"]} for row in rows])
    tokenizer = load_tokenizer(options.model, options.chat_template)
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    try:
        with reward_server(options) as client:
            is_single_turn = "answer_form" in rows[0]
            trainer = GRPOTrainer(
                options.model,
                reward_funcs=patch_reward(client) if is_single_turn else episode_reward,
                args=config,
                train_dataset=prompts,
                processing_class=tokenizer,
                environment_factory=None if is_single_turn else lambda: AsyncEnvironment(client),
            )
            trainer.train(resume_from_checkpoint=config.resume_from_checkpoint)
    except ProgramError:
        raise Unfit("the reward server did not start", "its own message is above") from None
    trainer.save_model()
    trainer.save_state()


if __name__ == "__main__":
    run(main)
