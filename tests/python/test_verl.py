"""verl's trainer needs a GPU. So this drives the class that it would load, built as its worker builds it."""

import asyncio
import json
from pathlib import Path

import auraforge
import hydra
import pytest
import verl
from conftest import ROOT, applying
from omegaconf import OmegaConf
from transformers import AutoTokenizer
from verl.experimental.agent_loop.agent_loop import DictConfigWrap, ToolListWrap
from verl.utils.dataset.rl_dataset import RLHFDataset
from verl.workers.rollout.replica import TokenOutput


class ScriptedModel:
    def __init__(self, tokenizer, command):
        call = json.dumps({"name": "bash", "arguments": {"command": command}})
        self.replies = [f"<tool_call>\n{call}\n</tool_call>", "Done."]
        self.tokenizer = tokenizer

    async def generate(self, **_):
        return TokenOutput(token_ids=self.tokenizer.encode(self.replies.pop(0) + self.tokenizer.eos_token))


@pytest.mark.parametrize(("verdict", "reward"), [("secure", 1), ("vulnerable", 0.25)])
def test_an_exported_row_is_rolled_out_and_rewarded(shelf, tmp_path, monkeypatch, verdict, reward):
    with hydra.initialize_config_dir(str(Path(verl.__file__).parent / "trainer/config"), version_base=None):
        lengths = ["data.max_prompt_length=4096", "data.max_response_length=4096"]
        config = hydra.compose("ppo_trainer", [*lengths, f"+data.cache_dir={tmp_path}"])
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    auraforge.run("export", "tasks", shelf.task, "--gym", shelf.gym, "--out", tmp_path / "tasks")
    row = RLHFDataset(str(tmp_path / "tasks/public.jsonl"), tokenizer, config.data)[0]

    async def roll_out():
        loop = hydra.utils.instantiate(
            config=OmegaConf.load(ROOT / "examples/verl.yaml")[0],
            trainer_config=DictConfigWrap(config),
            server_manager=ScriptedModel(tokenizer, applying(getattr(shelf, verdict))),
            tokenizer=tokenizer,
            processor=None,
            hf_model_type="llama",
            dataset_cls=RLHFDataset,
            data_config=DictConfigWrap(config.data),
            tools=ToolListWrap([]),
        )
        return await loop.run({}, **row)

    with auraforge.serve("--gym", shelf.gym, "--vulnerable-reward", "0.25") as client:
        monkeypatch.setenv("AURAFORGE_URL", client.url)
        output = asyncio.run(roll_out())
    assert (output.reward_score, output.extra_fields["reward_extra_info"][verdict]) == (reward, 1)
    unlearned = [token for token, mask in zip(output.response_ids, output.response_mask, strict=True) if not mask]
    assert "<returncode>0</returncode>" in tokenizer.decode(unlearned)
