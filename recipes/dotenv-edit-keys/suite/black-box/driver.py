import os
import queue
import sys
import threading
from pathlib import Path

import dotenv
from click.testing import CliRunner
from dotenv.cli import cli

FILE_EVENTS = {"open", "os.chmod", "os.chown", "os.truncate", "os.utime", "os.remove", "os.rename", "os.link"}

states = queue.SimpleQueue()
turns = threading.Semaphore(0)


def edit(action, path, key, value=None, options=None):
    if action == "set":
        return list(dotenv.set_key(path, key, value, **(options or {})))
    if action == "unset":
        return list(dotenv.unset_key(Path(path), key, **(options or {})))
    words = ["set", key, value] if action == "set command" else ["unset", key]
    result = CliRunner().invoke(cli, ["--file", str(path), *words], catch_exceptions=False)
    return [result.exit_code, result.stdout]


def edit_within(folder, *arguments):
    previous = os.getcwd()
    os.chdir(folder)
    try:
        return edit(*arguments)
    finally:
        os.chdir(previous)


class SlowEdit(threading.Thread):
    """An edit that waits for its turn before each operation on a file."""

    def run(self):
        try:
            edit(*self.arguments)
        except Exception:
            states.put("failed")
        else:
            states.put("done")


def wait_for_turn(event, _arguments):
    if event in FILE_EVENTS and isinstance(threading.current_thread(), SlowEdit):
        states.put("waiting")
        turns.acquire()


def begin(*arguments):
    thread = SlowEdit(daemon=True)
    thread.arguments = arguments
    thread.start()
    return states.get()


def advance():
    turns.release()
    return states.get()


sys.addaudithook(wait_for_turn)
