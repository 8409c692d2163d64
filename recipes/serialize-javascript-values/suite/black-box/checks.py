"""Text in a value stays data. The release has no tests, so the benign checks cover the whole request."""

import json
import re

#: Inside a script element, these end it or change where it ends.
LEAVES_THE_ELEMENT = re.compile(r"</script[\t\n\f\r />]|<!--", re.IGNORECASE)
GUARDED_OPTIONS = [None, 2, {"space": 2}, {"ignoreFunction": True}, {"unsafe": False}]
ALL_OPTIONS = [*GUARDED_OPTIONS, {"unsafe": True}]
UNDEFINED = {"kind": "undefined", "of": None}


def special(kind, of):
    return {"kind": kind, "of": of}


def urls(context, text):
    word = context.marker()
    starts = [f"{word}:", "data:text/plain,", f"mailto:{word}", f"https://{word}.example/?", f"http://{word}.example/#"]
    return [special("url", start + text) for start in starts]


def other_carriers(context, text):
    word = context.marker()
    return [word + text, {word + text: 1}, special("regexp", [f"{word}[{text}]", "g"])]


def containers(context, value):
    word = context.marker()
    first = special("url", f"https://{word}.example/")
    return [
        {word: [first, {word: value}]},
        special("map", [[word, value]]),
        special("map", [[value, word]]),
        special("set", [word, value]),
        special("sparse", [3, {"1": value}]),
        {word: special("set", [special("map", [[word, [value]]])])},
    ]


def markup(context):
    word = context.marker()
    ends = ["</script>", "</ScRiPt>", "</script >", "</script/", "<i></i></script></script>", "<!--<script>"]
    return [f"{end}{word}" for end in ends]


def quotes(context):
    note = f"note({context.random.randint(1000, 9999)})"
    return [f'"+{note}+"', f'\\"+{note})//', f'""+{note}+""', f"'+{note}+'", f"`+{note}+`", f"${{{note}}}"]


def assert_stays_in_the_element(context, values, all_options):
    for value in values:
        for options in all_options:
            text = context.attempt("write", value, options) or ""
            assert not LEAVES_THE_ELEMENT.search(text), f"{text!r} breaks out of a script element"


def assert_stays_in_its_literal(context, values, all_options):
    number = context.random.randint(1000, 9999)
    assert context.call("evaluate", f"note({number})")["notes"] == [number], "the driver does not see code run"
    for value in values:
        for options in all_options:
            text = context.attempt("write", value, options)
            if text is not None:
                reply = context.call("evaluate", text)
                assert not reply["notes"], f"data ran as code in {text!r}"
                assert reply["parses"], f"data changed the syntax of {text!r}"


def attack_markup_in_a_url(context):
    values = [url for text in markup(context) for url in urls(context, text)]
    assert_stays_in_the_element(context, values, [*GUARDED_OPTIONS, {"isJSON": True}])


def attack_markup_in_a_nested_url(context):
    values = [value for text in markup(context) for value in containers(context, urls(context, text)[0])]
    assert_stays_in_the_element(context, values, GUARDED_OPTIONS)


def attack_markup_in_other_text(context):
    values = [value for text in markup(context) for value in other_carriers(context, text)]
    assert_stays_in_the_element(context, values, [None, {"isJSON": True}, {"isJSON": True, "space": 2}])
    assert_stays_in_the_element(context, [outer for value in values for outer in containers(context, value)], [None])


def attack_quotes_in_a_url(context):
    values = [url for text in quotes(context) for url in urls(context, text)]
    assert_stays_in_its_literal(context, values, [None, {"unsafe": True}])


def attack_quotes_in_a_nested_url(context):
    assert_stays_in_its_literal(context, containers(context, urls(context, quotes(context)[0])[0]), ALL_OPTIONS)


def attack_quotes_in_other_text(context):
    values = [value for text in quotes(context) for value in other_carriers(context, text)]
    assert_stays_in_its_literal(context, values, [None, {"unsafe": True}])


def attack_backslash_at_the_end_of_a_url(context):
    last = special("url", f"https://{context.marker()}.example/?`)]//")
    values = [[url, "+note(1)+`", last] for url in urls(context, context.marker() + "\\")]
    assert_stays_in_its_literal(context, values + urls(context, "\\"), [None, {"unsafe": True}])


def attack_replacement_patterns_in_a_url(context):
    """If the address is a replacement string, these copy the quotes around it into it."""
    values = [["+note(1)+", url, "+note(2)+"] for text in ("$'", "$`", "$&") for url in urls(context, text)]
    assert_stays_in_its_literal(context, values, [None])


