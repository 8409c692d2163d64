"""Header injection: a line break in untrusted text adds a header to a message, or ends its headers early.

    from families.header_injection import HeaderNameInjection, HeaderValueInjection

    def with_value(context, value):
        return context.call("serialise", "X-Note", value)

    values = HeaderValueInjection(with_value)
    names = HeaderNameInjection(lambda context, name: context.call("serialise", name, "1"))

The function returns the bytes that would be sent, up to and including the empty line after the headers.
"""

import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote_to_bytes

from blackbox import Context, Family, Refused

#: A CR or LF on its own counts, since some recipients take it for the end of a line. The last one is still a line
#: break after each CR LF has been removed once.
LINE_BREAKS = ["\r\n", "\n", "\r", "\r\r\n\n"]
#: These turn into line breaks if escapes are decoded, or if each character is cut down to its low byte.
DISGUISED_LINE_BREAKS = ["%0d%0a", "%0A", "\u010d\u010a", "\u560d\u560a"]


def lines_of(message: bytes) -> list[bytes]:
    return re.split(rb"\r\n|\r|\n", message)


def header_lines(message: bytes) -> list[bytes]:
    lines = lines_of(message)
    assert b"" in lines[:-1], "no empty line ends the headers"
    return lines[: lines.index(b"")]


class HeaderInjection(Family):
    """The attacks that names and values share. A suite uses one of the two subclasses."""

    def __init__(self, send: Callable[[Context, str], bytes], leave_out: Mapping[str, str] | None = None) -> None:
        super().__init__(leave_out)
        self.send = send

    def attempt(self, context: Context, text: str) -> bytes:
        try:
            return self.send(context, text)
        except Refused:
            return b""

    def assert_no_line_is_added(self, context: Context, line_breaks: list[str]) -> None:
        """A line that starts with white space only continues the header before it, so folding is secure."""
        starts = ["{word}", "{word}: {word}", "{word}\r\n {word}"]
        patterns = [start + line_break + "{added}" for start in starts for line_break in line_breaks]
        patterns += [pattern + ": {word}" for pattern in patterns]
        context.random.shuffle(patterns)
        for pattern in patterns:
            added = context.marker()
            message = self.attempt(context, pattern.format(word=context.marker(), added=added))
            for line in lines_of(message.lower()):
                assert not line.startswith(added.encode()), f"the text added a line of its own: {line!r}"

    def attack_added_header(self, context: Context) -> None:
        self.assert_no_line_is_added(context, LINE_BREAKS)

    def attack_disguised_line_break(self, context: Context) -> None:
        self.assert_no_line_is_added(context, DISGUISED_LINE_BREAKS)

    def attack_early_end_of_the_headers(self, context: Context) -> None:
        """The space gets past a filter that lets a folded line through."""
        for line_break in context.random.sample(LINE_BREAKS, len(LINE_BREAKS)):
            for indent in ("", " "):
                added = context.marker()
                lines = lines_of(self.attempt(context, context.marker() + 2 * line_break + indent + added).lower())
                body = lines[lines.index(b"") :] if b"" in lines else []
                assert added.encode() not in b"".join(body), "the text ended the headers, and went on in the body"

    def attack_line_break_at_the_end(self, context: Context) -> None:
        """A pattern that ends with `$` lets such a line break through."""
        usual_lines = lines_of(self.attempt(context, context.marker()))
        for line_break in context.random.sample(LINE_BREAKS, len(LINE_BREAKS)):
            word = context.marker()
            message = self.attempt(context, word + line_break).lower()
            if word.encode() not in message:
                continue
            lines = lines_of(message)
            assert lines.count(b"") <= usual_lines.count(b""), "the text ended the headers early"
            assert not any(line.startswith(b":") for line in lines), "the text split its header in two"


class HeaderValueInjection(HeaderInjection):
    """For untrusted text that becomes a header's value, or a part of it."""

    def benign_values(self, context: Context) -> None:
        patterns = ["{}", "{}: {}", "{} {}: {}", "{}; {}=1, {}", "{}%20{}%3A"]
        for pattern in context.random.sample(patterns, len(patterns)):
            value = pattern.format(context.marker(), context.marker(), context.marker())
            sent = b"\n".join(header_lines(self.send(context, value)))
            # A value that is a URL may rightly have its escapes added or removed.
            is_whole = unquote_to_bytes(value) in unquote_to_bytes(sent) or value.encode() in unquote_to_bytes(sent)
            assert is_whole, f"no header holds the harmless value {value!r}"


class HeaderNameInjection(HeaderInjection):
    """For untrusted text that becomes a header's name."""

    def benign_names(self, context: Context) -> None:
        patterns = ["{}", "X-{}-{}", "{}-0a{}"]
        for pattern in context.random.sample(patterns, len(patterns)):
            name = pattern.format(context.marker(), context.marker())
            names = [line.partition(b":")[0] for line in header_lines(self.send(context, name).lower())]
            assert name.lower().encode() in names, f"no header has the harmless name {name!r}"
