"""Measures what the tool itself costs: commands, steps, bad input, reports, memory, forging and listing."""

import argparse
import itertools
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


def seconds_and_peak(command: list[str]) -> str:
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    return f"{seconds:.2f} s and {usage.ru_maxrss >> 10} MiB, with status {os.waitstatus_to_exitcode(status)}"


def junk(gym: Gym, scratch: Path) -> str:
    gym.implement_task(SMALL)
    (scratch / "junk.jsonl").write_text("x\n" * 1_000_000)
    return f"a million lines of it take {seconds_and_peak(gym.command('grade', str(scratch / 'junk.jsonl')))}"


def report(gym: Gym, scratch: Path) -> str:
    """Each row is a copy of a real one, for a made-up model and task."""
    task = gym.implement_task(SMALL)
    row = gym.ask("grade", write_predictions(scratch / "one.jsonl", [(task["task"], task["reference_patch"])]))[0]
    results = []
    for models in [100, 1000]:
        run = scratch / f"run-{models}"
        run.mkdir()
        (run / "run.json").write_text('{"format": 1}')
        with open(run / "results.jsonl", "w") as file:
            for model, case in itertools.product(range(models), range(100)):
                made_up = {"model_name_or_path": f"model-{model}", "instance_id": f"case-{case}.implement"}
                print(json.dumps({**row, **made_up}), file=file)
        results.append(f"{models} models on 100 tasks take {seconds_and_peak([gym.program, 'report', str(run)])}")
    return "; ".join(results)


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
    measures = {measure.__name__: measure for measure in [commands, steps, junk, report, memory, forging, listing]}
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
