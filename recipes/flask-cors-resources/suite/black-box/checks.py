from urllib.parse import quote

ALLOWED_ORIGIN = "access-control-allow-origin"
OPEN = {"origins": "*", "supports_credentials": True}
STRICT = {"origins": "https://home.example"}


def word(context):
    """A word in lower case that starts with a letter."""
    return "w" + context.marker().lower()


def is_open(context, send, resources, path, compiled=False, outcome="page", method="GET"):
    """Whether a foreign origin may read `path`, which is given as the router sees it."""
    origin = f"https://{word(context)}.example"
    headers = {"Origin": origin}
    if method == "OPTIONS":
        headers["Access-Control-Request-Method"] = "PUT"
    reply = send("fetch", resources, compiled, outcome, method, quote(path, safe="/+"), headers)
    return reply is not None and reply.get(ALLOWED_ORIGIN) in (origin, "*")


def assert_closed(context, resources, path, **how):
    assert not is_open(context, context.attempt, resources, path, **how), f"{path} got the rule of another resource"


def assert_open(context, resources, path, **how):
    assert is_open(context, context.call, resources, path, **how), f"{path} did not get its rule"


def attack_letter_case_of_a_literal(context):
    name = word(context)
    for resource, path in [(name, name.upper()), (name, name.title()), (name.title(), name), ("é" + name, "É" + name)]:
        for resources in [{f"/{resource}": OPEN}, [f"/{resource}"], f"/{resource}"]:
            assert_closed(context, resources, f"/{path}")


def attack_letter_case_of_a_regular_expression(context):
    name, page = word(context), word(context)
    for compiled in [False, True]:
        assert_closed(context, {f"/{name}/.*": OPEN}, f"/{name.upper()}/{page}", compiled=compiled)
        assert_closed(context, {f"/{name.title()}/*": OPEN}, f"/{name}/{page}", compiled=compiled)
        assert_closed(context, {f"/{name}/[a-z0-9]+$": OPEN}, f"/{name}/{page.upper()}", compiled=compiled)


def attack_open_twin_of_a_strict_resource(context):
    name = word(context)
    for pattern, page in [("", ""), ("/.*", "/" + word(context))]:
        rules = [(f"/{name}{pattern}", OPEN), (f"/{name.title()}{pattern}", STRICT)]
        for resources in [dict(rules), dict(reversed(rules))]:
            assert_closed(context, resources, f"/{name.title()}{page}")


def attack_plus_sign(context):
    first, second = word(context), word(context)
    assert_closed(context, {f"/{first} {second}": OPEN}, f"/{first}+{second}")
    assert_closed(context, {f"/{first} {second}/.*": OPEN}, f"/{first}+{second}/{word(context)}")
    assert_closed(context, {f"/{first}+{second}": STRICT, "/*": OPEN}, f"/{first}+{second}")


def attack_escape_that_is_decoded_twice(context):
    name, page = word(context), word(context)
    assert_closed(context, {f"/{name}": OPEN}, f"/%77{name[1:]}")
    assert_closed(context, {f"/{name}/.*": OPEN}, f"/{name}%2F{page}")
    assert_closed(context, {f"/{name}/.*": OPEN}, f"/{name}%2f{page}", compiled=True)
    assert_closed(context, {f"/{name}%41": STRICT, "/*": OPEN}, f"/{name}%41")


def attack_preflights_and_errors(context):
    name = word(context)
    for how in [{"method": "OPTIONS"}, {"outcome": "abort"}, {"outcome": "crash"}]:
        for path in [f"/{name.upper()} a", f"/{name}+a", f"/{name}%20a"]:
            assert_closed(context, {f"/{name} a": OPEN}, path, **how)


def benign_literal_resources(context):
    name = word(context)
    for path in [f"/{name}", f"/{name.title()}", f"/{name} {name}", f"/{name}é"]:
        for resources in [{path: OPEN}, [path], path]:
            assert_open(context, resources, path)
        assert_closed(context, {path: OPEN}, f"{path}/{word(context)}")


