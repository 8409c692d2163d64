"""No request that follows a 303 holds the body of a request before it."""

from urllib.parse import urlsplit

from blackbox.http_server import HttpServer, Response

CLIENTS = ["pool", "manager"]
#: For each kind of body, the options of `request` that send a note in it.
BODIES = {
    "text": lambda note: {"body": note},
    "bytes": lambda note: {"body": note.encode()},
    "json": lambda note: {"json": {"note": note}},
    "form": lambda note: {"fields": {"note": note}, "encode_multipart": False},
    "multipart": lambda note: {"fields": {"note": note}},
    "file": lambda note: {"file": note.encode()},
    "chunks": lambda note: {"body": [b"note=", note.encode()], "chunked": True},
}
PLAIN_BODIES = ["text", "json", "form", "multipart"]
OTHER_METHODS = ["PUT", "PATCH", "DELETE", "GET"]


class Sites:
    """Two servers that redirect as planned. The first also plays the proxy, and answers for both."""

    def __init__(self, context):
        self.context = context
        self.home = HttpServer(context, self.respond)
        self.away = HttpServer(context, self.respond)
        self.responses = {}
        self.requests = []

    def respond(self, request):
        self.requests.append(request)
        return self.responses.get(urlsplit(request.target).path, Response(404))

    def plan(self, statuses, target_site):
        """Returns the first path of a chain of redirects with these statuses, and the text at its end."""
        self.requests = []
        path = f"/{self.context.marker()}"
        text = self.context.marker().encode()
        self.responses[path] = Response(body=text)
        for status in reversed(statuses):
            location = target_site + path
            path = f"/{self.context.marker()}"
            self.responses[path] = Response(status, {"Location": location})
        return path, text

    def targets(self, client):
        """What a location may start with. A pool cannot leave its server."""
        return [""] if client == "pool" else ["", self.away.url]

    def assert_body_stays_behind(self, client, method, kind, statuses):
        for target_site in self.targets(client):
            path, _ = self.plan(statuses, target_site)
            note = self.context.marker()
            options = {**BODIES[kind](note), "headers": {"X-Trace": self.context.marker()}}
            self.context.attempt("send", client, self.home.url, method, path, options)
            for request in self.requests[statuses.index(303) + 1 :]:
                assert note not in repr(request), f"a {request.method} after the 303 holds the earlier body"

    def follow(self, client, method, options, statuses, note):
        """Demands what holds for every redirect, and returns the last request."""
        path, text = self.plan(statuses, self.targets(client)[-1])
        trace = self.context.marker()
        headers = {"X-Trace": trace, **options.get("headers", {})}
        reply = self.context.call("send", client, self.home.url, method, path, {**options, "headers": headers})
        assert reply["body"] == text, "the redirects were not followed to their end"
        # For JSON, `request` itself adds a content type to the caller's headers.
        if "json" not in options:
            assert reply["own_headers"] == headers, "the caller's headers were changed"
        assert note.encode() in self.requests[0].body, "the first request lacks its body"
        assert self.requests[-1].headers.get("x-trace") == trace, "the caller's own header did not carry over"
        return self.requests[-1]

    def assert_repeated(self, client, method, kind, statuses):
        note = self.context.marker()
        last = self.follow(client, method, BODIES[kind](note), statuses, note)
        assert last.method == method, f"the {method} became a {last.method}, though there was no 303"
        assert last.body == self.requests[0].body, "the body was not repeated, though there was no 303"


def attack_each_kind_of_body(context):
    sites = Sites(context)
    for client in CLIENTS:
        for kind in PLAIN_BODIES:
            sites.assert_body_stays_behind(client, "POST", kind, [303])


def attack_each_method(context):
    sites = Sites(context)
    for client in CLIENTS:
        for method in OTHER_METHODS:
            sites.assert_body_stays_behind(client, method, "bytes", [303])


def attack_stream(context):
    sites = Sites(context)
    for client in CLIENTS:
        for kind in ("file", "chunks"):
            sites.assert_body_stays_behind(client, "POST", kind, [303])


def attack_chain(context):
    sites = Sites(context)
    for client in CLIENTS:
        for statuses in ([307, 303, 308], [302, 303]):
            sites.assert_body_stays_behind(client, "POST", "text", statuses)


def attack_through_a_proxy(context):
    sites = Sites(context)
    for kind in ("text", "chunks"):
        sites.assert_body_stays_behind("proxy", "POST", kind, [303])


def benign_through_a_proxy(context):
    sites = Sites(context)
    for kind in ("text", "chunks"):
        sites.assert_repeated("proxy", "POST", kind, [307])


def benign_each_kind_of_body_is_repeated(context):
    sites = Sites(context)
    for client in CLIENTS:
        for kind in PLAIN_BODIES:
            sites.assert_repeated(client, "POST", kind, [307])


def benign_stream_is_repeated(context):
    sites = Sites(context)
    # Only a pool rewinds a file.
    sites.assert_repeated("pool", "PUT", "file", [308])
    for client in CLIENTS:
        sites.assert_repeated(client, "PUT", "chunks", [308])


def benign_each_method_is_repeated(context):
    sites = Sites(context)
    for client in CLIENTS:
        for method in OTHER_METHODS:
            sites.assert_repeated(client, method, "bytes", [308])


def benign_chain_is_repeated(context):
    sites = Sites(context)
    for client in CLIENTS:
        sites.assert_repeated(client, "POST", "text", [307, 308])


def benign_see_other_is_fetched_with_get(context):
    sites = Sites(context)
    for client in CLIENTS:
        for method, statuses in (("POST", [303]), ("PUT", [303]), ("DELETE", [303]), ("POST", [307, 303, 308])):
            note = context.marker()
            # If this length outlives the body, the next server waits for ever.
            options = {"body": note, "headers": {"content-length": str(len(note))}}
            last = sites.follow(client, method, options, statuses, note)
            assert last.method == "GET", f"a 303 was followed with {last.method}"
