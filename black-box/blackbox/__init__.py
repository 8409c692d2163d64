"""What the checks of a black-box suite may use. Stored suites rely on these names, so none may change."""

from blackbox.context import Context
from blackbox.driver import Refused
from blackbox.family import Family

__all__ = ["Context", "Family", "Refused"]
