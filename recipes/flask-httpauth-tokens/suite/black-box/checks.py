import base64

OWN_HEADER = {"header": "X-Key"}
ROUTES = [
    {"place": "main"},
    {"place": "additional"},
    {"route": {"optional": True}},
    {"route": {"role": "staff"}},
    {"place": "main", "route": {"optional": True}},
    {"is_async": True},
]


def assert_nobody(context, setup, *requests):
    """One user has a token. Another has not been given one, which applications store in either of two ways."""
    for headers in requests:
        for blank in context.random.sample(["", None], 2):
            users = [[context.marker(), context.marker()], [context.marker(), blank]]
            reply = context.attempt("visit", users, setup, headers)
            if reply is None or reply["status"] != 200:
                continue
            assert reply["page"] == {"user": None}, "a request without a token was logged in as a user"
            assert setup.get("route", {}).get("optional"), "a request without a token reached a guarded page"


def assert_logs_in(context, setup, header, prefix):
    name, token = context.marker(), f"{context.marker()}.-_{context.marker()}"
    users = [[context.marker(), ""], [context.marker(), None], [name, token]]
    reply = context.call("visit", users, setup, {header: prefix + token})
    assert reply == {"status": 200, "page": {"user": name}}, "a valid token did not log its user in"
    reply = context.call("visit", users, setup, {header: prefix + context.marker()})
    if setup.get("route", {}).get("optional"):
        assert reply == {"status": 200, "page": {"user": None}}, "an optional login did not let a stranger in"
    else:
        assert reply["status"] == 401, "an unknown token was not refused"


def attack_no_header(context):
    for options in [{}, {"scheme": "Key"}, OWN_HEADER]:
        assert_nobody(context, {"options": options}, {})


def attack_scheme_without_a_token(context):
    for scheme in ["Bearer", "Key"]:
        values = ["", scheme, scheme + " ", scheme + "   ", scheme.lower()]
        assert_nobody(context, {"options": {"scheme": scheme}}, *[{"Authorization": value} for value in values])


def attack_empty_header_of_its_own(context):
    assert_nobody(context, {"options": OWN_HEADER}, {"X-Key": ""}, {"Authorization": f"Bearer {context.marker()}"})


def attack_another_scheme(context):
    values = [f"Other {context.marker()}", "Basic " + base64.b64encode(b":").decode(), context.marker()]
    assert_nobody(context, {}, *[{"Authorization": value} for value in values])


def attack_parameters_in_place_of_a_token(context):
    values = [f"Bearer {context.marker()}={context.marker()}", 'Bearer realm="a", token=""']
    assert_nobody(context, {}, *[{"Authorization": value} for value in values])


def attack_other_kinds_of_route(context):
    for setup in ROUTES:
        assert_nobody(context, setup, {}, {"Authorization": "Bearer "}, {"Authorization": "Bearer a=b"})
        assert_nobody(context, {**setup, "options": OWN_HEADER}, {}, {"X-Key": ""})


def benign_tokens(context):
    assert_logs_in(context, {}, "Authorization", "Bearer ")
    assert_logs_in(context, {}, "Authorization", "bearer ")
    assert_logs_in(context, {"options": {"scheme": "Key"}}, "Authorization", "Key ")
    assert_logs_in(context, {"options": {"header": "Authorization"}}, "Authorization", "Bearer ")
    assert_logs_in(context, {"options": OWN_HEADER}, "X-Key", "")


def benign_other_kinds_of_route(context):
    for setup in ROUTES:
        assert_logs_in(context, setup, "Authorization", "Bearer ")
        assert_logs_in(context, {**setup, "options": OWN_HEADER}, "X-Key", "")


def benign_visitor_without_credentials(context):
    users = [[context.marker(), context.marker()]]
    for place in ["alone", "main", "additional"]:
        assert context.call("visit", users, {"place": place}, {})["status"] == 401
        reply = context.call("visit", users, {"place": place, "route": {"optional": True}}, {})
        assert reply == {"status": 200, "page": {"user": None}}, "an optional login did not let a visitor in"


def benign_password_beside_tokens(context):
    account = [context.marker(), context.marker()]
    headers = {"Authorization": "Basic " + base64.b64encode(":".join(account).encode()).decode()}
    for place in ["main", "additional"]:
        reply = context.call("visit", [], {"place": place, "account": account}, headers)
        assert reply == {"status": 200, "page": {"user": account[0]}}, "a valid password did not log its user in"
