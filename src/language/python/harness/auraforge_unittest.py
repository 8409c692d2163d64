"""Reports each unittest test, whichever runner drives it. Importing this is all it takes."""

import atexit
import functools
import importlib
import os
import sys
import traceback
import unittest
from typing import Any, Optional

from auraforge_report import Reporter, Test, shortened

run_case = unittest.TestCase.run
running = False


@functools.lru_cache(maxsize=None)
def reporter() -> Optional[Reporter]:
    """This process's reporter, or None if another runner has claimed the job."""
    claimed = Reporter.claim()
    if claimed is not None:
        atexit.register(claimed.send, "finish", status=None)
    return claimed


class Listener:
    """Wraps the runner's result object: records each outcome for our reporter, and passes every call on."""

    def __init__(self, result: Any, test: Test) -> None:
        vars(self).update(result=result, test=test)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.result, name, value)

    def __getattr__(self, name: str) -> Any:
        original = getattr(self.result, name)

        def overheard(case: Any, *details: Any) -> Any:
            if name == "addSuccess":
                self.test.record("passed")
            elif name in ("addSkip", "addExpectedFailure", "addUnexpectedSuccess"):
                self.test.record("skipped")
            elif name in ("addError", "addFailure", "addSubTest") and details[-1] is not None:
                self.test.record_exception(details[-1][1])
            return original(case, *details)

        return overheard if name.startswith("add") else original


def run_and_report(case: unittest.TestCase, result: Any = None) -> Any:
    """Replaces `TestCase.run`: leaves out the tests that the job does not select, and reports the others."""
    global running
    # A test that runs other tests counts as one.
    active = None if running or result is None else reporter()
    if active is None:
        return run_case(case, result)
    path = getattr(sys.modules.get(type(case).__module__), "__file__", None) or active.root
    identity, file = active.identify(case.id()), active.relative(os.path.abspath(path))
    if type(case).__name__ == "_FailedTest":
        active.send("uncollected", file=identity, message=shortened(str(getattr(case, "_exception", ""))[-500:]))
        return run_case(case, result)
    if not active.wants(identity, file):
        return result
    test = Test(active, identity, file)
    test.enter_body()
    running = True
    try:
        run_case(case, Listener(result, test))  # type: ignore[arg-type]
    finally:
        running = False
    test.leave_body()
    test.finish()
    return result


def run_files() -> None:
    """Runs the test files named on the command line. One that cannot be imported does not stop the rest."""
    active, suite = reporter(), unittest.TestSuite()
    assert active is not None
    for path in sys.argv[1:]:
        folder, name = os.path.split(os.path.abspath(path)[: -len(".py")])
        while folder != active.root and os.path.exists(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            name = f"{package}.{name}"
        sys.path.insert(0, folder)
        active.send("progress")
        try:
            suite.addTest(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name)))
        except Exception:
            traceback.print_exc()
            active.send("uncollected", file=active.relative(path), message=shortened(traceback.format_exc()[-500:]))
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())


unittest.TestCase.run = run_and_report  # type: ignore[method-assign, assignment]
