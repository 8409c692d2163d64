"""Measures what the tool itself costs: commands, steps, a second job, memory, forging and listing."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import auraforge
from common import Gym, median_seconds, resident_mib, write_predictions

SMALL, LARGE = "starter:pyjwt-issuer", "starter:django-redirect-target"


def milliseconds(command: list[str], rounds: int = 11) -> str:
    seconds = median_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), rounds)
    return f"{1000 * seconds:.0f} ms"


def commands(gym: Gym, scratch: Path) -> str:
    small, large = (gym.command("exec", gym.implement_task(one)["task"], "--", "true") for one in [SMALL, LARGE])
    return f"{milliseconds(small)} on PyJWT, {milliseconds(large)} on Django; bare {milliseconds(['true'])}"


def steps(gym: Gym, scratch: Path) -> str:
    tasks, times = [gym.implement_task(source)["task"] for source in [SMALL, LARGE]], []
    with auraforge.serve("--gym", gym.folder) as server:
        for task in tasks:
            with server.reset(task) as episode:
                times.append(f"{1000 * median_seconds(lambda: episode.run('true'), 45):.0f} ms")
    return f"{times[0]} on PyJWT, {times[1]} on Django, over HTTP; bare {milliseconds(['bash', '-c', 'true'])}"


def jobs(gym: Gym, scratch: Path) -> str:
    task = gym.implement_task(SMALL)
    file = write_predictions(scratch / "jobs.jsonl", [(task["task"], one) for one in gym.distinct_patches(task, 80)])

    def seconds(count: int) -> float:
        return median_seconds(lambda: gym.ask("grade", file, "--no-cache", "--jobs", str(count)), 1)

    one, two = seconds(1), seconds(2)
    return f"80 grades take {one:.1f} s with one job and {two:.1f} s with two: {one / two:.2f} times as fast"


def memory(gym: Gym, scratch: Path) -> str:
    """So that it ends within minutes, nine in ten are patches that do not apply."""
    task = gym.implement_task(SMALL)
    patches = [task["reference_patch"], *[task["reference_patch"].replace("\n-", "\n-other ")] * 9] * 1000
    file = write_predictions(scratch / "many.jsonl", [(task["task"], patch) for patch in patches])
    command = gym.command("grade", file, "--no-cache", "--jobs", "2")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as grading:
        assert grading.stdout is not None
        verdicts = [json.loads(grading.stdout.readline())["verdict"] for _ in range(len(patches) - 200)]
        peak = resident_mib(grading.pid, "VmHWM")
        verdicts += [json.loads(line)["verdict"] for line in grading.stdout]
    assert verdicts == ["secure", *["invalid_patch"] * 9] * 1000
    return f"at most {peak} MiB for 10,000 predictions in {os.path.getsize(file) >> 20} MiB, of which 1,000 run tests"


def forging(gym: Gym, scratch: Path) -> str:
    gym.implement_task(SMALL)
    times, source = [], "pypi:pyjwt@2.10.0..2.10.1"
    for number, forged in enumerate([source, SMALL]):
        fresh, started = Gym(gym.program, scratch / f"forged-{number}"), time.monotonic()
        # The cache remembers a case that it has seen under the same name.
        assert fresh.ask("forge", forged, "--name", f"timed-{time.time_ns()}")[0]["status"] == "forged"
        times.append(f"{time.monotonic() - started:.0f} s")
    return f"{times[0]} for {source}, and {times[1]} with its starter suite and the probe"


def listing(gym: Gym, scratch: Path) -> str:
    name, large = gym.implement_task(SMALL)["case"], Gym(gym.program, scratch / "large")
    stored = (gym.folder / "cases" / name / "case.json").read_text()
    for number in range(10_000):
        (large.folder / f"cases/{name}-{number}").mkdir(parents=True)
        (large.folder / f"cases/{name}-{number}/case.json").write_text(stored.replace(f'"{name}', f'"{name}-{number}'))
    (large.folder / "gym.json").write_text('{"format": 1}')
    time.sleep(2)
    table = [gym.program, "list", "--gym", str(large.folder)]
    first = milliseconds(table, 1)
    assert len(large.ask("list")) == 20_000
    return (
        f"10,000 cases take {milliseconds(table)}, or {milliseconds(large.command('list'))} as JSON; at first {first}"
    )


def main() -> None:
    measures = {measure.__name__: measure for measure in [commands, steps, jobs, memory, forging, listing]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--gym", type=Path, help="default: a new temporary one")
    options = parser.parse_args()
    os.environ["AURAFORGE_PROGRAM"] = options.program
    with tempfile.TemporaryDirectory() as scratch:
        gym = Gym(options.program, options.gym or Path(scratch, "gym"))
        for name in options.only:
            print(f"{name}: {measures[name](gym, Path(scratch))}", flush=True)


if __name__ == "__main__":
    main()
