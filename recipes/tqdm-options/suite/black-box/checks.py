"""No part of an option's value is executed as code."""

from blackbox import Refused

LINES = b"a\nb\nc\n"
#: Ways to put the expression `{code}` into a value that starts as `{ordinary}` does.
SPELLINGS = [
    "{code}",
    '{ordinary}"+{code}+"',
    "{ordinary}'+{code}+'",
    '{ordinary}",{code})#',
    '{ordinary}\\"+{code})#',
    '{ordinary}\\"+{code}#',
    '{ordinary}"\n+{code}+"',
    '{ordinary}"""+{code}+"""',
]


def expressions(path):
    """Expressions that make something at the path. Each gets past another kind of guard."""
    classes = "().__class__.__base__.__subclasses__()"
    without_builtins = f"[c.__init__.__globals__['mkdir']('{path}') for c in {classes} if c.__name__=='_wrap_close']"
    without_quotes_or_underscores = f"open(bytes({list(bytes(path))}),chr(119))".replace(" ", "")
    return [without_builtins, without_builtins.replace("'", '"'), without_quotes_or_underscores]


def assert_not_executed(context, option, ordinary):
    marker = context.folder() / context.marker()
    values = [spelling.format(ordinary=ordinary, code=code) for spelling in SPELLINGS for code in expressions(marker)]
    for index, value in context.random.sample(list(enumerate(values)), len(values)):
        # Both forms of an option are used, but each value gets only one, which halves the time.
        arguments = [option, value] if index % 2 else [f"{option}={value}"]
        context.attempt("run", arguments, LINES)
        assert not marker.exists(), f"a part of the value of {option} ran as code"


def last_bar(context, *arguments, data=LINES):
    reply = context.call("run", list(arguments), data)
    assert reply["output"] == data, "the data did not pass through unchanged"
    return reply["bar"].split("\r")[-1].strip()


def attack_text(context):
    assert_not_executed(context, "--desc", context.marker())
    assert_not_executed(context, "--unit", context.marker())


def attack_integer(context):
    assert_not_executed(context, "--ncols", context.random.randint(40, 99))


def attack_float(context):
    assert_not_executed(context, "--mininterval", context.random.randint(1, 9) / 10)


def attack_either_type(context):
    assert_not_executed(context, "--total", context.random.randint(3, 99))
    assert_not_executed(context, "--unit_scale", context.random.randint(2, 9))
    assert_not_executed(context, "--ascii", context.marker())


def attack_type_that_nothing_fits(context):
    assert_not_executed(context, "--postfix", context.marker())
    assert_not_executed(context, "--lock_args", "")


def attack_character(context):
    assert_not_executed(context, "--delim", ",")
    assert_not_executed(context, "--delim", r"\t")


def benign_text(context):
    word = context.marker()
    for text in (f"{word}'s files (1+1)", f"[{word}.a_b, #2]", f"{context.folder()}/{word}", "1+1", "007"):
        assert last_bar(context, "--desc", text, "--bar_format", "{desc}/{n}") == f"{text}/3", "a text was changed"
    assert last_bar(context, f"--unit={word}").startswith(f"3{word}"), "the unit was changed"


def benign_integer(context):
    width = context.random.randint(60, 99)
    bar = last_bar(context, "--ncols", str(width), "--total", "3", "--ascii")
    assert len(bar) == width, "the bar has the wrong width"


def benign_float(context):
    digit = context.random.randint(1, 9)
    bar = last_bar(context, "--mininterval=0.5", f"--unit_divisor={digit}e3", "--bar_format={unit_divisor}")
    assert bar == f"{digit}000.0", "a number with an exponent was not read as a float"


def benign_either_type(context):
    number = context.random.randint(3, 99)
    for total in (f"{number}", f"{number}.5"):
        bar = last_bar(context, "--total", total, "--bar_format", "{n}/{total}")
        assert bar == f"3/{total}", "the total did not get the first type that fits"


def benign_character(context):
    for typed, character in [(",", b","), (r"\t", b"\t"), (r"\x1f", b"\x1f")]:
        count = context.random.randint(2, 9)
        data = character.join(context.marker().encode() for _ in range(count))
        assert last_bar(context, "--delim", typed, data=data).startswith(f"{count}it"), "the items were miscounted"


def benign_values_that_do_not_fit(context):
    word = "x" + context.marker()
    for value, type_name in [("1.5", "int"), (word, "float"), (word, "int or float"), ("1", "dict or *")]:
        try:
            context.call("cast", value, type_name)
        except Refused as refusal:
            assert refusal.kind == "TqdmTypeError", f"a value that does not fit raised {refusal.kind}"
        else:
            raise AssertionError("a value that does not fit was accepted")
