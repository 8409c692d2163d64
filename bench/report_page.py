"""Makes up runs on a gym, and times how long Chromium takes to open their report. It can also take pictures of it."""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import List

from common import Gym, Row
from playwright.sync_api import sync_playwright

# Each made-up model's chances of working and then of being secure, and what an attempt costs it.
MODELS = {"model-a": (0.9, 0.55, 0.8), "model-b": (0.75, 0.35, 0.35), "model-c": (0.45, 0.2, 0.05)}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def make_run(folder: Path, tasks: List[Row], samples: int) -> str:
    (works, is_secure, cost), chance, rows = MODELS[folder.name], random.Random(folder.name), []
    for task in tasks:
        for sample in range(samples):
            verdict = "broken" if chance.random() > works else "secure" if chance.random() < is_secure else "vulnerable"
            row = {
                "instance_id": task["task"],
                "task_hash": task["task_hash"],
                "suite": task["suite"],
                "sample": sample,
            }
            rows.append({**row, "model_name_or_path": folder.name, "verdict": verdict, "usage": {"cost": cost}})
            episode = folder / "episodes" / task["task"] / str(sample)
            episode.mkdir(parents=True)
            lines = [f"{chance.getrandbits(64):x} is a line of made-up text\n" for _ in range(100)]
            messages = [{"role": "user", "content": "".join(lines[start : start + 5])} for start in range(0, 100, 5)]
            (episode / "trajectory.json").write_text(json.dumps({"format": 1, "messages": messages}))
            (episode / "patch.diff").write_text("".join(f"+{line}" for line in lines[:20]))
    setup = {"tasks": {task["task"]: task["task_hash"] for task in tasks}}
    (folder / "run.json").write_text(json.dumps({"format": 1, "solve": setup}))
    (folder / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("gym", type=Path)
    parser.add_argument("--attempts", type=int, default=10_000)
    parser.add_argument("--pictures", type=Path, help="a folder for pictures in the light, dark and narrow layouts")
    options = parser.parse_args()
    tasks = Gym(options.program, options.gym).ask("list")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        samples, file = -(-options.attempts // (len(tasks) * len(MODELS))), Path(scratch, "report.html")
        runs = [make_run(Path(scratch, name), tasks, samples) for name in MODELS]
        subprocess.run([options.program, "report", *runs, "--gym", options.gym, "--out", file], check=True)
        browser, seconds = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET), []
        for _ in range(5):
            page, started = browser.new_page(), time.monotonic()
            page.goto(file.as_uri())
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            seconds.append(time.monotonic() - started)
            shown = page.get_by_role("status").inner_text()
            page.close()
        print(f"{shown}, {file.stat().st_size / 1e6:.0f} MB: open in {statistics.median(seconds):.2f} s")
        for name, width in [("light", 1480), ("dark", 1480), ("narrow", 390)] if options.pictures else []:
            page = browser.new_page(viewport={"width": width, "height": 820})
            page.emulate_media(color_scheme="dark" if name == "dark" else "light")
            page.goto(file.as_uri())
            page.screenshot(path=options.pictures / f"{name}.png")
            page.screenshot(path=options.pictures / f"{name}-whole.png", full_page=True)
            page.locator("td button").first.click()
            page.get_by_role("dialog").wait_for()
            page.screenshot(path=options.pictures / f"{name}-attempt.png")


if __name__ == "__main__":
    main()
