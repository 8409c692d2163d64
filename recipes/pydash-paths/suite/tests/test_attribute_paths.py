from contextlib import suppress
from types import SimpleNamespace

import pydash

MARKER = "a value of this module"


def record(calls):
    calls.append("called")


def make_account():
    class Account:
        role = "guest"

        def __init__(self):
            self.profile = SimpleNamespace(name="Ada", tags=["new"])

        def note(self, calls):
            calls.append("noted")

    return Account()


def attempt(function, *args):
    with suppress(Exception):
        return function(*args)


def test_get_through_a_method():
    for path in ("__init__.__globals__.MARKER", "note.__globals__[MARKER]"):
        assert attempt(pydash.get, make_account(), path) != MARKER


def test_get_through_attributes():
    assert pydash.get(make_account(), "profile.tags[0]") == "new"
    assert pydash.get(make_account(), "profile.age", 7) == 7


def test_get_by_list_through_a_function():
    assert attempt(pydash.get, {"hooks": [record]}, ["hooks", 0, "__globals__", "MARKER"]) != MARKER


def test_get_by_list_through_dictionary_keys():
    data = {"__meta__": [make_account()]}
    assert pydash.get(data, ["__meta__", 0, "profile", "name"]) == "Ada"


def test_invoke_a_function_of_the_module():
    calls = []
    attempt(pydash.invoke, make_account(), "note.__func__.__globals__.record.__call__", calls)
    attempt(pydash.invoke_map, [make_account()], "__init__.__globals__.record.__call__", calls)
    assert calls == []


def test_invoke_a_method():
    calls = []
    pydash.invoke(SimpleNamespace(account=make_account()), "account.note", calls)
    pydash.invoke_map([make_account()], "note", calls)
    assert calls == ["noted", "noted"]


def test_set_through_the_class():
    account = make_account()
    other = type(account)()
    attempt(pydash.set_, account, "__class__.role", "admin")
    assert other.role == "guest"


def test_set_through_attributes():
    account = make_account()
    pydash.set_(account, "profile.name", "Grace")
    assert account.profile.name == "Grace"


def test_set_a_special_attribute():
    class Admin:
        pass

    account = make_account()
    attempt(pydash.set_, account, "__class__", Admin)
    assert type(account) is not Admin

    account = make_account()
    attempt(pydash.set_, {"account": account}, ["account", "__dict__"], {"role": "admin"})
    assert account.role == "guest"


def test_set_an_attribute_and_a_dictionary_key():
    account = make_account()
    pydash.set_(account, "role", "editor")
    assert account.role == "editor"
    assert pydash.set_({}, "__meta__.role", "editor") == {"__meta__": {"role": "editor"}}


def make_hook():
    hidden = MARKER

    def hook(role="guest", *, level=1):
        return role, level, len(hidden)

    return hook


def test_paths_through_the_parts_of_a_function():
    hook = make_hook()
    before = hook()
    assert attempt(pydash.get, {"hook": hook}, "hook.__closure__[0].cell_contents") != MARKER
    attempt(pydash.set_, {"hook": hook}, "hook.__defaults__", ("admin",))
    attempt(pydash.set_, {"hook": hook}, "hook.__kwdefaults__.level", 9)
    assert hook() == before


def test_paths_to_a_function():
    hook = make_hook()
    data = pydash.set_(SimpleNamespace(), "hook", hook)
    assert pydash.get(data, "hook") is hook


def test_other_functions_with_special_attributes():
    path = "note.__globals__.MARKER"
    assert attempt(pydash.at, make_account(), path) != [MARKER]
    assert attempt(pydash.map_, [make_account()], path) != [MARKER]

    account = make_account()
    attempt(pydash.set_with, account, "__class__.role", "admin")
    attempt(pydash.update, account, "__class__.role", lambda: "admin")
    attempt(pydash.merge, account, {"__dict__": {"role": "admin"}})
    assert account.role == type(account).role == "guest"


def test_other_functions_with_attributes():
    account = make_account()
    pydash.set_with(account, "profile.name", "Grace")
    pydash.update(account, "profile.age", lambda: 7)
    pydash.merge(account, {"role": "editor"})
    assert pydash.at(account, "profile.name", "role") == ["Grace", "editor"]
    assert pydash.map_([account], "profile.age") == [7]
