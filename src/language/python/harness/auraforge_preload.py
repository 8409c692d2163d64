"""Loads pytest and all else that is the same for every patch, then stands in for `python -m pytest` in each fork."""

import atexit
import contextlib
import gc
import importlib
import importlib.machinery
import json
import os
import random
import re
import runpy
import sys
import tempfile
import threading
import traceback
import warnings
from typing import Any, Dict, Iterator, List, Set, Tuple

import auraforge_fork

ROOT = "/workspace"
# `holdings()` of a fresh process: three streams and the folder being listed, one thread, and no shared memory.
NOTHING_SHARED = (4, 1, 0)
Loader: Any = importlib.machinery.SourceFileLoader


class NeedsTheProject(BaseException):
    """Stops an import that reaches the project's own code, which a patch may change.

    No `except ImportError` catches it, so nothing is loaded as if the project were absent."""


class Guard:
    """An import finder that refuses the top-level modules in `names`."""

    def __init__(self, names: Set[str]) -> None:
        self.names = names

    def find_spec(self, name: str, *_: Any) -> None:
        if name.partition(".")[0] in self.names:
            raise NeedsTheProject


def files_under(paths: List[str]) -> Iterator[str]:
    """The Python files at or beneath some paths of the workspace."""
    for path in (os.path.join(ROOT, path) for path in paths):
        found = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]
        yield from (file for file in found if file.endswith(".py") and os.path.isfile(file))


def compiled(files: Iterator[str]) -> Dict[Tuple[str, bytes], Any]:
    """Compiles files ahead. The key holds a file's whole text, so a patched file never gets the old code."""
    codes = {}
    for path in files:
        with open(path, "rb") as file, warnings.catch_warnings(), contextlib.suppress(Exception):
            text = file.read()
            # A file that warns is left to do so in its fork.
            warnings.simplefilter("error")
            codes[path, text] = compile(text, path, "exec", dont_inherit=True)
    return codes


def modules_of_a_run(tests: List[str]) -> Iterator[str]:
    """The modules that collecting `tests` imports.

    No others are loaded ahead, or a patch that forgets to import one would get away with it."""
    sys.path[0] = ROOT
    import pytest

    pytest.main(["--collect-only", "-q", "-o", "addopts=", "-p", "no:randomly", "-p", "no:cacheprovider", *tests])
    yield from list(sys.modules)


def plug_in_packages() -> Iterator[str]:
    """The top-level modules that register a pytest plug-in through an entry point."""
    for folder in filter(os.path.isdir, sys.path):
        for path in (os.path.join(folder, name, "entry_points.txt") for name in os.listdir(folder)):
            if os.path.isfile(path):
                with open(path, encoding="utf-8") as file:
                    section = file.read().partition("[pytest11]")[2].partition("\n[")[0]
                yield from re.findall(r"=\s*(\w+)", section)


def holdings() -> Tuple[int, int, int]:
    """Counts this process's open files, threads and shared memory, which its forks would have in common."""
    with open("/proc/self/maps") as file:
        shared = sum(line.split()[1] == "rw-s" for line in file)
    return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")), shared


def load(names: List[str]) -> Iterator[str]:
    """Imports modules and yields the name of each that loads. Stops at the first that changes `holdings()`."""
    trial = holdings()
    for name in names:
        try:
            importlib.import_module(name)
        except BaseException:
            continue
        if holdings() != trial:
            return
        yield name


def in_a_fork(names: Iterator[str]) -> List[str]:
    """Runs a generator in a fork and returns what it yields. An import cannot be undone, so it is tried so first."""
    reader, writer = os.pipe()
    if not os.fork():
        try:
            with open(writer, "w") as file:
                json.dump(list(names), file)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as file:
        found: List[str] = json.load(file)
    os.wait()
    return found


def prepare() -> None:
    """Compiles the project's files, and imports the other modules that a run needs and that forks can safely share."""
    with open(f"{auraforge_fork.INPUT}/preload.json", encoding="utf-8") as file:
        wanted = json.load(file)
    codes = compiled(files_under(wanted["source"] + wanted["tests"]))
    used = in_a_fork(modules_of_a_run(wanted["tests"]))
    roots = [ROOT, *(folder for folder in sys.path if folder.startswith(ROOT))]
    entries = [name for root in roots for name in os.listdir(root)]
    guard: Any = Guard({name.partition(".")[0] for name in entries if re.fullmatch(r"[^.]+|.*\.(py|pyc|so)", name)})
    sys.meta_path.insert(0, guard)
    list(load(in_a_fork(load(used))))
    assert holdings() == NOTHING_SHARED
    sys.meta_path.remove(guard)
    # pytest warns of a plug-in that was imported before it could rewrite its assertions.
    for name in {"pytest", "_pytest", *plug_in_packages()}:
        for module in [module for key, module in sys.modules.items() if module and key.partition(".")[0] == name]:
            module.__doc__ = f"{module.__doc__ or ''} PYTEST_DONT_REWRITE"

    compile_source = Loader.source_to_code
    Loader.source_to_code = lambda self, text, path, *more, **named: (
        (isinstance(text, bytes) and not named and codes.get((path, text)))
        or compile_source(self, text, path, *more, **named)
    )
    gc.collect()
    getattr(gc, "freeze", lambda: None)()


def leave_assertions_plain(files: List[str]) -> None:
    """Stops pytest from rewriting the assertions in `files`.

    Rewriting only makes their messages longer, and can take a third of a run."""
    from _pytest.assertion import rewrite

    hook: Any = rewrite.AssertionRewritingHook
    should_rewrite, paths = hook._should_rewrite, {os.path.join(ROOT, file) for file in files}
    hook._should_rewrite = lambda self, name, path, *more: str(path) not in paths and should_rewrite(
        self, name, path, *more
    )


def run(order: Dict[str, Any]) -> int:
    """Runs one job in this fork as `python -m pytest` would, and returns the exit status."""
    os.environ.update(order["variables"])
    sys.argv, sys.path[0] = ["pytest", *order["command"][3:]], ROOT
    if auraforge_fork.INPUT not in sys.path:
        sys.path.append(auraforge_fork.INPUT)
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    random.seed()
    tempfile.tempdir = None
    with open(os.environ["TEST_JOB"], encoding="utf-8") as file:
        leave_assertions_plain(json.load(file)["selection"]["harmless"])
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
        return 0
    except SystemExit as leaving:
        return int(leaving.code) if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException:
        traceback.print_exc()
        return 1


def leave(status: int) -> None:
    """Exits as the interpreter would, but without taking the time to free every object."""
    try:
        vars(threading)["_shutdown"]()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status & 0xFF)


if __name__ == "__main__":
    prepare()
    leave(run(auraforge_fork.next_job()))
