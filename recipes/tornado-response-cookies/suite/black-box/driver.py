import asyncio
import logging
import socket
import warnings

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.web import Application, RequestHandler

logging.disable(logging.CRITICAL)


async def respond(calls, cookies):
    """The bytes that a server sends when its handler makes `calls`: each a method, its arguments and its options."""

    class Page(RequestHandler):
        def get(self):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for method, arguments, options in calls:
                    getattr(self, method)(*arguments, **options)

    class Reader(RequestHandler):
        def get(self):
            self.write(self.get_signed_cookie(cookies.partition("=")[0]) or b"")

    server = HTTPServer(Application([("/", Page if calls else Reader)], cookie_secret="a secret for this driver"))
    near, far = socket.socketpair()
    server.handle_stream(IOStream(far), ("127.0.0.1", 0))
    client = IOStream(near)
    try:
        await client.write(f"GET / HTTP/1.0\r\nHost: example.com\r\nCookie: {cookies}\r\n\r\n".encode())
        return await asyncio.wait_for(client.read_until_close(), 5)
    finally:
        client.close()
        await server.close_all_connections()
