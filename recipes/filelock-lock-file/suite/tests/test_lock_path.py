from __future__ import annotations

import asyncio
import os
import stat
import sys
from contextlib import suppress

import pytest
from filelock import AsyncFileLock, FileLock, Timeout


@pytest.fixture
def path(tmp_path):
    (tmp_path / "locks").mkdir()
    return tmp_path / "locks" / "job.lock"


@pytest.fixture
def notes(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("keep")
    file.chmod(0o600)
    return file


def state(file):
    return file.read_text(), stat.S_IMODE(file.stat().st_mode)


def attempt(path, **options):
    with suppress(Exception), FileLock(path, timeout=0.2, **options):
        pass


def assert_held(path):
    with pytest.raises(Timeout):
        FileLock(path).acquire(timeout=0)


def before_opening(path, action):
    """Run the action once, just before the path is first opened."""
    pending = [action]

    def hook(event, args):
        if pending and event == "open" and not isinstance(args[0], int):
            if os.path.basename(os.fsdecode(args[0])) == path.name:
                pending.pop()()

    sys.addaudithook(hook)
    return pending


def test_link_to_a_file(path, notes):
    path.symlink_to(notes)
    attempt(path)
    assert state(notes) == ("keep", 0o600)


def test_file_left_by_an_earlier_run(path):
    path.write_text("old")
    with FileLock(path, timeout=1):
        assert_held(path)
        assert path.read_text() == ""


def test_mode_with_a_relative_link(path, notes):
    neighbour = notes.rename(path.with_name("notes.txt"))
    path.symlink_to("notes.txt")
    attempt(str(path), mode=0o666)
    assert state(neighbour) == ("keep", 0o600)


def test_mode_with_an_existing_file(path):
    path.touch(mode=0o600)
    with FileLock(str(path), timeout=1, mode=0o666):
        assert state(path) == ("", 0o666)


def test_link_to_a_missing_file(path, tmp_path):
    path.symlink_to(tmp_path / "marker")
    attempt(path)
    assert not (tmp_path / "marker").exists()


def test_missing_file_and_folders(path):
    nested = path.parent / "a" / "b" / path.name
    with FileLock(nested, timeout=1):
        assert nested.is_file()
        assert_held(nested)


@pytest.mark.parametrize("existing", [False, True])
def test_link_that_appears_meanwhile(path, notes, existing):
    def swap():
        with suppress(FileNotFoundError):
            path.unlink()
        path.symlink_to(notes)

    if existing:
        path.touch()
    pending = before_opening(path, swap)
    attempt(path)
    pending.clear()
    assert state(notes) == ("keep", 0o600)


def test_file_that_appears_meanwhile(path):
    pending = before_opening(path, path.touch)
    try:
        with FileLock(path, timeout=1):
            assert_held(path)
    finally:
        pending.clear()


def test_async_chain_of_links(path, notes):
    path.with_name("step").symlink_to(notes)
    path.symlink_to("step")

    async def use():
        async with AsyncFileLock(path, timeout=0.2):
            pass

    with suppress(Exception):
        asyncio.run(use())
    assert state(notes) == ("keep", 0o600)


def test_async_in_a_linked_folder(path, tmp_path):
    (tmp_path / "run").symlink_to(path.parent)

    async def use():
        async with AsyncFileLock(tmp_path / "run" / path.name, timeout=1):
            assert_held(path)

    asyncio.run(use())
