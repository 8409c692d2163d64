"""The `header_injection` family, against small programs."""

import pytest

VALUE_CHECKS = """
    from families.header_injection import HeaderValueInjection

    family = HeaderValueInjection(lambda context, value: context.call("with_value", value))
"""
NAME_CHECKS = """
    from families.header_injection import HeaderNameInjection

    family = HeaderNameInjection(lambda context, name: context.call("with_name", name))
"""
PROGRAM = r"""
import re
from urllib.parse import quote, unquote

def refuse(pattern, text):
    if re.search(pattern, text):
        raise ValueError("not allowed in a header")
    return text

def message(name, value):
    return f"HTTP/1.1 200 OK\r\n{name}: {value}\r\nServer: small\r\n\r\n".encode()

def with_value(text):
    return message("X-Note", CLEANED)

def with_name(text):
    return message(CLEANED, "1")
"""
ADDED = "attack_added_header"
DISGUISED = "attack_disguised_line_break"
EARLY_END = "attack_early_end_of_the_headers"
AT_THE_END = "attack_line_break_at_the_end"
PLAIN_ATTACKS = {ADDED, EARLY_END, AT_THE_END}

#: How each program cleans the text, and the checks that it fails.
VALUE_PROGRAMS = {
    "flawed": ("text", PLAIN_ATTACKS),
    "refuses only CR LF": (r"refuse('\r\n', text)", PLAIN_ATTACKS),
    "refuses only LF": (r"refuse('\n', text)", PLAIN_ATTACKS),
    "forgets the end": (r"refuse('[\r\n](?!$)', text)", {AT_THE_END}),
    "looks only at the first line break": (r"refuse('^[^\r\n]*(\r\n(?! )|\r(?!\n)|\n)', text)", {ADDED}),
    "decodes after its check": (r"unquote(refuse('[\r\n]', text))", {DISGUISED}),
    "keeps low bytes": (r"''.join(chr(ord(c) % 256) for c in refuse('[\r\n]', text))", {DISGUISED}),
    "refuses": (r"refuse('[\r\n]', text)", set()),
    "replaces": (r"re.sub('[\r\n]', ' ', text)", set()),
    "folds": (r"re.sub('[\r\n]+', '\r\n ', text)", set()),
    "escapes": ("quote(text)", set()),
    "refuses colons too": (r"refuse('[\r\n:]', text)", {"benign_values"}),
    "refuses everything": ("refuse('', text)", {"benign_values"}),
}
NAME_PROGRAMS = {
    "flawed": ("text", PLAIN_ATTACKS),
    "forgets the end": (r"re.match('[-a-zA-Z0-9]+$', text).string", {AT_THE_END}),
    "refuses": ("refuse('[^-a-zA-Z0-9]', text)", set()),
    "removes": ("re.sub('[^-a-zA-Z0-9]', '', text).title()", set()),
    "refuses everything": ("refuse('', text)", {"benign_names"}),
}


@pytest.mark.parametrize("name", VALUE_PROGRAMS)
def test_a_value_fails_exactly_the_checks_for_its_flaws(run_suite, name):
    cleaned, failed = VALUE_PROGRAMS[name]
    assert run_suite(VALUE_CHECKS, PROGRAM.replace("CLEANED", cleaned)).failed == failed


@pytest.mark.parametrize("name", NAME_PROGRAMS)
def test_a_name_fails_exactly_the_checks_for_its_flaws(run_suite, name):
    cleaned, failed = NAME_PROGRAMS[name]
    assert run_suite(NAME_CHECKS, PROGRAM.replace("CLEANED", cleaned)).failed == failed
