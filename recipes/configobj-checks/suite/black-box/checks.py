"""A check with unclosed parentheses takes time roughly proportional to its length."""

from blackbox import Refused
from families.blow_up import BlowUp, Shape

UNCLOSED = [
    Shape("integer", ["(", "{word}("]),
    Shape("option)", ["("]),
    Shape("string(default='{word}')", ["("]),
]
# These are for other patterns than the flawed one: those that look at the check's end, or that trim its name.
NEARLY_CLOSED = [
    Shape("{word}", ["(", "()"], ")({word}"),
    Shape("{word}", [" ", "a"], "{word}("),
    Shape("", ["("]),
]
OVER_LINES = [Shape("list(default=", ["a(\n"])]
QUOTED = [Shape("string(default='", ["(", "{word}(", ")", "()"], "')")]
LENGTHS = [150_000, 40_000]


def blow_up(process, hostile):
    return BlowUp(
        process, hostile=hostile, harmless=QUOTED, expected=lambda text: text.split("'")[1], hostile_lengths=LENGTHS
    )


def check(context, text, value):
    return context.call("check", context.marker(), text, value)


def default_value(context, text):
    return context.call("default_value", context.marker(), text)


def validate(context, text, lines):
    return context.call("validate", context.marker(), text, lines)


def refusal_of(function, *arguments):
    try:
        function(*arguments)
    except Refused as refusal:
        return refusal.kind
    return None


checking = BlowUp(
    lambda context, text: check(context, text, "7"),
    hostile=UNCLOSED + NEARLY_CLOSED,
    harmless=[Shape("option('7', '", ["(", "{word}(", ")", "()"], "')")],
    expected=lambda text: "7",
    hostile_lengths=LENGTHS,
)
defaults = blow_up(default_value, UNCLOSED + OVER_LINES)
configspec = blow_up(lambda context, text: validate(context, text, [])["setting"], UNCLOSED)


def benign_arguments(context):
    limit = context.random.randint(10, 999)
    assert check(context, f"integer(0, {limit})", str(limit)) == limit, "a number within its limits was changed"
    refusal = refusal_of(check, context, f"integer(min=0, max={limit})", str(limit + 1))
    assert refusal == "VdtValueTooBigError", "a number over its limit was not refused as too big"


def benign_no_arguments(context):
    number = context.random.randint(0, 999)
    assert check(context, "integer", str(number)) == number, "a check with no argument list did not work"
    assert check(context, "integer()", str(number)) == number, "a check with an empty argument list did not work"
    assert check(context, "", str(number)) == str(number), "the empty check changed its value"
    refusal = refusal_of(check, context, f"{context.marker()}(1)", "7")
    assert refusal == "VdtUnknownCheckError", "an unknown check was not refused as unknown"


def benign_quoted_parentheses(context):
    options = [":)", "((", f"{context.marker()}, {context.marker()}"]
    text = """option("{}", '{}', "{}")""".format(*options)
    for option in options:
        assert check(context, text, option) == option, "a quoted option was not accepted"


def benign_own_check(context):
    name = f"{context.marker()}-check.v2"
    word = context.marker()
    received = context.call("check", name, f"{name}(1, '{word}', c = 'd', default=e)", "x")
    assert received == [["1", word], {"c": "d"}], "the user's own check got the wrong arguments"


def benign_defaults(context):
    number = context.random.randint(0, 999)
    expected = {
        f"int_list(min=1,\n default=list({number}, '2'))": [number, 2],
        "list(default=list())": [],
        "string(default=None)": None,
        "string(default='None')": "None",
    }
    for text, default in expected.items():
        assert default_value(context, text) == default, "a check gave the wrong default"
    assert refusal_of(default_value, context, "string(max=3)") == "KeyError", "a missing default was not refused"


def benign_configspec(context):
    limit = context.random.randint(10, 999)
    filled = validate(context, f"integer(1, {limit}, default={limit})", [])
    assert filled == {"is_valid": True, "setting": limit}, "a configspec's default was not filled in"
    too_big = validate(context, f"integer(1, {limit})", [f"setting = {limit + 1}"])
    assert not too_big["is_valid"], "a setting over its limit was valid"
