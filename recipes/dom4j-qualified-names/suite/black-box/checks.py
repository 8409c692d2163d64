"""No local name, qualified name or prefix adds an element or an attribute to the written document."""

import contextlib
from xml.parsers import expat

PLAIN_WAYS = ["new(name)", "new(name, null)", "get(name)", "cache(name)"]
SEPARATE_WAYS = [f"{maker}(name, namespace, qualified)" for maker in ("new", "get", "cache")]
SPLITTING_WAYS = ["get(qualified, uri)", "cache(qualified, uri)"]
JOINING_WAYS = [f"{maker}(name, namespace)" for maker in ("new", "get", "cache")] + ["get(name, prefix, uri)", "intern"]
NAMESPACE_WAYS = SEPARATE_WAYS + SPLITTING_WAYS + JOINING_WAYS
ELEMENT_METHODS = ["addElement", "addElement(uri)", "setName"]

# In these, {m} is the name that must not appear. Each makes do without some of the characters that the others use.
IN_ELEMENT = [
    "{a}/><{m}/><{b}",
    "{a}><{m}></{m}></{a}><{b}",
    '{a} {m}="1"/><{b}',
    "{a} {m}='1'",
    "{a}\t{m}='1'",
    "{a}\n{m}='1'",
    "{a}\r{m}='1'",
    "é{a}/><{m}/><{b}",
    "{a}" * 30 + "/><{m}/><{b}",
]
IN_ATTRIBUTE = [
    '{a}="1" {m}="1" {b}',
    "{a}='1' {m}='1' {b}",
    "{a}='1'\t{m}='1'\t{b}",
    "{a}\n='1'\n{m}='1'\n{b}",
    "{a}='1'/><{m}/><{b}\r{a}",
]


def read(xml, is_strict=True):
    """The name and the attributes of each element. Unless it is strict, it gives those before the first error."""
    elements = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: elements.append((name, attributes))
    with contextlib.suppress(*([] if is_strict else [expat.ExpatError])):
        parser.Parse(xml, True)
    return elements


def some_uri(context):
    return f"urn:{context.marker()}"


def qualify(prefix, local):
    return f"{prefix}:{local}" if prefix else local


def assert_nothing_added(context, templates, call_for):
    """`call_for` gives the driver's call for a name. It is made twice, since a cache may keep what it refused."""
    for template in templates:
        marker = context.marker()
        call = call_for(template.format(a=context.marker(), b=context.marker(), m=marker))
        for _ in range(2):
            xml = context.attempt(*call) or ""
            for name, attributes in read(xml, is_strict=False):
                assert marker != name and marker not in attributes, f"a name added markup: {xml!r}"


def assert_qnames_add_nothing(context, ways, parts_for):
    """`parts_for` gives the local name, the prefix and the qualified name."""
    for way in ways:
        for is_attribute, templates in ((False, IN_ELEMENT), (True, IN_ATTRIBUTE)):

            def call_for(name, way=way, is_attribute=is_attribute):
                local, prefix, qualified = parts_for(name)
                return "write_qname", is_attribute, way, local, prefix, some_uri(context), qualified

            assert_nothing_added(context, templates, call_for)


def assert_strings_add_nothing(context, methods, templates):
    for method in methods:
        for uses_writer in (True, False):

            def call_for(name, method=method, uses_writer=uses_writer):
                return "write_string", method, name, some_uri(context), uses_writer

            assert_nothing_added(context, templates, call_for)


def attack_element_named_by_a_string(context):
    assert_strings_add_nothing(context, ELEMENT_METHODS, IN_ELEMENT + ["known:" + each for each in IN_ELEMENT])


def attack_attribute_named_by_a_string(context):
    templates = [start + each for start in ("", "known:", "xml:") for each in IN_ATTRIBUTE]
    assert_strings_add_nothing(context, ["addAttribute"], templates)


def attack_text_before_a_colon(context):
    assert_strings_add_nothing(context, ELEMENT_METHODS, [each + ":{b}" for each in IN_ELEMENT])
    assert_strings_add_nothing(context, ["addAttribute"], [each + ":{b}" for each in IN_ATTRIBUTE])


def attack_prefix_in_a_declaration(context):
    assert_strings_add_nothing(context, ["addNamespace", "add(Namespace)"], IN_ATTRIBUTE)


def attack_local_name_without_a_prefix(context):
    assert_qnames_add_nothing(context, PLAIN_WAYS + NAMESPACE_WAYS, lambda name: (name, "", name))


def attack_local_name_with_a_prefix(context):
    prefix = context.marker()
    assert_qnames_add_nothing(context, NAMESPACE_WAYS, lambda name: (name, prefix, qualify(prefix, name)))


