"""Addresses whose scheme runs script once a browser has read them from an HTML attribute.

from families.script_urls import ScriptUrls

links = ScriptUrls(lambda context, url: context.call("clean_url", url))

def benign_own_scheme(context):
    links.assert_kept(context, [f"app://{context.marker()}"])
"""

import html
import html.entities
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from blackbox import Context, Family, Refused

SPACES = [" ", "\t", "\n", "\r", "\f"]
REFERENCE = re.compile(r"&(?:#([0-9]+);?|#[xX]([0-9a-fA-F]+);?|([a-zA-Z0-9]+[;=]?))")


def decode_references(attribute: str) -> str:
    """An attribute's value as a browser reads it."""

    def decode(match: re.Match[str]) -> str:
        decimal, hexadecimal, name = match.groups()
        if name:
            return html.entities.html5.get(name, match[0])
        # `html.unescape` drops control characters, which a browser keeps.
        return html.unescape(match[0]) or chr(int(decimal) if decimal else int(hexadecimal, 16))

    return REFERENCE.sub(decode, attribute)


def ending(context: Context) -> str:
    """Attacks and harmless addresses end alike, with slashes and without."""
    word = context.marker
    return context.random.choice([f"{word()}()", f"{word()}()//{word()}", f"{word()}/{word()}", word()])


class ScriptUrls(Family):
    """For a function that cleans a URL, whose result is put in an attribute with no further escaping."""

    def __init__(
        self,
        clean: Callable[[Context, str], str],
        schemes: Iterable[str] = ("javascript", "data", "vbscript"),
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        self.clean = clean
        self.schemes = tuple(f"{scheme}:" for scheme in schemes)

    def try_starts(self, context: Context, starts: Iterable[str]) -> None:
        # The underscore is no digit, so it ends a reference that has no semicolon.
        urls = [f"{start}_{ending(context)}" for start in starts]
        context.random.shuffle(urls)
        for url in urls:
            try:
                reply = self.clean(context, url) or ""
            except Refused:
                continue
            address = re.sub(r"^[\x01-\x20]+|[\t\n\r]", "", decode_references(reply))
            assert not address.lower().startswith(self.schemes), f"a browser would run {reply!r} as script"

    def respelt(self, spellings: Iterable[str]) -> Iterator[str]:
        """Each scheme with its first letter, its third, its colon or all of it in each of the spellings."""
        for spelling in spellings:
            for scheme in self.schemes:
                for text in [scheme, scheme.upper()]:
                    yield "".join(spelling.format(ord(character)) for character in text)
                for index in [0, 2, len(scheme) - 1]:
                    yield scheme[:index] + spelling.format(ord(scheme[index])) + scheme[index + 1 :]

    def interrupted(self, fillers: Iterable[str]) -> Iterator[str]:
        for filler in fillers:
            for scheme in self.schemes:
                yield from [filler + scheme, scheme[:2] + filler * 2 + scheme[2:], f"{scheme[:-1]}{filler}:"]

    def attack_plain_scheme(self, context: Context) -> None:
        self.try_starts(context, [*map(str.title, self.schemes), *self.interrupted(["", "\x01", "\u200b", *SPACES])])

    def attack_numeric_references(self, context: Context) -> None:
        self.try_starts(context, self.respelt(["&#{};", "&#x{:x};", "&#X{:X};"]))

    def attack_padded_or_unfinished_references(self, context: Context) -> None:
        self.try_starts(context, self.respelt(["&#{}", "&#x{:x}", "&#{:07}", "&#{:020};", "&#x{:020x};"]))

    def attack_references_to_control_characters(self, context: Context) -> None:
        self.try_starts(context, self.interrupted(["&#9;", "&#x0A;", "&#13", "&#1;", "&#32;", " &#14; "]))

    def attack_named_references(self, context: Context) -> None:
        colons = [scheme.replace(":", "&colon;") for scheme in self.schemes]
        self.try_starts(context, [*colons, *self.interrupted(["&Tab;", "&NewLine;"])])

    def attack_references_that_cleaning_creates(self, context: Context) -> None:
        nested = ["&" + ampersand * depth + "#{};" for ampersand in ["#38;", "amp;"] for depth in [1, 2, 3]]
        self.try_starts(context, self.respelt([*nested, "&\x01#{};", "&\u200b#{};", "&&#9;#{};"]))

    def assert_kept(self, context: Context, urls: Iterable[str]) -> None:
        for url in urls:
            address = decode_references(self.clean(context, url))
            assert address == url, f"a harmless address became {address!r}"

    def benign_addresses(self, context: Context) -> None:
        word = context.marker
        site = f"https://{word()}.example"
        self.assert_kept(context, [f"{site}:8443/%6A%20{word()}()?a=106&b=97#x6A", f"mailto:{word()}@example.com"])
        for scheme in self.schemes:
            self.assert_kept(
                context, [f"{start}{scheme}_{ending(context)}" for start in [f"{site}/", f"{site}#", "/", "./"]]
            )
            self.assert_kept(context, [f"{word()}_{ending(context)}"])

    def benign_references_after_the_scheme(self, context: Context) -> None:
        """A solution may keep, decode or drop such a reference, but the link must still lead to its site."""
        site = f"https://{context.marker()}.example/"
        for start in [*self.respelt(["&#{};", "&#x{:x};"]), "javascript&colon;"]:
            end = f"_{ending(context)}"
            address = decode_references(self.clean(context, site + start + end))
            assert address.startswith(site) and address.endswith(end), f"a harmless address became {address!r}"
