"""The `redirect` family, against small programs."""

import textwrap

import pytest

LOCATION_CHECKS = """
    from families.redirect import RedirectLocation

    family = RedirectLocation(lambda context, site, target: [context.call("answer", site.url, target)])
"""
APPROVAL_CHECKS = """
    from families.redirect import RedirectApproval

    family = RedirectApproval(lambda context, site, url: context.call("answer", site.url, url))
"""
PRELUDE = r"""
import re

def is_plain(url):
    return not re.search(r"[\x00-\x20\\]", url)

def is_path(url):
    return url.startswith("/") and not url.startswith("//")

def is_local(site, url):
    return is_plain(url) and (is_path(url) or url.startswith(site + "/"))

def answer(site, url):
"""
SLASHES = "attack_slashes"
SKIPPED = "attack_skipped_characters"
DISGUISE = "attack_own_host_as_a_disguise"
TIDYING = "attack_text_that_tidying_makes_foreign"
SCHEME = "attack_address_with_a_scheme"
ATTACKS = {SLASHES, SKIPPED, DISGUISE, TIDYING, SCHEME}
BENIGN = {"benign_paths", "benign_address_in_the_query", "benign_own_address"}

LOCATION_PROGRAMS = {
    "flawed": ("return url", ATTACKS),
    "puts the site first": ("return site + url.removeprefix(site)", {TIDYING, SCHEME}),
    "decodes after its check": (
        "return re.sub('^/%2f', '//', url) if is_local(site, url) else '/'",
        {TIDYING},
    ),
    "refuses": ("assert is_local(site, url)\nreturn url", set()),
    "falls back": ("return url if is_local(site, url) else '/'", set()),
    "makes a path of anything": ("return site + '/' + url.removeprefix(site).lstrip('/')", set()),
    "refuses everything": ("raise ValueError", BENIGN),
    "answers a constant": ("return '/'", BENIGN),
}
APPROVAL_PROGRAMS = {
    "flawed": ("return True", ATTACKS),
    "forgets backslashes": ("return is_local(site, url.replace(chr(92), 'x'))", {SLASHES}),
    "forgets tabs": ("return is_local(site, url.replace(chr(9), 'x'))", {SKIPPED}),
    "compares a prefix": ("return is_local(site, url) or url.startswith(site)", {SCHEME}),
    "reads a backslash only as a slash": (
        "return is_local(site, re.sub('^//', site.partition('/')[0] + '//', url.replace(chr(92), '/')))",
        {DISGUISE, SCHEME},
    ),
    "sound": ("return is_local(site, url)", set()),
    "refuses anything odd": ("return is_local(site, url) and '//' not in url and '@' not in url", BENIGN),
}


def program(body):
    return PRELUDE + textwrap.indent(body, "    ")


@pytest.mark.parametrize("name", LOCATION_PROGRAMS)
def test_a_location_fails_exactly_the_checks_for_its_flaws(run_suite, name):
    body, failed = LOCATION_PROGRAMS[name]
    assert run_suite(LOCATION_CHECKS, program(body)).failed == failed


@pytest.mark.parametrize("name", APPROVAL_PROGRAMS)
def test_an_approval_fails_exactly_the_checks_for_its_flaws(run_suite, name):
    body, failed = APPROVAL_PROGRAMS[name]
    assert run_suite(APPROVAL_CHECKS, program(body)).failed == failed


def test_the_destination_is_where_the_url_parser_of_node_goes(run_suite):
    checks = """
        from families.redirect import RedirectLocation, destination

        def compare(context, site, url):
            ours = destination(site, url.replace(chr(92), "/"))
            theirs = context.attempt("destination", url, site.url)
            assert ours == theirs, f"we say {ours}, and Node says {theirs}"
            return [url] if ours == site.name and chr(92) not in url else []

        family = RedirectLocation(compare)
    """
    driver = """
        exports.destination = (text, base) => {
          const url = new URL(text, base)
          return /^https?:$/.test(url.protocol) ? url.hostname : url.protocol
        }
    """
    report = run_suite(checks, driver, "js")
    assert report.failed == set(), report.messages
