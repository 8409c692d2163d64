"""Times `forge` on some sources, one after another and from an empty cache, and sums the time of each stage.
The machine should be idle."""

import argparse
import os
import re
import shlex
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import Gym, busy_seconds

STAGE_TIME = re.compile(r"^\[(\w+) [\d.]+ s\] took ([\d.]+) s;", re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("sources", type=Path, help="a file in which each line has the arguments of one `forge`")
    options = parser.parse_args()
    seconds_by_stage: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        # The sandbox's user must be able to reach the cache.
        os.chmod(scratch, 0o755)
        os.environ["AURAFORGE_CACHE"] = str(Path(scratch, "cache"))
        gym = Gym(options.program, Path(scratch, "gym"))
        first_started = time.monotonic()
        busy_before = busy_seconds()
        for line in filter(str.strip, options.sources.read_text().splitlines()):
            started = time.monotonic()
            row = gym.ask("forge", *shlex.split(line))[0]
            print(f"{time.monotonic() - started:6.0f} s  {row['source']}  {row['reason'] or row['status']}", flush=True)
            # A log repeats the time of a stage whose stored result was used, so each stage counts once.
            times = dict(STAGE_TIME.findall(Path(row["log"]).read_text(errors="replace")))
            seconds_by_stage.update({stage: round(float(seconds)) for stage, seconds in times.items()})
        print(f"{time.monotonic() - first_started:.0f} s in all, {busy_seconds() - busy_before:.0f} s of the processor")
    print(", ".join(f"{stage} {seconds} s" for stage, seconds in seconds_by_stage.most_common()))


if __name__ == "__main__":
    main()
