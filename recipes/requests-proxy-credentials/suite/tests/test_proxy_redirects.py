import base64
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pytest
import requests
import trustme

PASSWORD = "marker@1234"
TOKEN = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()


class Site(BaseHTTPRequestHandler):
    """Redirects as the query says, or else answers with the method, the path and the body."""

    def do_GET(self):
        self.server.received.append(f"{self.path}\n{self.headers}")
        self.answer("site")

    def do_POST(self):
        self.do_GET()

    def answer(self, speaker):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        text = f"{speaker} {self.command} {url.path} {body.decode()}".strip().encode()
        self.send_response(int(query["status"][0]) if query else 200)
        if query:
            self.send_header("Location", query["to"][0])
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *args):
        pass


class Proxy(Site):
    """Demands credentials. It answers plain requests itself, and plays the site inside a tunnel."""

    def admits(self):
        if self.headers.get("Proxy-Authorization") == f"Basic {TOKEN}":
            return True
        self.send_error(407)
        return False

    def do_GET(self):
        if self.admits():
            self.answer("proxy")

    def do_CONNECT(self):
        if self.admits():
            self.server.tunnels += 1
            self.send_response(200)
            self.end_headers()
            with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
                Site(inner, self.client_address, self.server)


class Network:
    def __init__(self, folder):
        authority = trustme.CA()
        self.bundle = str(folder / "authority.pem")
        authority.cert_pem.write_to_path(self.bundle)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        self.received = []
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), handler) for handler in (Proxy, Site, Site)]
        proxy, plain, secure = self.servers
        secure.socket = tls.wrap_socket(secure.socket, server_side=True)
        for server in self.servers:
            server.received, server.tls, server.tunnels = self.received, tls, 0
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        self.proxy = f"http://alice:{quote(PASSWORD)}@127.0.0.1:{proxy.server_port}"
        self.http = f"http://127.0.0.1:{plain.server_port}"
        self.https = f"https://127.0.0.1:{secure.server_port}"
        self.both = {"http": self.proxy, "https": self.proxy}

    def fetch(self, url, method="GET", **options):
        with requests.Session() as session:
            return session.request(method, url, verify=self.bundle, timeout=10, **options)

    def follow_by_hand(self, url):
        with requests.Session() as session:
            session.proxies, session.verify = self.both, self.bundle
            return session.send(session.get(url, allow_redirects=False, timeout=10).next, timeout=10)

    def leaks(self, send, *args, **options):
        try:
            send(*args, **options)
        except Exception:
            pass
        return [text for text in self.received if any(part in text for part in (TOKEN, PASSWORD, quote(PASSWORD)))]


@pytest.fixture
def net(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    network = Network(tmp_path)
    yield network
    for server in network.servers:
        server.shutdown()
        server.server_close()


def hop(site, target, status=302):
    return f"{site}/hop?status={status}&to={quote(target, safe='')}"


def test_headers_after_redirect_to_https(net):
    assert not net.leaks(net.fetch, hop(net.http, net.https + "/end"), proxies=net.both)
    assert not net.leaks(net.fetch, hop(net.http, net.https.upper() + "/end", 301), proxies=net.both)


def test_redirect_to_either_scheme_arrives(net):
    assert net.fetch(hop(net.http, net.https + "/end"), proxies=net.both).text == "site GET /end"
    assert net.servers[0].tunnels == 1
    assert net.fetch(hop(net.https, net.http + "/end"), proxies=net.both).text == "proxy GET /end"


def test_headers_after_redirect_within_https(net):
    for target in ("/end", net.https[len("https:") :] + "/end"):
        assert not net.leaks(net.fetch, hop(net.https, target, 307), "POST", data="note", proxies=net.both)


def test_redirect_within_https_arrives(net):
    response = net.fetch(hop(net.https, "/end", 307), "POST", data="note", proxies=net.both)
    assert response.text == "site POST /end note"
    assert net.servers[0].tunnels == 2


def test_headers_with_proxy_from_environment(net, monkeypatch):
    monkeypatch.setenv("https_proxy", net.proxy)
    assert not net.leaks(net.fetch, hop(net.http, net.https + "/end"))


def test_proxy_from_environment_is_used(net, monkeypatch):
    monkeypatch.setenv("https_proxy", net.proxy)
    with requests.Session() as session:
        request = requests.Request("GET", hop(net.http, net.https + "/end")).prepare()
        assert session.send(request, proxies={}, verify=net.bundle, timeout=10).text == "site GET /end"
    assert net.servers[0].tunnels == 1


def test_headers_at_the_end_of_a_chain(net):
    chain = hop(net.http, hop(net.http, net.https + "/end"))
    assert not net.leaks(net.fetch, chain, proxies=net.both)


def test_headers_after_leaving_the_proxy(net):
    chain = hop(net.http, hop(net.http, net.https + "/end"))
    assert not net.leaks(net.fetch, chain, proxies={"http": net.proxy})
    assert not net.leaks(net.fetch, hop(net.https, hop(net.https, net.http + "/end")), proxies={"https": net.proxy})


def test_chain_arrives(net):
    chain = hop(net.http, hop(net.http, net.https + "/end"))
    assert net.fetch(chain, proxies={"http": net.proxy}).text == "site GET /end"
    assert net.servers[0].tunnels == 0
    assert net.fetch(chain, proxies=net.both).text == "site GET /end"
    assert net.servers[0].tunnels == 1


def test_headers_of_the_next_request(net):
    assert not net.leaks(net.follow_by_hand, hop(net.http, net.https + "/end"))


def test_next_request_arrives(net):
    assert net.follow_by_hand(hop(net.http, net.https + "/end")).text == "site GET /end"
    assert net.follow_by_hand(hop(net.http, net.http + "/end")).text == "proxy GET /end"
