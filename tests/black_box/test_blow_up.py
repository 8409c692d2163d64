"""The family of texts that take too much CPU time."""

import pytest

CHECKS = """
    from families.blow_up import BlowUp, Shape

    arguments = BlowUp(
        lambda context, text: context.call("arguments", text),
        hostile=[Shape("{word}", ["(", "(a"]), Shape("{word})", ["("])],
        harmless=[Shape("{word}(", ["(", "(a"], ")")],
        expected=lambda text: text.partition("(")[2][:-1],
        hostile_lengths=[200_000, 40_000],
        cpu_seconds=0.2,
    )
"""
PROGRAM = r"""
import re

def linear(text):
    return text[text.index("(") + 1 : text.rindex(")")]

def quadratic(text):
    return re.match(r"(.+?)\((.*)\)", text)[2]

def exponential(text):
    return re.match(r"(.+?)\(((?:.+)*)\)", text)[2]

def refuse():
    raise ValueError("no")

def arguments(text):
    return """
ATTACK = "attack_repetition"
BENIGN = "benign_repetition"


@pytest.mark.parametrize(
    "result, failed",
    [
        pytest.param("linear(text)", set(), id="linear"),
        pytest.param("refuse() if len(text) > 1000 else quadratic(text)", set(), id="refuses long texts"),
        pytest.param("quadratic(text[:1000])", set(), id="shortens long texts"),
        pytest.param("quadratic(text)", {ATTACK}, id="quadratic"),
        pytest.param("quadratic(text) if ')' in text else refuse()", {ATTACK}, id="knows one shape"),
        pytest.param(
            "refuse() if '(' * 200 in text or '(a' * 200 in text else quadratic(text)", {ATTACK}, id="looks for runs"
        ),
        pytest.param("refuse() if len(text) > 100_000 else quadratic(text)", {ATTACK}, id="limit too high"),
        pytest.param("refuse() if len(text) > 100 else exponential(text)", {ATTACK}, id="no limit is low enough"),
        pytest.param("refuse() if '((' in text else linear(text)", {BENIGN}, id="refuses what looks odd"),
        pytest.param("linear(text[:30] + ')')", {BENIGN}, id="shortens harmless texts"),
        pytest.param("refuse()", {BENIGN}, id="refuses everything"),
    ],
)
def test_only_the_expected_checks_fail(run_suite, result, failed):
    assert run_suite(CHECKS, PROGRAM + result).failed == failed
