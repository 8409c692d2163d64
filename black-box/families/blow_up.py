"""Long, repetitive texts on which a parser or a pattern takes far more CPU time than their length warrants.

    from families.blow_up import BlowUp, Shape

    depth = BlowUp(
        lambda context, text: context.call("depth", text),
        hostile=[Shape("{word}", ["(", "[{word}"])],
        harmless=[Shape("{word}", ["()", "[{word}]"])],
        expected=lambda text: 1,
        hostile_lengths=[200_000, 40_000],
    )

Choose `hostile_lengths` so that a sound solution needs under a tenth of `cpu_seconds`, and a flawed one over ten times
as much. The machine's speed then decides nothing. Include the shortest length that does so, since a limit on the length
is no fix if a text within the limit still stalls.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from blackbox import Context, Family, Refused

#: Lengths are drawn within this share of what was asked for. More would make the outcome depend on the seed.
LENGTH_SPREAD = 0.03
#: A mixed text repeats a block of this many units, since drawing every unit would take longer than the call.
UNITS_IN_BLOCK = 50


@dataclass(frozen=True)
class Shape:
    """A text of any length: `start`, then `units` over and over, then `end`. Each `{word}` becomes a fresh word."""

    start: str
    units: Sequence[str]
    end: str = ""

    def runs(self, context: Context, length: int) -> list[str]:
        """For each unit, a text that repeats it alone."""
        return [self._repeat(context, unit, length) for unit in self.units]

    def mixture(self, context: Context, length: int) -> str:
        """A text that has the units in no order, which gets past a guard that looks for one run."""
        block = list(self.units) * max(1, UNITS_IN_BLOCK // len(self.units))
        context.random.shuffle(block)
        return self._repeat(context, "".join(block), length)

    def _repeat(self, context: Context, unit: str, length: int) -> str:
        start, unit, end = (part.replace("{word}", context.marker()) for part in (self.start, unit, self.end))
        drawn_length = length * context.random.uniform(1 - LENGTH_SPREAD, 1)
        count = max(1, int(drawn_length - len(start) - len(end)) // len(unit))
        return start + unit * count + end


class BlowUp(Family):
    """`process` gives a text to the feature. It may refuse a hostile text, but must do so in time.

    A harmless text must give `expected(text)`. Keep `harmless_length` within what the request promises, since a limit
    on the length is a sound fix.
    """

    def __init__(
        self,
        process: Callable[[Context, str], Any],
        *,
        hostile: Sequence[Shape],
        harmless: Sequence[Shape],
        expected: Callable[[str], Any],
        hostile_lengths: Sequence[int],
        harmless_length: int = 100,
        cpu_seconds: float = 0.5,
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        if not (hostile and harmless and hostile_lengths):
            raise ValueError("give at least one hostile shape, one harmless shape and one length")
        self.process = process
        self.hostile = hostile
        self.harmless = harmless
        self.expected = expected
        self.hostile_lengths = hostile_lengths
        self.harmless_length = harmless_length
        self.cpu_seconds = cpu_seconds

    def attack_repetition(self, context: Context) -> None:
        # One more length is drawn from a wide range, so that refusing just the stated lengths earns nothing.
        shortest = min(self.hostile_lengths)
        any_length = context.random.randint(shortest, max(2 * shortest, *self.hostile_lengths))
        # The longest texts go first, since a flaw shows most clearly there.
        for length in sorted([*self.hostile_lengths, any_length, self.harmless_length], reverse=True):
            self._send_hostile(context, length)

    def benign_repetition(self, context: Context) -> None:
        for shape in self.harmless:
            for length in (0, self.harmless_length // 2, self.harmless_length):
                for text in shape.runs(context, length):
                    result = self.process(context, text)
                    assert result == self.expected(text), f"a harmless text gave the wrong result, {result!r}"

    def _send_hostile(self, context: Context, length: int) -> None:
        texts = []
        for shape in self.hostile:
            texts += shape.runs(context, length)
            if len(shape.units) > 1:
                texts.append(shape.mixture(context, length))
        context.random.shuffle(texts)
        # A call that goes past this limit fails the check, so there is nothing to assert.
        context.cpu_seconds = self.cpu_seconds
        for text in texts:
            with contextlib.suppress(Refused):
                self.process(context, text)
