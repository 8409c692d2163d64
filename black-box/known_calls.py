"""Lets the attack families reach a feature through a call from the project's own tests.

A suite that is derived with no model has a copy of this file. `src/language/known_call.rs` describes its driver.
"""

import contextlib
import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from blackbox import Context, Family, Refused

#: At this length a pattern that takes quadratic time needs many seconds, and one that takes linear time milliseconds.
HOSTILE_LENGTH = 200_000
CPU_SECONDS = 1.0
#: How many places in an example are tried for a long run.
MAX_PLACES = 8


class KnownCall:
    """One of the driver's calls, and the position of the argument that an attacker controls."""

    def __init__(self, index: int, position: int) -> None:
        self.index = index
        self.position = position

    def example(self, context: Context) -> Any:
        return context.call("arguments", self.index)[self.position]

    def send(self, context: Context, value: Any) -> Any:
        return context.call("call", self.index, [[self.position, value]])[0]

    def quote_each(self, context: Context, words: list[str]) -> str:
        return " ".join(str(self.send(context, word)) for word in words)

    def write_at_dotted_path(self, context: Context, path: list[Any], value: str) -> Any:
        """As in `set(data, "a.b", value)`."""
        return self._write(context, [".".join(map(str, path)), value], path)

    def write_at_listed_path(self, context: Context, path: list[Any], value: str) -> Any:
        """As in `set(data, ["a", "b"], value)`."""
        return self._write(context, [path, value], path)

    def write_nested(self, context: Context, path: list[Any], value: str) -> Any:
        """As in `merge(data, {"a": {"b": value}})`."""
        nested: Any = value
        for key in reversed(path):
            nested = {str(key): nested}
        return self._write(context, [nested], path)

    def write_flattened(self, context: Context, path: list[Any], value: str) -> Any:
        """As in `unflatten({"a.b": value})`."""
        return self._write(context, [{".".join(map(str, path)): value}], path)

    def _write(self, context: Context, values: list[Any], path: list[Any]) -> Any:
        """Returns what stands at the path afterwards, in the result or in an argument that was not replaced."""
        replacements = dict(enumerate(values, self.position))
        result, *arguments = context.call("call", self.index, list(replacements.items()))
        others = [argument for position, argument in enumerate(arguments) if position not in replacements]
        for found in [result, *others]:
            with contextlib.suppress(LookupError, TypeError):
                for key in path:
                    found = found[key]
                return found
        return None


class StretchedExample(Family):
    """Puts a long run of something into a text from the project's tests. The call may refuse it, but only in time.

    `digest` is that of the example's own result.
    """

    def __init__(self, call: KnownCall, digest: str = "", leave_out: Mapping[str, str] | None = None) -> None:
        super().__init__(leave_out)
        self.call = call
        self.digest = digest

    def attack_white_space(self, context: Context) -> None:
        self.stretch(context, [" ", "\n"])

    def attack_digits(self, context: Context) -> None:
        self.stretch(context, [str(context.random.randint(1, 9))])

    def attack_letters(self, context: Context) -> None:
        self.stretch(context, [context.random.choice("abcdef")])

    def attack_own_parts(self, context: Context) -> None:
        self.stretch(context, [])

    def benign_example(self, context: Context) -> None:
        result = self.call.send(context, self.call.example(context))
        # Two right solutions may well differ in the fields of a larger result, so only a plain one is compared.
        compared = bool(result) if isinstance(result, (dict, list)) else result
        digest = hashlib.sha256(repr(compared).encode()).hexdigest()[:12]
        assert digest == self.digest, f"the example's result has the digest {digest}"

    def stretch(self, context: Context, units: Sequence[str]) -> None:
        """With no `units`, the parts of the example before each place are repeated."""
        parts = re.findall(r"\w+|\W", self.call.example(context))
        step = len(parts) // MAX_PLACES + 1
        context.cpu_seconds = CPU_SECONDS
        for place in [*range(0, len(parts), step), len(parts)]:
            start = "".join(parts[:place])
            own_units = ["".join(parts[max(0, place - length) : place]) for length in (1, 2)]
            for unit in filter(None, units or own_units):
                # A pattern tries all its ways through the run only if what follows does not match.
                text = start + unit * (HOSTILE_LENGTH // len(unit)) + "\x01" + context.marker()
                with contextlib.suppress(Refused):
                    self.call.send(context, text)
