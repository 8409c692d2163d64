"""The markup families, against flawed, half-fixed and sound programs."""

import pytest

HEADER = r"""
import html, re, unicodedata

def refuse_if(condition, result):
    if condition:
        raise ValueError("refused")
    return result

def encode(text, pattern):
    return re.sub(pattern, lambda match: f"&#{ord(match[0])};", text)

def element(attributes, write_name):
    return "<p" + "".join(f' {write_name(name)}="{html.escape(value)}"' for name, value in attributes.items()) + ">"
"""
ALL_BREAKOUTS = {"attack_new_attribute", "attack_new_element"}
SPACE_IN_NAME = "attack_name_with_white_space"
SLASH_IN_NAME = "attack_name_with_a_slash_or_equals_sign"
END_IN_NAME = "attack_name_that_ends_the_tag"


@pytest.fixture
def failed_checks(run_suite):
    """Runs a family against a program, which is one expression of `value`."""

    def run(family, expression, options=""):
        checks = f"""
            from families.markup import {family}
            family = {family}(lambda context, value: context.call("feature", value), {options})
        """
        return run_suite(checks, f"{HEADER}\ndef feature(value):\n    return {expression}\n").failed

    return run


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("value", {*ALL_BREAKOUTS, "attack_disguised_markup", "benign_text_reads_back"}),
        (r"""encode(value, "[<>&\"' \t\n\r]")""", {"attack_new_attribute"}),
        (r"""encode(value, "[<&\"'\\s]")""", {"attack_new_element", "benign_text_reads_back"}),
        (r"encode(value, r'\W')", set()),
        (r"refuse_if('\f' in value or '\r' in value, encode(value, r'[^\w\f\r]'))", set()),
        ("refuse_if(True, '')", {"benign_text_reads_back"}),
    ],
)
def test_escaping(failed_checks, expression, expected):
    assert failed_checks("Escaping", expression) == expected


def test_escaping_is_judged_only_in_the_places_that_are_named(failed_checks):
    assert failed_checks("Escaping", "html.escape(value)", "places=['content', 'double quotes']") == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("value", ALL_BREAKOUTS),
        ("html.escape(value, quote=False)", ALL_BREAKOUTS),
        ("""encode(value, '[<>]').replace('"', '&quot;', 2)""", {"attack_new_attribute"}),
        ("re.sub('x', html.escape(value), 'x')", {"attack_disguised_markup"}),
        ("unicodedata.normalize('NFKC', html.escape(value))", {"attack_disguised_markup"}),
        ("html.escape(value)", set()),
        ("""refuse_if('"' in value, value)""", set()),
        ("'constant'", {"benign_text_with_punctuation"}),
        ("refuse_if(True, '')", {"benign_text_with_punctuation"}),
    ],
)
def test_text_in_a_page(failed_checks, text, expected):
    assert failed_checks("TextInPage", f"""'<a title="%s">link</a>' % {text}""", "punctuation='&=/é'") == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("name", {SPACE_IN_NAME, SLASH_IN_NAME, END_IN_NAME}),
        (r"encode(name, r'[ \t\r\n/=>]')", {SPACE_IN_NAME}),
        (r"encode(name, r'[\s/>]')", {SLASH_IN_NAME}),
        (r"encode(name, r'[\s=>]')", {SLASH_IN_NAME}),
        (r"encode(name, r'[\s/=]')", {END_IN_NAME}),
        (r"re.sub(r'[\s/=>]', '', name)", set()),
        (r"refuse_if(not re.fullmatch(r'[\w:.-]+', name), name)", set()),
        ("refuse_if(True, '')", {"benign_names_and_values"}),
    ],
)
def test_attribute_names(failed_checks, name, expected):
    assert failed_checks("AttributeNames", f"element(value, lambda name: {name})") == expected


def test_a_page_is_read_as_a_browser_reads_it(run_suite):
    checks = r"""
        from families.markup import Page

        def benign_tokens(context):
            page = Page('<A b/c=d\fe = "&#1;&amp=&lt"f\xa0g=\'>\'>&ltx<!--><i><!-- <u> --></a>< b')
            assert page.names == ["a", "!", "i", "!", "/a", "b", "c", "e", "f\xa0g"], page.names
            assert [value for _, value in page.attributes] == ["", "d", "\x01&amp=<", ">"], page.attributes
            assert page.text == "<x< b", page.text
    """
    assert run_suite(checks, "").failed == set()
