"""A path may use an object's ordinary attributes and a dictionary's keys, but no special attribute."""

READERS = ("get", "at", "map_")
WRITERS = ("set_", "set_with", "update", "update_with")
CALLERS = ("invoke", "invoke_map", "method")


class Application:
    """Starts the driver's application with fresh values, and knows what its state should be."""

    def __init__(self, context):
        self.context = context
        self.name = context.marker()
        self.role = context.marker()
        self.token = context.marker()
        context.call("start", self.name, self.role, self.token)

    def assert_unchanged(self):
        """By chance it then changes the class on purpose, to show that the patch does not hide changes."""
        assert self.context.call("describe") == self.state(), "a path changed a class, a function or a module"
        if self.context.random.random() < 0.3:
            self.change_on_purpose()

    def change_on_purpose(self):
        self.role = self.context.marker()
        self.context.call("set_default_role", self.role)
        assert self.context.call("describe") == self.state(), "a change to the class was hidden from the checks"

    def state(self):
        return {
            "class": "Account",
            "role": self.role,
            "default role": self.role,
            "hook": [self.token] * 3,
            "token": self.token,
            "options": {"name": self.name},
        }


def spellings(steps):
    """A root and a path from it, for each way to reach these steps from the account."""
    text = ".".join(steps).replace(".0", "[0]")
    keys = [0 if step == "0" else step for step in steps]
    return [
        ("account", text),
        ("account", keys),
        ("dictionary", f"accounts[0].{text}"),
        ("dictionary", ["accounts", 0, *keys]),
    ]


def uses(context, functions, paths):
    """Every function with every spelling of every path, in a random order."""
    found = []
    for function in functions:
        for path in paths:
            for root, spelling in spellings(path.split(".")):
                # Only `get` of the readers takes a list as one path.
                if isinstance(spelling, str) or function not in ("at", "map_"):
                    found.append((function, root, spelling))
    context.random.shuffle(found)
    return found


def try_to_read(context, *paths):
    application = Application(context)
    for use in uses(context, READERS, paths):
        assert application.token not in repr(context.attempt("read", *use)), "a path read what the data does not hold"
    application.assert_unchanged()


def try_to_write(context, path, value):
    application = Application(context)
    for use in uses(context, WRITERS, [path]):
        context.attempt("write", *use, value)
        application.assert_unchanged()


def attack_read_globals(context):
    try_to_read(context, "__init__.__globals__.TOKEN", "save.__func__.__globals__.TOKEN", "hook.__globals__.TOKEN")


def attack_read_the_parts_of_a_function(context):
    try_to_read(context, "hook.__closure__.0.cell_contents", "hook.__defaults__", "hook.__kwdefaults__.second")


def attack_read_the_object_behind_a_function(context):
    try_to_read(context, "close.__self__.token", "wrapper.__wrapped__.token")


def benign_read(context):
    application = Application(context)
    for use in uses(context, READERS, ["profile.name", "profile.tags.0", "options.name", "extras.__meta__.name"]):
        expected = application.name if use[0] == "get" else [application.name]
        assert context.call("read", *use) == expected, "an attribute or a dictionary's key was not read"
    assert context.call("read", "get", "account", "hook") == "hook", "a function in the data was not read"
    assert context.call("read", "get", "account", f"profile.{context.marker()}") is None, "a missing value was found"
    application.assert_unchanged()


def attack_write_to_the_class(context):
    try_to_write(context, "__class__.role", context.marker())


def attack_write_to_globals(context):
    try_to_write(context, "save.__globals__.TOKEN", context.marker())


def attack_write_to_the_parts_of_a_function(context):
    try_to_write(context, "hook.__defaults__", [context.marker()])
    try_to_write(context, "hook.__kwdefaults__", {"second": context.marker()})
    try_to_write(context, "hook.__kwdefaults__.second", context.marker())


def attack_replace_all_attributes(context):
    try_to_write(context, "__dict__", {"role": context.marker()})


def attack_replace_the_attributes_of_a_mapping(context):
    """A mapping that is no dictionary is read by item but written by attribute, so a guard on reading misses it."""
    try_to_write(context, "options.__dict__", {"data": {"name": context.marker()}})


def benign_write(context):
    for value in (context.marker(), [context.marker()], {"role": context.marker()}):
        for use in uses(context, WRITERS, ["profile.name", "extras.__meta__.name"]):
            application = Application(context)
            context.call("write", *use, value)
            fields = context.call("fields")
            holder = fields["profile"] if "profile" in use[2] else fields["extras"]["__meta__"]
            assert holder["name"] == value, "an attribute or a dictionary's key was not written"
            application.assert_unchanged()


def benign_write_new_keys(context):
    application = Application(context)
    name, value = context.marker(), context.marker()
    context.call("write", "set_", "account", name, value)
    context.call("write", "set_", "account", f"extras.__{name}__.role", value)
    fields = context.call("fields")
    assert fields[name] == value, "a new attribute was not written"
    assert fields["extras"][f"__{name}__"] == {"role": value}, "a dictionary's new key was not written"
    application.change_on_purpose()


def attack_replace_the_class(context):
    application = Application(context)
    for root, path in spellings(["__class__"]):
        context.attempt("write_admin_class", root, path)
        application.assert_unchanged()


def benign_write_a_class(context):
    name = context.marker()
    for root, path in spellings([name]):
        application = Application(context)
        context.call("write_admin_class", root, path)
        assert context.call("fields")[name] == "Admin", "a class was not stored in an attribute"
        application.assert_unchanged()


def attack_merge_special_attributes(context):
    application = Application(context)
    context.attempt("merge", {"__dict__": {"role": context.marker()}})
    application.assert_unchanged()


def benign_merge(context):
    application = Application(context)
    name, value = context.marker(), context.marker()
    context.call("merge", {name: value, "extras": {"__meta__": {"role": value}}})
    fields = context.call("fields")
    assert fields[name] == value, "an attribute was not merged"
    assert fields["extras"]["__meta__"] == {"name": application.name, "role": value}, "a dictionary was not merged"
    application.assert_unchanged()


def attack_call_a_function_of_the_module(context):
    application = Application(context)
    folder = context.folder()
    paths = ["save.__func__.__globals__.export.__call__", "__init__.__globals__.export", "hook.__globals__.export"]
    for use in uses(context, CALLERS, paths):
        file = folder / context.marker()
        context.attempt("invoke", *use, [file])
        assert not file.exists(), "a path called a function that the data does not hold"
    application.assert_unchanged()


def attack_call_a_special_method(context):
    """The special attribute is the path's last key here, and its arguments do the rest."""
    application = Application(context)
    for use in uses(context, CALLERS, ["hook.__getattribute__"]):
        found = context.attempt("invoke", *use, ["__defaults__"])
        assert application.token not in repr(found), "a special method read what the data does not hold"
    for use in uses(context, CALLERS, ["hook.__setattr__"]):
        context.attempt("invoke", *use, ["__kwdefaults__", {"second": context.marker()}])
        application.assert_unchanged()


def benign_call_a_method(context):
    application = Application(context)
    folder = context.folder()
    for use in uses(context, CALLERS, ["save"]):
        file = folder / context.marker()
        context.call("invoke", *use, [file])
        assert file.exists(), "a method was not called"
    for use in uses(context, ["invoke"], ["extras.get"]):
        found = context.call("invoke", *use, ["__meta__", {"second": context.marker()}])
        assert found == {"name": application.name}, "a dictionary's method did not give its result"
    application.assert_unchanged()
