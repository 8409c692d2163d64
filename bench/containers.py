"""The same grade in a container of our export: by `podman run`, and by the SWE-bench harness."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Tuple

from common import Gym, Row, median_seconds, write_predictions


def measure(gym: Gym, task: Row, kit: Path, scratch: Path) -> Tuple[float, float, float]:
    """Seconds for podman, for the harness up to its verdict, and for the harness's whole command."""
    export = [gym.program, "export", "swebench", task["task"], "--gym", str(gym.folder), "--out"]
    subprocess.run([*export, scratch / "export"], check=True, stdout=subprocess.DEVNULL)
    image = json.loads((scratch / "export/public.jsonl").read_text())["image"]
    build = ["podman", "build", "--quiet", "--network=none", "--tag", image, f"export/images/{task['task']}"]
    subprocess.run(build, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    try:
        run = ["podman", "run", "--rm", "--network=none", f"--volume={kit}:/tmp/kit:ro", image]
        run += ["bash", "/tmp/kit/once", "/tmp/kit/patches/000"]
        return (median_seconds(lambda: subprocess.run(run, check=True), 3), *harness(task, scratch))
    finally:
        subprocess.run(["podman", "rmi", "--force", image], check=True, stdout=subprocess.DEVNULL)


def harness(task: Row, scratch: Path) -> Tuple[float, float]:
    socket = scratch / "podman.sock"
    predictions = write_predictions(scratch / "one.jsonl", [(task["task"], task["reference_patch"])])
    command = [sys.executable, "-m", "swebench.harness.run_evaluation", "-d", "export/private.jsonl"]
    variables = {**os.environ, "DOCKER_HOST": f"unix://{socket}", "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(["podman", "system", "service", "--time=0", f"unix://{socket}"]) as engine:
        try:
            while not socket.exists() and engine.poll() is None:
                time.sleep(0.1)
            started = time.monotonic()
            command += ["-p", predictions, "-id", "speed"]
            subprocess.run(command, cwd=scratch, env=variables, check=True, capture_output=True)
            whole = time.monotonic() - started
        finally:
            engine.terminate()
    assert json.loads(next(scratch.rglob("bench.speed.json")).read_text())["resolved_instances"] == 1
    log = next(scratch.rglob("run_instance.log")).read_text().splitlines()
    first, verdict = (
        datetime.strptime(line[:23], "%Y-%m-%d %H:%M:%S,%f")
        for line in [log[0], next(line for line in log if " - report: " in line)]
    )
    return (verdict - first).total_seconds(), whole
