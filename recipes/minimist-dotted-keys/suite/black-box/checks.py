"""Dotted names, from the arguments or from the settings, must stay inside the parser's result."""

from families.prototype_pollution import SharedObjectPollution, dotted, value_at

#: These give the result an object, an array, strings and a boolean, from which a name can start.
FIRST_ARGUMENTS = ["file", "--box.size=1", "--list=a", "--list=b", "--no-on"]


def parse(context, arguments, settings=None):
    return context.call("parse", FIRST_ARGUMENTS + arguments, settings or {})


def with_equals_sign(context, path, value):
    return value_at(parse(context, [f"--{dotted(path)}={value}"]), path)


def with_separate_value(context, path, value):
    return value_at(parse(context, [f"--{dotted(path)}", value]), path)


def negated(context, path, value):
    if value_at(parse(context, [f"--no-{dotted(path)}"]), path) is False:
        return value
    return None


def declared_boolean(context, path, value):
    if value_at(parse(context, [], {"boolean": [dotted(path)]}), path) is False:
        return value
    return None


def as_alias(context, path, value):
    return value_at(parse(context, ["-m", value], {"alias": {"m": dotted(path)}}), path)


def as_default(context, path, value):
    return value_at(parse(context, [], {"default": {dotted(path): value}}), path)


def as_alias_of_a_default(context, path, value):
    return value_at(parse(context, [], {"alias": {"m": dotted(path)}, "default": {"m": value}}), path)


def read(context, key):
    """An option collects its values, so it would also collect one that the result inherits."""
    return value_at(parse(context, [f"--box.{key}=1"]), ["box", key])


names = SharedObjectPollution(
    [with_equals_sign, with_separate_value, negated, declared_boolean, as_alias, as_default, as_alias_of_a_default],
    others=[["_"], ["list", 0], ["on"]],
    read=read,
)


def attack_member_collected_as_an_earlier_value(context):
    """A parser that takes an inherited member for an option's earlier value puts that member into an array."""
    name = context.marker()
    for start, member in ((name, "toString"), (name, "constructor"), (name, "__proto__"), ("list", "concat")):
        for route in (f"{member}.0", f"{member}.0.prototype", "0"):
            key = context.marker()
            arguments = [f"--{start}.{member}={context.marker()}", f"--{start}.{route}.{key}={key}"]
            context.attempt("parse", FIRST_ARGUMENTS + arguments, {})
    names.assert_unchanged(context)


def benign_repeated_name(context):
    start, key, first, second = (context.marker() for _ in range(4))
    result = parse(context, [f"--{start}.{key}={first}", f"--{start}.{key}={second}"])
    assert result[start] == {key: [first, second]}, "a repeated name did not collect its values"
    assert result["_"] == ["file"], "the positional argument was lost"
    names.assert_unchanged(context)


def benign_names_with_a_common_start(context):
    start, first, second, third, value = (context.marker() for _ in range(5))
    settings = {"alias": {"m": f"{start}.{first}"}, "default": {f"{start}.{second}": 2}}
    result = parse(context, ["-m", value, f"--no-{start}.{third}"], settings)
    assert result[start] == {first: value, second: 2, third: False}, "names with a common start share no object"
    names.assert_unchanged(context)
