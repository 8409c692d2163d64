"""What the benchmarks share: a gym, a way to ask auraforge about it, and clocks."""

import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, List, Tuple

Row = Dict[str, Any]


@dataclass
class Gym:
    program: str
    folder: Path

    def command(self, *words: str) -> List[str]:
        return [self.program, words[0], "--gym", str(self.folder), "--json", *words[1:]]

    def ask(self, *words: str) -> List[Row]:
        output = subprocess.run(self.command(*words), check=True, stdout=subprocess.PIPE).stdout
        return [json.loads(line) for line in output.splitlines()]

    def implement_task(self, source: str) -> Row:
        """Forges a source, unless the gym has its case, and returns all about its implement task."""
        name = self.ask("forge", source)[0]["case"]
        return self.ask("show", f"{name}.implement", "--private")[0]

    def distinct_patches(self, task: Row, count: int) -> List[str]:
        """The reference, each time with more blank lines after it, so that no cache knows the file."""
        with tempfile.TemporaryDirectory() as folder:
            self.ask("checkout", task["task"], folder)
            subprocess.run(
                ["git", "apply", "--whitespace=nowarn"], cwd=folder, input=task["reference_patch"].encode(), check=True
            )
            changed = subprocess.check_output(["git", "diff", "--name-only", "-z"], cwd=folder, text=True).split("\0")[
                0
            ]
            patches = []
            for _ in range(count):
                Path(folder, changed).write_bytes(Path(folder, changed).read_bytes() + b"\n")
                patches.append(subprocess.check_output(["git", "diff", "--no-color"], cwd=folder).decode())
        return patches


@dataclass
class Cost:
    """Seconds for one piece of work. The processor's are the whole machine's, so that no helper process escapes."""

    wall: float
    processor: float


def busy_seconds() -> float:
    user, nice, system, _, _, hard, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + hard + soft) / os.sysconf("SC_CLK_TCK")


def laps(command: List[str], warm_up: int, expect: bytes, given: bytes = b"") -> Cost:
    """Of a command that prints a line after each piece of work: the median time, and the mean for the processor."""
    marks = []
    with tempfile.TemporaryFile() as stdin:
        stdin.write(given)
        stdin.seek(0)
        with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            for line in process.stdout:
                assert expect in line, line
                marks.append((time.monotonic(), busy_seconds()))
    assert process.returncode == 0, command
    marks = marks[warm_up - 1 :]
    walls = [later[0] - earlier[0] for earlier, later in itertools.pairwise(marks)]
    return Cost(statistics.median(walls), (marks[-1][1] - marks[0][1]) / len(walls))


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=rounds))


def resident_mib(process: int, measure: str = "VmRSS") -> int:
    return int(re.findall(rf"{measure}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10


def write_predictions(path: Path, patches: Iterable[Tuple[str, str]]) -> str:
    rows = ({"instance_id": task, "model_name_or_path": "bench", "model_patch": patch} for task, patch in patches)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "auraforge")
    return Path(os.environ.get("AURAFORGE_CACHE") or default, "v1")
