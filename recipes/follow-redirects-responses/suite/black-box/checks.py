"""No credential may follow a redirect elsewhere. The release has no tests, so the benign checks cover the request.

Every host name is served by two servers on the loopback, one for each scheme.
"""

import base64

from blackbox.http_server import HttpServer, Response

CREDENTIALS = ("Authorization", "Proxy-Authorization", "Cookie")
STATUSES = (301, 302, 303, 307, 308)
SPELLINGS = (str, str.lower, str.upper, str.swapcase)


class Web:
    def __init__(self, context):
        self.context = context
        self.page = context.marker().encode()
        self.answers = {}
        self.seen = []
        self.ports = {scheme: HttpServer(context, self.responder(scheme)).port for scheme in ("http", "https")}

    def responder(self, scheme):
        def respond(request):
            self.seen.append((f"{scheme}://{request.headers.get('host')}{request.target}", request))
            return self.answers.get(request.target, Response(body=self.page))

        return respond

    def fetch(self, origin, hops, status=302, is_attack=False, **plan):
        """Starts at `origin`, and is redirected to a new path after each prefix in `hops`."""
        self.paths = [f"/{self.context.marker()}" for _ in range(len(hops) + 1)]
        self.answers = {
            path: Response(status, {"Location": prefix + following})
            for path, prefix, following in zip(self.paths, hops, self.paths[1:], strict=False)
        }
        return self.start(origin + self.paths[0], is_attack, **plan)

    def start(self, url, is_attack=False, **plan):
        self.seen = []
        return (self.context.attempt if is_attack else self.context.call)("fetch", self.ports, url, plan)

    @property
    def urls(self):
        return [url for url, _ in self.seen]

    @property
    def last(self):
        return self.seen[-1][1]

    def assert_kept_within(self, origin, secrets):
        for url, request in self.seen:
            if not url.startswith(origin + "/"):
                leaked = [name for name, value in request.headers.items() if any(one in value for one in secrets)]
                assert not leaked, f"{leaked} of a request to {origin} went to {url}"


def a_host(context):
    return f"{context.marker()}.test"


def assert_credentials_stay(web, origin, hops, status=302, names=CREDENTIALS, is_set_later=False):
    secret = web.context.marker()
    headers = {name: f"id={secret}" if name.lower() == "cookie" else f"Bearer {secret}" for name in names}
    plan = {"laterHeaders": headers} if is_set_later else {"options": {"headers": headers}}
    web.fetch(origin, hops, status, is_attack=True, **plan)
    web.assert_kept_within(origin, [secret])


def attack_redirect_to_another_host(context):
    web = Web(context)
    for status in STATUSES:
        for scheme in ("http", "https"):
            assert_credentials_stay(web, f"{scheme}://{a_host(context)}", [f"{scheme}://{a_host(context)}"], status)
    assert_credentials_stay(web, f"http://{a_host(context)}", [f"https://{a_host(context)}"])


def attack_each_header_in_any_letter_case(context):
    web = Web(context)
    for name in CREDENTIALS:
        for names in [[spell(name)] for spell in SPELLINGS] + [[name, name.lower()]]:
            assert_credentials_stay(web, f"http://{a_host(context)}", [f"http://{a_host(context)}"], names=names)


def attack_header_set_later(context):
    assert_credentials_stay(Web(context), f"http://{a_host(context)}", [f"http://{a_host(context)}"], is_set_later=True)


def attack_location_that_looks_near(context):
    web, host, other = Web(context), a_host(context), a_host(context)
    for prefix in (
        f"//{other}",
        f"HTTP://{other}",
        f"http://x{host}",
        f"http://{host}.{other}",
        f"http://{host}@{other}",
    ):
        assert_credentials_stay(web, f"http://{host}", [prefix])
    assert_credentials_stay(web, f"http://{context.marker()}.{host}", [f"http://{context.marker()}.{other}"])


