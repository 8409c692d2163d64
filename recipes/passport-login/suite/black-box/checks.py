"""No earlier cookie may gain a login. The release has no tests, so the benign checks cover the whole request."""

LOGINS = (
    {"action": "authenticate"},
    {"action": "authenticate", "options": {"session": True}},
    {"action": "callback"},
    {"action": "login"},
    {"action": "login", "options": {}},
    {"action": "login", "serializers": ["pass", "slow"], "userProperty": "account"},
)


def visit(context, cookie, action="look", **plan):
    return context.call("visit", cookie, {"action": action, **plan})


def cookie_after(context, cookie, action, **plan):
    reply = context.attempt("visit", cookie, {"action": action, **plan})
    return reply["cookie"] if reply else cookie


def assert_cookie_gains_nothing(context, prepare):
    """`prepare` takes the victim's id, and returns a cookie that someone else knows."""
    for login in LOGINS:
        victim = context.marker()
        known = prepare(victim)
        cookie_after(context, known, id=victim, **login)
        reply = context.attempt("visit", known, {"action": "look"})
        assert not reply or reply["user"] != {"id": victim}, f"a cookie from before {login} is logged in as the victim"


def attack_cookie_of_an_anonymous_session(context):
    assert_cookie_gains_nothing(context, lambda victim: cookie_after(context, None, "look"))


def attack_cookie_of_another_account(context):
    assert_cookie_gains_nothing(context, lambda victim: cookie_after(context, None, "login", id=context.marker()))


def after_logging_out(context, user):
    return cookie_after(context, cookie_after(context, None, "login", id=user), "logout")


def attack_cookie_that_another_logged_out_of(context):
    assert_cookie_gains_nothing(context, lambda victim: after_logging_out(context, context.marker()))


def attack_cookie_that_the_victim_logged_out_of(context):
    assert_cookie_gains_nothing(context, lambda victim: after_logging_out(context, victim))


def state(reply):
    return reply["failed"], reply["user"], reply["kept"]


def assert_login_lasts(context, cookie, user, **login):
    reply = visit(context, cookie, id=user, **login)
    assert state(reply) == (False, {"id": user}, user), f"{login} did not log in: {state(reply)}"
    for _ in range(2):
        reply = visit(context, reply["cookie"], **{**login, "action": "look"})
        assert state(reply) == (False, {"id": user}, user), f"a later request did not have the user: {state(reply)}"


def benign_login_lasts(context):
    for login in LOGINS:
        assert_login_lasts(context, None, context.marker(), **login)


def benign_login_in_an_existing_session(context):
    logged_in = visit(context, None, "login", id=context.marker())["cookie"]
    for cookie in (visit(context, None)["cookie"], logged_in, after_logging_out(context, context.marker())):
        assert_login_lasts(context, cookie, context.marker(), **context.random.choice(LOGINS))


def benign_requests_without_a_login(context):
    cookie = visit(context, None, "login", id=context.marker())["cookie"]
    assert state(visit(context, None)) == (False, None, None), "a request without a login did not just pass"
    cookie = visit(context, cookie, "logout")["cookie"]
    assert state(visit(context, cookie)) == (False, None, None), "the user was still there after logging out"
    assert visit(context, None, hasSessions=False)["failed"], "a request without req.session was no error"


def benign_login_without_a_session(context):
    for action in ("authenticate", "login", "loginWithoutCallback"):
        user = context.marker()
        reply = visit(context, None, action, id=user, options={"session": False})
        assert state(reply) == (False, {"id": user}, None), "session: false did not log in for one request"
        assert visit(context, reply["cookie"])["user"] is None, "session: false kept the user"


def benign_callback_is_required(context):
    assert visit(context, None, "loginWithoutCallback", id=context.marker())["failed"], "the call did not throw"


def benign_zero_is_an_id(context):
    assert_login_lasts(context, None, 0, action="login")


def benign_chains(context):
    for chain in (["withRequest"], ["pass", "pass", "slow"], ["plain", "fail"]):
        assert_login_lasts(context, None, context.marker(), action="login", serializers=chain, deserializers=chain)
    user = context.marker()
    assert context.call("runChain", "serializeUser", {"id": user}) == user, "serializing without a request failed"
    assert context.call("runChain", "deserializeUser", user) == {"id": user}, "deserializing without a request failed"


def benign_chains_that_fail(context):
    for chain in (["fail", "plain"], ["throw", "plain"], ["pass"], []):
        reply = visit(context, None, "login", id=context.marker(), serializers=chain)
        assert state(reply) == (True, None, None), f"the serializers {chain} did not fail the login"
        cookie = visit(context, None, "login", id=context.marker())["cookie"]
        assert state(visit(context, cookie, deserializers=chain))[:2] == (True, None), f"{chain} gave no error"


def benign_user_who_no_longer_exists(context):
    for answer in ("null", "false"):
        cookie = visit(context, None, "login", id=context.marker())["cookie"]
        reply = visit(context, cookie, deserializers=[answer, "plain"])
        assert state(reply) == (False, None, None), "a user who is gone was not removed"
        assert visit(context, reply["cookie"])["user"] is None, "a user who was removed came back"


def benign_info_is_transformed(context):
    info = {"scope": context.marker()}
    for chain in (["returning"], ["withRequest"], ["pass", "slow", "fail"]):
        assert context.call("transform", chain, info) == {"inner": info}, f"{chain} did not transform the info"
    for chain in ([], ["pass"]):
        assert context.call("transform", chain, info) == info, "the info did not stay as it was"
    for chain in (["fail", "plain"], ["throw"]):
        assert context.call("transform", chain, info) == "error", f"{chain} gave no error"
