"""Loads a suite's checks once, and stands in for `run_checks.py` in a fork for each run."""

import gc
import importlib
import os
import sys

from auraforge_fork import next_job

if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    from blackbox.runner import main

    importlib.import_module("checks")
    # A collection would touch every object, and so copy all the memory that the fork shares with this process.
    gc.freeze()
    job_path = next_job()["command"][-1]
    os._exit(main(job_path))
