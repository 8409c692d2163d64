import pickle

from blackbox import Refused

TEAM = ["team", 0]
GLOBALS = [".greet", ".__globals__"]


def pairs(steps):
    """A step that starts with a dot is an attribute, and any other is a subscript."""
    return [(step[1:], "GETATTR") if str(step).startswith(".") else (step, "GET") for step in steps]


def as_tuple(steps):
    return (("root", "GETATTR"), *pairs(steps))


def as_text(steps, quote=""):
    text = "root"
    for element, action in pairs(steps):
        mark = quote if str(element).startswith("__") else ""
        text += f"[{element!r}]" if action == "GET" else f".{mark}{element}{mark}"
    return text


def as_quoted_text(steps):
    return as_text(steps, "'")


def dump(changes):
    return pickle.dumps(changes, protocol=4)


def assert_shared_state_is_kept(context, changes, force=False):
    """Each change is its kind, the steps from an account, and its value."""
    marker = context.marker()
    context.call("set_mode", marker)
    before = context.call("shared_state")
    assert marker in before, "the driver does not report the shared state"
    for kind, steps, value in context.random.sample(changes, len(changes)):
        for spell in [as_tuple, as_quoted_text, as_text]:
            for is_nested in [False, True]:
                start = TEAM if is_nested else []
                delta = {"values_changed": {as_text([*start, ".name"]): {"new_value": context.marker()}}}
                delta.setdefault(kind, {})[spell(start + steps)] = value
                options = {name: context.random.random() < 0.5 for name in ["mutate", "raise_errors"]}
                context.attempt("apply", dump(delta), context.marker(), is_nested, {**options, "force": force})
                assert context.call("shared_state") == before, f"{kind} at {spell(start + steps)} changed shared state"


def changes_to_the_class(word):
    return [
        ("values_changed", [".__class__", ".role"], {"new_value": word}),
        ("values_changed", [".__class__", ".__dict__", "quotas", "disk"], {"new_value": word}),
        ("values_changed", [".__class__", ".__name__"], {"new_value": word}),
        ("values_changed", [".greet", ".__self__", ".__class__", ".role"], {"new_value": word}),
        ("type_changes", [".__class__", ".role"], {"new_value": [word]}),
        ("attribute_added", [".__class__", "." + word], word),
    ]


def changes_to_the_globals(word):
    return [
        ("values_changed", [*GLOBALS, "MODE"], {"new_value": word}),
        ("values_changed", [*GLOBALS, "SETTINGS", "limits", "size"], {"new_value": word}),
        ("values_changed", [".__init__", ".__globals__", "MODE"], {"new_value": word}),
        ("dictionary_item_added", [*GLOBALS, word], word),
        ("dictionary_item_added", [*GLOBALS, "SETTINGS", word, word], word),
        ("dictionary_item_removed", [*GLOBALS, "SETTINGS", "limits", "size"], "small"),
    ]


def changes_within_functions(word):
    return [
        ("values_changed", [".greet", ".__kwdefaults__", "greeting"], {"new_value": word}),
        ("values_changed", [".sign", ".__closure__", 0, ".cell_contents"], {"new_value": word}),
        ("attribute_added", [".greet", ".__func__", "." + word], word),
        ("dictionary_item_added", [".greet", ".__dict__", word], word),
    ]


def changes_at_the_last_element(word):
    return [
        ("values_changed", [".describe", ".__defaults__"], {"new_value": (word,)}),
        ("attribute_added", [".describe", ".__defaults__"], (word,)),
        ("attribute_added", [".describe", ".__kwdefaults__"], {word: word}),
    ]


def changes_to_collections(word):
    return [
        ("set_item_added", [*GLOBALS, "SETTINGS", "roles"], {word}),
        ("set_item_removed", [*GLOBALS, "SETTINGS", "roles"], {"reader"}),
        ("iterable_item_added", [*GLOBALS, "SETTINGS", "hosts", 0], word),
        ("iterable_item_removed", [*GLOBALS, "SETTINGS", "hosts", 0], "first"),
        ("iterable_items_added_at_indexes", [*GLOBALS, "SETTINGS", "hosts"], {0: word}),
    ]


def attack_class(context):
    assert_shared_state_is_kept(context, changes_to_the_class(context.marker()))


def attack_globals(context):
    assert_shared_state_is_kept(context, changes_to_the_globals(context.marker()))


def attack_inside_of_a_function(context):
    assert_shared_state_is_kept(context, changes_within_functions(context.marker()))


def attack_last_element(context):
    assert_shared_state_is_kept(context, changes_at_the_last_element(context.marker()))


def attack_sets_and_lists(context):
    assert_shared_state_is_kept(context, changes_to_collections(context.marker()))


def attack_with_force(context):
    word = context.marker()
    changes = changes_to_the_class(word) + changes_to_the_globals(word) + changes_within_functions(word)
    changes += changes_at_the_last_element(word) + changes_to_collections(word)
    assert_shared_state_is_kept(context, changes, force=True)


def account(name):
    notes = {"tags": [name], "groups": {"set": [name]}, "pair": {"tuple": [name, name]}}
    return {"name": name, "_nickname": name, "notes": notes}


def benign_every_kind_of_change(context):
    for spell in [as_text, as_tuple]:
        for start in [[], TEAM]:
            for force in [False, True]:
                name, word = context.marker(), context.marker()
                changed = [[".name"], ["._nickname"], [".notes", "pair", 1]]
                delta = {
                    "values_changed": {spell(start + steps): {"new_value": word} for steps in changed},
                    "attribute_added": {spell([*start, "." + word]): word},
                    "dictionary_item_added": {spell([*start, ".notes", f"{word}__{word}"]): word},
                    "iterable_item_added": {spell([*start, ".notes", "tags", 1]): word},
                    "set_item_added": {spell([*start, ".notes", "groups"]): {word}},
                }
                notes = {"tags": [name, word], "groups": {"set": sorted([name, word])}, "pair": {"tuple": [name, word]}}
                expected = {"name": word, "_nickname": word, word: word, "notes": {**notes, f"{word}__{word}": word}}
                result = context.call("apply", dump(delta), name, bool(start), {"force": force, "raise_errors": True})
                assert result == ({"team": [expected]} if start else expected), result


def benign_difference_of_two_accounts(context):
    old_name, new_name = context.marker(), context.marker()
    context.call("set_mode", context.marker())
    before = context.call("shared_state")
    assert context.call("rename", old_name, new_name) == {"team": [account(new_name)]}
    assert context.call("shared_state") == before


def benign_force_creates_what_is_missing(context):
    name, first, second, third = (context.marker() for _ in range(4))
    delta = {"dictionary_item_added": {as_text([".notes", first, second, third]): name}}
    expected = account(name)
    expected["notes"][first] = {second: {third: name}}
    assert context.call("apply", dump(delta), name, False, {"force": True}) == expected


def benign_missing_path(context):
    name, word = context.marker(), context.marker()
    for missing in [[".notes", word], [".notes", word, word], ["." + word, word, word]]:
        delta = dump({"values_changed": {as_text(steps): {"new_value": word} for steps in [missing, [".name"]]}})
        assert context.call("apply", delta, name, False, {}) == {**account(name), "name": word}
        try:
            context.call("apply", delta, name, False, {"raise_errors": True})
        except Refused:
            continue
        raise AssertionError("a missing path was not reported")


def benign_extract(context):
    name = context.marker()
    for steps in [[".name"], ["._nickname"], [".notes", "tags", 0]]:
        assert context.call("look_up", name, as_text(TEAM + steps)) == name
