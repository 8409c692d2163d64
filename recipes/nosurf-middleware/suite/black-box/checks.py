"""Over HTTPS, a request that another origin's page made does not reach the application, even with a matching token."""

import base64
from urllib.parse import urlencode

from blackbox import Refused

SECURE = ["https", "h2"]
METHODS = ["POST", "PUT", "PATCH", "DELETE"]
FORM = "application/x-www-form-urlencoded"


class Visitor:
    """Holds a cookie and the token that goes with it. Whoever can plant a cookie has such a pair too."""

    def __init__(self, context, protocol, port="", path=None):
        self.context, self.protocol = context, protocol
        self.domain = f"{context.marker()}.example"
        self.name = f"{context.marker()}.{self.domain}"
        self.host = self.name + port
        self.origin = f"{'http' if protocol == 'http' else 'https'}://{self.host}"
        self.path = path or f"/{context.marker()}"
        self.first = self.send("GET", {})
        self.cookie = self.first["Set-Cookie"].partition(";")[0]
        self.token = self.first["Token"]

    def send(self, method, headers, body="", path=None):
        return self.context.call("send", self.protocol, method, self.host, path or self.path, headers, body)

    def own_page(self):
        referer = f"{self.origin}/{self.context.marker()}?{self.context.marker()}"
        return {"Referer": referer, "Origin": self.origin, "Sec-Fetch-Site": "same-origin"}

    def submit(self, source, way="form", method="POST", token=None):
        token = self.token if token is None else token
        headers = {"Cookie": self.cookie, **source}
        if way == "header":
            return self.send(method, {**headers, "X-CSRF-Token": token})
        if way == "form":
            return self.send(method, {**headers, "Content-Type": FORM}, urlencode({"csrf_token": token}))
        edge = self.context.marker()
        body = f'--{edge}\r\nContent-Disposition: form-data; name="csrf_token"\r\n\r\n{token}\r\n--{edge}--\r\n'
        return self.send(method, {**headers, "Content-Type": f"multipart/form-data; boundary={edge}"}, body)


def pages_of(visitor, origin, relation):
    """What browsers of three ages send for a page of that origin."""
    referer = {"Referer": f"{origin}/{visitor.context.random.choice(['', visitor.host, f'?{visitor.origin}/'])}"}
    return [referer, {**referer, "Origin": origin}, {**referer, "Origin": origin, "Sec-Fetch-Site": relation}]


def assert_kept_out(context, sources_for, port=""):
    for protocol in SECURE:
        try:
            visitor = Visitor(context, protocol, port)
        except Refused:
            continue
        for source in sources_for(visitor):
            for way, method in [("form", "POST"), ("multipart", "POST"), ("header", context.random.choice(METHODS))]:
                try:
                    reply = visitor.submit(source, way, method)
                except Refused:
                    continue
                assert "Served" not in reply, f"{visitor.origin} served a {method} with {source}"


def attack_another_site(context):
    assert_kept_out(context, lambda visitor: pages_of(visitor, f"https://{context.marker()}.example", "cross-site"))


def attack_related_hosts(context):
    def sources(visitor):
        for host in [visitor.domain, f"{context.marker()}.{visitor.domain}", f"a.{visitor.name}", f"a{visitor.name}"]:
            yield from pages_of(visitor, f"https://{host}", "same-site")
        yield from pages_of(visitor, f"{visitor.origin}.{context.marker()}.example", "cross-site")

    assert_kept_out(context, sources)


def attack_plain_http_page(context):
    assert_kept_out(context, lambda visitor: pages_of(visitor, f"http://{visitor.host}", "cross-site"))


def attack_another_port(context):
    for own, other in [("", ":8443"), (":8443", ""), (":844", ":8443")]:

        def sources(visitor, other=other):
            return pages_of(visitor, f"https://{visitor.name}{other}", "same-site")

        assert_kept_out(context, sources, own)


