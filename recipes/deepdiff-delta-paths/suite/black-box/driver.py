from deepdiff import DeepDiff, Delta, extract

MODE = "plain"
SETTINGS = {"limits": {"size": "small"}, "hosts": ["first", "second"], "roles": {"reader"}}


def make_signature():
    text = "regards"

    def sign(self):
        return text

    return sign


class Account:
    role = "guest"
    quotas = {"disk": "small"}
    sign = make_signature()

    def __init__(self, name):
        self.name = name
        self._nickname = name
        self.notes = {"tags": [name], "groups": {name}, "pair": (name, name)}

    def greet(self, *, greeting="hello"):
        return greeting

    @staticmethod
    def describe(style="short"):
        return style


def shared_state():
    """What every account in the process has in common, as text."""
    functions = [Account.greet, Account.describe, Account.sign]
    return repr(
        [
            sorted(name for name in globals() if not name.startswith("__")),
            globals().get("MODE"),
            SETTINGS,
            {name: value for name, value in vars(Account).items() if not name.startswith("__")},
            [Account.__name__, Account.__doc__],
            [[item.__defaults__, item.__kwdefaults__, item.__doc__, vars(item)] for item in functions],
            Account.sign(None),
        ]
    )


def set_mode(text):
    global MODE
    MODE = text


def view(value):
    if isinstance(value, Account):
        return view(vars(value))
    if isinstance(value, dict):
        return {str(key): view(item) for key, item in value.items()}
    if isinstance(value, set):
        return {"set": sorted(value)}
    if isinstance(value, tuple):
        return {"tuple": [view(item) for item in value]}
    if isinstance(value, list):
        return [view(item) for item in value]
    return value if isinstance(value, (str, int, type(None))) else repr(value)


def apply(dump, name, is_nested, options):
    """Applies a serialized delta to a new account, or to a team that holds one."""
    target = {"team": [Account(name)]} if is_nested else Account(name)
    return view(target + Delta(dump, **{"log_errors": False, **options}))


def rename(old_name, new_name):
    before, after = ({"team": [Account(name)]} for name in (old_name, new_name))
    return view(before + Delta(Delta(DeepDiff(before, after)).dumps(), raise_errors=True))


def look_up(name, path):
    return view(extract({"team": [Account(name)]}, path))