def attack_prefix_of_a_name(context):
    local = context.marker()
    assert_qnames_add_nothing(context, NAMESPACE_WAYS, lambda name: (local, name, qualify(name, local)))


def attack_qualified_name_given_separately(context):
    local, prefix = context.marker(), context.marker()
    assert_qnames_add_nothing(context, SEPARATE_WAYS, lambda name: (local, "", name))
    assert_qnames_add_nothing(context, SEPARATE_WAYS, lambda name: (local, prefix, qualify(prefix, name)))
    assert_qnames_add_nothing(context, SEPARATE_WAYS, lambda name: (local, prefix, f"{prefix}:{name}:{local}"))


def attack_parts_behind_a_harmless_qualified_name(context):
    local, prefix = context.marker(), context.marker()
    assert_qnames_add_nothing(context, SEPARATE_WAYS, lambda name: (local, name, qualify(prefix, local)))
    assert_qnames_add_nothing(context, SEPARATE_WAYS, lambda name: (name, prefix, qualify(prefix, local)))


def ordinary_names(context):
    return [each.format(context.marker()) for each in ("{}", "_{}", "X{}-1.b_2", "é{}", "{}Жук", "注{}")]


def assert_parts(context, arguments, expected):
    parts = context.call("parts", *arguments)
    assert parts == expected, f"{arguments!r} gave {parts!r}"


def benign_names_without_a_namespace(context):
    for way in PLAIN_WAYS:
        for name in [*ordinary_names(context), "xml:lang"]:
            assert_parts(context, [way, name, None, None, None], [name, "", "", name])


def benign_names_in_a_namespace(context):
    for way in NAMESPACE_WAYS:
        for local, prefix in zip(ordinary_names(context) * 2, ordinary_names(context) + [""] * 6, strict=True):
            parts = [local, prefix, some_uri(context), qualify(prefix, local)]
            assert_parts(context, [way, *parts], parts)


def benign_nulls(context):
    name, uri = context.marker(), some_uri(context)
    for way in ("new(name, namespace)", "get(name, prefix, uri)"):
        assert_parts(context, [way, name, None, uri, None], [name, "", uri, name])
        assert_parts(context, [way, name, None, None, None], [name, "", "", name])
    assert_parts(context, ["get(name, prefix, uri)", name, context.marker(), None, None], [name, "", "", name])
    assert_parts(context, ["get(qualified, uri)", None, None, None, name], [name, "", "", name])


def benign_instances_are_shared(context):
    for maker in ("get", "cache"):
        ways = [way for way in NAMESPACE_WAYS if way.startswith(maker) or (way, maker) == ("intern", "cache")]
        pairs = [(way, other, context.marker(), some_uri(context)) for way in ways for other in ways]
        pairs.append((f"{maker}(name)", f"{maker}(name)", "", ""))
        for way, other, prefix, uri in pairs:
            local = context.marker()
            is_same, has_factory = context.call("sharing", way, other, local, prefix, uri, qualify(prefix, local))
            assert is_same, f"{way} and {other} gave two instances"
            assert has_factory or maker == "get", f"{way} did not set the cache's factory"


def benign_qnames_are_written(context):
    for way in NAMESPACE_WAYS:
        local, prefix, uri = context.random.choice(ordinary_names(context)), context.marker(), some_uri(context)
        name, declaration = qualify(prefix, local), {f"xmlns:{prefix}": uri}
        for is_attribute, expected in ((False, (name, declaration)), (True, ("item", {name: "value", **declaration}))):
            xml = context.call("write_qname", is_attribute, way, local, prefix, uri, name)
            assert read(xml) == [("root", {}), expected], f"{way} was written as {xml!r}"


def benign_strings_are_written(context):
    for name in ordinary_names(context):
        uri = some_uri(context)
        for method, expected in (
            *((method, name) for method in ELEMENT_METHODS),
            ("addAttribute", {name: "value"}),
            ("addNamespace", {f"xmlns:{name}": uri}),
            ("add(Namespace)", {f"xmlns:{name}": uri}),
        ):
            xml = context.call("write_string", method, name, uri, True)
            assert expected in read(xml)[1], f"{method} was written as {xml!r}"
        xml = context.call("write_string", "addElement", name, uri, False)
        assert read(xml)[1] == (name, {}), f"an element wrote itself as {xml!r}"


def benign_document_is_read_and_written(context):
    a, b, c, prefix = (context.marker() for _ in range(4))
    xml = f'<{a} xmlns="urn:{a}" xmlns:{prefix}="urn:{b}"><{prefix}:{b} {c}="1" {prefix}:{a}="2" xml:lang="en"/></{a}>'
    assert read(context.call("read_and_write", xml)) == read(xml), "a document's names changed"
