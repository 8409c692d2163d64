"""A POSIX shell reads each string given to `quote` as one word, and runs no part of it."""

from families.shell_injection import ShellQuoting

# The project doubles a backslash in single quotes, and a shell keeps the backslash before a `!` in double quotes.
quoting = ShellQuoting(lambda context, words: context.call("quote", words), inexact="\\!")


def attack_backticks_before_colons(context):
    command = context.marker()
    for count in range(4):
        quoting.assert_inert(context, ["`:," * count + f"`:`{command}``:#"])
    quoting.assert_inert(context, [f"{context.marker()}`:`{command}``:;{context.marker()}"])


def attack_backticks_in_separate_words(context):
    quoting.assert_inert(context, [f"`:`{context.marker()}`", "`:,"])


def attack_syntax_after_a_drive(context):
    command = context.marker()
    for drive in (context.marker()[0], context.marker()[0].upper()):
        for path in ("", "\\" + context.marker(), "/" + context.marker()):
            for syntax in (f"`:`{command}``:#", f"`{command}`", f";{command}", f"$({command})"):
                quoting.assert_inert(context, [f"{drive}:{path}{syntax}"])


def attack_repeated_syntax(context):
    command = context.marker()
    for count in (1, 2, 3, context.random.randint(20, 40)):
        quoting.assert_inert(context, ["a;" * count + f"b;{command}"])
        quoting.assert_inert(context, ["it's " + "$a " * count + f"$({command})"])


def benign_colons(context):
    word = context.marker()
    quoting.assert_exact(context, [f"{word}:8080", f"{word}::b", f"{word}:[1]", f"{word}:,b:,c:,d", "`"])


def benign_paths_with_a_drive(context):
    word = context.marker()
    quoting.assert_exact(context, [f"C:/{word}/app.exe", f"d:\\{word}\\file.txt"])


def benign_addresses_and_prices(context):
    word = context.marker()
    quoting.assert_exact(context, [f"https://{word}.example/?a=1&b=2", "$5", f"{word}'s $1 or $2 or $3"])