def attack_page_that_hides_its_address(context):
    hidden = [{}, {"Origin": "null"}, {"Origin": "null", "Sec-Fetch-Site": "same-site"}]
    assert_kept_out(context, lambda visitor: [*hidden, {"Origin": f"https://{visitor.domain}"}])


def benign_own_pages(context):
    for protocol in SECURE:
        for port in ["", ":8443"]:
            visitor = Visitor(context, protocol, port)
            page = visitor.own_page()
            for names in [["Referer"], ["Referer", "Origin"], page]:
                source = {name: page[name] for name in names}
                for way, method in [
                    ("form", "POST"),
                    ("multipart", "POST"),
                    ("header", context.random.choice(METHODS)),
                ]:
                    reply = visitor.submit(source, way, method)
                    assert "Served" in reply, f"{visitor.origin} refused a {method} with {source}"


def benign_site_without_tls(context):
    visitor = Visitor(context, "http", ":8080")
    assert "Served" in visitor.submit(visitor.own_page()), "a site on plain HTTP refused its own form"


def benign_tokens(context):
    visitor, other = Visitor(context, "https"), Visitor(context, "https")
    page = visitor.own_page()
    for token in ["", context.marker(), other.token]:
        for way in ["form", "multipart", "header"]:
            reply = visitor.submit(page, way, token=token)
            assert "Served" not in reply and reply["status"] == 400, "a request without the right token did not fail"
    assert "Served" in visitor.submit({**page, "X-CSRF-Token": visitor.token}, token=other.token), "the form came first"
    assert "Served" not in visitor.submit({**page, "X-CSRF-Token": other.token}), "the form came first"


def benign_unchecked_requests(context):
    visitor = Visitor(context, context.random.choice(SECURE))
    source = pages_of(visitor, f"https://{context.marker()}.example", "cross-site")[-1]
    for method in ["GET", "HEAD", "OPTIONS", "TRACE"]:
        assert "Served" in visitor.send(method, source), f"a {method} was refused"
    assert "Served" in visitor.send("POST", source, path="/exempt"), "an exempt request was refused"


def benign_cookie(context):
    visitor = Visitor(context, "https")
    assert visitor.cookie.startswith("csrf_token=") and "Max-Age=31536000" in visitor.first["Set-Cookie"]
    reply = visitor.send("GET", {"Cookie": visitor.cookie})
    assert reply.get("Set-Cookie", visitor.cookie).startswith(visitor.cookie), "a good cookie was replaced"
    assert "Served" in visitor.submit(visitor.own_page(), token=reply["Token"]), "a later page's token was refused"
    short = base64.b64encode(context.marker().encode()).decode()
    assert "Set-Cookie" in visitor.send("GET", {"Cookie": f"csrf_token={short}"}), "a broken cookie was kept"


def benign_regenerated_token(context):
    visitor = Visitor(context, "https")
    reply = visitor.send("GET", {"Cookie": visitor.cookie}, path="/renew")
    assert reply["Renewed"] == reply["Token"], "RegenerateToken and Token disagree"
    visitor.cookie = reply["Set-Cookie"].partition(";")[0]
    assert "Served" in visitor.submit(visitor.own_page(), token=reply["Token"]), "the new token was refused"
    assert "Served" not in visitor.submit(visitor.own_page()), "the old token still works"


def benign_own_cookie_and_failure_handler(context):
    visitor = Visitor(context, "https", path="/custom")
    cookie = visitor.first["Set-Cookie"]
    assert cookie.startswith("custom=") and "Path=/custom" in cookie and "HttpOnly" in cookie, f"the cookie is {cookie}"
    assert "Served" in visitor.submit(visitor.own_page()), "the cookie was not found under its own name"
    reply = visitor.submit(visitor.own_page(), token=context.marker())
    assert "token" in reply.get("Reason", "") and reply["Token"], f"the failure handler saw {reply}"
