"""Loads the launcher once, and runs it in a fork for each run. This serves a language whose driver cannot be forked."""

import os
import sys

if __name__ == "__main__":
    # The interpreter is isolated, and so does not look beside this file by itself.
    sys.path.append(os.path.dirname(__file__))
    import launcher
    from auraforge_fork import next_job

    launcher.serve(launcher.arguments_in(next_job()["command"]), launcher.spawn_driver)
    os._exit(0)
