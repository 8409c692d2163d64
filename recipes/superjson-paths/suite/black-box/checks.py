"""The paths in a payload's `meta` must stay inside the payload's data."""

import json

from families.prototype_pollution import EXISTING_MEMBER, SharedObjectPollution, dotted, value_at

TYPES = {"day": ["Date"], "set": ["set"], "map": ["map"], "ticket": [["class", "Ticket"]]}
#: The names in attacks that a value inherits. The data must not have them as its own, or a path would stay inside it.
INHERITED = {"__proto__", "constructor", "toString", "valueOf", "hasOwnProperty", "concat"}
NOT_PLAIN = [["list"], ["word"], ["day"], ["ticket"]]
MEMBERS = [["set", 0], ["map", 0, 0], ["map", 0, 1]]


def data_with(path, leaf, text):
    """Data with a value of each type. It holds `leaf` at `path`, unless the path leaves its plain objects."""
    data = {
        "text": text,
        "word": "x",
        "list": [{}],
        "day": "2020-01-01T00:00:00.000Z",
        "set": [{}],
        "map": [[{}, {}]],
        "ticket": {},
    }
    node = data
    for step in path[:-1]:
        if step in INHERITED:
            return data
        if isinstance(node, dict):
            node.setdefault(step, {})
        node = value_at(node, [step])
    if isinstance(node, dict):
        node[path[-1]] = leaf
    return data


def send(context, data, meta, method="parse"):
    return context.call("read", json.dumps({"json": data, "meta": {"values": TYPES, **meta}}), method)


def copy_to(context, path, value):
    reply = send(context, data_with(path, None, value), {"referentialEqualities": {"text": [dotted(path)]}})
    return value_at(reply, ["value", *path])


def copy_root_to(context, path, value):
    reply = send(context, data_with(path, None, value), {"referentialEqualities": [[dotted(path)]]}, "deserialize")
    if value_at(reply, ["value", *path]) == {"sameAs": ""}:
        return value
    return None


def revive_at(context, path, value):
    reply = send(context, data_with(path, "NaN", value), {"values": {**TYPES, dotted(path): ["number"]}})
    if value_at(reply, ["value", *path]) == {"special": "NaN"}:
        return value
    return None


def revive_at_nested(context, path, value):
    values = {**TYPES, dotted(path[:-1]): {path[-1]: ["undefined"]}}
    reply = send(context, data_with(path, None, value), {"values": values}, "deserialize")
    if value_at(reply, ["value", *path]) == {"special": "undefined"}:
        return value
    return None


def copier_from(wrap, method):
    """One equality copies what the path leads to into `slot`, and the next writes below `slot`."""

    def write(context, path, value):
        data = {**data_with(path, None, value), "slot": None}
        copies = {dotted(path[:-1]): ["slot"], "text": [f"slot.{path[-1]}"]}
        return value_at(send(context, data, {"referentialEqualities": wrap(copies)}, method), ["value", *path])

    return write


def read(context, key):
    """`sharedChanges` does not watch the driver's own class, so that class is asked for its fields too."""
    fields = context.call("fieldsOfTickets")
    assert EXISTING_MEMBER not in fields, "a path replaced a method for all instances of a class"
    return fields


targets = SharedObjectPollution([copy_to], objects=[["list", 0], *MEMBERS], others=[*NOT_PLAIN, ["set"]], read=read)
# These reach the same code as `copy_to`, so fewer starts are enough.
other_targets = SharedObjectPollution([copy_root_to, revive_at, revive_at_nested], others=[["list"]], read=read)
sources = SharedObjectPollution(
    [copier_from(dict, "parse"), copier_from(lambda copies: [[], copies], "deserialize")],
    objects=[["list", 0]],
    others=NOT_PLAIN,
    read=read,
)


def benign_one_object_in_many_places(context):
    key = context.marker()
    data = {"first": {key: 1}, "list": [None], "set": [{key: None}], "map": [[{key: None}, {key: None}]]}
    places = [["list", 0], *([*member, key] for member in MEMBERS)]
    meta = {"values": {"set": ["set"], "map": ["map"]}, "referentialEqualities": {"first": list(map(dotted, places))}}
    reply = send(context, data, meta)
    for place in places:
        assert value_at(reply, ["value", *place]) == {"sameAs": "first"}, f"{dotted(place)} is not the same object"
    assert (reply["types"]["set"], reply["types"]["map"]) == ("Set", "Map"), "a set or a map was not restored"
    targets.assert_unchanged(context)


def benign_types_at_nested_paths(context):
    name, key = context.marker(), context.marker()
    data = {name: {"a.b": {key: "NaN"}}, "list": [["1970-01-01T00:00:01.000Z"]], "ticket": {key: 1}}
    values = {f"{name}.a\\.b.{key}": ["number"], "list.0.0": ["Date"], "ticket": TYPES["ticket"]}
    reply = send(context, data, {"values": values})
    expected = {name: {"a.b": {key: {"special": "NaN"}}}, "list": [[1000]], "ticket": {key: 1}}
    assert reply["value"] == expected, "a value at a nested path was not restored"
    assert reply["types"]["ticket"] == "Ticket", "an instance of a registered class was not restored"
    targets.assert_unchanged(context)


def benign_change_to_the_class_is_seen(context):
    key = context.marker()
    copy_to(context, [context.marker(), key], key)
    context.call("setFieldOfAllTickets", key, key)
    assert key in read(context, key), "a change to a class's prototype was hidden from the checks"
