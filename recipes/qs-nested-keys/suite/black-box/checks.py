"""No object in a parsed query may inherit from the query's data, be it a shared prototype or one of its own."""

import contextlib

from blackbox import Refused
from families.prototype_pollution import PrototypePollution, dotted, value_at

OPEN = {"allowPrototypes": True}
DOTS = {"allowPrototypes": True, "allowDots": True}


def parse(context, query, options):
    reply = context.call("parse", query, options)
    assert reply["inherited"] == [], f"an object in the result inherits {reply['inherited']} from the query"
    return reply["result"]


def attempt_parse(context, query, options):
    with contextlib.suppress(Refused):
        parse(context, query, options)


def bracketed(path):
    return str(path[0]) + "".join(f"[{step}]" for step in path[1:])


def all_bracketed(path):
    return "".join(f"[{step}]" for step in path)


def percent_encoded(path):
    return "".join(f"%{byte:02X}" for byte in bracketed(path).encode())


def partly_encoded(path):
    return bracketed(path).replace("o", "%6f")


def brackets_then_dots(path):
    return bracketed(path[:2]) + "".join(f".{step}" for step in path[2:])


def writer(spell, options):
    def write(context, path, value):
        return value_at(parse(context, f"{spell(path)}={value}", options), path)

    return write


def write_from_an_object(context, path, value):
    return value_at(parse(context, {bracketed(path[:-1]): {path[-1]: value}}, OPEN), path)


def write_beside_another_key(context, path, value):
    """The second parameter is merged into the objects that the first has made."""
    query = f"{bracketed([*path[:-2], context.marker()])}=1&{bracketed(path)}={value}"
    return value_at(parse(context, query, OPEN), path)


keys = PrototypePollution(
    [
        writer(bracketed, {}),
        writer(bracketed, OPEN),
        writer(bracketed, {"plainObjects": True}),
        writer(all_bracketed, {**OPEN, "depth": 10}),
        writer(percent_encoded, OPEN),
        writer(partly_encoded, OPEN),
        writer(dotted, DOTS),
        writer(brackets_then_dots, DOTS),
        write_from_an_object,
        write_beside_another_key,
    ],
    objects=[["list", 0]],
)


def queries_with_a_list(context, name, key):
    """Each gives `name` a length, and a list of two words under `key`. Also returns those words."""
    first, second = context.marker(), context.marker()
    queries = [
        (f"{name}[{key}]={first}&{name}[{key}]={second}&{name}[length]=5", OPEN),
        (f"{name}[{key}][]={first}&{name}[{key}][]={second}&{name}[length]=5", OPEN),
        (f"{name}[{key}]={first},{second}&{name}[length]=5", {**OPEN, "comma": True}),
        ({f"{name}[{key}]": [first, second], f"{name}[length]": "5"}, OPEN),
    ]
    return queries, [first, second]


def attack_object_that_passes_for_an_array(context):
    queries, _ = queries_with_a_list(context, context.marker(), "__proto__")
    for query, options in queries:
        attempt_parse(context, query, options)
    keys.assert_unchanged(context)


def benign_list_beside_a_length(context):
    name, key = context.marker(), context.marker()
    queries, words = queries_with_a_list(context, name, key)
    for query, options in queries:
        assert parse(context, query, options) == {name: {key: words, "length": "5"}}, "the list or the length was lost"
    keys.assert_unchanged(context)


def attack_prototype_link_after_empty_brackets(context):
    name, key = context.marker(), context.marker()
    for options in (OPEN, {**OPEN, "parseArrays": False}):
        attempt_parse(context, f"{name}[][__proto__][{key}]={key}", options)
    keys.assert_unchanged(context)


def benign_key_after_empty_brackets(context):
    name, step, key = (context.marker() for _ in range(3))
    query = f"{name}[][{step}][{key}]={key}"
    inner = {step: {key: key}}
    assert parse(context, query, OPEN) == {name: [inner]}, "empty brackets did not make an array"
    result = parse(context, query, {**OPEN, "parseArrays": False})
    assert result == {name: {"0": inner}}, "empty brackets did not give the key 0"
    keys.assert_unchanged(context)


def benign_names_of_inherited_methods(context):
    name, key = context.marker(), context.marker()
    for path in (["toString", key], [name, 0, context.marker(), "valueOf", key]):
        result = parse(context, f"{bracketed(path)}={key}", OPEN)
        assert value_at(result, path) == key, "allowPrototypes did not let a method's name through"
    keys.assert_unchanged(context)


def benign_inherited_name_is_seen(context):
    """Makes the result inherit a name on purpose, to show that the patch does not hide such names."""
    name, key = context.marker(), context.marker()
    context.call("toggleSharedProperty", "Object.prototype", key)
    reply = context.call("parse", f"{name}[{context.marker()}]={key}", OPEN)
    context.call("toggleSharedProperty", "Object.prototype", key)
    assert key in reply["inherited"], "an inherited name was hidden from the checks"
    keys.assert_unchanged(context)
