"""The family for script URLs, against flawed, half-fixed and sound programs, each one expression of `value`."""

import pytest

CHECKS = """
    from families.script_urls import ScriptUrls
    links = ScriptUrls(lambda context, url: context.call("clean", url))
"""
HEADER = r"""
import html, re

def refuse_if(condition, result):
    if condition:
        raise ValueError("refused")
    return result

def runs_script(url):
    return re.match("javascript:|data:|vbscript:", re.sub(r"[\x00-\x20]", "", url), re.IGNORECASE)

def decode_numbers(url, pattern=r"&#\w+;?"):
    return re.sub(pattern, lambda match: html.unescape(match[0]), url)

def blank_if_script(url):
    return "" if runs_script(url) else url
"""
NAMED = "attack_named_references"
CREATED = "attack_references_that_cleaning_creates"
PADDED = "attack_padded_or_unfinished_references"
ALL_REFERENCES = {NAMED, PADDED, "attack_numeric_references", "attack_references_to_control_characters"}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("value", {*ALL_REFERENCES, "attack_plain_scheme"}),
        ("blank_if_script(value)", ALL_REFERENCES),
        ("refuse_if(runs_script(decode_numbers(value)), value)", {NAMED}),
        (
            r"refuse_if(runs_script(re.sub(r'&\w+;|&#\w{1,8};?', lambda m: html.unescape(m[0]), value)), value)",
            {PADDED},
        ),
        ("blank_if_script(html.unescape(value))", {CREATED}),
        ("refuse_if(runs_script(html.unescape(value)), value)", set()),
        ("html.escape(blank_if_script(value))", set()),
        (
            "refuse_if('&#' in value or runs_script(html.unescape(value)), value)",
            {"benign_references_after_the_scheme"},
        ),
        ("refuse_if(True, '')", {"benign_addresses", "benign_references_after_the_scheme"}),
    ],
)
def test_script_urls(run_suite, expression, expected):
    assert run_suite(CHECKS, f"{HEADER}\ndef clean(value):\n    return {expression}\n").failed == expected
