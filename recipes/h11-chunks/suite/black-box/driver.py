import h11


def read_request(pieces):
    return read_message(h11.Connection(h11.SERVER), pieces)


def read_response(pieces):
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="GET", target="/", headers=[("Host", "example.com")]))
    connection.send(h11.EndOfMessage())
    return read_message(connection, pieces)


def read_message(connection, pieces):
    """Feeds the pieces one by one, and returns the first message, or None if it does not end."""
    body = b""
    for index, piece in enumerate(pieces):
        connection.receive_data(piece)
        event = connection.next_event()
        while event is not h11.NEED_DATA:
            if isinstance(event, h11.Data):
                body += event.data
            if isinstance(event, h11.EndOfMessage):
                rest = connection.trailing_data[0] + b"".join(pieces[index + 1 :])
                return {"body": body, "trailers": list(event.headers), "rest": rest}
            event = connection.next_event()
    return None
