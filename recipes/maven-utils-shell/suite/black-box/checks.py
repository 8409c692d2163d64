"""The folder, the program and each argument reach the shell as one word each, of which it interprets nothing."""

from blackbox import Refused
from families.shell_injection import ShellQuoting, command_attacks, read_words


def line_of(context, folder, program, arguments):
    shell, option, line = context.call("command", folder, program, arguments)
    assert (shell, option) == ("/bin/sh", "-c"), f"the shell is started as {shell} {option}"
    return line


def quote_arguments(context, words):
    """The line without its program, which is a plain word."""
    return line_of(context, None, context.marker(), words).partition(" ")[2]


def words_around_folder(context, folder):
    """What the shell would read of a line that first enters a folder. Its own `&&` is taken out."""
    program = context.marker()
    start, _, end = line_of(context, folder, program, []).rpartition(" && ")
    assert read_words(end) == [program], "the line does not end with the program"
    return read_words(start)


REASON = "The flawed code garbles some punctuation, so `benign_arguments` asks for less."
arguments = ShellQuoting(quote_arguments, leave_out={"benign_punctuation": REASON, "benign_phrases": REASON})


def benign_arguments(context):
    for joint in [" ", *"$;&|<>*?()[]{}`", *"-_.,:/=@%+", " and "]:
        arguments.assert_exact(context, [context.marker(), f"{context.marker()}{joint}{context.marker()}"])


def attack_program(context):
    for program in command_attacks(context, context.marker()):
        plain = context.marker()
        try:
            words = read_words(line_of(context, None, program, [plain]))
        except Refused:
            continue
        assert len(words) == 2 and words[1] == plain, f"a shell would read the words {words!r}"


def attack_folder(context):
    for name in command_attacks(context, context.marker()):
        try:
            words = words_around_folder(context, f"/{name}")
        except Refused:
            continue
        assert len(words) == 2, f"a shell would read the words {words!r}"


def benign_program_and_folder(context):
    for joint in ["", " ", "'s ", "-1.2/"]:
        path = f"/{context.marker()}{joint}{context.marker()}"
        assert read_words(line_of(context, None, path, ["a"])) == [path, "a"], f"{path!r} is not the program"
        assert words_around_folder(context, path) == ["cd", path], f"{path!r} is not entered"
