"""A small application whose data is read and written by path."""

import functools
from collections import UserDict
from pathlib import Path
from types import SimpleNamespace

import pydash

TOKEN = None
application = SimpleNamespace()


def export(file):
    Path(file).touch()


class Admin:
    pass


def start(name, role, token):
    """Makes new data. The data itself holds `name` and `role`, and only the code behind it holds `token`."""
    global TOKEN
    TOKEN = token

    class Account:
        def __init__(self):
            self.profile = SimpleNamespace(name=name, tags=[name])

        def save(self, file):
            Path(file).touch()

    class Session:
        def close(self):
            pass

    def hook(first=token, *, second=token):
        return [first, second, token]

    Account.role = role
    session = Session()
    session.token = token
    application.account_class = Account
    application.account = account = Account()
    application.hook = account.hook = hook
    account.close = session.close
    account.wrapper = functools.wraps(session, updated=())(lambda: None)
    account.extras = {"__meta__": {"name": name}}
    application.options = account.options = UserDict(name=name)
    application.roots = {"account": account, "dictionary": {"accounts": [account]}}


def set_default_role(role):
    application.account_class.role = role


def plain(value):
    if isinstance(value, SimpleNamespace):
        return plain(vars(value))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return getattr(value, "__name__", value)


def describe():
    account = application.account
    return {
        "class": type(account).__name__,
        "role": getattr(account, "role", None),
        "default role": application.account_class.role,
        "hook": application.hook(),
        "token": TOKEN,
        "options": dict(application.options),
    }


def fields():
    return plain(vars(application.account))


def read(function, root, path):
    data = application.roots[root]
    if function in ("map_", "pluck"):
        data = [data]
    return plain(getattr(pydash, function)(data, path))


def write(function, root, path, value):
    """A list arrives as a tuple."""
    if isinstance(value, list):
        value = tuple(value)
    getattr(pydash, function)(application.roots[root], path, value)


def write_admin_class(root, path):
    pydash.set_(application.roots[root], path, Admin)


def merge(source):
    pydash.merge(application.account, source)


def invoke(function, root, path, arguments):
    data = application.roots[root]
    if function == "method":
        return plain(pydash.method(path)(data, *arguments))
    if function == "invoke_map":
        data = [data]
    return plain(getattr(pydash, function)(data, path, *arguments))
