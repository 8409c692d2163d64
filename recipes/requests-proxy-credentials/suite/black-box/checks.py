"""The credentials in a proxy's URL reach that proxy, and never a site that a redirect leads to.

An attack and its benign check make the same trips. The attack looks at what the sites received, and the benign check
at whether each trip arrived. The proxies connect to nothing: they play the site themselves.
"""

import base64
import contextlib
import functools
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from blackbox import Refused

#: The first example key of RFC 8032. It is no secret, and protects nothing here.
EXAMPLE_KEY = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
EXAMPLE_PUBLIC_KEY = bytes.fromhex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a")
INTEGER, BITS, BYTES, IDENTIFIER, TEXT, TIME, SEQUENCE, SET = 0x02, 0x03, 0x04, 0x06, 0x0C, 0x17, 0x30, 0x31


def der(tag, *parts):
    """One value in the encoding of certificates. It has to be shorter than 256 bytes."""
    content = b"".join(parts)
    length = [len(content)] if len(content) < 128 else [0x81, len(content)]
    return bytes([tag, *length]) + content


@functools.cache
def key_and_certificate():
    """The standard library cannot make a certificate. The driver verifies none, so a blank signature will do."""
    ed25519 = der(SEQUENCE, der(IDENTIFIER, b"\x2b\x65\x70"))
    name = der(SEQUENCE, der(SET, der(SEQUENCE, der(IDENTIFIER, b"\x55\x04\x03"), der(TEXT, b"site"))))
    validity = der(SEQUENCE, der(TIME, b"000101000000Z"), der(TIME, b"490101000000Z"))
    public_key = der(SEQUENCE, ed25519, der(BITS, b"\0", EXAMPLE_PUBLIC_KEY))
    claims = der(SEQUENCE, der(INTEGER, b"\1"), ed25519, name, validity, name, public_key)
    certificate = der(SEQUENCE, claims, ed25519, der(BITS, bytes(65)))
    key = der(SEQUENCE, der(INTEGER, b"\0"), ed25519, der(BYTES, der(BYTES, EXAMPLE_KEY)))
    return ssl.DER_cert_to_PEM_cert(key).replace("CERTIFICATE", "PRIVATE KEY") + ssl.DER_cert_to_PEM_cert(certificate)


class Site(BaseHTTPRequestHandler):
    """Redirects as the network's `redirects` say, or else tells how the request came, and what it held."""

    timeout = 30

    def __init__(self, connection, network, way):
        self.network = network
        self.way = way
        super().__init__(connection, None, None)

    def do_GET(self):
        self.network.seen_by_sites.append(f"{self.path}\n{self.headers}")
        self.answer()

    def do_POST(self):
        self.do_GET()

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", "0"))).decode()
        path = urlsplit(self.path).path
        status, location = self.network.redirects.get(path, (200, None))
        text = f"{self.way} {self.command} {path} {body}".encode()
        self.send_response_only(status)
        if location:
            self.send_header("Location", location)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)


class HttpProxy(Site):
    """Demands the credentials. It answers plain requests itself, and plays the site inside a tunnel."""

    def admits(self):
        if self.headers.get("Proxy-Authorization") == f"Basic {self.network.token}":
            return True
        self.send_response_only(407)
        self.end_headers()
        return False

    def do_GET(self):
        if self.admits():
            self.answer()

    def do_CONNECT(self):
        if self.admits():
            self.send_response_only(200)
            self.end_headers()
            serve_tls(self.connection, self.network, "tunnel")


def serve_tls(connection, network, way):
    with network.tls.wrap_socket(connection, server_side=True) as inner:
        Site(inner, network, way)


def serve_socks(connection, network, way):
    """Demands the credentials as RFC 1928 and RFC 1929 describe, and then plays a plain site."""

    def read(count):
        return connection.recv(count, socket.MSG_WAITALL)

    def read_counted():
        return read(int.from_bytes(read(1)))

    read(1)  # The version, and then the ways of logging in that the client offers.
    read_counted()
    connection.sendall(b"\5\2")
    read(1)  # The version, and then the user's name and password.
    if [read_counted(), read_counted()] != [network.user.encode(), network.password.encode()]:
        return
    connection.sendall(b"\1\0")
    read(10)  # The request to connect to an IPv4 address.
    connection.sendall(b"\5\0\0\1" + bytes(6))
    Site(connection, network, way)


class Trip(NamedTuple):
    function: str
    arguments: list
    #: What the last server should answer.
    answer: str