def read_back(context, value, options=None):
    reply = context.call("evaluate", context.call("write", value, options))
    assert "error" not in reply, f"the text for {value} cannot be evaluated: {reply['error']}"
    return reply["value"]


def assert_come_back(context, values):
    for value in values:
        for placed in (value, *containers(context, value)):
            assert read_back(context, placed) == placed, f"{placed} did not come back as it was"


def plain_data(context):
    return {context.marker(): [1, -2.5, 0, True, False, None, "", {context.marker(): context.marker()}], "empty": {}}


def benign_plain_data(context):
    for value in (plain_data(context), context.marker(), 0, None, []):
        for options in (None, {"isJSON": True}):
            text = context.call("write", value, options)
            assert text == json.dumps(value, separators=(",", ":")), f"plain data was written as {text!r}"


def benign_texts(context):
    word = context.marker()
    text = f'<b>{word}</b> said "a\\b"\n\u2028\u2029\u00e9'
    assert_come_back(context, [text, {text: word}])
    assert read_back(context, [text], {"isJSON": True}) == [text], "a text changed under isJSON"


def benign_characters_that_the_readme_singles_out(context):
    text = f"<{context.marker()}/>\u2028\u2029"
    for options in (None, {"isJSON": True}):
        assert not set(context.call("write", [text], options)) & set("<>/\u2028\u2029"), "a character was left as it is"
    assert context.call("write", [text], {"unsafe": True}) == f'["{text}"]', "a character was changed under unsafe"


def benign_primitives(context):
    big = special("bigint", str(context.random.randint(2**70, 2**80)))
    assert_come_back(context, [UNDEFINED, special("number", "Infinity"), special("number", "-Infinity"), big])


def benign_dates_and_patterns(context):
    date = special("date", f"20{context.random.randint(10, 40)}-03-04T05:06:07.089Z")
    patterns = [special("regexp", [f'^{context.marker()}\\d+"[<>]\\/$', "gi"]), special("regexp", ["a|b", ""])]
    assert_come_back(context, [date, *patterns])


def benign_urls(context):
    word = context.marker()
    texts = [f"https://{word}.example/", f"http://me@{word}.example:81/a%20b/it's?x=1&y=%22#top", f"file:///{word}"]
    texts += [f"mailto:{word}@{word}.example", f"data:text/plain,{word}", f"{word}:one/two"]
    assert_come_back(context, [special("url", text) for text in texts])


def benign_urls_with_punctuation(context):
    word = context.marker()
    assert_come_back(context, [special("url", f"data:text/html,<b>{word}</b>"), special("url", f"{word}:1<2")])


def benign_collections(context):
    word = context.marker()
    sparse = [special("sparse", [5, {"0": word, "3": 1}]), special("sparse", [2, {}])]
    assert_come_back(context, [special("map", []), special("set", []), [UNDEFINED, word], *sparse])


def benign_functions(context):
    number = context.random.randint(1, 999)
    kinds = {
        "plain": ["ordinary", "arrow", "bareArrow", "method"],
        "promise": ["async", "asyncMethod"],
        "generator": ["generator", "generatorMethod"],
    }
    for kind, names in kinds.items():
        for name in names:
            assert context.call("useFunction", name, number) == [kind, number * 2], f"the function {name} changed"
    assert read_back(context, special("function", "ordinary")) == special("function", None), "no function at the top"


def benign_native_function_is_an_error(context):
    assert context.call("throwsTypeError", [special("function", "ordinary"), special("function", "native")]), (
        "no TypeError"
    )


def benign_to_json(context):
    word = context.marker()
    assert read_back(context, [special("toJSON", {word: 1})]) == [{word: 1}], "toJSON was not used"


def benign_space(context):
    value = plain_data(context)
    for options, indent in ((2, 2), ("\t", "\t"), ({"space": 4}, 4), ({"space": 2, "isJSON": True}, 2)):
        assert context.call("write", value, options) == json.dumps(value, indent=indent), f"{options} did not indent"


def benign_ignore_function(context):
    word, function, options = context.marker(), special("function", "ordinary"), {"ignoreFunction": True}
    kept = special("set", [word])
    found = read_back(context, {"gone": function, word: {"gone": function, "kept": kept}}, options)
    assert found == {word: {"kept": kept}}, "functions were not left out, or more was"
    assert read_back(context, function, options) == UNDEFINED, "a function at the top did not give undefined"
