from waitress.adjustments import Adjustments
from waitress.parser import HTTPRequestParser

ADJUSTMENTS = Adjustments()


def read_requests(pieces):
    """Reads a connection as the server does, up to the first request after which it would be closed."""
    requests = []
    parser = HTTPRequestParser(ADJUSTMENTS)
    for data in pieces:
        while data:
            data = data[parser.received(data) :]
            if not parser.completed:
                continue
            if parser.error:
                return requests
            if not parser.empty:
                requests.append([parser.path, parser.get_body_stream().read()])
            if parser.connection_close:
                return requests
            parser = HTTPRequestParser(ADJUSTMENTS)
    return requests
