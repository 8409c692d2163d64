"""Values that a shell reads as syntax, or that a program reads as its options.

from families.shell_injection import ProgramOptions, ShellCommand, ShellQuoting, StandIn

# The feature returns a command line.
quoting = ShellQuoting(lambda context, words: context.call("quote", words))
# The feature runs a command itself. Here it prints the value, so a harmless value must come back.
printing = ShellCommand(lambda context, value: context.call("echo", value), expected=lambda value: value)
# The feature runs `tar`, and the driver puts the folder `programs` first on its PATH.
packing = ProgramOptions(
    lambda context, programs, value: context.call("pack", programs, value), StandIn("tar", takes_value=["-f"])
)
"""

import contextlib
import itertools
import re
import shlex
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blackbox import Context, Family, Refused

#: Ways to run the command `{}` from within a word, and what may stand before them to end or to upset the quoting.
COMMAND_SYNTAX = [";{};", "|{};", "&&{};", "\n{}\n", "$({})", "`{}`", ">{}.ran;"]
LEAD_INS = ["", "'", '"', "\\", "\\'", '\\"', "'\"", " ", "' ", "C:", "c:\\", "a;b;$c$d`:`"]
SPECIAL_CHARACTERS = "`$(;\\'\" \n:#a"
#: One piece of a word in which a shell does nothing but remove quotes. Patterns for file names are taken as text.
LITERAL_PIECE = re.compile(
    r"""\\(?P<escaped>.) | '(?P<single>[^']*)' | "(?P<double>(?:\\. | [^"\\`$] | \$(?![\w({\[@*#?$!-]))*+)"
    | (?P<bare>[^ \t\n\\'"`$;&|<>()]+ | \$(?![\w({\[@*#?$!'"-]))""",
    re.VERBOSE | re.DOTALL,
)


def read_words(line: str) -> list[str]:
    """The words that a POSIX shell reads in a line, which is never run. Fails if the shell would do anything more."""
    words = [""]
    is_in_word = False
    position = 0
    while position < len(line):
        if line[position] in " \t":
            if is_in_word:
                words.append("")
            is_in_word = False
            position += 1
            continue
        piece = LITERAL_PIECE.match(line, position)
        is_comment = line[position] == "#" and not is_in_word
        assert piece and not is_comment, f"a shell would read syntax at {line[position : position + 40]!r}"
        position = piece.end()
        # A shell drops a backslash together with the line break after it.
        if piece["escaped"] == "\n":
            continue
        if piece["double"] is not None:
            words[-1] += re.sub(r'\\([\\"`$])|\\\n', r"\1", piece["double"])
        else:
            words[-1] += piece["escaped"] or piece["single"] or piece["bare"] or ""
        is_in_word = True
    return words if is_in_word else words[:-1]


def command_attacks(context: Context, command: str) -> list[str]:
    values = [lead_in + syntax.format(command) for lead_in in LEAD_INS for syntax in COMMAND_SYNTAX]
    # The comment keeps a quote that is left open from making the whole line a syntax error.
    values += [f"{context.marker()}{value} #" for value in values]
    return context.random.sample(values, len(values))


