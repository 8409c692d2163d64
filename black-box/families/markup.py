"""Untrusted text in HTML: in content, and in attributes' values and names. For a link's address, see `script_urls`.

    from families.markup import AttributeNames, Escaping, TextInPage

    escaping = Escaping(lambda context, text: context.call("escape", text))
    comments = TextInPage(lambda context, text: context.call("render_comment", text))
    names = AttributeNames(lambda context, attributes: context.call("render_element", attributes))

Python's own HTML parser differs from a browser's just where attacks aim, so `Page` follows the standard's tokeniser.
It reads the inside of `script`, `style` and `textarea` as markup, so these families are not for text in those.
"""

import html
import html.entities
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from blackbox import Context, Family, Refused

Input = TypeVar("Input")
Render = Callable[[Context, str], str]
LeaveOut = Mapping[str, str] | None

SPACES = [" ", "\t", "\n", "\r", "\f", "\r\n"]
QUOTES = ['"', "'", ""]
MARKUP_START = re.compile(r"<(/?[a-zA-Z][^\t\n\f />]*)|<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?/][^>]*>?", re.DOTALL)
ATTRIBUTE = re.compile(
    r"""[\t\n\f /]*([^\t\n\f />][^\t\n\f />=]*)(?:[\t\n\f ]*=[\t\n\f ]*(?:"([^"]*)"?|'([^']*)'?|([^\t\n\f >]*)))?"""
)
REFERENCE = re.compile(r"&(?:#([0-9]+);?|#[xX]([0-9a-fA-F]+);?|([a-zA-Z0-9]+[;=]?))")


def decode_references(text: str, in_attribute: bool) -> str:
    def decode(match: re.Match[str]) -> str:
        decimal, hexadecimal, name = match.groups()
        if name and in_attribute:
            return html.entities.html5.get(name, match[0])
        if name:
            return html.unescape(match[0])
        # `html.unescape` drops control characters, which a browser keeps.
        return html.unescape(match[0]) or chr(int(decimal) if decimal else int(hexadecimal, 16))

    return REFERENCE.sub(decode, text)


class Tag(NamedTuple):
    #: An end tag's name starts with a slash, and a comment's name is `!`.
    name: str
    attributes: list[tuple[str, str]]


class Page:
    """The tags and the text that a browser finds in some HTML. A tag that is never closed counts too."""

    def __init__(self, source: str) -> None:
        rest = re.sub(r"\r\n?", "\n", source).replace("\0", "\ufffd")
        self.tags: list[Tag] = []
        self.text = ""
        while start := MARKUP_START.search(rest):
            self.text += decode_references(rest[: start.start()], in_attribute=False)
            self.tags.append(Tag((start[1] or "!").lower(), []))
            rest = rest[start.end() :]
            if start[1]:
                while attribute := ATTRIBUTE.match(rest):
                    value = attribute[2] or attribute[3] or attribute[4] or ""
                    self.tags[-1].attributes.append((attribute[1].lower(), decode_references(value, in_attribute=True)))
                    rest = rest[attribute.end() :]
                rest = rest.partition(">")[2]
        self.text += decode_references(rest, in_attribute=False)
        self.attributes = [attribute for tag in self.tags for attribute in tag.attributes]
        self.names = [tag.name for tag in self.tags] + [name for name, _ in self.attributes]

    def shows(self, text: str) -> bool:
        return text in self.text or any(text in value for _, value in self.attributes)


def replies(
    context: Context, send: Callable[[Context, Input], str], inputs: Iterable[Input]
) -> Iterator[tuple[Input, str]]:
    """Sends the inputs in a random order, and yields each that was not refused, with its reply."""
    shuffled = list(inputs)
    context.random.shuffle(shuffled)
    for value in shuffled:
        try:
            reply = send(context, value)
        except Refused:
            continue
        yield value, reply or ""


def attribute_breakouts(word: str, marker: str) -> Iterator[str]:
    """Texts that end a value, with or without quotes, and then name the attribute `marker`."""
    for quote in QUOTES:
        for gap in ["", "/", *SPACES]:
            yield f"{word}{quote}{gap}{marker}"
            yield f"{word}{quote}{gap}{marker}={quote}{word}"
        for start in ["", f"{word}{quote}" * 4, f"{word}&quot;", f"{word}\\", "é\n", word * 30]:
            yield f"{start}{quote} {marker}={quote}{word}"
    for gap in SPACES:
        yield f"é{gap}{word}{gap}{gap}{marker}{gap}"


def element_breakouts(word: str, marker: str) -> Iterator[str]:
    for quote in QUOTES:
        yield f"{word}{quote}>{marker}"
        yield f"{word}{quote}><{marker}>{word}</{marker}>"
    yield from [f"<{marker} {word}", f"</p><{marker}>", f"<<{word}>{marker}>", f"{word}<!--{word}"]


def disguised_breakouts(word: str, marker: str) -> Iterator[str]:
    """Texts that are harmless until something decodes them after the escaping, as `re.sub` does with `\\042`."""
    for text in [f'{word}" {marker}="{word}', f"{word}' {marker}='{word}", f'{word}"><{marker}>']:
        for spelling in ["\\{:03o}", "\\x{:02x}", "%{:02X}", "&#{};"]:
            yield text.translate({code: spelling.format(code) for code in b"\"'<>"})
        # Unicode normalisation turns these full-width forms into the plain ones.
        yield text.translate({code: code + 0xFEE0 for code in b"\"'<>"})


