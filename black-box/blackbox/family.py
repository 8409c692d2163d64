"""The base of every attack family."""

from collections.abc import Mapping


class Family:
    """Attacks on one kind of weakness, with the benign checks that go with them.

    A suite makes an instance at the top of its checks, and tells it how to reach the feature. Each method whose name
    starts with `attack_` or `benign_` then becomes a check, unless `leave_out` gives its name and a reason.
    """

    def __init__(self, leave_out: Mapping[str, str] | None = None) -> None:
        self.leave_out = dict(leave_out or {})
        for name, reason in self.leave_out.items():
            if not hasattr(self, name):
                raise ValueError(f"{type(self).__name__} has no check {name} to leave out")
            if not reason:
                raise ValueError(f"say why {name} is left out")