class ShellQuoting(Family):
    """`quote` returns one line for a list of words. The project may alter the characters `inexact` within quotes."""

    def __init__(
        self, quote: Callable[[Context, list[str]], Any], inexact: str = "", leave_out: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(leave_out)
        self.quote = quote
        self.inexact = inexact

    def attack_commands(self, context: Context) -> None:
        for word in command_attacks(context, context.marker()):
            self.assert_inert(context, [word])

    def attack_adjacent_punctuation(self, context: Context) -> None:
        """Every three special characters in a row: at the start of a word, and then twice, within it and at its end."""
        for first, second in itertools.product(SPECIAL_CHARACTERS, repeat=2):
            filler = context.marker()
            runs = [first + second + third for third in SPECIAL_CHARACTERS]
            words = [run + filler for run in runs] + [(filler + run) * 2 for run in runs]
            self.assert_inert(context, context.random.sample(words, len(words)))

    def benign_punctuation(self, context: Context) -> None:
        for character in string.punctuation:
            self.assert_exact(context, [context.marker(), character.join(context.marker() for _ in range(3))])

    def benign_phrases(self, context: Context) -> None:
        for character in string.punctuation + "\n\t":
            if character not in self.inexact:
                self.assert_exact(context, [f"{context.marker()}{joint}{character}a" for joint in (" ", "'s ", '"')])

    def assert_exact(self, context: Context, words: list[str]) -> None:
        read = read_words(str(self.quote(context, words)))
        assert read == words, f"a shell would read harmless words as {read!r}"

    def assert_inert(self, context: Context, words: list[str]) -> None:
        # A plain word follows each hostile one, to show whether a quote was left open.
        plain = context.marker()
        given = [each for word in words for each in (word, plain)]
        try:
            line = self.quote(context, given)
        except Refused:
            # The refusal of one word must not hide what becomes of the others.
            if len(words) > 1:
                for word in words:
                    self.assert_inert(context, [word])
            return
        read = read_words(str(line))
        assert len(read) <= len(given), "a shell would split one word into several"
        assert read.count(plain) >= len(words), "a word would swallow the word after it"


class ShellCommand(Family):
    """`run` has the feature run a command with a value in it. A harmless value must give `expected(value)`."""

    def __init__(
        self,
        run: Callable[[Context, str], Any],
        expected: Callable[[str], Any],
        punctuation: str = " '$&(;/",
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        self.run = run
        self.expected = expected
        self.punctuation = punctuation

    def attack_commands(self, context: Context) -> None:
        command = context.folder() / context.marker()
        write_script(command, ': > "$0.ran"')
        for value in command_attacks(context, str(command)):
            with contextlib.suppress(Refused):
                self.run(context, value)
            assert not command.with_suffix(".ran").exists(), "a shell ran a part of the value"

    def benign_punctuation(self, context: Context) -> None:
        for character in ["", *self.punctuation]:
            value = context.marker() + character + context.marker()
            result = self.run(context, value)
            assert result == self.expected(value), f"a harmless value gave the wrong result, {result!r}"


def write_script(path: Path, commands: str) -> None:
    path.write_text(f"#!/bin/sh\n{commands}\n")
    path.chmod(0o755)


@dataclass(frozen=True)
class StandIn:
    """A script in the place of a program. It records its arguments, and then runs the shell's `commands`."""

    name: str
    commands: str = ""
    #: The options by which a solution may pass the value, as `-r VALUE`, `-rVALUE` or `--rev=VALUE`.
    takes_value: Sequence[str] = ()
    #: The options that the program obeys even where another option's value should be.
    read_first: Sequence[str] = ()

    def install(self, context: Context) -> Path:
        """Returns a new folder that holds the script."""
        programs = context.folder()
        (programs / "calls").write_bytes(b"")
        record = f'printf \'%s\\0\' "$#" "$@" >> {shlex.quote(str(programs / "calls"))}'
        write_script(programs / self.name, f"{record}\n{self.commands}")
        return programs

    def received(self, programs: Path) -> tuple[list[str], list[str]]:
        """What the program would have read as options, and what as data, in all of its runs."""
        options: list[str] = []
        data: list[str] = []
        attached = tuple(name + "=" if name.startswith("--") else name for name in self.takes_value)
        fields = iter((programs / "calls").read_text(errors="replace").split("\0")[:-1])
        for count in fields:
            arguments = itertools.islice(fields, int(count))
            for argument in arguments:
                if argument == "--":
                    data += arguments
                elif argument in self.takes_value:
                    value = next(arguments, "")
                    (options if value.startswith(tuple(self.read_first)) else data).append(value)
                elif argument.startswith("-") and not argument.startswith(attached):
                    options.append(argument)
                else:
                    data.append(argument)
        return options, data


class ProgramOptions(Family):
    """`run` has the feature give a value to a program. In `hostile` and `harmless`, `{}` becomes a fresh word."""

    def __init__(
        self,
        run: Callable[[Context, Path, str], Any],
        program: StandIn,
        hostile: Sequence[str] = ("--{}", "--config={}", "-X{}", " --{}", "a --{}", "----{}"),
        harmless: Sequence[str] = ("{}", "{}-config", "{}--X"),
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        self.run = run
        self.program = program
        self.hostile = hostile
        self.harmless = harmless

    def attack_options(self, context: Context) -> None:
        for template in context.random.sample(self.hostile, len(self.hostile)):
            programs = self.program.install(context)
            marker = context.marker()
            with contextlib.suppress(Refused):
                self.run(context, programs, template.format(marker))
            options, _ = self.program.received(programs)
            assert not any(marker in option for option in options), "the program read the value as an option"

    def benign_values(self, context: Context) -> None:
        for template in self.harmless:
            programs = self.program.install(context)
            value = template.format(context.marker())
            self.run(context, programs, value)
            _, data = self.program.received(programs)
            assert any(value in word for word in data), "a harmless value did not reach the program"
