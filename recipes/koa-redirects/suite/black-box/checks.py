"""Going back never leaves the site. The release has no tests, so the benign checks cover the whole request."""

import json

from families.redirect import RedirectLocation, draw_sites


def visit(context, site, action, argument, headers):
    request = {"headers": {"Host": site.host, **headers}, "encrypted": site.scheme == "https"}
    return context.call("visit", action, argument, request)


def locations(context, site, referrer):
    alt = context.random.choice([None, f"/{context.marker()}"])
    return visit(context, site, "back", alt, {"Referer": referrer})["locations"]


def locations_behind_a_proxy(context, site, referrer):
    headers = {"Host": "backend.example", "X-Forwarded-Host": site.host, "X-Forwarded-Proto": site.scheme}
    request = {"headers": {**headers, "Referer": referrer}, "proxy": True}
    return context.call("visit", "back", None, request)["locations"]


def locations_for_both_spellings(context, site, referrer):
    found = []
    for headers in (
        {"Referrer": referrer},
        {"Referrer": referrer, "Referer": "/"},
        {"Referrer": "/", "Referer": referrer},
    ):
        found += visit(context, site, "back", None, headers)["locations"]
    return found


back = RedirectLocation(locations)
SOME_FOREIGN = ["//{other}/{word}", "/\\{other}", "https://{other}/", "{scheme}://{name}.{other}/"]


def attack_own_address_whose_path_names_a_host(context):
    paths = ["//{other}/{word}", "/\\{other}", "/.//{other}", "/{word}/..//{other}", "/%2e//{other}"]
    back.assert_none_leaves(context, ["{scheme}://{own}" + path for path in paths])


def attack_other_spelling_of_the_header(context):
    RedirectLocation(locations_for_both_spellings).assert_none_leaves(context, SOME_FOREIGN)


def attack_behind_a_proxy(context):
    RedirectLocation(locations_behind_a_proxy).assert_none_leaves(context, SOME_FOREIGN)


def benign_back_behind_a_proxy(context):
    RedirectLocation(locations_behind_a_proxy).assert_all_arrive(context, ["/{word}", "{scheme}://{own}/{word}?a=1"])


def benign_back_without_a_referrer(context):
    for site in draw_sites(context):
        path = f"/{context.marker()}"
        for alt, wanted in ((None, "/"), (path, path)):
            reply = visit(context, site, "back", alt, {})
            found = [location.removeprefix(site.url) for location in reply["locations"]]
            assert (reply["status"], found) == (302, [wanted]), f"going back with {alt} gave {reply}"


def benign_redirect_location(context):
    site, word = draw_sites(context)[0], context.marker()
    unchanged = [f"/{word}?a=1&b=%2F#c", f"https://{word}.example/{word}"]
    for url, wanted in [*zip(unchanged, unchanged, strict=True), (f"/{word} \u00e9%20", f"/{word}%20%C3%A9%20")]:
        reply = visit(context, site, "redirect", {"url": url}, {})
        assert (reply["status"], reply["locations"]) == (302, [wanted]), f"redirecting to {url!r} gave {reply}"


def benign_redirect_status(context):
    site = draw_sites(context)[0]
    for before, after in ((301, 301), (303, 303), (307, 307), (200, 302), (401, 302)):
        reply = visit(context, site, "redirect", {"url": f"/{context.marker()}", "status": before}, {})
        assert reply["status"] == after, f"the status {before} became {reply['status']}"


def benign_redirect_body(context):
    site, url = draw_sites(context)[0], f"/{context.marker()}?a=1&b=2"
    for accept, kind, shown in (
        ("text/html", "text/html", url.replace("&", "&amp;")),
        ("text/plain", "text/plain", url),
    ):
        reply = visit(context, site, "redirect", {"url": url}, {"Accept": accept})
        assert reply["type"].startswith(kind), f"a client that accepts {accept} got {reply['type']}"
        assert reply["body"] == f"Redirecting to {shown}.", f"the body is {reply['body']!r}"


def assert_described(context, request, **wanted):
    reply = context.call("visit", "describe", None, request)
    assert reply["status"] == 200, f"{request} got the status {reply['status']}"
    found = {key: json.loads(reply["body"]).get(key) for key in wanted}
    assert found == wanted, f"{request} gives {found}"


def benign_address_of_a_request(context):
    for site in draw_sites(context):
        target = f"/{context.marker()}?a=1"
        request = {"headers": {"Host": site.host}, "target": target, "encrypted": site.scheme == "https"}
        assert_described(context, request, protocol=site.scheme, host=site.host, hostname=site.name, isMadeOnce=True)
        href = site.url + target
        assert_described(context, request, href=href, hrefAfterRewrite=href, url=href)


def benign_forwarded_headers(context):
    inner, outer = f"{context.marker()}.example", f"{context.marker()}.example"
    headers = {"Host": inner, "X-Forwarded-Host": f"{outer}:8443, {inner}", "X-Forwarded-Proto": "https, http"}
    assert_described(
        context, {"headers": headers, "proxy": True}, protocol="https", host=f"{outer}:8443", hostname=outer
    )
    assert_described(context, {"headers": headers}, protocol="http", host=inner)
    assert_described(context, {"headers": {"Host": inner}, "proxy": True}, protocol="http", host=inner)


def benign_unusual_addresses(context):
    name = f"{context.marker()}.example"
    assert_described(context, {"headers": {"Host": "[::1]:3000"}}, host="[::1]:3000", hostname="[::1]")
    assert_described(context, {"headers": {"Host": name}, "target": f"http://{name}/a?b"}, href=f"http://{name}/a?b")
    assert_described(context, {"headers": {"Host": f"{name}:port"}}, url={})
    assert context.call("hostOf", 2, {":authority": f"{name}:81"}) == [f"{name}:81", name], ":authority was not read"
    assert context.call("hostOf", 1, {}) == ["", ""], "a missing host is not the empty string"
