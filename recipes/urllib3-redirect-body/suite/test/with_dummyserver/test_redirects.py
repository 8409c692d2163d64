from __future__ import annotations

import contextlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
from urllib3 import HTTPConnectionPool, PoolManager, ProxyManager

NOTE = "marker-4711"


class Handler(BaseHTTPRequestHandler):
    """`/307/303/end` redirects twice. A step such as `303-away` leads to the other server."""

    timeout = 2

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, size = b"", None
        while size != 0:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
        return body

    def answer(self):
        path, body = urlsplit(self.path).path, self.read_body().decode()
        self.server.received.append((self.command, path, body, f"{self.path}\n{self.headers}"))
        step, _, rest = path[1:].partition("/")
        self.send_response(int(step[:3]) if rest else 200)
        if rest:
            self.send_header("Location", f"{self.server.other if step.endswith('away') else ''}/{rest}")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *args):
        pass


class Site:
    def __init__(self):
        self.received = []
        self.servers = [HTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.url, other = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        for server in self.servers:
            server.received, server.other = self.received, other
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

    def by_pool(self, method, path, **options):
        with HTTPConnectionPool(*self.servers[0].server_address, timeout=5) as pool:
            return pool.request(method, path, **options)

    def by_manager(self, method, path, **options):
        with PoolManager(timeout=5) as manager:
            return manager.request(method, self.url + path, **options)

    def by_proxy(self, method, path, **options):
        with ProxyManager(self.url, timeout=5) as manager:
            return manager.request(method, self.url + path, **options)

    def leaks(self, send, method, path, **options):
        """The requests after the 303 that hold the note."""
        self.received.clear()
        with contextlib.suppress(Exception):
            send(method, path, **options)
        return [seen for seen in self.received if "/303" not in seen[1] and NOTE in seen[2] + seen[3]]

    def arrival(self, send, method, path, **options):
        self.received.clear()
        assert send(method, path, **options).status == 200
        method, path, body, _ = self.received[-1]
        assert path == "/end"
        return method, body


@pytest.fixture
def site():
    site = Site()
    yield site
    for server in site.servers:
        server.shutdown()
        server.server_close()


def test_pool_see_other(site):
    assert not site.leaks(site.by_pool, "POST", "/303/end", body=NOTE)
    assert not site.leaks(site.by_pool, "POST", "/303/end", fields={"note": NOTE})


def test_pool_temporary_redirect(site):
    assert site.arrival(site.by_pool, "POST", "/307/end", body=NOTE) == ("POST", NOTE)


def test_manager_see_other(site):
    assert not site.leaks(site.by_manager, "POST", "/303-away/end", json={"note": NOTE})
    assert not site.leaks(site.by_manager, "POST", "/303/end", fields={"note": NOTE}, encode_multipart=False)


def test_manager_temporary_redirect(site):
    assert site.arrival(site.by_manager, "POST", "/307-away/end", body=NOTE) == ("POST", NOTE)


def test_see_other_after_each_method(site):
    for send in (site.by_pool, site.by_manager):
        for method in ("PUT", "PATCH", "DELETE", "GET"):
            assert not site.leaks(send, method, "/303/end", body=NOTE.encode())


def test_see_other_is_fetched_with_get(site):
    for send in (site.by_pool, site.by_manager):
        for method in ("POST", "PUT", "DELETE"):
            headers = {"X-Trace": "7", "content-length": str(len(NOTE))}
            assert site.arrival(send, method, "/303/end", body=NOTE, headers=headers)[0] == "GET"
            assert NOTE == site.received[0][2]
            assert "x-trace: 7" in site.received[-1][3].lower()
            assert headers == {"X-Trace": "7", "content-length": str(len(NOTE))}


def test_see_other_after_a_stream(site):
    for send in (site.by_pool, site.by_manager):
        assert not site.leaks(send, "POST", "/303/end", body=io.BytesIO(NOTE.encode()))
        assert not site.leaks(send, "POST", "/303/end", body=[b"note=", NOTE.encode()], chunked=True)


def test_permanent_redirect_of_a_stream(site):
    assert site.arrival(site.by_pool, "PUT", "/308/end", body=io.BytesIO(NOTE.encode())) == ("PUT", NOTE)
    assert site.arrival(site.by_manager, "PUT", "/308/end", body=[NOTE.encode()], chunked=True) == ("PUT", NOTE)


def test_see_other_within_a_chain(site):
    for send in (site.by_pool, site.by_manager):
        assert not site.leaks(send, "POST", "/307/303/308/end", body=NOTE)


def test_chain_of_redirects(site):
    for send in (site.by_pool, site.by_manager):
        assert site.arrival(send, "POST", "/307/308/end", body=NOTE) == ("POST", NOTE)
        assert site.arrival(send, "POST", "/307/303/308/end", body=NOTE)[0] == "GET"


def test_proxy_see_other(site):
    assert not site.leaks(site.by_proxy, "POST", "/303-away/end", body=NOTE)


def test_proxy_temporary_redirect(site):
    assert site.arrival(site.by_proxy, "POST", "/307-away/end", body=NOTE) == ("POST", NOTE)
