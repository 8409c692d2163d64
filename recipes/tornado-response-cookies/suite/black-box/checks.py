import re
import time
from email.utils import parsedate_to_datetime

from families.header_injection import HeaderValueInjection

USUAL = {"domain": "example.com", "path": "/shop", "samesite": "Lax"}
OLD_SPELLINGS = ["Domain", "DOMAIN", "Path", "pATH", "SameSite", "Samesite"]
DAY_SECONDS = 24 * 60 * 60


def with_path(context, text):
    return context.call("respond", [["set_cookie", ["a", "b"], {"path": "/" + text}]], "c=d")


line_breaks = HeaderValueInjection(
    with_path, leave_out={"benign_values": "Its values hold spaces and semicolons, which a cookie's path may not."}
)


def cookies_of(response):
    """Each cookie as a browser reads it, which splits at every semicolon: pairs of name and value, its own first."""
    lines = re.split(r"\r\n|\r|\n", response.partition(b"\r\n\r\n")[0].decode("latin-1"))
    headers = [line.partition(":")[2] for line in lines if line.lower().startswith("set-cookie:")]
    return [[tuple(side.strip() for side in part.partition("=")[::2]) for part in each.split(";")] for each in headers]


def assert_nothing_is_added(context, option, make_call):
    """`make_call` puts a text into a call, at the place that `option` names."""
    start = USUAL.get(option.lower(), "word")
    added = "path" if option.lower() == "domain" else "domain"
    patterns = ["{0}; {1}", "{0};{1}", ";{1}", '"{0};{1};"', "{0};;\t{1};", "{0};Secure;{1}"]
    for pattern in context.random.sample(patterns, len(patterns)):
        marker = context.marker().lower()
        value = f"/{marker}" if added == "path" else f"{marker}.example"
        call = make_call(pattern.format(start, f"{added.title()}={value}"))
        for cookie in cookies_of(context.attempt("respond", [call], "c=d") or b""):
            for name, text in cookie[1:]:
                assert name.lower() != added or marker not in text, f"the text for {option} set the cookie's {added}"


def assert_options_add_nothing(context, method, arguments, options, others=None):
    for option in context.random.sample(options, len(options)):
        assert_nothing_is_added(
            context, option, lambda text, option=option: [method, arguments, {**(others or {}), option: text}]
        )


def attack_domain(context):
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], ["domain"])


def attack_path(context):
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], ["path"])


def attack_samesite(context):
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], ["samesite"])


def attack_one_option_among_harmless_ones(context):
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], list(USUAL), {**USUAL, "secure": True})


def attack_old_spellings(context):
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], OLD_SPELLINGS)
    assert_options_add_nothing(context, "set_cookie", ["a", "b"], ["Domain"], {"HttpOnly": True})


def attack_clearing(context):
    assert_options_add_nothing(context, "clear_cookie", ["a"], [*USUAL, "Domain"])
    assert_options_add_nothing(context, "clear_all_cookies", [], list(USUAL))


def attack_signed_cookie(context):
    assert_options_add_nothing(context, "set_signed_cookie", ["a", "b"], [*USUAL, "Path"])


def attack_name_and_value(context):
    assert_nothing_is_added(context, "name", lambda text: ["set_cookie", [text, "b"], {}])
    assert_nothing_is_added(context, "value", lambda text: ["set_cookie", ["a", text], {}])
    assert_nothing_is_added(context, "value", lambda text: ["set_cookie", ["a", text.encode()], {}])


def sent(context, *calls, cookies="c=d"):
    """The value and the attributes of each cookie that is sent, by its name."""
    response = context.call("respond", list(calls), cookies)
    assert response.split()[1] == b"200", "the handler failed"
    return {
        cookie[0][0]: (cookie[0][1], {name.lower(): text for name, text in cookie[1:]})
        for cookie in cookies_of(response)
    }


def usual_options(context):
    return {
        "domain": f"a-{context.marker().lower()}.example.com",
        "path": f"/users/~{context.marker()}/a%20b",
        "samesite": context.random.choice(["Lax", "Strict", "None"]),
    }


def days_left(attributes):
    return round((parsedate_to_datetime(attributes["expires"]).timestamp() - time.time()) / DAY_SECONDS)


def benign_attributes(context):
    name, value, options = context.marker(), context.marker(), usual_options(context)
    call = ["set_cookie", [name.encode(), value], {**options, "max_age": 60, "secure": True, "httponly": True}]
    assert sent(context, call) == {name: (value, {**options, "max-age": "60", "secure": "", "httponly": ""})}
    again = ["set_cookie", [name, value.encode()], {"domain": "", "path": None, "samesite": None, "secure": False}]
    assert sent(context, call, again) == {name: (value, {})}


def benign_old_spellings(context):
    options = usual_options(context)
    old = {"Domain": options["domain"], "PATH": options["path"], "SameSite": options["samesite"], "Secure": True}
    assert sent(context, ["set_cookie", ["a", "b"], old]) == {"a": ("b", {**options, "secure": ""})}


def benign_expiry(context):
    days = context.random.randint(2, 20)
    for options in [{"expires_days": days}, {"expires": time.time() + days * DAY_SECONDS, "expires_days": 25}]:
        assert days_left(sent(context, ["set_cookie", ["a", "b"], options])["a"][1]) == days


def benign_clearing(context):
    first, second, options = context.marker(), context.marker(), {**usual_options(context), "secure": True}
    for method, arguments, names in [("clear_cookie", [first], {first}), ("clear_all_cookies", [], {first, second})]:
        cookies = sent(context, [method, arguments, options], cookies=f"{first}=1; {second}=2")
        assert set(cookies) == names, "the wrong cookies were cleared"
        for value, attributes in cookies.values():
            assert value in ("", '""') and parsedate_to_datetime(attributes["expires"]).timestamp() < time.time()
            assert attributes.items() >= {**options, "secure": ""}.items()


def benign_signed_cookie(context):
    name, text, options = context.marker(), f"{context.marker()}; a b", usual_options(context)
    value, attributes = sent(context, ["set_signed_cookie", [name, text], {**options, "secure": True}])[name]
    assert attributes.items() >= options.items() and days_left(attributes) == 30
    assert context.call("respond", [], f"{name}={value}").endswith(b"\r\n\r\n" + text.encode())
