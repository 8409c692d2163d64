"""`python -m auraforge` is the program."""

import os
import sys

from .program import find_program

if __name__ == "__main__":
    os.execv(find_program(), ["auraforge", *sys.argv[1:]])
