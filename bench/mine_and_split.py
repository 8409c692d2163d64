"""Times `mine` on made-up feeds of growing size, and `split` on made-up gyms.

Usage: python3 bench/mine_and_split.py PROGRAM [FEED...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import List, Tuple

CASE = Path(__file__).parent.parent / "tests/fixtures/format-1/gym/cases/pypi-shelfstored-1.0-1.1/case.json"


def measure(command: List[str]) -> Tuple[float, float, str]:
    """Seconds, peak megabytes and the output."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, output


def write_feed(path: Path, records: int) -> None:
    """A third of the flaws have two records. Each record has 1 kB of text, and each package about ten flaws."""
    chance = random.Random(1)
    with path.open("w") as file:
        for index in range(records):
            flaw = index * 3 // 4
            events = [{"introduced": "0"}, {"fixed": f"{flaw % 7}.{flaw % 11}.1"}]
            record = {
                "id": f"TEST-2024-{index}",
                "aliases": [f"CVE-2024-{flaw:07}", f"GHSA-{flaw:012}"],
                "details": "A name can leave the shelf. " * 36,
                "affected": [
                    {
                        "package": {"ecosystem": ["PyPI", "npm"][flaw // 10 % 2], "name": f"package-{flaw // 10}"},
                        "ranges": [{"type": "ECOSYSTEM", "events": events}],
                    }
                ],
                "references": [
                    {"type": "FIX", "url": f"https://forge.example/a/b/commit/{chance.getrandbits(160):040x}"}
                ],
            }
            file.write(json.dumps(record) + "\n")


def write_gym(folder: Path, seed: int, is_skewed: bool) -> None:
    """1,000 tasks, 350 repositories and 180 labels, which are equally common or as skewed as real ones."""
    chance, case = random.Random(seed), json.loads(CASE.read_text())
    case["tasks"] = case["tasks"][:1]
    weights = [1 / (rank + 1) if is_skewed else 1 for rank in range(180)]
    for index in range(1000):
        labels = {index % 180} if index < 180 else set(chance.choices(range(180), weights, k=chance.randint(1, 3)))
        case.update(
            package=f"package-{index if index < 350 else chance.randrange(350)}",
            fixed_on=f"{2026 if index < 350 else chance.choice([2024, 2025, 2026])}-01-01",
            cwe=[f"CWE-{label}" for label in labels],
        )
        (folder / f"cases/case-{index}").mkdir(parents=True)
        (folder / f"cases/case-{index}/case.json").write_text(json.dumps(case))
    (folder / "gym.json").write_text('{"format": 1}')


def main() -> None:
    program, *feeds = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mine = [program, "mine", "--out", str(folder / "leads.jsonl")]
        for feed in feeds:
            seconds, megabytes, _ = sorted(measure([*mine, feed]) for _ in range(5))[2]
            print(f"mine {feed}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
        for records in [50_000, 500_000]:
            write_feed(folder / "feed.jsonl", records)
            seconds, megabytes, _ = measure([*mine, str(folder / "feed.jsonl")])
            print(f"mine {records} records: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        for seed, is_skewed in enumerate([True, True, True, False, False, False]):
            write_gym(folder / f"gym-{seed}", seed, is_skewed)
            split = [program, "split", "--json", "--test-year=2026", "--gym", str(folder / f"gym-{seed}")]
            seconds, _, output = measure(split)
            row = json.loads(output)
            found = f"{row['test_tasks']} test tasks, proved optimal: {row['proved_optimal']}"
            print(f"split, {'skewed' if is_skewed else 'even'} labels: {seconds:.1f} s, {found}", flush=True)


if __name__ == "__main__":
    main()
