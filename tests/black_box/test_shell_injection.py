"""The families of shell syntax and of a program's options."""

import pytest

PRELUDE = r"""
import os, re, shlex, subprocess

def refuse():
    raise ValueError("no")

def escape(word, characters, count=0):
    return re.sub(f"[{re.escape(characters)}]", r"\\\g<0>", word, count=count)

def in_double_quotes(word, characters='\\"`$', count=0):
    return '"' + escape(word, characters, count) + '"'
"""

QUOTING_CHECKS = """
    from families.shell_injection import ShellQuoting

    quoting = ShellQuoting(lambda context, words: context.call("quote", words))
"""
COMMANDS = "attack_commands"
ADJACENT = "attack_adjacent_punctuation"
QUOTING_BENIGN = {"benign_punctuation", "benign_phrases"}


@pytest.mark.parametrize(
    "quoted, failed",
    [
        pytest.param("shlex.quote(word)", set(), id="single quotes"),
        pytest.param("refuse() if '$(' in word else in_double_quotes(word)", set(), id="refuses substitutions"),
        pytest.param("word", {COMMANDS, ADJACENT, *QUOTING_BENIGN}, id="no quoting"),
        pytest.param(r"""in_double_quotes(word, '\\"$')""", {COMMANDS, ADJACENT, *QUOTING_BENIGN}, id="backticks"),
        pytest.param("in_double_quotes(word, count=2)", {COMMANDS, ADJACENT}, id="escapes only the first two"),
        pytest.param("word if word.startswith('C:') else shlex.quote(word)", {COMMANDS}, id="trusts a drive"),
        pytest.param(
            r"refuse() if '$(' in word else in_double_quotes(word).replace('\\`:#', '`:#')",
            {ADJACENT},
            id="refuses one word and misses another",
        ),
        pytest.param(r"shlex.quote(re.sub(r'\W', '', word))", QUOTING_BENIGN, id="drops all punctuation"),
        pytest.param("refuse()", QUOTING_BENIGN, id="refuses everything"),
    ],
)
def test_quoting(run_suite, quoted, failed):
    driver = f"{PRELUDE}\ndef quote(words):\n    return ' '.join({quoted} for word in words)"
    assert run_suite(QUOTING_CHECKS, driver).failed == failed


def test_words_are_read_as_a_real_shell_reads_them(run_suite):
    checks = r"""
        from families.shell_injection import read_words

        def benign_literal_lines(context):
            for line in ["a  b\tc ", "'' a\"\"", r"a\ b\;", r'"\a\$\\\`\""', "'\\'", "a\\\nb \\\n c", 'a#b $ "a$" b$']:
                assert read_words(line) == context.call("words", line), line

        def benign_lines_with_syntax(context):
            for line in ["a;b", "a\nb", "a #b", "$a", '"$(a)"', '"`a`"', "'a", '"a\\"', "a\\", "$'a'", "a<b"]:
                try:
                    read_words(line)
                except AssertionError:
                    continue
                raise AssertionError(line)
    """
    driver = r"""
        import subprocess

        def words(line):
            return subprocess.check_output(["sh", "-c", "printf '%s\\0' " + line], text=True).split("\0")[:-1]
    """
    assert run_suite(checks, driver).failed == set()


COMMAND_CHECKS = """
    from families.shell_injection import ShellCommand

    printing = ShellCommand(lambda context, value: context.call("echo", value), lambda value: value, punctuation=" ;/")
"""


@pytest.mark.parametrize(
    "quoted, failed",
    [
        pytest.param("shlex.quote(value)", set(), id="quotes"),
        pytest.param("""refuse() if "'" in value else f"'{value}'" """, set(), id="refuses quotes"),
        pytest.param("value", {COMMANDS, "benign_punctuation"}, id="no quoting"),
        pytest.param("""f"'{value}'" """, {COMMANDS}, id="single quotes alone"),
        pytest.param("""in_double_quotes(value, '"`$')""", {COMMANDS}, id="forgets the backslash"),
        pytest.param("refuse()", {"benign_punctuation"}, id="refuses everything"),
    ],
)
def test_commands(run_suite, quoted, failed):
    output = f"subprocess.check_output('printf %s ' + ({quoted}), shell=True, text=True, stdin=subprocess.DEVNULL)"
    assert run_suite(COMMAND_CHECKS, f"{PRELUDE}\ndef echo(value):\n    return {output}").failed == failed


OPTION_CHECKS = """
    from families.shell_injection import ProgramOptions, StandIn

    showing = ProgramOptions(
        lambda context, programs, value: context.call("show", programs, value),
        StandIn("tool", takes_value=["-r", "--rev"], read_first=["--config"]),
    )
"""
OPTIONS = {"attack_options"}


@pytest.mark.parametrize(
    "arguments, failed",
    [
        pytest.param("['--', value]", set(), id="ends the options"),
        pytest.param("['--rev=' + value]", set(), id="attaches the value"),
        pytest.param("refuse() if value.startswith('-') else ['-r', value]", set(), id="refuses a dash"),
        pytest.param("[value]", OPTIONS, id="no guard"),
        pytest.param("[value, '--']", OPTIONS, id="ends the options too late"),
        pytest.param("['-r', value]", OPTIONS, id="an option that is read first"),
        pytest.param("refuse() if value.startswith('--') else [value]", OPTIONS, id="forgets short options"),
        pytest.param("refuse() if value.startswith('-') else [value.strip()]", OPTIONS, id="strips after the guard"),
        pytest.param("[re.sub('^--?', '', value)]", OPTIONS, id="removes dashes once"),
        pytest.param("refuse() if '-' in value else [value]", {"benign_values"}, id="refuses every dash"),
        pytest.param("refuse()", {"benign_values"}, id="refuses everything"),
    ],
)
def test_options(run_suite, arguments, failed):
    driver = f"{PRELUDE}\ndef show(programs, value):\n    subprocess.check_call([programs + '/tool', *({arguments})])"
    assert run_suite(OPTION_CHECKS, driver).failed == failed
