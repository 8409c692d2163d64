"""A name that has been normalised has no `..` part."""

import itertools
import re


def assert_none_climbs(context, separators):
    for first, second, third in itertools.product(separators, repeat=3):
        for rest in ["{word}", "", "{word}/{word}/", "{word}/../{word}", "./{word}", "../{word}"]:
            name = f"{first}{second}..{third}" + rest.format(word=context.marker())
            for function in ["normalize", "without_end", "concat"]:
                result = context.attempt(function, name) or ""
                assert ".." not in re.split(r"[/\\]", result), f"{name!r} became {result!r}"


def attack_slashes(context):
    assert_none_climbs(context, "/")


def attack_backslashes(context):
    assert_none_climbs(context, "\\")


def attack_both_kinds_of_separator(context):
    assert_none_climbs(context, "/\\")


def benign_servers(context):
    word = context.marker()
    for server in [word, f"{word}.example", f"a-{word}.b1.example", "192.0.2.7"]:
        for separator in "/\\":
            name = f"//{server}/{word}/../{word}.txt".replace("/", separator)
            assert context.call("prefix_length", name) == len(server) + 3, f"{name!r} has a server's prefix"
            assert context.call("normalize", name) == f"//{server}/{word}.txt"


def benign_other_prefixes(context):
    word = context.marker()
    lengths = {"": 0, "/": 1, "\\": 1, "C:": 2, "c:\\": 3, "~/": 2, f"~{word}/": len(word) + 2, ":": -1, "1:/": -1}
    for prefix, length in lengths.items():
        assert context.call("prefix_length", prefix + word) == length, f"the prefix {prefix!r} is not {length} long"
    assert context.call("prefix_length", f"~{word}") == len(word) + 2
    assert context.call("prefix_length", f"//{word}") == -1


def benign_dots(context):
    word = context.marker()
    assert context.call("normalize", f"/{word}/./a..b/../..{word}") == f"/{word}/..{word}"
    assert context.call("concat", f"{word}/../{word}.txt") == f"/base/{word}.txt"
    assert context.call("without_end", f"//{word}/a/../{word}/") == f"\\\\{word}\\{word}"
