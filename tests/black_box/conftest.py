"""Runs a black-box suite with the real runner, launcher and driver harness, on small programs and with no sandbox."""

import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DRIVER_COMMANDS = {
    "py": [sys.executable, "-B", ROOT / "src/language/python/harness/auraforge_driver.py"],
    "js": ["node", ROOT / "src/language/javascript/harness/serve-driver.js"],
}


class Report:
    def __init__(self, events):
        results = [event for event in events if event["event"] == "result"]
        self.outcomes = {result["id"].partition("::")[2]: result["outcome"] for result in results}
        self.messages = {result["id"].partition("::")[2]: result["message"] for result in results}
        self.order = [event["id"].partition("::")[2] for event in events if event["event"] == "start"]
        self.problems = [event["message"] for event in events if event["event"] == "uncollected"]

    @property
    def failed(self):
        """The own names of the checks that failed. A check that errored is a fault of the test, and so is no check."""
        assert self.outcomes and not self.problems, self.problems
        assert "errored" not in self.outcomes.values(), self.messages
        return {name.rpartition("::")[2] for name, outcome in self.outcomes.items() if outcome == "failed"}


def run_suite(checks, driver, extension="py", seed=1):
    """Runs the text of a `checks.py` against the text of a driver."""
    # pytest's own temporary folders can be too long for the path of a socket.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "black-box", folder / "trusted")
        (folder / "trusted/checks.py").write_text(textwrap.dedent(checks))
        (folder / f"driver.{extension}").write_text(textwrap.dedent(driver))
        (folder / "events").touch()
        (folder / "scratch").mkdir()
        job = {
            "file": "checks.py",
            "seed": seed,
            "selection": {"only": None, "skip": []},
            "events": f"{folder}/events",
            "socket": f"{folder}/socket",
        }
        (folder / "job.json").write_text(json.dumps(job))
        python = [sys.executable, "-S", "-B"]
        launch = [*python, ROOT / "black-box/launcher.py", job["socket"], folder / "scratch"]
        with subprocess.Popen([*launch, *DRIVER_COMMANDS[extension], folder / f"driver.{extension}"], cwd=folder):
            subprocess.run([*python, folder / "trusted/run_checks.py", folder / "job.json"], timeout=300)
        return Report([json.loads(line) for line in (folder / "events").read_text().splitlines()])


@pytest.fixture(name="run_suite")
def run_suite_fixture():
    return run_suite
