"""Runs a suite's checks, and reports them as the events of `language::report::Event`. No patch's code runs here."""

import importlib
import json
import os
import random
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from blackbox.context import Context
from blackbox.driver import Driver, Refused
from blackbox.family import Family
from blackbox.launcher_link import DriverLost, LauncherLink

ATTACK = "attack_"
BENIGN = "benign_"
#: Each check runs this often with fresh inputs, all in one driver, so a fix that holds only at first is found out.
ROUNDS = 4
MAX_QUOTED_CHARACTERS = 300
#: The least time between two reports that the driver is at work. Each wakes the grader.
ACTIVITY_SECONDS = 0.1


@dataclass
class Check:
    id: str
    is_attack: bool
    run: Callable[[Context], None]
    rounds_left: int = ROUNDS
    seconds: float = 0.0
    called_functions: set[str] = field(default_factory=set)


def find_checks(file: str) -> list[Check]:
    """The functions of the suite's module that are checks, and those of each family that it has set up."""
    checks = []
    for name, value in vars(importlib.import_module("checks")).items():
        if isinstance(value, Family):
            for method in dir(value):
                if method.startswith((ATTACK, BENIGN)) and method not in value.leave_out:
                    checks.append(Check(f"{file}::{name}::{method}", method.startswith(ATTACK), getattr(value, method)))
        elif name.startswith((ATTACK, BENIGN)) and callable(value):
            checks.append(Check(f"{file}::{name}", name.startswith(ATTACK), value))
    return checks


class Runner:
    def __init__(self, job: dict[str, Any]) -> None:
        self.file: str = job["file"]
        self.seed: int = random.SystemRandom().getrandbits(53) if job["seed"] is None else job["seed"]
        self.selection: dict[str, Any] = job["selection"]
        self.events = os.open(job["events"], os.O_WRONLY | os.O_APPEND)
        self.is_in_check = False
        self.has_failures = False
        self.next_activity_at = 0.0
        self.driver = Driver(LauncherLink(job["socket"]), self.report_activity)

    def send(self, event: str, **fields: Any) -> None:
        os.write(self.events, json.dumps({"event": event, **fields}).encode() + b"\n")

    def report_activity(self) -> None:
        if time.monotonic() >= self.next_activity_at:
            self.send("call" if self.is_in_check else "progress")
            self.next_activity_at = time.monotonic() + ACTIVITY_SECONDS

    def report_unusable(self, message: str) -> None:
        print(message)
        self.send("uncollected", file=self.file, message=quoted(message, 3 * MAX_QUOTED_CHARACTERS))
        self.has_failures = True

    def is_selected(self, check: Check) -> bool:
        only = self.selection["only"]
        return (only is None or check.id in only) and check.id not in self.selection["skip"]

    def run_suite(self) -> None:
        try:
            checks = [check for check in find_checks(self.file) if self.is_selected(check)]
        except Exception as error:
            traceback.print_exc()
            self.report_unusable(f"the checks cannot be loaded: {type(error).__name__}: {error}")
            return
        self.become_the_drivers_user()
        schedule = sorted(checks * ROUNDS, key=lambda check: check.id)
        random.Random(f"{self.seed} order").shuffle(schedule)
        for check in schedule:
            if check.rounds_left == 0:
                continue
            try:
                self.driver.start_if_stopped()
            except (Refused, DriverLost) as error:
                self.report_unusable(f"the driver cannot be loaded: {error}")
                return
            self.run_round(check)
        is_whole_suite = self.selection["only"] is None and not self.selection["skip"]
        if is_whole_suite and not self.has_failures:
            self.refuse_functions_for_attacks_alone(checks)

    def become_the_drivers_user(self) -> None:
        """In an exported image we start as root, and the driver could not use the files that root makes. The kernel
        keeps a process that has changed its user from being inspected by that user."""
        launcher = self.driver.launcher
        if os.geteuid() == 0 and launcher.user_id != 0:
            os.setgroups([])
            os.setgid(launcher.group_id)
            os.setuid(launcher.user_id)

    def run_round(self, check: Check) -> None:
        self.send("start", id=check.id, file=self.file)
        self.is_in_check = True
        self.send("call")
        # Each round has a generator of its own, so what a patch sees of one tells it nothing of the rest.
        context = Context(self.driver, f"{self.seed} {check.id} {check.rounds_left}")
        started = time.monotonic()
        outcome, message = outcome_of(check, context)
        self.is_in_check = False
        check.seconds += time.monotonic() - started
        check.called_functions.update(function for function, _ in context.calls)
        check.rounds_left -= 1

        if outcome != "passed":
            print(f"{check.id} {outcome}: {message}")
            check.rounds_left = 0
            self.has_failures = True
            # An attack that worked may have spoilt the process for the other checks.
            self.driver.stop()
        if check.rounds_left == 0:
            self.send("result", id=check.id, outcome=outcome, seconds=check.seconds, message=message)
        else:
            self.send("pause")

    def refuse_functions_for_attacks_alone(self, checks: list[Check]) -> None:
        """A patch could refuse every call of such a function, with no look at the input."""
        by_attacks = {name for check in checks if check.is_attack for name in check.called_functions}
        by_benign = {name for check in checks if not check.is_attack for name in check.called_functions}
        if only_by_attacks := sorted(by_attacks - by_benign):
            self.report_unusable(f"only attacks call the driver's {', '.join(only_by_attacks)}; add a benign check")


def outcome_of(check: Check, context: Context) -> tuple[str, str]:
    """Runs one round of a check. A message says what went wrong, and with which input."""
    try:
        with context.cleanup:
            check.run(context)
        return "passed", ""
    except (AssertionError, Refused, DriverLost) as error:
        outcome = "failed"
        problem = str(error) or str(traceback.extract_tb(error.__traceback__)[-1].line)
    except Exception as error:
        traceback.print_exc()
        outcome = "errored"
        problem = f"{type(error).__name__}: {error}"
    message = quoted(problem)
    if context.calls:
        function, arguments = context.calls[-1]
        message += f"; the last call was {function}({quoted(', '.join(map(repr, arguments)))})"
    return outcome, message


def quoted(text: str, max_characters: int = MAX_QUOTED_CHARACTERS) -> str:
    """The text on one short line, with no lone surrogate, which UTF-8 cannot hold."""
    if len(text) > max_characters:
        text = text[:max_characters] + "..."
    return text.replace("\n", " ").encode("utf-8", "backslashreplace").decode()


def main(job_path: str) -> int:
    with open(job_path, encoding="utf-8") as file:
        runner = Runner(json.load(file))
    runner.run_suite()
    status = int(runner.has_failures)
    runner.send("finish", status=status)
    return status