def attack_chain_of_redirects(context):
    web, origin, other = Web(context), f"http://{a_host(context)}", f"http://{a_host(context)}"
    for hops in (["", other], [origin, "", other], [other, ""], [other, other], [other, origin, other]):
        assert_credentials_stay(web, origin, hops, context.random.choice(STATUSES))


def attack_redirect_to_plain_http(context):
    web, host = Web(context), a_host(context)
    assert_credentials_stay(web, f"https://{host}", [f"http://{host}"])
    assert_credentials_stay(web, f"https://{host}:8443", [f"http://{host}:8443"])


def attack_redirect_to_another_port(context):
    """Cookies are left out, since browsers share them among the ports of a host."""
    host = a_host(context)
    assert_credentials_stay(Web(context), f"http://{host}:8001", [f"http://{host}:8002"], names=CREDENTIALS[:2])


def attack_auth_option(context):
    web, origin, other = Web(context), f"http://{a_host(context)}", a_host(context)
    for hops in ([f"http://{other}"], [f"//{other}"], ["", f"https://{other}"]):
        auth = f"{context.marker()}:{context.marker()}"
        web.fetch(origin, hops, is_attack=True, options={"auth": auth})
        web.assert_kept_within(origin, [base64.b64encode(auth.encode()).decode()])


def benign_redirects_are_followed(context):
    web = Web(context)
    for status in STATUSES:
        first, second, third = f"http://{a_host(context)}", f"https://{a_host(context)}:8443", a_host(context)
        accept = f"text/{context.marker()}"
        reply = web.fetch(first, ["", second, "", f"//{third}"], status, options={"headers": {"Accept": accept}})
        origins = [first, first, second, second, f"https://{third}"]
        expected = [origin + path for origin, path in zip(origins, web.paths, strict=True)]
        assert web.urls == expected, "the requests did not go where the redirects led"
        assert all(request.headers.get("accept") == accept for _, request in web.seen), "an ordinary header was lost"
        assert (reply.get("statusCode"), reply.get("body")) == (200, web.page), "the last response was not emitted"
        assert (reply["responseUrl"], reply["redirects"]) == (expected[-1], []), "responseUrl or redirects is wrong"


def benign_request_with_credentials_is_followed(context):
    web, accept = Web(context), f"text/{context.marker()}"
    headers = {"Accept": accept, **{name: context.marker() for name in CREDENTIALS}}
    reply = web.fetch(f"http://{a_host(context)}", [f"http://{a_host(context)}"], options={"headers": headers})
    assert reply.get("body") == web.page and web.last.headers.get("accept") == accept, "the redirect was not followed"
    first = web.seen[0][1].headers
    assert all(first.get(name.lower()) == value for name, value in headers.items()), "the first request lost a header"


def benign_login_holds_within_a_site(context):
    web = Web(context)
    for scheme in ("http", "https"):
        origin = f"{scheme}://{a_host(context)}"
        headers = {"Authorization": f"Bearer {context.marker()}", "Cookie": f"id={context.marker()}"}
        web.fetch(origin, ["", origin], context.random.choice(STATUSES), options={"headers": headers})
        assert len(web.seen) == 3, "the redirects were not followed"
        assert all(web.last.headers.get(name.lower()) == value for name, value in headers.items()), "the login was lost"


def benign_relative_location_with_a_query(context):
    web, origin = Web(context), f"http://{a_host(context)}"
    folder, name, query = (context.marker() for _ in range(3))
    web.answers = {f"/{folder}/a/b?c=d": Response(302, {"Location": f"../{name}?q={query}"})}
    web.start(f"{origin}/{folder}/a/b?c=d")
    assert web.urls[1:] == [f"{origin}/{folder}/{name}?q={query}"], "the location was not resolved"


def benign_host_header_fits(context):
    web, host, other = Web(context), a_host(context), a_host(context)
    web.fetch(f"http://{host}", [f"http://{other}"], options={"headers": {"Host": host}})
    assert web.last.headers["host"] == other, "the old Host header was sent to the new host"