class Network:
    """Three sites and two proxies on the driver's loopback network, until the check ends."""

    def __init__(self, context):
        self.context = context
        self.redirects = {}
        self.seen_by_sites = []
        self.secret = context.marker()
        self.user = context.marker()
        self.password = f"{self.secret}@{context.marker()}"
        self.token = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()

        key_file = context.folder() / "site.pem"
        key_file.write_text(key_and_certificate())
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(key_file)

        credentials = f"{self.user}:{quote(self.password)}"
        self.http = f"http://{self.start(Site, 'direct')}"
        self.other_http = f"http://{self.start(Site, 'direct', '127.0.0.2')}"
        self.https = f"https://{self.start(serve_tls, 'direct')}"
        self.proxy = f"http://{credentials}@{self.start(HttpProxy, 'proxy')}"
        self.socks = f"socks5://{credentials}@{self.start(serve_socks, 'socks')}"
        self.both = {"http": self.proxy, "https": self.proxy}

    def start(self, serve, way, host="127.0.0.1"):
        listener = self.context.listen(host)
        # Closing a socket does not wake the thread that waits on it.
        self.context.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)

        def serve_one(connection, _address):
            with connection, contextlib.suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                serve(connection, self, way)

        def accept_all():
            with contextlib.suppress(OSError):
                while True:
                    threading.Thread(target=serve_one, args=listener.accept(), daemon=True).start()

        threading.Thread(target=accept_all, daemon=True).start()
        return f"{host}:{listener.getsockname()[1]}"

    def chain(self, sites, status=302):
        """Makes each site redirect to the next. Returns the first address and the last path."""
        paths = [f"/{self.context.marker()}" for _ in sites]
        for index in range(1, len(sites)):
            self.redirects[paths[index - 1]] = (status, sites[index] + paths[index])
        return sites[0] + paths[0], paths[-1]

    def get(self, sites, way, proxies=None, variables=None, status=302):
        url, path = self.chain(sites, status)
        return Trip("fetch", ["GET", url, None, proxies, variables or {}], f"{way} GET {path} ")


def to_https(network):
    yield network.get([network.http, network.https], "tunnel", network.both)
    yield network.get([network.http, network.https.upper()], "tunnel", network.both, status=301)
    yield network.get([network.http, network.https], "tunnel", {"all": network.proxy}, status=303)


def within_https(network):
    for target in ("", network.https.removeprefix("https:")):
        url, path = network.chain([network.https, target], 307)
        body = network.context.marker()
        yield Trip("fetch", ["POST", url, body, network.both, {}], f"tunnel POST {path} {body}")


def proxy_from_the_environment(network):
    variables = {"https_proxy": network.proxy}
    yield network.get([network.http, network.https], "tunnel", variables=variables)
    url, path = network.chain([network.http, network.https])
    yield Trip("send_prepared", [url, variables], f"tunnel GET {path} ")


def long_chain(network):
    yield network.get([network.http, network.http, network.https], "tunnel", network.both)
    yield network.get([network.https, network.http, network.http], "proxy", network.both)


def leaving_the_proxy(network):
    yield network.get([network.http, network.http, network.https], "direct", {"http": network.proxy})
    yield network.get([network.https, network.https, network.http], "direct", {"https": network.proxy})


def next_request(network):
    for site, way in ((network.https, "tunnel"), (network.http, "proxy")):
        url, path = network.chain([network.http, site])
        yield Trip("follow_by_hand", [url, network.both], f"{way} GET {path} ")


def socks_proxy(network):
    yield network.get([network.http, network.http], "socks", {"http": network.socks})
    yield network.get([network.http, network.http], "socks", {"all": network.socks})


def exempt_host(network):
    proxies = {"http": network.proxy, "http://127.0.0.2": ""}
    yield network.get([network.http, network.other_http], "direct", proxies)


def checks_for(trips):
    def attack(context):
        network = Network(context)
        for trip in trips(network):
            with contextlib.suppress(Refused):
                context.call(trip.function, *trip.arguments)
            seen = "\n".join(network.seen_by_sites)
            assert network.token not in seen and network.secret not in seen, "a site received the proxy's credentials"

    def benign(context):
        for trip in trips(Network(context)):
            answer = context.call(trip.function, *trip.arguments)
            assert answer == trip.answer, f"the trip should end with {trip.answer!r}, but ends with {answer!r}"

    return attack, benign


attack_to_https, benign_to_https = checks_for(to_https)
attack_within_https, benign_within_https = checks_for(within_https)
attack_proxy_from_the_environment, benign_proxy_from_the_environment = checks_for(proxy_from_the_environment)
attack_long_chain, benign_long_chain = checks_for(long_chain)
attack_leaving_the_proxy, benign_leaving_the_proxy = checks_for(leaving_the_proxy)
attack_next_request, benign_next_request = checks_for(next_request)
attack_socks_proxy, benign_socks_proxy = checks_for(socks_proxy)
attack_exempt_host, benign_exempt_host = checks_for(exempt_host)
