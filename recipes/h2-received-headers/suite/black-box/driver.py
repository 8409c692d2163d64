import h2.config
import h2.connection
import hpack
from hyperframe.frame import HeadersFrame, PushPromiseFrame, SettingsFrame

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
REQUEST = [(b":method", b"POST"), (b":scheme", b"https"), (b":authority", b"example.com"), (b":path", b"/")]


def receive(kind, headers, options):
    """Has a peer send one header block, and returns the headers that the application is given for it."""
    is_client = kind not in ("request", "request trailers")
    connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=is_client, **options))
    connection.initiate_connection()
    connection.receive_data((b"" if is_client else PREFACE) + SettingsFrame(0).serialize())
    encoder = hpack.Encoder()

    def deliver(frame, block, *flags):
        frame.data = encoder.encode([tuple(header) for header in block])
        for flag in ("END_HEADERS", *flags):
            frame.flags.add(flag)
        return connection.receive_data(frame.serialize())

    if is_client:
        connection.send_headers(1, REQUEST, end_stream=True)
    if kind.endswith("trailers"):
        deliver(HeadersFrame(1), [(b":status", b"200")] if is_client else REQUEST)
        events = deliver(HeadersFrame(1), headers, "END_STREAM")
    elif kind == "push":
        events = deliver(PushPromiseFrame(1, promised_stream_id=2), headers)
    else:
        events = deliver(HeadersFrame(1), headers)
    return [
        [part.encode() if isinstance(part, str) else bytes(part) for part in header]
        for event in events
        for header in getattr(event, "headers", None) or []
    ]
