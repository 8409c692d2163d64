"""Sends many grades with known verdicts to `serve` from many clients, and follows the server's memory."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import List, Tuple

from auraforge import Client
from common import Gym, resident_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--gym", type=Path, help="default: a new temporary one")
    parser.add_argument("--source", default="starter:pyjwt-issuer")
    parser.add_argument("--grades", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=64)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        gym = Gym(options.program, options.gym or Path(scratch, "gym"))
        task = gym.implement_task(options.source)
        known = [
            (task["reference_patch"], "secure"),
            (task["vulnerable_patch"], "vulnerable"),
            ("", "broken"),
            ("no diff", "invalid_patch"),
        ]
        # Fewer places than clients, so that the server has to push back.
        command = gym.command(
            "serve", "--port", "0", "--no-cache", "--include-fix-bound", "--queue", str(options.clients // 2)
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            assert server.stdout is not None
            client, started = Client(json.loads(server.stdout.readline())["url"]), time.monotonic()
            memory: List[int] = []

            def is_right(expected: Tuple[str, str]) -> bool:
                verdict = client.grade(task["task"], expected[0]).verdict
                memory.append(resident_mib(server.pid))
                return verdict == expected[1]

            try:
                with ThreadPoolExecutor(options.clients) as pool:
                    right = sum(pool.map(is_right, (known[number % len(known)] for number in range(options.grades))))
            finally:
                server.terminate()
    quarter = len(memory) // 4
    peaks = [max(memory[start : start + quarter]) for start in range(0, 4 * quarter, quarter)]
    print(f"{right} of {options.grades} right, in {time.monotonic() - started:.0f} s; peak MiB by quarter: {peaks}")
    sys.exit(right != options.grades or peaks[-1] > 1.1 * peaks[1] + 2)


if __name__ == "__main__":
    main()
