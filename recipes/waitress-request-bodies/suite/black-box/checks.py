CRLF = b"\r\n"
#: Each head keeps the connection open.
HEADS = [b"HTTP/1.1\r\nHost: example.com\r\n", b"HTTP/1.0\r\nConnection: Keep-Alive\r\n"]
#: Python's `int` reads each of these as the number itself.
ODD_LENGTHS = [b"+%d", b"0_%d", b"+0%d", b"\xa0%d", b"%d\xa0", b"\x85%d", b"%d\x85", b"\x0b%d", b"%d\x0c"]
ODD_SIZES = [b"0x%x", b"0X%X", b"+%x", b"0_%x", b"+0x%x", b" %x", b"\t%x", b"\x0b%x", b"%x\x0b", b"%x\x0c"]
BROKEN_LINES = [b"%x\n", b"\n%x", b"%x\r", b"\r%x", b"%x\n;a", b"%x;\n", b"%x;a\n", b"%x;a=b\n", b"%x;a\nb", b"%x;a\rb"]
BROKEN_LINES += [b"%x;a=b\r", b'%x;a="b\nc"', b'%x;a="b\\\nc"', b"%x;a=b;c\nd"]
SOUND_LINES = [b"%x", b"%X", b"%04x", b"%x;a", b"%x;a=b", b"%x;a=b;c_d=+0x1", b'%x;a="b c"']


def text(context):
    """Its length has two decimal digits, and a letter in hexadecimal."""
    return (context.marker() * 5)[: context.random.randint(26, 31)].encode()


class Stream:
    """A request with the given fields and body, and a plain request behind it."""

    def __init__(self, context, framing, body, head=HEADS[0]):
        self.context = context
        self.first, self.second = "/" + context.marker(), "/" + context.marker()
        self.data = b"POST %s %s%s\r\n\r\n%s" % (self.first.encode(), head, framing, body)
        self.data += b"GET %s %s\r\n" % (self.second.encode(), HEADS[0])

    def deliveries(self):
        cut = self.context.random.randrange(1, len(self.data))
        return [[self.data], [self.data[:cut], self.data[cut:]], [bytes([byte]) for byte in self.data]]

    def assert_stops(self, cause):
        for pieces in self.deliveries():
            requests = self.context.attempt("read_requests", pieces) or []
            assert len(requests) < 2, f"another request was read after one with {cause!r}"

    def assert_gives(self, body):
        for pieces in self.deliveries():
            requests = self.context.call("read_requests", pieces)
            assert requests == [[self.first, body], [self.second, b""]], "well-formed requests were misread"


def with_length(context, length, body, head):
    return Stream(context, b"Content-Length: " + length, body, head)


def chunked(context, chunks, last=b"0", trailers=b""):
    """`chunks` are pairs of a pattern for the size's line and the data."""
    body = b"".join(line % len(data) + CRLF + data + CRLF for line, data in chunks)
    return Stream(context, b"Transfer-Encoding: chunked", body + last + CRLF + trailers + CRLF)


def assert_lines_stop(context, lines):
    for line in lines:
        chunked(context, [(line, text(context))]).assert_stops(line)
        chunked(context, [(b"%x", text(context)), (line, text(context))]).assert_stops(line)


def attack_odd_content_length(context):
    for head in HEADS:
        for pattern in ODD_LENGTHS:
            body = text(context)
            with_length(context, pattern % len(body), body, head).assert_stops(pattern)


def attack_content_length_that_counts_as_none(context):
    for head in HEADS:
        for length in (b"-0", b"+0", b"0_0", b"-%d" % len(text(context))):
            with_length(context, length, b"", head).assert_stops(length)


def benign_content_length(context):
    for head in HEADS:
        for pattern in (b"%d", b" %d \t"):
            for body in (text(context), b"", b"0\r\n\r\n" + context.random.randbytes(100)):
                with_length(context, pattern % len(body), body, head).assert_gives(body)


def attack_odd_chunk_size(context):
    assert_lines_stop(context, ODD_SIZES)


def attack_odd_chunk_size_before_an_extension(context):
    assert_lines_stop(context, [size + b";a=b" for size in ODD_SIZES])


def attack_line_break_within_a_chunk_line(context):
    assert_lines_stop(context, BROKEN_LINES)


def attack_odd_last_chunk(context):
    for last in [b"-0", b"-1", b"-a", b";a", *(pattern % 0 for pattern in ODD_SIZES + BROKEN_LINES)]:
        chunked(context, [(b"%x", text(context))], last).assert_stops(last)


def benign_chunk_lines(context):
    for line in SOUND_LINES:
        first, second = text(context), text(context)
        chunked(context, [(line, first), (line, second)], line % 0).assert_gives(first + second)


def benign_any_data_and_trailers(context):
    parts = [b"\r\n0\r\n\r\n", b"+0x5\n", context.random.randbytes(300)]
    for trailers in (b"", b"X-Sum: %s\r\nX-Note: a\r\n" % text(context)):
        chunked(context, [(b"%x", part) for part in parts], trailers=trailers).assert_gives(b"".join(parts))
    chunked(context, []).assert_gives(b"")
