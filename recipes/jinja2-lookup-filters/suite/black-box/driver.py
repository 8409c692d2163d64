from jinja2 import Environment
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

ENVIRONMENTS = {"plain": Environment, "sandbox": SandboxedEnvironment, "immutable": ImmutableSandboxedEnvironment}
SETTINGS = {}


class Label(str):
    pass


class User:
    def __init__(self, name, token):
        self.name = name
        self.address = {"lines": [name + " street"]}
        self._token = token

    @property
    def title(self):
        return self.name.title()

    def greet(self):
        return "hello " + self.name


class Echo:
    def __getattr__(self, name):
        if name.startswith("echo_"):
            return name[5:]
        raise AttributeError(name)


def render(kind, options, source, users, text):
    """`users` holds pairs of a name and a private token. The first one's token is in a global too."""
    SETTINGS["token"] = users[0][1]
    people = [User(name, token) for name, token in users]
    template = ENVIRONMENTS[kind](**options).from_string(source)
    return template.render(user=people[0], users=people, text=text, label=Label(text), echo=Echo())
