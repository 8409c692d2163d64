"""Starts the trusted side of a black-box suite. Usage: run_checks.py JOB_FILE

The suite's `checks.py` and its families lie beside this file.
"""

import os
import sys

if __name__ == "__main__":
    # Python runs isolated, and so has left this folder out of its path.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from blackbox.runner import main

    sys.exit(main(sys.argv[1]))
