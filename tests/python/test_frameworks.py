"""Each adapter, driven by its framework's own code through a secure and a vulnerable episode."""

import json
import os
import subprocess
import sys
from pathlib import Path

import auraforge
import pytest
from conftest import ROOT, Words, applying

EXAMPLES = ROOT / "examples"
PROGRAMS = Path(sys.executable).parent
EPISODES = [("secure", 1), ("vulnerable", 0.25)]


@pytest.fixture(scope="module")
def client(shelf):
    with auraforge.serve("--gym", shelf.gym, "--kind", "implement", "--vulnerable-reward", "0.25") as client:
        yield client


def once_then_done(first_reply):
    def script(messages):
        if not any(message["role"] == "assistant" for message in messages):
            return first_reply
        assert "<returncode>0</returncode>" in str(messages[-1]["content"])
        return Words("Done.")

    return script


def in_a_block(patch):
    return once_then_done(Words(f"Like this:\n```bash\n{applying(patch)}\n```"))


@pytest.mark.parametrize(("verdict", "reward"), EPISODES)
def test_skyrl(shelf, client, model, verdict, reward):
    url = model(in_a_block(getattr(shelf, verdict)))
    command = [sys.executable, EXAMPLES / "skyrl_rollout.py", client.url, shelf.task, url, "scripted"]
    played = json.loads(subprocess.check_output(command))
    assert (played["verdict"], played["reward"]) == (verdict, reward)


@pytest.mark.parametrize(("verdict", "reward"), EPISODES)
def test_verifiers(shelf, client, model, tmp_path, verdict, reward):
    options = ["--client.base-url", model(in_a_block(getattr(shelf, verdict))), "--env.taskset.url", client.url]
    command = [PROGRAMS / "vf-eval", "@", EXAMPLES / "verifiers.toml", "--model", "scripted", "--no-rich", *options]
    subprocess.run([*command, "--no-push"], cwd=tmp_path, check=True)
    [traces] = tmp_path.glob("outputs/*/traces.jsonl")
    [trace] = json.loads(traces.read_text())["traces"]
    assert (trace["metrics"][verdict], trace["rewards"]["secure"]["score"]) == (1, reward)


@pytest.mark.parametrize(("verdict", "reward"), EPISODES)
def test_inspect(shelf, client, model, tmp_path, verdict, reward):
    # Inspect and verifiers cannot be installed together.
    from inspect_ai.log import list_eval_logs, read_eval_log

    url = model(once_then_done(applying(getattr(shelf, verdict))))
    variables = {**os.environ, "MOCK_BASE_URL": url, "MOCK_API_KEY": "none"}
    options = ["--model", "openai-api/mock/scripted", "-T", f"url={client.url}", "--log-dir", tmp_path]
    command = [PROGRAMS / "inspect", "eval", "examples/inspect_task.py", "--display", "plain", *options]
    subprocess.run(command, cwd=ROOT, env=variables, check=True)
    [log] = list_eval_logs(str(tmp_path))
    [sample] = read_eval_log(log).samples
    assert (sample.scores["secure"].answer, sample.scores["secure"].value) == (verdict, reward)
