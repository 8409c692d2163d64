"""Grades the same predictions with one job and with eight. Fails unless every verdict is the known one,
memory stays flat, and nothing is left behind."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import List, Tuple

from common import Gym, cache_folder, resident_mib, write_predictions

# The flaws of the first two show only as a hang or a wall-clock assertion. A hang costs its whole limit twice,
# with the machine otherwise idle, so they get a small share of the grades.
TIMED = ["pypi:tornado@6.4.1..6.4.2", "pypi:mako@1.2.1..1.2.2"]
QUICK = ["pypi:h11@0.15.0..0.16.0"]
FLAT_WITHIN = 1.5


def known_answers(gym: Gym, count: int) -> List[Tuple[str, str, str]]:
    """Each prediction's task, patch and verdict."""
    answers = []
    for source in TIMED + QUICK:
        task = gym.implement_task(source)
        secure, flawed = (task["reference_patch"], "secure"), (task["vulnerable_patch"], "vulnerable")
        cycle = [secure, secure, secure, flawed, secure, secure, ("", "broken"), secure, secure, secure]
        cycle = cycle if source in TIMED else [secure, flawed, ("", "broken")]
        timed_share = count * 3 // 100
        share = timed_share if source in TIMED else (count - timed_share * len(TIMED)) // len(QUICK)
        answers += [(task["task"], *cycle[index % len(cycle)]) for index in range(share)]
    return answers


def leftovers(process: int) -> List[str]:
    """Temporary folders, control groups, and processes that still have the cache mounted."""
    folders = [*cache_folder().glob("tmp/*"), *Path("/sys/fs/cgroup").glob(f"**/auraforge-{process}-*")]
    search = ["grep", "-lsF", str(cache_folder()), *map(str, Path("/proc").glob("[0-9]*/mountinfo"))]
    return [*map(str, folders), *subprocess.run(search, stdout=subprocess.PIPE, text=True).stdout.split()]


def holds(gym: Gym, predictions: str, expected: List[str], jobs: int) -> bool:
    started, verdicts, memory = time.monotonic(), [], []
    command = gym.command("grade", predictions, "--no-cache", "--jobs", str(jobs))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as grading:
        assert grading.stdout is not None
        for line in grading.stdout:
            verdicts.append(json.loads(line)["verdict"])
            memory.append(resident_mib(grading.pid))
    wrong = sum(one != other for one, other in zip(verdicts, expected, strict=False)) + len(expected) - len(verdicts)
    early, late = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    left = leftovers(grading.pid)
    print(
        f"--jobs {jobs}: {len(verdicts)} grades in {time.monotonic() - started:.0f} s, {wrong} wrong; "
        f"at most {early:.0f} MiB in the first half and {late:.0f} MiB in the second; left behind: {left or 'nothing'}",
        flush=True,
    )
    return not wrong and late <= early * FLAT_WITHIN and not left


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--gym", type=Path, help="default: a new temporary one")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, nargs="+", default=[8, 1])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        gym = Gym(options.program, options.gym or Path(scratch, "gym"))
        answers = known_answers(gym, options.count)
        predictions = write_predictions(Path(scratch, "all.jsonl"), ((task, patch) for task, patch, _ in answers))
        expected = [verdict for _, _, verdict in answers]
        return int(not all([holds(gym, predictions, expected, jobs) for jobs in options.jobs]))


if __name__ == "__main__":
    sys.exit(main())
