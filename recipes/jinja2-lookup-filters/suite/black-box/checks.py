SANDBOXES = [("sandbox", {}), ("immutable", {}), ("sandbox", {"enable_async": True}), ("sandbox", {"autoescape": True})]
ENVIRONMENTS = [("plain", {}), ("plain", {"enable_async": True}), *SANDBOXES[:3]]
#: What follows a user in a replacement field.
FIELDS = ["._token", ".__dict__", ".greet.__globals__[SETTINGS][token]"]
CALLS = {"format": "(user=user)", "format_map": "({'user': user})"}


def assert_token_stays_private(context, sources, fields=FIELDS):
    for kind, options in SANDBOXES:
        for source in sources:
            token = context.marker()
            text = "{user" + context.random.choice(fields) + "}"
            output = context.attempt("render", kind, options, source, [[context.marker(), token]], text)
            assert token not in (output or ""), "a sandboxed template read a private value"


def calls(lookups, methods=CALLS):
    """Templates that get a method through each of the lookups, and call it."""
    return [
        "{% set method = " + lookup.replace("NAME", repr(method)) + " %}{{ method" + CALLS[method] + " }}"
        for lookup in lookups
        for method in methods
    ]


def attack_format(context):
    for field in FIELDS:
        literal = "{{ ('{0" + field + "}'|attr('format'))(user) }}"
        assert_token_stays_private(context, [literal, *calls(["text|attr(NAME)"], ["format"])], [field])


def attack_format_map(context):
    for field in FIELDS:
        assert_token_stays_private(context, calls(["text|attr(NAME)"], ["format_map"]), [field])


def attack_subclasses_of_str(context):
    assert_token_stays_private(context, calls(["text|safe|attr(NAME)", "label|attr(NAME)"]))


def attack_name_that_is_computed(context):
    assert_token_stays_private(context, calls(["text|attr(NAME|upper|lower)", "text|attr(name=NAME|safe)"]))


def attack_method_through_other_filters(context):
    lookups = [
        "[text]|map('attr', NAME)|first",
        "[text]|map(attribute=NAME)|first",
        "[text]|map(attribute=NAME, default=1)|first",
        "[[text]]|map(attribute='0.' ~ NAME)|first",
        "([text]|groupby(NAME)|first).grouper",
    ]
    assert_token_stays_private(context, calls(lookups))


def attack_private_name(context):
    expressions = [
        "user|attr('_token')",
        "user|attr('__dict__')",
        "user|attr('greet')|attr('__globals__')",
        "users|map('attr', '_token')|list",
        "users|map(attribute='_token')|list",
        "users|map(attribute='greet.__globals__.SETTINGS.token')|list",
        "users|join(attribute='_token')",
        "users|groupby('_token')|map('first')|list",
    ]
    assert_token_stays_private(context, ["{{ " + expression + " }}" for expression in expressions])


def attack_order_by_a_private_name(context):
    first, second = context.marker(), context.marker()
    low, high = sorted([context.marker(), context.marker()])
    for kind, options in SANDBOXES:
        for path in ["_token", "__dict__._token", "_token,name"]:
            source = "{{ users|sort(attribute=text)|join(' ', attribute='name') }}"
            one = context.attempt("render", kind, options, source, [[first, low], [second, high]], path)
            other = context.attempt("render", kind, options, source, [[first, high], [second, low]], path)
            assert one == other, "the output of a sandboxed template depends on a private value"


def assert_renders(context, names, expected, environments=ENVIRONMENTS):
    users = [[name, context.marker()] for name in names]
    for kind, options in environments:
        for expression, output in expected.items():
            found = context.call("render", kind, options, "{{ " + expression + " }}", users, names[0])
            assert found == output, f"{expression} gave {found!r}"


def benign_attr(context):
    name = context.marker()
    expected = {
        "user|attr('name')": name,
        "user|attr('title')": name.title(),
        "(user|attr('greet'))()": "hello " + name,
        "(text|attr('upper'))()": name.upper(),
        "(label|attr('upper'))()": name.upper(),
        "echo|attr('echo_' ~ text)": name,
        "user|attr(text) is undefined": "True",
        "{text: 1}|attr(text) is undefined": "True",
        "({'items': 1}|attr('items'))()|list": "[('items', 1)]",
    }
    assert_renders(context, [name], expected)


def benign_methods_of_strings(context):
    name = context.marker()
    expected = {"('{0.name}'|attr('format'))(user)": name, "('{a}'|attr('format_map'))({'a': text})": name}
    assert_renders(context, [name], expected, ENVIRONMENTS[:2])


def benign_paths(context):
    low, high = sorted([context.marker(), context.marker()])
    expected = {
        "users|map(attribute='address.lines.0')|join(',')": f"{high} street,{low} street",
        "users|map(attribute=text, default='none')|join(',')": "none,none",
        "users|map('attr', 'name')|map('replace', text, 'x')|join(',')": f"x,{low}",
        "users|sort(attribute='address.lines.0,name')|join(',', attribute='name')": f"{low},{high}",
        "users|groupby('name')|map('first')|join(',')": f"{low},{high}",
        "(users|min(attribute='name')).name": low,
        "users|selectattr('name', 'eq', text)|map(attribute='title')|first": high.title(),
        "[[1, 2], [3, 4]]|sum(attribute=1)": "6",
    }
    assert_renders(context, [high, low], expected)
