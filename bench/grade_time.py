"""Times one grade of the reference patch beside the same tests run bare.

Bare is the plain runner, with the same interpreter and packages, on a tree that is already in place. It is timed
from inside one `exec`, so that it stays offline, and pays nothing for a sandbox, a copy or a patch."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import Gym, cache_folder, write_predictions

ROUNDS = 7
BARE = """
import json, subprocess, sys, time
started = time.monotonic()
command = ["python", "-m", "pytest", "-q", "-o", "addopts=", *json.load(sys.stdin)]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
print(time.monotonic() - started)
"""


def fixed_tests(case: Path, checkout: Path) -> None:
    """Puts upstream's fixed test files in the checkout, so that bare can run the hidden tests too."""
    stored = json.loads((case / "case.json").read_text())
    archive = Path(cache_folder(), "trees", stored["trees"]["upstream_fixed"][:32] + ".tar")
    paths = [path for path, kind in stored["layout"]["paths"].items() if kind == "test"]
    subprocess.run(["tar", "-xf", str(archive), "-C", str(checkout), *paths], check=True)


def measure(gym: Gym, source: str, scratch: Path) -> str:
    task = gym.implement_task(source)
    checkout = scratch / task["case"]
    gym.ask("checkout", task["task"], str(checkout))
    subprocess.run(["git", "apply"], cwd=checkout, input=task["reference_patch"].encode(), check=True)
    fixed_tests(gym.folder / "cases" / task["case"], checkout)
    tests = json.dumps(task["functional_tests"] + task["security_tests"]).encode()
    predictions = write_predictions(scratch / "one.jsonl", [(task["task"], task["reference_patch"])])
    bare, whole, inner = [], [], []
    for _ in range(ROUNDS):
        command = gym.command("exec", task["task"], "--dir", str(checkout), "--", "python", "-c", BARE)
        bare.append(float(subprocess.run(command, input=tests, check=True, stdout=subprocess.PIPE).stdout))
        started = time.monotonic()
        row = gym.ask("grade", predictions, "--no-cache")[0]
        whole.append(time.monotonic() - started)
        inner.append(row["seconds"])
        assert row["verdict"] == "secure", row
    times = " | ".join(f"{statistics.median(seconds):.2f} s" for seconds in (bare, inner, whole))
    return f"| {source} | {len(json.loads(tests))} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--gym", type=Path, help="default: a new temporary one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        gym = Gym(options.program, options.gym or Path(scratch, "gym"))
        print("| Case | Tests | Bare | A grade in a batch | `grade` by itself |\n|---|---|---|---|---|")
        for source in options.sources:
            print(measure(gym, source, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
