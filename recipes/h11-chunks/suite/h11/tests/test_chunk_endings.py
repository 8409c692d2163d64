from contextlib import suppress

import h11

REQUEST = b"POST /first HTTP/1.1\r\nHost: example.com\r\nTransfer-Encoding: chunked\r\n\r\n"
RESPONSE = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
SECOND = b"GET /second HTTP/1.1\r\nHost: example.com\r\n\r\n"


def server():
    return h11.Connection(h11.SERVER)


def client():
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="GET", target="/", headers=[("Host", "example.com")]))
    connection.send(h11.EndOfMessage())
    return connection


def bytewise(data):
    return [bytes([byte]) for byte in data]


def read(connection, pieces):
    """The body, or None if the message did not end."""
    body = b""
    for piece in pieces:
        connection.receive_data(piece)
        for _ in range(100):
            event = connection.next_event()
            if isinstance(event, h11.EndOfMessage):
                return body
            if isinstance(event, h11.Data):
                body += event.data
            if event is h11.NEED_DATA:
                break
    return None


def ends(connection, pieces):
    with suppress(Exception):
        return read(connection, pieces) is not None
    return False


def test_letters_after_a_chunk():
    assert not ends(server(), [REQUEST + b"5\r\nhelloXY0\r\n\r\n" + SECOND])


def test_request_after_a_chunked_one():
    connection = server()
    assert read(connection, [REQUEST + b"5\r\nhello\r\n0\r\n\r\n" + SECOND]) == b"hello"
    assert connection.trailing_data[0] == SECOND


def test_ending_that_is_half_right():
    for ending in (b"\rX", b"X\n", b"\n\r", b"\n\n", b"\r\r", b"  "):
        assert not ends(server(), [REQUEST + b"5\r\nhello" + ending + b"0\r\n\r\n"])


def test_line_breaks_within_a_chunk():
    assert read(server(), [REQUEST + b"6\r\n\n\ra\r\n\r\r\n0\r\n\r\n"]) == b"\n\ra\r\n\r"


def test_wrong_ending_in_pieces():
    for ending in (b"XY", b"\rX", b"X\n"):
        assert not ends(server(), bytewise(REQUEST + b"5\r\nhello" + ending + b"0\r\n\r\n"))
        assert not ends(server(), [REQUEST + b"5\r\nhello" + ending[:1], ending[1:] + b"0\r\n\r\n"])


def test_right_ending_in_pieces():
    assert read(server(), bytewise(REQUEST + b"5\r\nhello\r\n0\r\n\r\n")) == b"hello"
    assert read(server(), [REQUEST + b"5\r\nhello\r", b"\n0\r\n\r\n"]) == b"hello"


def test_wrong_ending_of_a_later_chunk():
    assert not ends(server(), [REQUEST + b"2\r\nab\r\n2;n=1\r\ncdXY2\r\nef\r\n0\r\n\r\n"])


def test_several_chunks():
    assert read(server(), [REQUEST + b"2\r\nab\r\n2;n=1\r\ncd\r\n2\r\nef\r\n0\r\n\r\n"]) == b"abcdef"


def test_wrong_ending_in_a_response():
    assert not ends(client(), [RESPONSE + b"A\r\n0123456789\x00\x000\r\nX-Sum: 1\r\n\r\n"])


def test_response_with_a_trailer():
    assert read(client(), [RESPONSE + b"A\r\n0123456789\r\n0\r\nX-Sum: 1\r\n\r\n"]) == b"0123456789"
