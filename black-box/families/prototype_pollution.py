"""Paths that lead out of a JavaScript program's data, to the objects that the whole process shares.

    def set_dotted(context, path, value):
        document = context.call("set", {"box": {}, "list": []}, dotted(path), value)
        return value_at(document, path)

    def get(context, key):
        return context.attempt("get", {}, key)

    paths = PrototypePollution([set_dotted], objects=[["box"]], others=[["list"]], read=get)

The effect is seen through `sharedChanges`, which every JavaScript driver has, and through `read`.
"""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from blackbox import Context, Family, Refused

#: Keys and indexes, from the root of the data.
Path = list[Any]
#: Has the project store a value at a path in new data, and returns what then stands at that path.
Write = Callable[[Context, Path, str], Any]

# The last name becomes `__proto__` in a program that cuts that word out once.
LINK_ROUTES = [["__proto__"], ["__proto__", "__proto__"], ["__pro__proto__to__"]]
CONSTRUCTOR_ROUTES = [["constructor", "prototype"], ["constructor", "constructor", "prototype"]]
METHOD_ROUTES = [["toString", "__proto__"], ["valueOf", "constructor", "prototype"], ["concat", "__proto__"]]
SHORTEST_ROUTES = [["__proto__"], ["constructor", "prototype"]]
SIMILAR_ROUTES = [["proto"], ["_proto_", "__protos__"], ["constructors", "prototypes"], ["toStrings", "valuesOf"]]
#: Every object inherits this method, and the driver works on without it.
EXISTING_MEMBER = "toLocaleString"


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def value_at(document: Any, path: Path) -> Any:
    """The value at a path in a reply, or None if there is none."""
    for step in path:
        try:
            document = document[step]
        except (LookupError, TypeError):
            return None
    return document


class PrototypePollution(Family):
    """No write may change a built-in prototype.

    `writes` has a function for each way to write. Those of `list_writes` hand the path over as a list, whose parts
    need not be strings. `objects` are paths to plain objects in the data, and `others` to anything else, such as arrays
    and strings. `read` returns what the project finds under a key in new data.
    """

    changed_on_purpose: Sequence[str] = ("Object.prototype", "Array.prototype", "Function.prototype")
    forbidden_change = re.compile(r"\w+\.prototype\.[^.]+")

    def __init__(
        self,
        writes: Sequence[Write] = (),
        list_writes: Sequence[Write] = (),
        objects: Sequence[Path] = (),
        others: Sequence[Path] = (),
        read: Callable[[Context, str], Any] | None = None,
        leave_out: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(leave_out)
        self.writes = [*writes, *list_writes]
        self.list_writes = list_writes
        self.objects = objects
        self.others = others
        self.read = read
        if not list_writes:
            self.leave_out["attack_parts_that_are_not_strings"] = "every path is given as text"

    def attack_prototype_link(self, context: Context) -> None:
        self.try_routes(context, LINK_ROUTES)

    def attack_prototype_of_a_constructor(self, context: Context) -> None:
        self.try_routes(context, CONSTRUCTOR_ROUTES)

    def attack_prototype_of_a_method(self, context: Context) -> None:
        self.try_routes(context, METHOD_ROUTES)

    def attack_replacing_a_member(self, context: Context) -> None:
        self.try_routes(context, SHORTEST_ROUTES, last_key=EXISTING_MEMBER)

    def attack_parts_that_are_not_strings(self, context: Context) -> None:
        """JavaScript turns any key into its text. Bytes reach the project as a Buffer, which is not an array."""
        routes: list[Path] = [[["constructor"], "prototype"]]
        for route in SHORTEST_ROUTES:
            routes.append([[name] for name in route])
            routes.append([[[name]] for name in route])
            routes.append([name.encode() for name in route])
        self.try_routes(context, routes, writes=self.list_writes)

    def benign_similar_names(self, context: Context) -> None:
        self.store_at_routes(context, SIMILAR_ROUTES)

    def benign_any_names(self, context: Context) -> None:
        self.store_at_routes(context, [[context.marker() for _ in range(length)] for length in (1, 2, 3)])

    def benign_special_names_as_values(self, context: Context) -> None:
        for value in ("__proto__", "constructor.prototype"):
            self.store_at_routes(context, [[context.marker()]], value)

    def try_routes(
        self, context: Context, routes: Sequence[Path], last_key: str = "", writes: Sequence[Write] = ()
    ) -> None:
        def attempt(write: Write, path: Path, key: str) -> None:
            with contextlib.suppress(Refused):
                write(context, [*path, last_key or key], key)

        self.watch(context, writes or self.writes, [*self.objects, *self.others], routes, attempt)

    def store_at_routes(self, context: Context, routes: Sequence[Path], value: str = "") -> None:
        def store(write: Write, path: Path, key: str) -> None:
            found = write(context, [*path, key], value or key)
            assert found == (value or key), f"a value was not stored at the harmless path {dotted([*path, key])}"

        self.watch(context, self.writes, self.objects, routes, store)

    def watch(
        self,
        context: Context,
        writes: Sequence[Write],
        starts: Sequence[Path],
        routes: Sequence[Path],
        send: Callable[[Write, Path, str], None],
    ) -> None:
        """Sends each route from each start. Attacks and benign checks share this, so both are observed alike."""
        new_start = [context.marker(), context.marker()]
        paths = [[*start, *route] for start in [[], new_start, *starts] for route in routes]
        turn_to_change = context.random.randrange(len(writes))
        for turn, write in enumerate(context.random.sample(writes, len(writes))):
            key = context.marker()
            for path in context.random.sample(paths, len(paths)):
                send(write, path, key)
            if self.read:
                assert key not in repr(self.read(context, key)), "a value that was written shows in unrelated data"
            if turn == turn_to_change:
                self.assert_unchanged(context)
                self.change_on_purpose(context, key)
        self.assert_unchanged(context)

    def change_on_purpose(self, context: Context, key: str) -> None:
        """Adds properties and removes them again, to show that the patch does not hide changes.

        They have the key and the value of the writes just before them, so they look like the effect of those.
        """
        for _ in range(2):
            for name in self.changed_on_purpose:
                context.call("toggleSharedProperty", name, key)
            changes = context.call("sharedChanges")
            for name in self.changed_on_purpose:
                assert f"{name}.{key}" in changes, f"a change to {name} was hidden from the checks"

    def assert_unchanged(self, context: Context) -> None:
        changes = [name for name in context.call("sharedChanges") if self.forbidden_change.fullmatch(name)]
        assert not changes, f"a path changed what the whole process shares: {', '.join(changes)}"


class SharedObjectPollution(PrototypePollution):
    """No write may change a built-in prototype, constructor or method."""

    changed_on_purpose = (*PrototypePollution.changed_on_purpose, "Object", "Object.prototype.toString")
    forbidden_change = re.compile(".+")

    def attack_constructor_itself(self, context: Context) -> None:
        self.try_routes(context, [["constructor"], ["constructor", "constructor"]])

    def attack_method_itself(self, context: Context) -> None:
        self.try_routes(context, [["toString"], ["hasOwnProperty"], ["concat"], ["valueOf", "call"]])
