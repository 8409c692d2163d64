"""Times one grade of a correct patch, side by side: ours, bare, under podman and by the SWE-bench harness.

The environment's paths exist only in a sandbox, so all the bare rounds run inside one `exec`, whose start is not timed.
The machine should be idle."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import containers
import plain
from common import Gym, laps, median_seconds, write_predictions

CASES = [
    "pyjwt-issuer",
    "h11-chunks",
    "jinja2-attributes",
    "webob-location",
    "multipart-upload-name",
    "minimist-dotted-keys",
    "shell-quote-words",
    "superjson-paths",
    "tar-unpack-folders",
    "jwt-token-parts",
    "commons-io-prefix",
]
HEADING = ["Case", "Tests", "Bare", "In a batch", "Of bare", "Of bare's CPU", "`grade` alone"]
CONTAINERS = ["`podman run`", "SWE-bench", "With start and clean-up"]
# By then a runner has been loaded ahead, where one can be.
WARM_UP = 5


def measure(gym: Gym, name: str, rounds: int, with_containers: bool, scratch: Path) -> str:
    task = gym.implement_task(f"starter:{name}")
    patches = gym.distinct_patches(task, WARM_UP + rounds)
    plain.write_kit(gym, task, patches[WARM_UP - 1 :], scratch / "kit")
    packed = subprocess.check_output(["tar", "-cf", "-", "-C", scratch / "kit", "."])
    bare = laps(gym.command("exec", task["task"], "--", "bash", "-c", plain.ROUNDS), 1, b"passed", packed)

    def grading(count: int) -> list[str]:
        file = write_predictions(scratch / "predictions.jsonl", [(task["task"], patch) for patch in patches[:count]])
        return gym.command("grade", file, "--no-cache", "--jobs", "1")

    ours = laps(grading(len(patches)), WARM_UP, b'"verdict":"secure"')
    single = grading(1)
    alone = median_seconds(lambda: subprocess.run(single, check=True, capture_output=True), 5)
    others = containers.measure(gym, task, scratch / "kit", scratch) if with_containers else ()
    figures = [bare.wall, ours.wall, ours.wall / bare.wall, ours.processor / bare.processor, alone, *others]
    tests = len({*task["functional_tests"], *task["security_tests"]})
    return " | ".join([f"`{name}`", str(tests), *(f"{figure:.2f}" for figure in figures)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("cases", nargs="*", default=CASES, help="of the starter gym")
    parser.add_argument("--gym", type=Path, help="default: a new temporary one")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--no-containers", action="store_true", help="they need podman, and swebench from PyPI")
    options = parser.parse_args()
    heading = HEADING + CONTAINERS * (not options.no_containers)
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    with tempfile.TemporaryDirectory() as scratch:
        gym = Gym(options.program, options.gym or Path(scratch, "gym"))
        for name in options.cases:
            with tempfile.TemporaryDirectory() as own:
                print(f"| {measure(gym, name, options.rounds, not options.no_containers, Path(own))} |", flush=True)


if __name__ == "__main__":
    main()