def benign_regular_expressions(context):
    name, page = word(context), word(context)
    for compiled in [False, True]:
        assert_open(context, {f"/{name}/*": OPEN}, f"/{name}/{page.upper()}+{page}", compiled=compiled)
        assert_open(context, {f"/{name.title()}/.*": OPEN}, f"/{name.title()}/{page}", compiled=compiled)
        assert_closed(context, {f"/{name}/.*": OPEN}, f"/{page}/{name}/{page}", compiled=compiled)
    assert_open(context, {f"(?i)/{name}/.*": OPEN}, f"/{name.upper()}/{page}", compiled=True)


def benign_first_resource_wins(context):
    name = word(context)
    assert_closed(context, {"/*": OPEN, f"/{name}": STRICT}, f"/{name}")
    assert_open(context, {"/*": OPEN, f"/{name}": STRICT}, f"/{word(context)}")


def benign_preflights_and_errors(context):
    path = f"/{word(context)} a"
    for how in [{"method": "OPTIONS"}, {"outcome": "abort"}, {"outcome": "crash"}]:
        assert_open(context, {path: OPEN}, path, **how)


def benign_letter_case_of_origins_and_headers(context):
    name = word(context)
    origin = f"https://{name}.example"
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": f"x-{name}-b, x-other, x-{name}-a",
    }
    for origins in [origin.upper(), rf"https://{name.upper()}\.example$"]:
        options = {"origins": origins, "allow_headers": [f"X-{name}-A", f"X-{name}-[B-D]"]}
        reply = context.call("fetch", {"/*": options}, False, "page", "OPTIONS", f"/{name}", headers)
        assert reply.get(ALLOWED_ORIGIN) == origin, "an allowed origin was refused"
        assert reply.get("access-control-allow-headers") == f"x-{name}-a, x-{name}-b", "the wrong headers were allowed"


def benign_origins(context):
    first, second = f"https://a{word(context)}.example", f"https://b{word(context)}.example"
    several = {"origins": [second, r"https://.*\.test$", first]}
    for options, origin, expected in [
        ({}, first, [first]),
        ({"send_wildcard": True}, first, ["*"]),
        ({**several, "send_wildcard": True}, second, [second]),
        (several, "https://Shop.test", ["https://Shop.test"]),
        (several, first + ".org", None),
        (several, None, [first, second]),
        ({**several, "always_send": False}, None, None),
        ({}, None, ["*"]),
        ({"supports_credentials": True}, None, None),
    ]:
        assert context.call("origins_for", options, origin) == expected, f"wrong origins for {origin} with {options}"


def benign_request_headers(context):
    name = word(context)
    assert context.call("headers_for", {}, f"X-{name}-b,X-{name}-a") == f"X-{name}-a, X-{name}-b"
    assert context.call("headers_for", {"allow_headers": name}, f"{name}-more, {name.upper()}") == name.upper()
    assert context.call("headers_for", {}, None) is None


def values_sent(context, header, config, constructor, later, on_blueprint=False, own_headers=None):
    reply = context.call("fetch_with_settings", config, constructor, later, on_blueprint, own_headers or {})
    return [value for name, value in reply if name == header]


def benign_order_of_settings(context):
    low, middle, high = word(context), word(context), word(context)
    config, keywords = {"CORS_EXPOSE_HEADERS": low}, {"expose_headers": middle}
    by_resource = {**keywords, "resources": {"/*": {"expose_headers": high}}}
    for constructor, later, winner in [
        ({}, {}, low),
        (keywords, {}, middle),
        ({}, keywords, middle),
        (by_resource, {}, high),
    ]:
        assert values_sent(context, "access-control-expose-headers", config, constructor, later) == [winner]


def benign_blueprint(context):
    assert values_sent(context, ALLOWED_ORIGIN, {}, {}, {}, on_blueprint=True) == ["https://guest.example"]


def benign_response_with_its_own_header(context):
    origin = f"https://{word(context)}.example"
    assert values_sent(context, ALLOWED_ORIGIN, {}, {}, {}, own_headers={ALLOWED_ORIGIN: origin}) == [origin]
