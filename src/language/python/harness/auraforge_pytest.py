"""Reports each test of a pytest run, from pytest 3 on. PYTEST_DONT_REWRITE"""

import os
import re
from typing import Any, Dict, Generator, Iterator, List, Optional

import pytest
from auraforge_report import Reporter, Test, shortened

# Python's own tracebacks are much quicker to make than pytest's, but they include the runner.
RUNNER_FRAME = re.compile(r'^  File ".*/(_pytest/|pluggy/|auraforge_).*\n(    .*\n)*', re.MULTILINE)


def pytest_configure(config: Any) -> None:
    os.environ.pop("PYTEST_PLUGINS", None)
    reporter = Reporter.claim()
    if reporter is not None:
        config.option.maxfail = 1 if reporter.stops_at_failure else 0
        config.pluginmanager.register(Plugin(reporter))


class Plugin:
    """Drops the tests that the job does not select, and turns pytest's hooks into events."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.identities: Dict[int, str] = {}
        self.collecting = ""
        self.test: Optional[Test] = None
        self.error: Optional[BaseException] = None

    def file_of(self, node: Any) -> str:
        return self.reporter.relative(str(getattr(node, "path", None) or node.fspath))

    def pytest_collectstart(self, collector: Any) -> None:
        self.collecting = self.file_of(collector)
        self.reporter.send("progress")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.reporter.send("uncollected", file=self.collecting, message=shortened(str(report.longrepr)[-500:]))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        self.identities = {id(item): self.reporter.identify(item.nodeid) for item in items}
        items[:] = [item for item in items if self.reporter.wants(self.identities[id(item)], self.file_of(item))]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        test = self.test = Test(self.reporter, self.identities.get(id(item), item.nodeid), self.file_of(item))
        yield
        test.finish()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        assert self.test is not None
        self.test.enter_body()
        yield
        self.test.leave_body()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        report = outcome.get_result()
        self.error = call.excinfo.value if call.excinfo else None
        if report.failed:
            report.longrepr = RUNNER_FRAME.sub("", str(report.longrepr))

    def pytest_runtest_logreport(self, report: Any) -> None:
        assert self.test is not None
        error, self.error = self.error, None
        if report.skipped or hasattr(report, "wasxfail"):
            self.test.record("skipped", str(report.longrepr))
        elif report.failed and report.when != "call":
            self.test.record("errored", error_lines(report))
        elif report.failed and error is not None:
            self.test.record_exception(error)
        elif report.failed:
            self.test.record("failed", error_lines(report))
        elif report.passed and report.when == "call":
            self.test.record("passed")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Iterator[None]:
        yield
        self.reporter.send("finish", status=int(session.exitstatus))


def error_lines(report: Any) -> str:
    """The lines that pytest marks with `E` in a failure, or else its last line."""
    text = str(report.longrepr)
    last_line = text.strip().rpartition("\n")[2]
    return "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E ")) or last_line
