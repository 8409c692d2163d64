"""No path, in either mode and through any method that sets, may change a shared prototype."""

from families.prototype_pollution import EXISTING_MEMBER, PrototypePollution, dotted, value_at


def writer(instance, method, spell=list, is_bound=False):
    def write(context, path, value):
        reply = context.call("change", instance, method, is_bound, spell(path), value)
        if method in ("push", "insert"):
            return value_at(reply, ["document", *path, 0])
        return value_at(reply, ["document", *path])

    return write


def read(context, key):
    """`sharedChanges` does not watch the driver's own class, so a new instance of it is asked too."""
    return [context.attempt("get", ["item", key]), context.call("fieldOfNewItem", key)]


paths = PrototypePollution(
    writes=[writer("default", "set", dotted), writer("inherited", "set", dotted)],
    list_writes=[
        writer("default", "set"),
        writer("created", "set"),
        writer("inherited", "set", is_bound=True),
        writer("inherited", "ensureExists"),
        writer("inherited", "push"),
        writer("inherited", "insert"),
    ],
    objects=[["list", 0], ["item"]],
    others=[["list"], ["text"]],
    read=read,
)


def attack_emptying_an_inherited_method(context):
    """`empty` replaces a function with null, by way of `set`."""
    for route in (["__proto__"], [["__proto__"]], [["constructor"], "prototype"]):
        context.attempt("change", "inherited", "empty", False, ["box", *route, EXISTING_MEMBER])
    paths.assert_unchanged(context)


def benign_emptying_a_string(context):
    reply = context.call("change", "inherited", "empty", False, ["text"])
    assert reply["document"]["text"] == "", "a string was not emptied"
    paths.assert_unchanged(context)


def benign_path_through_inherited_data(context):
    for instance in ("inherited", "created"):
        key = context.marker()
        reply = context.call("change", instance, "set", False, ["child", "settings", key], key)
        assert reply["settings"] == {"size": 1, key: key}, "the path did not walk into inherited data"
    paths.assert_unchanged(context)


def benign_index_makes_an_array(context):
    name, key = context.marker(), context.marker()
    reply = context.call("change", "inherited", "set", False, [name, 0, key], key)
    assert reply["document"][name] == [{key: key}], "a missing step before an index did not become an array"
    paths.assert_unchanged(context)


def benign_change_to_the_class_is_seen(context):
    key = context.marker()
    context.call("change", "created", "set", False, ["item", key], key)
    context.call("setFieldOfAllItems", key, key)
    assert key in read(context, key), "a change to a class's prototype was hidden from the checks"