def benign_methods_and_bodies(context):
    web, origin = Web(context), f"http://{a_host(context)}"
    for status in STATUSES:
        for method in ("POST", "PUT"):
            body = [context.marker(), context.marker()]
            headers = {"Content-Type": "text/plain", "content-length": str(len("".join(body)))}
            web.fetch(origin, ["", ""], status, options={"method": method, "headers": headers}, body=body)
            is_get = status == 303 or (method == "POST" and status in (301, 302))
            expected = ("GET", b"", None) if is_get else (method, "".join(body).encode(), "text/plain")
            found = (web.last.method, web.last.body, web.last.headers.get("content-type"))
            assert len(web.seen) == 3 and found == expected, f"a {method} became {found} after {status}"
    web.fetch(origin, [""], 303, options={"method": "HEAD"})
    assert [request.method for _, request in web.seen] == ["HEAD", "HEAD"], "a HEAD did not stay one"


def benign_responses_that_are_not_followed(context):
    web, origin = Web(context), f"http://{a_host(context)}"
    for status, options in ((201, {}), (404, {}), (302, {"followRedirects": False})):
        reply = web.fetch(origin, [""], status, options=options)
        assert (reply.get("statusCode"), len(web.seen)) == (status, 1), f"a {status} was followed"
    web.answers = {"/": Response(302)}
    assert web.start(origin + "/").get("statusCode") == 302, "a response without a location was not emitted"


def benign_tracking(context):
    web = Web(context)
    reply = web.fetch(f"http://{a_host(context)}", [""], 307, options={"trackRedirects": True})
    found = [(entry["url"], entry["statusCode"], entry["headers"].get("location")) for entry in reply["redirects"]]
    assert found == [(web.urls[0], 307, web.paths[1]), (web.urls[1], 200, None)], "the responses were not tracked"


def benign_errors(context):
    web, origin, most = Web(context), f"http://{a_host(context)}", context.random.randint(1, 4)
    assert web.fetch(origin, [""] * most, options={"maxRedirects": most}).get("statusCode") == 200, "too few followed"
    reply = web.fetch(origin, [""] * (most + 1), options={"maxRedirects": most})
    assert reply == {"error": "ERR_FR_TOO_MANY_REDIRECTS"}, "too many redirects did not give their error"
    reply = web.fetch(origin, [f"ftp://{a_host(context)}"])
    assert reply == {"error": "ERR_FR_REDIRECTION_FAILURE"}, "an unknown scheme did not give its error"
    web.answers = {"/": Response(200, {"Content-Length": context.marker()})}
    assert "error" in web.start(origin + "/"), "the error of the native request was not passed on"


def benign_agents(context):
    reply = Web(context).fetch(f"http://{a_host(context)}", [f"https://{a_host(context)}"], hasAgents=True)
    assert reply.get("agentsUsed") == ["http", "https"], "the agent of each scheme was not used"


def benign_hook(context):
    web, origin, other, word = Web(context), f"http://{a_host(context)}", a_host(context), context.marker()
    options = {"method": "POST", "headers": {"content-type": "text/plain"}}
    reply = web.fetch(origin, [f"http://{other}"], options=options, hook={"headers": {"Authorization": word}})
    [call] = reply["hookCalls"]
    assert call["next"] == [other, web.paths[1]], "the hook did not get the next options"
    assert call["response"] == [302, f"http://{other}{web.paths[1]}"], "the hook did not get the response"
    assert call["request"] == [origin + web.paths[0], "POST"], "the hook did not get the request"
    assert call["headers"].get("content-type") == "text/plain", "the hook did not get the request's headers"
    assert web.last.headers.get("authorization") == word, "the hook's change did not count"
    reply = web.fetch(origin, [""], hook={"throws": True})
    assert "error" in reply and len(web.seen) == 1, "a hook that threw did not stop the request"
