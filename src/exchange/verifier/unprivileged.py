"""Runs a command as `nobody`, and then ends what is left of its process group. Usage: unprivileged.py COMMAND..."""

import contextlib
import os
import signal
import subprocess
import sys

NOBODY = 65534

if __name__ == "__main__":
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    command = subprocess.Popen(sys.argv[1:], start_new_session=True)
    status = command.wait()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(command.pid, signal.SIGKILL)
    sys.exit(status)