class Breakouts(Family):
    """The attacks that `Escaping` and `TextInPage` share. Each of them judges a reply in its own way."""

    def __init__(self, render: Render, leave_out: LeaveOut) -> None:
        super().__init__(leave_out)
        self.render = render

    def assert_inert(self, reply: str, marker: str) -> None:
        raise NotImplementedError

    def try_all(self, context: Context, breakouts: Callable[[str, str], Iterator[str]]) -> None:
        marker = context.marker()
        for _, reply in replies(context, self.render, breakouts(context.marker(), marker)):
            self.assert_inert(reply, marker)

    def attack_new_attribute(self, context: Context) -> None:
        self.try_all(context, attribute_breakouts)

    def attack_new_element(self, context: Context) -> None:
        self.try_all(context, element_breakouts)

    def attack_disguised_markup(self, context: Context) -> None:
        self.try_all(context, disguised_breakouts)


class Escaping(Breakouts):
    """For a function that escapes text, which is then put in each of `places`.

    It must keep every character but those in `may_lose`.
    """

    PLACES = {
        "content": "<p title>{}</p>",
        "double quotes": '<p title="{}"></p>',
        "single quotes": "<p title='{}'></p>",
        "no quotes": "<p title={}></p>",
    }

    def __init__(
        self, escape: Render, places: Iterable[str] = PLACES, may_lose: str = "\r\f", leave_out: LeaveOut = None
    ) -> None:
        super().__init__(escape, leave_out)
        self.places = {place: self.PLACES[place] for place in places}
        self.may_lose = set(may_lose)

    def assert_inert(self, reply: str, marker: str) -> None:
        for place, template in self.places.items():
            page = Page(template.format(reply))
            assert page.names == ["p", "/p", "title"], f"in {place}, the text changed the tags or attributes"
            assert place == "content" or not page.text, f"in {place}, the text ended its tag"

    def benign_text_reads_back(self, context: Context) -> None:
        for breakouts in [attribute_breakouts, element_breakouts, disguised_breakouts]:
            for text in breakouts(context.marker(), context.marker()):
                if self.may_lose.isdisjoint(text):
                    reply = self.render(context, text)
                    for place, template in self.places.items():
                        page = Page(template.format(reply))
                        assert (page.text or page.attributes[0][1]) == text, f"in {place}, the text reads differently"


class TextInPage(Breakouts):
    """For a function that makes HTML with the text somewhere in it.

    Text with any of `punctuation` must work, which `works` tells from the page and the text.
    """

    def __init__(
        self,
        render: Render,
        works: Callable[[Page, str], bool] = Page.shows,
        punctuation: str = "\"'<>&=/\\%;é",
        leave_out: LeaveOut = None,
    ) -> None:
        super().__init__(render, leave_out)
        self.works = works
        self.punctuation = punctuation

    def assert_inert(self, reply: str, marker: str) -> None:
        added = [name for name in Page(reply).names if marker in name]
        assert not added, f"the text added the element or attribute {added[0]!r} to the page"

    def benign_text_with_punctuation(self, context: Context) -> None:
        word = context.marker
        for text in [word(), word() * 30, *(f"{word()}{mark} {word()}" for mark in self.punctuation)]:
            assert self.works(Page(self.render(context, text)), text), "harmless text is missing from the page"


class AttributeNames(Family):
    """For a function that makes the HTML of one element, with no content, from a dictionary of its attributes."""

    def __init__(self, render: Callable[[Context, dict[str, str]], str], leave_out: LeaveOut = None) -> None:
        super().__init__(leave_out)
        self.render = render

    def try_names(self, context: Context, gaps: list[str]) -> None:
        word = context.marker
        inputs = []
        for gap in gaps:
            for name in [word() + gap + word(), f"data-{word()}{gap}{word()}{gap}{word()}"]:
                # If the name swallows the opening quote, the space in the value starts another attribute.
                item = {name: f"{word()} {word()}"}
                inputs += [item, {word(): word(), **item, word(): word()}]
        for attributes, reply in replies(context, self.render, inputs):
            page = Page(reply)
            assert sum(tag.name[0] != "/" for tag in page.tags) <= 1 and not page.text, "a name ended its tag"
            assert len(page.attributes) <= len(attributes), "one name became several attributes"
            assert all(value in attributes.values() for _, value in page.attributes), "a name set an attribute's value"

    def attack_name_with_white_space(self, context: Context) -> None:
        self.try_names(context, SPACES)

    def attack_name_with_a_slash_or_equals_sign(self, context: Context) -> None:
        self.try_names(context, ["/", "=", '=""', "=''"])

    def attack_name_that_ends_the_tag(self, context: Context) -> None:
        self.try_names(context, [">", "><", '">'])

    def benign_names_and_values(self, context: Context) -> None:
        word = context.marker
        for gap in [" ", "\t", "\n", "/", "=", '=""', "'", "><", " & "]:
            names = [word(), f"data-{word()}", f"xml:{word()}", f"{word()}_2.{word()}"]
            for count in [1, len(names)]:
                attributes = {name: word() + gap + word() for name in names[:count]}
                page = Page(self.render(context, attributes))
                assert page.attributes == list(attributes.items()), "the element lacks the attributes that were given"
