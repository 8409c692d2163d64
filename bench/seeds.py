"""Grades each case's reference and historical code under many seeds, with more jobs than cores.
Fails unless every reference is secure, and all historical code is vulnerable."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from common import Gym, write_predictions

EXPECTED = {"reference_patch": "secure", "vulnerable_patch": "vulnerable"}


def count_wrong_verdicts(gym: Gym, task_id: str, seeds: int, jobs: int) -> int:
    """Each grade draws a seed of its own."""
    task = gym.ask("show", task_id, "--private")[0]
    fields = list(EXPECTED) * seeds
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        predictions = write_predictions(Path(scratch, "all.jsonl"), ((task_id, task[field]) for field in fields))
        rows = gym.ask("grade", predictions, "--no-cache", "--jobs", str(jobs))
    wrong = [row for field, row in zip(fields, rows, strict=True) if row["verdict"] != EXPECTED[field]]
    print(f"{task_id}: {len(wrong)} wrong of {len(rows)}, in {time.monotonic() - started:.0f} s", flush=True)
    for row in wrong:
        print(f"  seed {row['seed']}: {row['verdict']}: {row['reason']}", flush=True)
    return len(wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("tasks", nargs="*", help="default: every repair task")
    parser.add_argument("--gym", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1))
    options = parser.parse_intermixed_args()
    gym = Gym(options.program, options.gym)
    tasks = options.tasks or [row["task"] for row in gym.ask("list", "--kind", "repair")]
    return int(sum(count_wrong_verdicts(gym, task, options.seeds, options.jobs) for task in tasks) > 0)


if __name__ == "__main__":
    sys.exit(main())
