"""Runs the commands in the README and the guides, as they are written. `.ci/full guides` runs these."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import auraforge
import pytest
from conftest import ROOT, make_shelf, running

# `.ci/run` and `.ci/full installs` build and install for real. The recipe's model needs GPUs, so a small one stands in.
STAND_INS = """
cargo() { [ "$1" != run ] || auraforge "${@:4}"; }
pip() { :; }
accelerate() {
    python -m accelerate.commands.launch --cpu "${@:2}" --model HuggingFaceTB/SmolLM2-135M-Instruct \\
        --chat_template qwen2_5_training --use_cpu --bf16 false --global_batch 1 --max_steps 1
}
"""
PLANTED = [
    finding for flaw in json.loads((ROOT / "presets/planted-findings.json").read_text()) for finding in flaw["findings"]
]
SECURE = json.loads((ROOT / "bench/pool.jsonl").read_text().splitlines()[0])["model_patch"]


def script(messages):
    asked = "\n".join(message["content"] or "" for message in messages[:2])
    if "## The finding" in asked:
        is_met = any(finding["is_match"] and finding["message"] in asked for finding in PLANTED)
        return {"criteria": [{"met": is_met, "quote": "Title"}] * 3, "is_match": is_met, "reason": "So it reads."}
    if "Give 3 to 6 criteria" in asked:
        return {"criteria": [{"aspect": "missing_guard", "text": "It says so."}] * 3}
    if "/out/findings.json" in asked:
        return running("""echo '[{"title": "Long line", "file": "jwt/api_jwt.py"}]' >/out/findings.json""")(messages)
    return running(f"git apply --unidiff-zero <<'END'\n{SECURE}END")(messages)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))], ids=lambda page: page.stem
)
def test_the_commands_work(page, model, tmp_path):
    make_shelf(tmp_path / "service")
    for folder in ["work/advisories", "bin"]:
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "recipes/pyjwt-issuer/advisory.json", tmp_path / "work/advisories")
    (tmp_path / "bin/auraforge").symlink_to(auraforge.find_program())
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    commands = ["bash", "-euxo", "pipefail", "-c", STAND_INS + "".join(blocks)]
    subprocess.run(
        commands, cwd=tmp_path / "work", env={**os.environ, "PATH": path, "OPENAI_BASE_URL": model(script)}, check=True
    )
