"""Starts the trusted side of a black-box suite. Usage: run_checks.py JOB_FILE

The suite's `checks.py` and its families lie beside this file.
"""

import sys

from blackbox.runner import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
