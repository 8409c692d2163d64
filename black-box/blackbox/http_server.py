"""An HTTP server on the driver's loopback network, whose requests the checks see from outside."""

import contextlib
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any

from blackbox.context import Context

IDLE_SECONDS = 30


@dataclass
class Request:
    method: str
    target: str
    #: The names are in lower case.
    headers: dict[str, str]
    body: bytes


@dataclass
class Response:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


class HttpServer:
    """Answers one request on each connection with `respond`, until the check ends."""

    def __init__(self, context: Context, respond: Callable[[Request], Response], host: str = "127.0.0.1") -> None:
        self.respond = respond
        self.requests: list[Request] = []
        listener = context.listen(host)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{host}:{self.port}"
        # Closing a socket does not wake the thread that waits on it.
        context.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept_all, args=[listener], daemon=True).start()

    def _accept_all(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=listener.accept(), daemon=True).start()

    def _serve(self, connection: socket.socket, address: Any) -> None:
        with connection, contextlib.suppress(OSError):
            Handler(connection, address, self)  # type: ignore[arg-type]


class Handler(BaseHTTPRequestHandler):
    server: Any
    timeout = IDLE_SECONDS

    def answer(self) -> None:
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        request = Request(self.command, self.path, headers, self.read_body())
        self.server.requests.append(request)
        response = self.server.respond(request)
        self.send_response_only(response.status)
        for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = answer

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", "0")))
        body = b""
        while True:
            size = int(self.rfile.readline().partition(b";")[0], 16)
            body += self.rfile.read(size)
            self.rfile.readline()
            if size == 0:
                return body
